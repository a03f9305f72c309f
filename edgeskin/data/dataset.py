"""Datasets, checked: every picture opened, its copies found and its groups linked."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edgeskin.data.combine import dataset_names, read_together
from edgeskin.data.diagnoses import decide, stated_by
from edgeskin.data.groups import link
from edgeskin.data.inspection import inspect
from edgeskin.data.labels import NO_LABEL_OPTIONS, LabelOptions
from edgeskin.data.relabel import relabelled
from edgeskin.data.sample import NO_OPTIONS, Sample, TableOptions
from edgeskin.data.spelling import id_key
from edgeskin.errors import EdgeSkinError
from edgeskin.parallel import ordered_map
from edgeskin.progress import SILENT, Progress

MAX_IMAGES = 2_000_000
Paths = Path | str | Sequence[Path | str]


@dataclass(frozen=True, slots=True)
class Record:
    """A sample, and what opening it showed."""

    sample: Sample
    digest: str  # "" if the picture is missing or unreadable
    side_px: int
    picture: int  # equal for copies of one picture
    group: int  # equal for all that must stay together: a patient's, a lesion's, a picture's
    repeat: int = 0  # equal for copies, and for pictures that were found to show the same skin


@dataclass(frozen=True)
class Dataset:
    """One dataset, or several that were opened together."""

    paths: tuple[Path, ...]
    layouts: tuple[str, ...]
    records: tuple[Record, ...]  # the readable pictures
    absent: tuple[Record, ...]  # the rest, whose ids still link the others
    missing: tuple[str, ...]
    unreadable: tuple[str, ...]  # a message for each
    unlabelled: tuple[str, ...]
    labels: LabelOptions = NO_LABEL_OPTIONS

    @property
    def path(self) -> Path:
        """The first dataset's path."""
        return self.paths[0]

    @property
    def layout(self) -> str:
        """The layouts' names in one line."""
        return " + ".join(self.layouts)

    @property
    def empty_paths(self) -> list[Path]:
        """The datasets that have no readable, labelled picture."""
        filled = {record.sample.dataset for record in self.records}
        return [path for number, path in enumerate(self.paths) if number not in filled]

    def from_source(self, name: str) -> list[Record]:
        """The records of one source, or else of the dataset in a folder of that name."""
        sources = sorted({record.sample.source for record in self.records})
        folders = dataset_names(self.paths)
        if wanted := {source for source in sources if id_key(source) == id_key(name)}:
            return [record for record in self.records if record.sample.source in wanted]
        for number, path in enumerate(self.paths):
            if id_key(folders[number]) == id_key(name) or path.resolve() == Path(name).resolve():
                return [record for record in self.records if record.sample.dataset == number]
        choices = ", ".join(dict.fromkeys(sources + folders))
        raise EdgeSkinError(f"There is no source or dataset '{name}'. Choose from: {choices}.")

    @cached_property
    def stated(self) -> dict[str, str]:
        """The classes that the dataset's own table calls "malignant" or "benign"."""
        return stated_by(record.sample for record in self.records)

    @cached_property
    def diagnoses(self) -> dict[str, str]:
        """Each class, with "malignant", "benign" or "undecided"."""
        return decide(self.classes, self.labels, self.stated)

    @cached_property
    def classes(self) -> dict[str, int]:
        """The number of images in each class, in name order."""
        return dict(sorted(Counter(record.sample.label for record in self.records).items()))

    @cached_property
    def copies(self) -> list[list[Record]]:
        """Files that hold one picture."""
        return _gathered(self.records, lambda record: record.picture)

    @cached_property
    def repeats(self) -> list[list[Record]]:
        """Different pictures that were found to show one lesion, although no lesion id says so."""
        found = _gathered(self.records, lambda record: record.repeat)
        return [
            members
            for members in found
            if len({record.picture for record in members}) > 1
            and len({(r.sample.patient, r.sample.lesion or r.picture) for r in members}) > 1
        ]

    @cached_property
    def conflicts(self) -> list[list[Record]]:
        """Copies of one picture that have different labels in one dataset."""
        copies = _gathered(self.records, lambda record: (record.picture, record.sample.dataset))
        return _mixed(copies, lambda sample: sample.label)

    @cached_property
    def mixed_lesions(self) -> list[list[Record]]:
        """Pictures of one lesion that have different labels."""
        named = (record for record in self.records if record.sample.lesion)
        lesions = _gathered(named, lambda record: (record.sample.patient, record.sample.lesion))
        return _mixed(lesions, lambda sample: sample.label)

    @cached_property
    def leaks(self) -> list[list[Record]]:
        """Groups that cross the dataset's own split."""
        given = (record for record in self.records if record.sample.subset)
        return _mixed(_gathered(given, lambda record: record.group), lambda sample: sample.subset)

    def require_usable(self, progress: Progress, *, skip_unreadable: bool = False) -> None:
        """Stop at what the user must decide, and tell them of every row that will not be used."""
        if self.unreadable and not (skip_unreadable and self.records):
            raise EdgeSkinError(
                f"{self.unreadable[0]} Or pass --skip-unreadable to leave out "
                f"{len(self.unreadable)} such file(s)."
            )
        if self.empty_paths:
            example = f", such as {self.missing[0]}" if self.missing else ""
            raise EdgeSkinError(
                f"{self.empty_paths[0]} holds no labelled image. "
                f"Add the pictures that its table lists{example}."
            )
        for kind, names in (
            ("rows whose image is missing", self.missing),
            ("unreadable images", self.unreadable),
            ("images or rows without a label", self.unlabelled),
        ):
            if names:
                progress.note(f"Left out {len(names):,} {kind}. The first: {names[0]}")


def open_dataset(
    paths: Paths,
    table: TableOptions = NO_OPTIONS,
    progress: Progress = SILENT,
    labels: LabelOptions = NO_LABEL_OPTIONS,
    classes: Iterable[str] = (),
) -> Dataset:
    """Read one dataset or several, each in its own layout, and open every picture.

    `classes` are those of a model that the data is for. Labels written like them keep their names.
    """
    folders = (Path(paths),) if isinstance(paths, str | os.PathLike) else tuple(map(Path, paths))
    layouts, listing = read_together(folders, table)
    if len(listing.samples) > MAX_IMAGES:
        raise EdgeSkinError(f"{folders[0]} has over {MAX_IMAGES:,} images. Use a part of it.")
    for note in listing.notes:
        progress.note(note)
    samples = relabelled(listing.samples + listing.missing, labels, classes, progress)
    listed, missing = samples[: len(listing.samples)], samples[len(listing.samples) :]
    # Classes that are left out are opened too, so that --rename does not change the groups.
    results = progress.track("Checking images", ordered_map(inspect, listed), len(listed))
    readable, broken = [], []
    for sample, result in zip(listed, results, strict=True):
        if isinstance(result, str):
            broken.append((sample, result))
        else:
            readable.append((sample, result))
    # A fixed order, so that nothing later depends on the order of rows or files.
    readable.sort(key=lambda item: (item[0].image.image_id, item[1].digest, str(item[0])))
    absent = missing + [sample for sample, _ in broken]
    samples = [sample for sample, _ in readable] + absent
    pictures, repeats, groups = link(samples, [each for _, each in readable], progress)
    digests = [each.digest for _, each in readable] + [""] * len(absent)
    sides_px = [each.side_px for _, each in readable] + [0] * len(absent)
    records = list(map(Record, samples, digests, sides_px, pictures, groups, repeats))
    if left_out := sum(not sample.label for sample in listed):
        progress.note(f"Left out {left_out:,} images, as --rename asks.")
    return Dataset(
        folders,
        layouts,
        tuple(record for record in records if record.sample.label and record.digest),
        tuple(record for record in records if record.sample.label and not record.digest),
        tuple(str(sample.image) for sample in missing if sample.label),
        tuple(message for sample, message in broken if sample.label),
        listing.unlabelled,
        labels,
    )


def _gathered(records: Iterable[Record], key: Callable[[Record], Hashable]) -> list[list[Record]]:
    gathered = defaultdict(list)
    for record in records:
        gathered[key(record)].append(record)
    return [members for members in gathered.values() if len(members) > 1]


def _mixed(sets: list[list[Record]], value: Callable[[Sample], str]) -> list[list[Record]]:
    return [members for members in sets if len({value(r.sample) for r in members}) > 1]
