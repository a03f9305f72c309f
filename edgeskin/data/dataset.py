"""A dataset, checked: every picture opened, its copies found and its groups linked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgeskin.data.copies import THUMBNAIL_PX, copy_pairs, fingerprint
from edgeskin.data.layouts import read_layout
from edgeskin.data.pictures import digest_of, photo_of
from edgeskin.data.sample import NO_OPTIONS, Sample, TableOptions, isic_number
from edgeskin.edge_runtime.photo import load_with_side
from edgeskin.errors import EdgeSkinError
from edgeskin.parallel import ordered_map
from edgeskin.progress import SILENT, Progress
from edgeskin.union_find import components, sharing

MAX_IMAGES = 2_000_000


@dataclass(frozen=True, slots=True)
class Record:
    """A sample, and what opening it showed."""

    sample: Sample
    digest: str  # "" if the picture is missing or unreadable
    side_px: int
    picture: int  # equal for copies of one picture
    group: int  # equal for all that must stay together: a patient's, a lesion's, a picture's


@dataclass(frozen=True)
class Dataset:
    path: Path
    layout: str
    records: tuple[Record, ...]  # the readable pictures
    absent: tuple[Record, ...]  # the rest, which still tell what shares a lesion with what
    missing: tuple[str, ...]
    unreadable: tuple[str, ...]  # a message for each
    unlabelled: tuple[str, ...]

    @cached_property
    def classes(self) -> dict[str, int]:
        return dict(sorted(Counter(record.sample.label for record in self.records).items()))

    @cached_property
    def copies(self) -> list[list[Record]]:
        return _gathered(self.records, lambda record: record.picture)

    @cached_property
    def conflicts(self) -> list[list[Record]]:
        """Copies of one picture that have different labels."""
        return _mixed(self.copies, lambda sample: sample.label)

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
    path: Path | str, options: TableOptions = NO_OPTIONS, progress: Progress = SILENT
) -> Dataset:
    """Read a dataset in any known layout, and open every picture in it."""
    path = Path(path)
    layout, listing = read_layout(path, options)
    if len(listing.samples) > MAX_IMAGES:
        raise EdgeSkinError(f"{path} has over {MAX_IMAGES:,} images. Use a part of it.")
    readable, absent, unreadable = [], list(listing.missing), []
    results = progress.track(
        "Checking images", ordered_map(_inspect, listing.samples), len(listing.samples)
    )
    for sample, result in zip(listing.samples, results, strict=True):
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
    groups = components(
        len(samples),
        chain(
            enumerate(pictures),
            sharing(sample.patient for sample in samples),
            sharing(_lesion_keys(samples)),
        ),
    )
    records = tuple(map(Record, samples, digests, sides_px, pictures, groups))
    return Dataset(
        path,
        layout,
        records[: len(readable)],
        records[len(readable) :],
        tuple(str(sample.image) for sample in listing.missing),
        tuple(unreadable),
        listing.unlabelled,
    )


def _lesion_keys(samples: list[Sample]) -> list[str]:
    # A clinic may number each patient's lesions from 1. Where every row names its patient, the
    # patients hold the lesions together already, and such numbers must not join two patients.
    if all(sample.patient for sample in samples):
        return []
    return [sample.lesion for sample in samples]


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
