"""How well a model names the class: figures over the images of classes that it has."""

from dataclasses import dataclass

import numpy as np

from edgeskin.arrays import Flags, Floats, Labels
from edgeskin.benchmarks.outcomes import KeyFigures, Outcomes, class_auc, key_figures
from edgeskin.metrics import confusion as cm
from edgeskin.metrics import intervals
from edgeskin.metrics.intervals import Estimate

_CALIBRATION_BINS = 15
_ROC_POINTS = 41


@dataclass(frozen=True)
class ClassMetrics:
    """One class against the rest. None: these images do not define the figure."""

    images: int
    sensitivity: Estimate | None
    specificity: Estimate | None
    precision: float | None
    f1: float | None
    auc: float | None
    roc: list[float]  # the sensitivity at each of `roc_rates`


@dataclass(frozen=True)
class Bin:
    """The answers that were given with about the same confidence."""

    confidence: float
    accuracy: float
    weight: float  # their fraction of all answers


@dataclass(frozen=True, kw_only=True)
class Metrics(KeyFigures):
    # Precision, and what is built on it, is None unless the images hold two classes or more:
    # with one class, nothing can be a false positive.
    macro_precision: Estimate | None
    macro_f1: Estimate | None
    micro_f1: Estimate | None
    weighted_f1: Estimate | None
    fowlkes_mallows: Estimate | None
    macro_auc: float | None
    calibration_error: float | None
    classes: dict[str, ClassMetrics]
    confusion: list[list[int]]  # rows true, columns predicted, both in the order of `classes`
    reliability: list[Bin]


def measure(outcomes: Outcomes) -> Metrics:
    figures, known = key_figures(outcomes), outcomes.of_known_classes()
    labels = known.truth, known.predicted, known.groups
    matrix = cm.confusion(known.truth, known.predicted, len(known.classes))
    per_class = {name: _class_metrics(known, name, matrix) for name in known.classes}
    aucs = [each.auc for each in per_class.values() if each.auc is not None]
    bins = reliability(known.truth, known.probabilities)
    several = len(np.unique(known.truth)) > 1
    return Metrics(
        **vars(figures),
        macro_precision=intervals.macro_precision(*labels) if several else None,
        macro_f1=intervals.f1(*labels) if several else None,
        micro_f1=figures.accuracy,  # With one label an image, they are the same number.
        weighted_f1=intervals.f1(*labels, weighted=True) if several else None,
        fowlkes_mallows=intervals.fowlkes_mallows(*labels) if several else None,
        macro_auc=float(np.mean(aucs)) if aucs else None,
        calibration_error=sum(b.weight * abs(b.confidence - b.accuracy) for b in bins)
        if bins
        else None,
        classes=per_class,
        confusion=matrix.astype(int).tolist(),
        reliability=bins,
    )


def _class_metrics(known: Outcomes, name: str, matrix: Floats) -> ClassMetrics:
    index = known.classes.index(name)
    present, called, auc = known.truth == index, known.predicted == index, class_auc(known, name)
    return ClassMetrics(
        images=int(present.sum()),
        sensitivity=intervals.proportion(called[present], known.groups[present]),
        specificity=intervals.proportion(~called[~present], known.groups[~present]),
        # Like the AUC, these need images both of the class and of other classes.
        precision=float(cm.precisions(matrix)[index]) if auc else None,
        f1=float(cm.f1_scores(matrix)[index]) if auc else None,
        auc=auc.value if auc else None,
        roc=_roc(present, known.probabilities[:, index]) if auc else [],
    )


def reliability(truth: Labels, probabilities: Floats) -> list[Bin]:
    """With the classes weighted equally, as the probabilities assume. Empty bins are left out."""
    confidence, weights = probabilities.max(axis=1), cm.equal_class_weights(truth)
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    right = probabilities.argmax(axis=1) == truth
    sums = np.array([np.bincount(bins, weights * each) for each in (confidence, right, 1)]).T
    return [Bin(sure / total, hits / total, total) for sure, hits, total in sums.tolist() if total]


def _roc(positive: Flags, scores: Floats) -> list[float]:
    from sklearn.metrics import roc_curve

    false, true, _ = roc_curve(positive, scores)
    return list(np.interp(roc_rates(), false, true).round(4).tolist())


def roc_rates(points: int = _ROC_POINTS) -> Floats:
    """The false positive rates at which a curve is kept: closer near 0, where it is steep."""
    return np.linspace(0, 1, points) ** 2
