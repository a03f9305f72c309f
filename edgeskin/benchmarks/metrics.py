"""The accuracy figures of a set of predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from edgeskin.arrays import Floats, Labels
from edgeskin.metrics import confusion as cm

_CALIBRATION_BINS = 15
_ROC_POINTS = 41


@dataclass(frozen=True)
class Outcomes:
    """Each field has a row for each image."""

    truth: Labels
    probabilities: Floats
    groups: Labels  # lesions or patients
    malignant: Labels  # 0 or 1
    referred: Labels  # 0 or 1

    def where(self, chosen: NDArray[np.bool_]) -> "Outcomes":
        return Outcomes(*(column[chosen] for column in vars(self).values()))

    def resampled(self) -> tuple[list[Floats], list[Floats]]:
        """Confusion matrices of the labels, and of the referrals. The first are as observed."""
        predicted, classes = self.probabilities.argmax(axis=1), self.probabilities.shape[1]
        labels, referrals = [], []
        for weights in chain([None], cm.resampled_weights(self.groups)):
            labels.append(cm.confusion(self.truth, predicted, classes, weights))
            referrals.append(cm.confusion(self.malignant, self.referred, 2, weights))
        return labels, referrals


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
    roc: list[float]  # the sensitivity at each of `roc_rates`


@dataclass(frozen=True)
class Bin:
    """The answers of about one confidence."""

    confidence: float
    accuracy: float
    weight: float  # their share of all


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
    reliability: list[Bin]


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


def measure(classes: Sequence[str], outcomes: Outcomes) -> Metrics:
    truth, probabilities = outcomes.truth, outcomes.probabilities
    matrices, referrals = outcomes.resampled()
    matrix = matrices[0]
    sensitivities = np.array([cm.recalls(m) for m in matrices]).T
    specificities = np.array([cm.specificities(m) for m in matrices]).T
    per_class = {
        name: ClassMetrics(
            int(matrix[index].sum()),
            _estimate_if_defined(sensitivities[index]),
            _estimate_if_defined(specificities[index]),
            _if_defined(cm.precisions(matrix)[index]),
            _if_defined(cm.f1_scores(matrix)[index]),
            *_roc(truth == index, probabilities[:, index]),
        )
        for index, name in enumerate(classes)
    }
    aucs = [figures.auc for figures in per_class.values() if figures.auc is not None]
    bins = reliability(truth, probabilities)
    refer_sensitivity, refer_specificity = referral(referrals)
    return Metrics(
        **{name: estimate(list(map(f, matrices))) for name, f in _SUMMARIES.items()},
        macro_auc=float(np.mean(aucs)) if aucs else None,
        calibration_error=sum(b.weight * abs(b.confidence - b.accuracy) for b in bins),
        refer_sensitivity=refer_sensitivity,
        refer_specificity=refer_specificity,
        classes=per_class,
        confusion=matrix.astype(int).tolist(),
        reliability=bins,
    )


def reliability(truth: Labels, probabilities: Floats) -> list[Bin]:
    """With the classes weighted equally, as the probabilities assume. Empty bins are left out."""
    confidence, weights = probabilities.max(axis=1), cm.equal_class_weights(truth)
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    right = probabilities.argmax(axis=1) == truth
    sums = np.array([np.bincount(bins, weights * each) for each in (confidence, right, 1)]).T
    return [Bin(sure / total, hits / total, total) for sure, hits, total in sums.tolist() if total]


def referral(matrices: list[Floats]) -> tuple[Estimate | None, Estimate | None]:
    """Sensitivity and specificity."""
    benign, malignant = np.array([cm.recalls(matrix) for matrix in matrices]).T
    return _estimate_if_defined(malignant), _estimate_if_defined(benign)


def estimate(values: Sequence[float] | Floats) -> Estimate:
    """From the observed value, followed by the resampled ones."""
    low, high = np.nanpercentile(values[1:], [2.5, 97.5])
    return Estimate(float(values[0]), float(low), float(high))


def _estimate_if_defined(values: Floats) -> Estimate | None:
    return None if np.isnan(values[0]) else estimate(values)


def _if_defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _roc(positive: np.ndarray, scores: Floats) -> tuple[float | None, list[float]]:
    from sklearn.metrics import auc, roc_curve

    if not 0 < positive.sum() < len(positive):
        return None, []
    false, true, _ = roc_curve(positive, scores)
    return float(auc(false, true)), np.interp(roc_rates(), false, true).round(4).tolist()


def roc_rates(points: int = _ROC_POINTS) -> Floats:
    """The false positive rates at which a curve is kept: closer near 0, where it is steep."""
    return np.linspace(0, 1, points) ** 2
