"""The run folder: all that is needed to resume a run, convert it or build on it."""

import functools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from edgeskin.data.dataset import Dataset
from edgeskin.data.folder import TRAINED_ON_FILE
from edgeskin.data.sample import Source
from edgeskin.data.seen import Seen
from edgeskin.data.split import Split, SplitOptions
from edgeskin.edge_runtime.photo import Framing
from edgeskin.errors import EdgeSkinError
from edgeskin.files import write_atomically
from edgeskin.train.recipes import Budget, Recipe

FORMAT_VERSION = 2
CONFIG = "run.json"
SPLIT = "split.json"
TRAINED = TRAINED_ON_FILE
TUNED = "tuned-on.json"
WEIGHTS = "weights.safetensors"
STATE = "state.safetensors"
SUMMARY = "summary.json"


@dataclass(frozen=True)
class RunConfig:
    model: str
    classes: list[str]
    malignant: list[str]
    image_size_px: int
    framing: Framing
    weights: str  # "imagenet", "none" or an absolute path
    teachers: list[str]
    frozen: bool
    seed: int
    recipe: Recipe
    budget: Budget
    split: SplitOptions
    data: str  # an absolute path
    data_name: str  # for the model card, so never a private name
    non_commercial: bool


@dataclass(frozen=True)
class Member:
    """One image of the split."""

    image: Source
    digest: str
    label: int
    group: int
    source: str = ""  # the clinic or dataset
    kind: str = ""  # "dermoscopy" or "close-up"; "" where the dataset does not say


@dataclass(frozen=True)
class Summary:
    epochs: float
    minutes: float
    images_seen: int
    validation_balanced_accuracy: float  # of the Keras network; `convert` measures the file


@dataclass(frozen=True)
class Run:
    path: Path
    config: RunConfig

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = Path(path)
        if not (path / CONFIG).is_file():
            raise EdgeSkinError(
                f"{path} is not a run folder: it has no {CONFIG}. "
                "Name the --out of `edgeskin train`."
            )
        with reading(path / CONFIG):
            stored = json.loads((path / CONFIG).read_bytes())
            if stored.pop("format_version") > FORMAT_VERSION:
                raise EdgeSkinError(f"{path} was written by a newer edgeskin. Upgrade edgeskin.")
            stored.setdefault("framing", "centre")
            for key, kind in (("recipe", Recipe), ("budget", Budget), ("split", SplitOptions)):
                stored[key] = kind(**stored[key])
            return cls(path, RunConfig(**stored))

    def create(self, members: dict[str, list[Member]], trained: Seen, tuned: Seen) -> None:
        relative = functools.partial(os.path.relpath, start=self.config.data)
        rows = {
            subset: [
                [relative(m.image.path), m.image.key, m.image.index, m.digest, m.label, m.group]
                for m in subset_members
            ]
            for subset, subset_members in members.items()
        }
        write_atomically(self.path / SPLIT, json.dumps(rows).encode())
        write_atomically(self.path / TRAINED, trained.to_json().encode())
        write_atomically(self.path / TUNED, tuned.to_json().encode())
        self._write(CONFIG, {"format_version": FORMAT_VERSION, **asdict(self.config)})

    @functools.cached_property
    def members(self) -> dict[str, list[Member]]:
        def member(name: str, key: str, index: int, *rest: Any) -> Member:
            return Member(
                Source(Path(os.path.normpath(Path(self.config.data, name))), key, index), *rest
            )

        with reading(self.path / SPLIT):
            stored = json.loads((self.path / SPLIT).read_bytes())
            return {subset: [member(*row) for row in rows] for subset, rows in stored.items()}

    def members_in(self, dataset: Dataset) -> dict[str, list[Member]]:
        """The split again, with every image found by its content in a dataset that has moved."""
        sources = {record.digest: record.sample.image for record in dataset.records}
        return {
            subset: [
                Member(sources.get(m.digest, m.image), m.digest, m.label, m.group) for m in old
            ]
            for subset, old in self.members.items()
        }

    def seen(self) -> tuple[Seen, Seen]:
        """What the run, its parent and its teachers were trained on, and were tuned on."""
        with reading(self.path):
            return (
                Seen.from_json((self.path / TRAINED).read_bytes()),
                Seen.from_json((self.path / TUNED).read_bytes()),
            )

    def summary(self) -> Summary | None:
        """None: the run has not finished."""
        if not (self.path / SUMMARY).exists():
            return None
        with reading(self.path / SUMMARY):
            return Summary(**json.loads((self.path / SUMMARY).read_bytes()))

    def finish(self, summary: Summary) -> None:
        self._write(SUMMARY, asdict(summary))
        (self.path / STATE).unlink(missing_ok=True)
        for leftover in self.path.glob(".*.part"):  # of a process killed while it saved
            leftover.unlink()

    def _write(self, name: str, content: dict[str, Any]) -> None:
        write_atomically(self.path / name, json.dumps(content, indent=2).encode())


def members_of(split: Split, classes: list[str]) -> dict[str, list[Member]]:
    index = {name: position for position, name in enumerate(classes)}
    return {
        subset: [Member(r.sample.image, r.digest, index[r.sample.label], r.group) for r in records]
        for subset, records in split.items()
    }


@contextmanager
def reading(path: Path) -> Iterator[None]:
    from safetensors import SafetensorError  # Late, so that a missing extra is named first.

    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, SafetensorError) as error:
        raise EdgeSkinError(
            f"{path} is missing or damaged. Restore it from a copy, or train again."
        ) from error
