"""The run folder: all that is needed to resume a run, convert it or build on it."""

import functools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from edgeskin.data.dataset import Dataset
from edgeskin.data.folder import TRAINED_ON_FILE
from edgeskin.data.sample import SUBSETS, Source
from edgeskin.data.seen import Seen
from edgeskin.data.split import Split
from edgeskin.errors import EdgeSkinError
from edgeskin.files import write_atomically
from edgeskin.stored import build, read_json
from edgeskin.train.config import CONFIG_FORMAT, FORMAT_VERSION, REMEDY, RunConfig

CONFIG = "run.json"
SPLIT = "split.json"
TRAINED = TRAINED_ON_FILE
TUNED = "tuned-on.json"
WEIGHTS = "weights.safetensors"
STATE = "state.safetensors"
SUMMARY = "summary.json"
PARENT_FILE = "parent.tflite"


@dataclass(frozen=True)
class Member:
    """One image of the split."""

    image: Source
    digest: str
    label: int
    group: int
    source: str = ""  # the clinic or dataset
    kind: str = ""  # "dermoscopy" or "close-up"; "" where the dataset does not say


Members = dict[str, list[Member]]  # by subset


class _Row(NamedTuple):
    """A member in `split.json`. Format 1's rows end after `group`."""

    path: str  # absolute, or relative to the first dataset
    key: str
    array_index: int
    digest: str
    label: int
    group: int
    source: str = ""
    kind: str = ""


@dataclass(frozen=True)
class Summary:
    """How a finished run went."""

    epochs: float
    minutes: float
    images_seen: int
    validation_balanced_accuracy: float  # of the Keras network; `convert` measures the file


@dataclass(frozen=True)
class Run:
    """A run folder. Open an existing one with `Run.open(path)`."""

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
        return cls(path, CONFIG_FORMAT.read(path / CONFIG))

    def create(self, members: Members, trained: Seen, tuned: Seen) -> None:
        """Write the split and the configuration. The latter comes last: it marks a whole folder."""
        rows = {subset: list(map(self._row, each)) for subset, each in members.items()}
        write_atomically(self.path / SPLIT, json.dumps(rows).encode())
        write_atomically(self.path / TRAINED, trained.to_json().encode())
        write_atomically(self.path / TUNED, tuned.to_json().encode())
        self._write(CONFIG, {"format_version": FORMAT_VERSION, **asdict(self.config)})

    @functools.cached_property
    def members(self) -> Members:
        """The images of each subset."""
        import msgspec  # It checks a table of 100,000 rows in a moment.

        def member(row: _Row) -> Member:
            path = Path(os.path.normpath(Path(self.config.data[0], row.path)))
            if not 0 <= row.label < len(self.config.classes):
                raise ValueError("no such class")
            return Member(Source(path, row.key, row.array_index), *row[3:])

        with reading(self.path / SPLIT):
            stored = msgspec.convert(read_json(self.path / SPLIT, REMEDY), dict[str, list[_Row]])
            return {subset: list(map(member, stored[subset])) for subset in SUBSETS}

    def members_in(self, dataset: Dataset) -> Members:
        """The split again, with every image found by its content in a dataset that has moved."""
        images = {record.digest: record.sample.image for record in dataset.records}
        return {
            subset: [
                replace(member, image=images.get(member.digest, member.image)) for member in old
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
        return build(Summary, read_json(self.path / SUMMARY, REMEDY), self.path / SUMMARY, REMEDY)

    def finish(self, summary: Summary) -> None:
        self._write(SUMMARY, asdict(summary))
        (self.path / STATE).unlink(missing_ok=True)
        for leftover in self.path.glob(".*.part"):  # of a process killed while it saved
            leftover.unlink()

    def _row(self, member: Member) -> _Row:
        image, *rest = vars(member).values()
        path = image.path.absolute()
        if path.is_relative_to(self.config.data[0]):
            path = path.relative_to(self.config.data[0])
        return _Row(str(path), image.key, image.index, *rest)

    def _write(self, name: str, content: dict[str, Any]) -> None:
        write_atomically(self.path / name, json.dumps(content, indent=2).encode())


def members_of(split: Split, classes: list[str]) -> Members:
    index = {name: position for position, name in enumerate(classes)}
    return {
        subset: [
            Member(
                r.sample.image,
                r.digest,
                index[r.sample.label],
                r.group,
                r.sample.source,
                r.sample.kind,
            )
            for r in records
        ]
        for subset, records in split.items()
    }


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns any failure to read a part of a run folder into an error that names it."""
    from safetensors import SafetensorError  # Late, so that a missing extra is named first.

    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, SafetensorError) as error:
        raise EdgeSkinError(f"{path} is missing or damaged. {REMEDY}") from error
