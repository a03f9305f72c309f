"""What `edgeskin data check` reports."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from edgeskin.data.dataset import Paths, Record, open_dataset
from edgeskin.data.diagnoses import classes_that_are, decide, stated_by
from edgeskin.data.groups import can_find_repeats
from edgeskin.data.labels import NO_LABEL_OPTIONS, LabelOptions
from edgeskin.data.sample import NO_OPTIONS, TableOptions
from edgeskin.data.vocabulary import BENIGN, MALIGNANT, UNDECIDED
from edgeskin.progress import SILENT, Progress


@dataclass(frozen=True)
class DataReport:
    layout: str  # of several datasets, their layouts joined by " + "
    images: int  # labelled and readable
    lesions: int | None  # None: the layout names none
    patients: int | None
    groups: int  # what a split deals out
    classes: dict[str, int]
    listed_classes: dict[str, int]  # counting missing and unreadable images too
    malignant: list[str]
    benign: list[str]
    undecided: list[str]
    sources: dict[str, int]
    kinds: dict[str, int]
    subsets: dict[str, int]
    empty_datasets: list[str]  # those without a labelled, readable image
    missing: list[str]
    unreadable: list[str]
    unlabelled: list[str]
    copies: list[list[str]]
    repeats: list[list[str]]
    repeats_checked: bool  # False: this install cannot find cropped or recoloured repeats
    conflicting_labels: list[list[str]]
    lesions_with_two_labels: list[list[str]]
    groups_crossing_split: list[list[str]]


def check_dataset(
    path: Paths,
    options: TableOptions = NO_OPTIONS,
    progress: Progress = SILENT,
    labels: LabelOptions = NO_LABEL_OPTIONS,
) -> DataReport:
    """Count what is in one dataset or several, and list all that is wrong with them."""
    dataset = open_dataset(path, options, progress, labels)
    samples = [record.sample for record in dataset.records]
    listed = samples + [record.sample for record in dataset.absent]
    listed_classes = _counts(sample.label for sample in listed)
    diagnoses = decide(listed_classes, labels, stated_by(listed) | dataset.stated)
    return DataReport(
        layout=dataset.layout,
        images=len(samples),
        lesions=len({(s.patient, s.lesion) for s in samples if s.lesion}) or None,
        patients=len({s.patient for s in samples if s.patient}) or None,
        groups=len({record.group for record in dataset.records}),
        classes=dataset.classes,
        listed_classes=listed_classes,
        malignant=classes_that_are(MALIGNANT, diagnoses),
        benign=classes_that_are(BENIGN, diagnoses),
        undecided=classes_that_are(UNDECIDED, diagnoses),
        sources=_counts(sample.source for sample in samples),
        kinds=_counts(sample.kind for sample in samples),
        subsets=_counts(sample.subset for sample in samples),
        empty_datasets=list(map(str, dataset.empty_paths)),
        missing=list(dataset.missing),
        unreadable=list(dataset.unreadable),
        unlabelled=list(dataset.unlabelled),
        copies=_names(dataset.copies),
        repeats=_names(dataset.repeats),
        repeats_checked=can_find_repeats(),
        conflicting_labels=_names(dataset.conflicts),
        lesions_with_two_labels=_names(dataset.mixed_lesions),
        groups_crossing_split=_names(dataset.leaks),
    )


def _counts(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(filter(None, names)).items()))


def _names(sets: list[list[Record]]) -> list[list[str]]:
    return [[str(record.sample.image) for record in members] for members in sets]
