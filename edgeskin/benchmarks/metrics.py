"""The accuracy figures of a set of predictions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edgeskin.benchmarks import confusion as cm
from edgeskin.benchmarks.confusion import Labels
from edgeskin.edge_runtime.runner import Floats

_CALIBRATION_BINS = 15


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, bootstrapped by lesion."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ClassMetrics:
    """None: undefined on this data."""

    images: int
    sensitivity: Estimate | None
    specificity: Estimate | None
    precision: float | None
    f1: float | None
    auc: float | None


@dataclass(frozen=True)
class Metrics:
    balanced_accuracy: Estimate
    accuracy: Estimate
    macro_precision: Estimate
    macro_f1: Estimate
    micro_f1: Estimate
    weighted_f1: Estimate
    fowlkes_mallows: Estimate
    macro_auc: float | None
    calibration_error: float
    refer_sensitivity: Estimate | None
    refer_specificity: Estimate | None
    classes: dict[str, ClassMetrics]
    confusion: list[list[int]]  # rows true, columns predicted, both in the order of `classes`


_SUMMARIES: dict[str, Callable[[Floats], float]] = {
    "balanced_accuracy": cm.balanced_accuracy,
    "accuracy": cm.accuracy,
    "macro_precision": lambda m: cm.macro(cm.precisions(m), m),
    "macro_f1": lambda m: cm.macro(cm.f1_scores(m), m),
    "micro_f1": cm.accuracy,  # With one label an image, they are the same number.
    "weighted_f1": lambda m: float(np.nansum(cm.f1_scores(m) * m.sum(axis=1)) / m.sum()),
    # The classification index, sqrt(precision * recall). scikit-learn's is for clusterings.
    "fowlkes_mallows": lambda m: cm.macro(np.sqrt(cm.precisions(m) * cm.recalls(m)), m),
}


def measure(
    classes: Sequence[str],
    truth: Labels,
    probabilities: Floats,
    groups: Labels,
    malignant: Labels,
    referred: Labels,
) -> Metrics:
    """Every argument but `classes` has a row for each image; the last two are 0 or 1."""
    predicted = probabilities.argmax(axis=1)
    draws = [
        (cm.confusion(truth, predicted, len(classes), w), cm.confusion(malignant, referred, 2, w))
        for w in _observed_then_resampled(groups)
    ]
    matrices, matrix = [draw[0] for draw in draws], draws[0][0]
    sensitivities = np.array([cm.recalls(m) for m in matrices]).T
    specificities = np.array([cm.specificities(m) for m in matrices]).T
    referrals = np.array([cm.recalls(draw[1]) for draw in draws]).T
    per_class = {
        name: ClassMetrics(
            images=int(matrix[index].sum()),
            sensitivity=_estimate_if_defined(sensitivities[index]),
            specificity=_estimate_if_defined(specificities[index]),
            precision=_if_defined(cm.precisions(matrix)[index]),
            f1=_if_defined(cm.f1_scores(matrix)[index]),
            auc=_auc(truth == index, probabilities[:, index]),
        )
        for index, name in enumerate(classes)
    }
    aucs = [figures.auc for figures in per_class.values() if figures.auc is not None]
    return Metrics(
        **{name: _estimate(np.array(list(map(f, matrices)))) for name, f in _SUMMARIES.items()},
        macro_auc=float(np.mean(aucs)) if aucs else None,
        calibration_error=calibration_error(truth, probabilities),
        refer_sensitivity=_estimate_if_defined(referrals[1]),
        refer_specificity=_estimate_if_defined(referrals[0]),
        classes=per_class,
        confusion=matrix.astype(int).tolist(),
    )


def calibration_error(truth: Labels, probabilities: Floats) -> float:
    """Expected calibration error, with the classes weighted equally as the probabilities assume."""
    confidence = probabilities.max(axis=1)
    excess = cm.equal_class_weights(truth) * (confidence - (probabilities.argmax(axis=1) == truth))
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, excess)).sum())


def _observed_then_resampled(groups: Labels) -> Iterator[Labels | None]:
    yield None
    yield from cm.resampled_weights(groups)


def _estimate(values: Floats) -> Estimate:
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return Estimate(float(values[0]), float(low), float(high))


def _estimate_if_defined(values: Floats) -> Estimate | None:
    return None if np.isnan(values[0]) else _estimate(values)


def _if_defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _auc(positive: np.ndarray, scores: Floats) -> float | None:
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(positive, scores)) if 0 < positive.sum() < len(positive) else None
