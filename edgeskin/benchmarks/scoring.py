"""Scoring models on the images of a dataset that none of them has seen."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from edgeskin.benchmarks.accuracy import Accuracy
from edgeskin.benchmarks.entries import Entry, answers, exclusions_of, members_of
from edgeskin.benchmarks.foreign import REFER_THRESHOLD, ForeignClassifier
from edgeskin.benchmarks.metrics import measure
from edgeskin.benchmarks.mistakes import worst_mistakes
from edgeskin.benchmarks.names import dataset_title
from edgeskin.benchmarks.outcomes import NO_CLASS, Outcomes
from edgeskin.benchmarks.referral import by_diagnosis, referral_curve, summarise
from edgeskin.benchmarks.subgroups import break_down, traits_of
from edgeskin.benchmarks.truth import class_indices, malignant_labels
from edgeskin.benchmarks.unseen import is_leaky, usable_records
from edgeskin.data.classes import display_name
from edgeskin.data.dataset import Dataset, Record
from edgeskin.data.pictures import photo_of
from edgeskin.edge_runtime.classifier import Classifier, Prediction
from edgeskin.parallel import ordered_map
from edgeskin.progress import SILENT, Progress


@dataclass(frozen=True)
class Scored:
    """One entry's answers. `outcomes` and `predictions` have a row for each of `records`."""

    entry: Entry
    records: list[Record]
    left_out: dict[str, int]
    predictions: list[Prediction]
    outcomes: Outcomes


class Scorer:
    def __init__(
        self, dataset: Dataset, progress: Progress = SILENT, *, thumbnails: bool = False
    ) -> None:
        self._dataset, self._progress, self._thumbnails = dataset, progress, thumbnails

    def score(self, entry: Entry) -> Accuracy:
        """One model's figures, on all the images that it has not seen."""
        (scored,) = self.answer([entry], malignant_labels(self._dataset, members_of(entry)))
        return self.accuracy(scored)

    def answer(self, entries: Sequence[Entry], malignant: Collection[str]) -> list[Scored]:
        """Run every entry on the same images. `malignant` holds the labels that are cancers."""
        own = [exclusions_of(entry, self._dataset) for entry in entries]
        for entry, reasons in zip(entries, own, strict=True):  # Blame the right model first.
            usable_records(self._dataset, reasons, members_of(entry)[0].path)
        shared = ["other_models" * any(reasons) for reasons in zip(*own, strict=True)]
        chosen = [
            usable_records(
                self._dataset,
                [mine or other for mine, other in zip(reasons, shared, strict=True)],
                members_of(entry)[0].path,
            )
            for entry, reasons in zip(entries, own, strict=True)
        ]
        records = chosen[0][0]

        def answer_one(record: Record) -> list[Prediction]:
            photo = photo_of(record.sample.image)
            found = answers(entries, record, lambda member: member.predict(photo))
            return [replace(each, heat_map=None) for each in found]  # They would fill the memory.

        rows = self._progress.track("Scoring", ordered_map(answer_one, records), len(records))
        columns = map(list, zip(*rows, strict=True))
        return [
            Scored(entry, records, left_out, column, _outcomes(records, column, malignant))
            for entry, (_, left_out), column in zip(entries, chosen, columns, strict=True)
        ]

    def accuracy(self, scored: Scored) -> Accuracy:
        """The figures of one entry's answers. Comparisons and stress are left empty."""
        records, outcomes, members = scored.records, scored.outcomes, members_of(scored.entry)
        labels = [record.sample.label for record in records]
        unmatched = Counter(x for x, t in zip(labels, outcomes.truth, strict=True) if t == NO_CLASS)
        names = {label: display_name(label) for label in self._dataset.classes}
        names |= members[0].display_names
        diagnoses, known = by_diagnosis(outcomes, labels, names), outcomes.of_known_classes()
        folders = [path.resolve() for path in self._dataset.paths]
        return Accuracy(
            **vars(measure(outcomes)),
            summary=summarise(diagnoses),
            diagnoses=diagnoses,
            data=" + ".join(folder.name for folder in folders),
            data_title=" + ".join(map(dataset_title, folders)),
            data_classes=self._dataset.classes,
            images_sha256=_fingerprint(records, outcomes),
            images=len(known.truth),
            lesions=len(np.unique(known.groups)),
            groups=len(np.unique(outcomes.groups)),
            grouped_by=_grouped_by(records),
            leaky=any(map(is_leaky, members)),
            seen_unknown=isinstance(scored.entry, ForeignClassifier),
            in_scope=float(outcomes.in_scope.mean()),
            left_out=scored.left_out | {"unknown_class": unmatched.total()},
            unmatched_labels=dict(unmatched.most_common()),
            class_names=names,
            refer_threshold=_threshold(scored.entry),
            referral_curve=referral_curve(outcomes),
            per_1000_patients=None,
            subgroups=break_down(outcomes, traits_of(records, list(map(dataset_title, folders)))),
            comparisons=[],
            stress=[],
            mistakes=worst_mistakes(outcomes, records) if self._thumbnails else [],
        )


def _outcomes(
    records: Sequence[Record], predictions: Sequence[Prediction], malignant: Collection[str]
) -> Outcomes:
    classes = tuple(predictions[0].probabilities)
    indices = class_indices(classes)
    return Outcomes(
        classes,
        truth=np.array([indices.get(record.sample.label, NO_CLASS) for record in records]),
        malignant=np.array([record.sample.label in malignant for record in records]),
        groups=np.array([record.group for record in records]),
        probabilities=np.array([list(each.probabilities.values()) for each in predictions]),
        malignancy=np.array([each.malignancy for each in predictions]),
        in_scope=np.array([each.in_scope for each in predictions]),
        referred=np.array([each.refer for each in predictions]),
    )


def _fingerprint(records: Sequence[Record], outcomes: Outcomes) -> str:
    pairs = zip(records, outcomes.malignant, strict=True)
    lines = sorted(f"{record.digest} {record.sample.label} {cancer}" for record, cancer in pairs)
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()


def _grouped_by(records: Sequence[Record]) -> Literal["patients", "lesions"] | None:
    if all(record.sample.patient for record in records):
        return "patients"
    if all(record.sample.lesion and not record.sample.patient for record in records):
        return "lesions"
    return None


def _threshold(entry: Entry) -> float | None:
    if isinstance(entry, Classifier):
        return entry.card.refer_threshold
    return REFER_THRESHOLD if isinstance(entry, ForeignClassifier) else None
