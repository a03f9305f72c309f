"""A dataset, checked: every picture opened, its copies found and its groups linked."""

import importlib.util
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeskin.data.classes import class_name, folded
from edgeskin.data.copies import THUMBNAIL_PX, copy_pairs, fingerprint
from edgeskin.data.diagnoses import decide
from edgeskin.data.labels import NO_LABEL_OPTIONS, LabelOptions
from edgeskin.data.layouts import read_layout
from edgeskin.data.pictures import digest_of, photo_of
from edgeskin.data.sample import NO_OPTIONS, Sample, TableOptions, isic_number
from edgeskin.data.spelling import id_key
from edgeskin.edge_runtime.photo import load_with_side
from edgeskin.errors import EdgeSkinError
from edgeskin.parallel import ordered_map
from edgeskin.progress import SILENT, Progress
from edgeskin.union_find import components, sharing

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
    paths: tuple[Path, ...]
    layouts: tuple[str, ...]
    records: tuple[Record, ...]  # the readable pictures
    absent: tuple[Record, ...]  # the rest, which still tell what shares a lesion with what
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

    def from_source(self, name: str) -> list[Record]:
        """The records of one source, or else of the dataset in a folder of that name."""
        sources = sorted({record.sample.source for record in self.records})
        folders = [folded(path.resolve().name) for path in self.paths]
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
        return {}

    @cached_property
    def diagnoses(self) -> dict[str, str]:
        """Each class, with "malignant", "benign" or "undecided"."""
        return decide(self.classes, self.labels, self.stated)

    @cached_property
    def classes(self) -> dict[str, int]:
        return dict(sorted(Counter(record.sample.label for record in self.records).items()))

    @cached_property
    def copies(self) -> list[list[Record]]:
        return _gathered(self.records, lambda record: record.picture)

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
        if not self.records:
            example = f", such as {self.missing[0]}" if self.missing else ""
            raise EdgeSkinError(
                f"{self.path} holds no labelled image. "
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
) -> Dataset:
    """Read one dataset or several, each in its own layout, and open every picture."""
    folders = (Path(paths),) if isinstance(paths, str | os.PathLike) else tuple(map(Path, paths))
    layouts, listings = zip(*(read_layout(path, table) for path in folders), strict=True)
    renamed = {class_name(old): class_name(new) for old, new in labels.rename}

    def own(sample: Sample, number: int) -> Sample:
        prefix = f"{number + 1}:" if len(folders) > 1 else ""
        ham = layouts[number] == "HAM10000"
        return replace(
            sample,
            label=renamed.get(sample.label, sample.label),
            lesion=sample.lesion and prefix + sample.lesion,
            patient=sample.patient and prefix + sample.patient,
            source=sample.source or folded(folders[number].resolve().name),
            kind=sample.kind or ("dermoscopy" if ham else ""),
            dataset=number,
        )

    listed = [own(s, number) for number, listing in enumerate(listings) for s in listing.samples]
    missing = [own(s, number) for number, listing in enumerate(listings) for s in listing.missing]
    if len(listed) > MAX_IMAGES:
        raise EdgeSkinError(f"{folders[0]} has over {MAX_IMAGES:,} images. Use a part of it.")
    readable, absent, unreadable = [], list(missing), []
    results = progress.track("Checking images", ordered_map(_inspect, listed), len(listed))
    for sample, result in zip(listed, results, strict=True):
        if isinstance(result, str):
            absent.append(sample)
            unreadable.append(result)
        else:
            readable.append((sample, *result))
    # A fixed order, so that nothing later depends on the order of rows or files.
    readable.sort(key=lambda item: (item[0].image.image_id, item[1], str(item[0])))
    samples = [item[0] for item in readable] + absent
    digests = [item[1] for item in readable] + [""] * len(absent)
    sides_px = [item[2] for item in readable] + [0] * len(absent)
    resaved = copy_pairs(np.stack([item[3] for item in readable])) if readable else ()
    public_ids = (isic_number(sample.image.image_id) for sample in samples)
    pictures = components(len(samples), chain(sharing(digests), sharing(public_ids), resaved))
    repeats = components(
        len(samples), chain(enumerate(pictures), _repeats(samples, digests, sides_px, progress))
    )
    groups = components(
        len(samples),
        chain(
            enumerate(repeats),
            sharing(sample.patient for sample in samples),
            sharing(_lesion_keys(samples)),
        ),
    )
    records = tuple(map(Record, samples, digests, sides_px, pictures, groups, repeats))
    kept = tuple(record for record in records[: len(readable)] if record.sample.label)
    return Dataset(
        folders,
        layouts,
        kept,
        tuple(record for record in records[len(readable) :] if record.sample.label),
        tuple(str(sample.image) for sample in missing),
        tuple(unreadable),
        tuple(name for listing in listings for name in listing.unlabelled),
        labels,
    )


def _repeats(
    samples: list[Sample], digests: list[str], sides_px: list[int], progress: Progress
) -> list[tuple[int, int]]:
    if importlib.util.find_spec("cv2") is None:
        return []
    from edgeskin.data.repeats import MIN_SIDE_PX, repeat_pairs

    rows = {digest: row for row, digest in enumerate(digests) if sides_px[row] >= MIN_SIDE_PX}
    pairs = repeat_pairs({digest: samples[row].image for digest, row in rows.items()}, progress)
    return [(rows[first], rows[second]) for first, second in pairs]


def _lesion_keys(samples: list[Sample]) -> list[str]:
    # A clinic may number each patient's lesions from 1. Where every row names its patient, the
    # patients hold the lesions together already, and such numbers must not join two patients.
    unnamed = {sample.dataset for sample in samples if not sample.patient}
    return [sample.lesion if sample.dataset in unnamed else "" for sample in samples]


def _inspect(sample: Sample) -> tuple[str, int, NDArray[np.float32]] | str:
    try:
        photo = photo_of(sample.image)
        thumbnail, side_px = load_with_side(photo, THUMBNAIL_PX, str(sample.image))
        return digest_of(photo), side_px, fingerprint(thumbnail)
    except EdgeSkinError as error:
        return str(error)


def _gathered(records: Iterable[Record], key: Callable[[Record], Hashable]) -> list[list[Record]]:
    gathered = defaultdict(list)
    for record in records:
        gathered[key(record)].append(record)
    return [members for members in gathered.values() if len(members) > 1]


def _mixed(sets: list[list[Record]], value: Callable[[Sample], str]) -> list[list[Record]]:
    return [members for members in sets if len({value(r.sample) for r in members}) > 1]
