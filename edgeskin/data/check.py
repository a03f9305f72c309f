"""What `edgeskin data check` reports."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from edgeskin.data.dataset import Record, open_dataset
from edgeskin.data.sample import NO_OPTIONS, TableOptions
from edgeskin.progress import SILENT, Progress


@dataclass(frozen=True)
class DataReport:
    layout: str
    images: int  # labelled and readable
    lesions: int | None  # None: the layout names none
    patients: int | None
    groups: int  # what a split deals out
    classes: dict[str, int]
    listed_classes: dict[str, int]  # counting missing and unreadable images too
    subsets: dict[str, int]
    missing: list[str]
    unreadable: list[str]
    unlabelled: list[str]
    copies: list[list[str]]
    conflicting_labels: list[list[str]]
    lesions_with_two_labels: list[list[str]]
    groups_crossing_split: list[list[str]]


def check_dataset(
    path: Path | str, options: TableOptions = NO_OPTIONS, progress: Progress = SILENT
) -> DataReport:
    dataset = open_dataset(path, options, progress)
    samples = [record.sample for record in dataset.records]
    listed = Counter(dataset.classes) + Counter(record.sample.label for record in dataset.absent)
    return DataReport(
        layout=dataset.layout,
        images=len(samples),
        lesions=len({(s.patient, s.lesion) for s in samples if s.lesion}) or None,
        patients=len({s.patient for s in samples if s.patient}) or None,
        groups=len({record.group for record in dataset.records}),
        classes=dataset.classes,
        listed_classes=dict(sorted(listed.items())),
        subsets=dict(sorted(Counter(s.subset for s in samples if s.subset).items())),
        missing=list(dataset.missing),
        unreadable=list(dataset.unreadable),
        unlabelled=list(dataset.unlabelled),
        copies=_names(dataset.copies),
        conflicting_labels=_names(dataset.conflicts),
        lesions_with_two_labels=_names(dataset.mixed_lesions),
        groups_crossing_split=_names(dataset.leaks),
    )


def _names(sets: list[list[Record]]) -> list[list[str]]:
    return [[str(record.sample.image) for record in members] for members in sets]
