"""Scoring a model on the part of a dataset that it has never seen."""

import functools
import gzip
import operator
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeskin.benchmarks.metrics import Metrics, Outcomes, measure
from edgeskin.benchmarks.mistakes import Mistake, worst_mistakes
from edgeskin.benchmarks.subgroups import Subgroup, break_down
from edgeskin.data.dataset import Dataset, Record
from edgeskin.data.pictures import photo_of
from edgeskin.data.sample import Source
from edgeskin.data.seen import SEEN_FILE, Seen
from edgeskin.edge_runtime.card import read_attachment
from edgeskin.edge_runtime.classifier import Classifier, Prediction
from edgeskin.edge_runtime.ensemble import Ensemble
from edgeskin.edge_runtime.litert import read_model
from edgeskin.edge_runtime.photo import smallest_side_px
from edgeskin.errors import EdgeSkinError
from edgeskin.progress import SILENT, Progress

_REASONS = {
    "seen": "trained or tuned on",
    "same_lesion": "of the same lesion or patient as those",
    "unknown_class": "of classes that the model lacks",
    "conflicting_labels": "with conflicting labels",
    "too_small": "too small for the model",
}


@dataclass(frozen=True)
class Accuracy(Metrics):
    data: str  # the dataset's folder, without its path
    data_classes: dict[str, int]  # of the whole dataset
    images: int
    lesions: int
    leaky: bool  # The model was split by image, so these figures are too good.
    in_scope: float  # the share of images
    left_out: dict[str, int]
    subgroups: dict[str, list[Subgroup]]
    mistakes: list[Mistake]  # empty unless thumbnails were asked for


def explain_left_out(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {_REASONS[key]}" for key, count in left_out.items() if count)


def unseen_records(
    dataset: Dataset, members: Sequence[Classifier]
) -> tuple[list[Record], dict[str, int]]:
    """The records that all of `members` may be scored on, and why the others are left out."""
    seen_by = [(member.card.leaky_split, _seen(member)) for member in members]
    seen = functools.reduce(operator.or_, (each for _, each in seen_by))
    # The paper's split keeps no lesion together: that is the leak that it is run to show.
    groups = {group for leaky, each in seen_by if not leaky for group in each.groups_in(dataset)}
    conflicting = {record.picture for copies in dataset.conflicts for record in copies}
    size_px = max(member.card.image_size_px for member in members)

    def reason(record: Record) -> str:
        failed = (
            record in seen,
            record.group in groups,
            record.sample.label not in members[0].classes,
            record.picture in conflicting,
            record.side_px < smallest_side_px(size_px),
        )
        return next((key for key, fails in zip(_REASONS, failed, strict=True) if fails), "")

    reasons = list(map(reason, dataset.records))
    counts = Counter(reasons)
    left_out = {key: counts[key] for key in _REASONS}
    if not counts[""]:
        raise EdgeSkinError(
            f"{dataset.path} has no image to score {members[0].path} on: "
            f"{explain_left_out(left_out)}. Use other images."
        )
    return [
        record for record, why in zip(dataset.records, reasons, strict=True) if not why
    ], left_out


class Scorer:
    """Scores models on one dataset. A model runs once on an image, however many ensembles ask."""

    def __init__(
        self, dataset: Dataset, progress: Progress = SILENT, *, thumbnails: bool = False
    ) -> None:
        self._dataset, self._progress, self._thumbnails = dataset, progress, thumbnails
        self._answers: dict[Classifier, dict[Source, Prediction]] = defaultdict(dict)

    def score(self, predictor: Classifier | Ensemble) -> Accuracy:
        members = predictor.members if isinstance(predictor, Ensemble) else (predictor,)
        records, left_out = unseen_records(self._dataset, members)
        answers = [self._answers_of(member, records) for member in members]
        predictions = answers[0]
        if isinstance(predictor, Ensemble):
            predictions = [predictor.vote(each) for each in zip(*answers, strict=True)]
        classes, samples = predictor.classes, [record.sample for record in records]
        outcomes = Outcomes(
            truth=np.array([classes.index(sample.label) for sample in samples]),
            probabilities=np.array([list(p.probabilities.values()) for p in predictions]),
            groups=np.array([record.group for record in records]),
            malignant=np.array([sample.label in predictor.malignant for sample in samples], int),
            referred=np.array([prediction.refer for prediction in predictions], int),
        )
        return Accuracy(
            **vars(measure(classes, outcomes)),
            data=self._dataset.path.resolve().name,
            data_classes=self._dataset.classes,
            images=len(records),
            lesions=len({record.group for record in records}),
            leaky=any(member.card.leaky_split for member in members),
            in_scope=float(np.mean([prediction.in_scope for prediction in predictions])),
            left_out=left_out,
            subgroups=break_down(outcomes, [sample.traits for sample in samples]),
            mistakes=worst_mistakes(classes, outcomes, records) if self._thumbnails else [],
        )

    def _answers_of(self, member: Classifier, records: list[Record]) -> list[Prediction]:
        known = self._answers[member]
        new = [record.sample.image for record in records if record.sample.image not in known]
        results = self._progress.track("Scoring", member.predict_many(map(photo_of, new)), len(new))
        for result, image in zip(results, new, strict=True):
            if isinstance(result, EdgeSkinError):
                raise result
            known[image] = result
        return [known[record.sample.image] for record in records]


def _seen(member: Classifier) -> Seen:
    text = read_attachment(read_model(member.path), SEEN_FILE)
    if text is None:
        raise EdgeSkinError(f"{member.path} has lost its {SEEN_FILE}. Copy or convert it again.")
    return Seen.from_json(gzip.decompress(text))
