"""The referral threshold, on the summed probability of the malignant classes.

It is the lowest of these, so that it also holds in a clinic that the model has not seen:

- For each source, the threshold that is expected to reach the sensitivity on that source.
- For all sources together, the threshold that reaches it with 80% confidence. This margin grows
  as the cancers get fewer, and hardly matters when there are hundreds.
- For each class of cancer, the threshold that is expected to miss 1.4 times what the sensitivity
  allows. Many easy basal cell carcinomas would otherwise hide the melanomas that are missed.

All come from order statistics: on average, a fraction k / (n + 1) of new cancers scores below
the k-th lowest of n known ones, and that fraction follows Beta(k, n + 1 - k) (Wilks, 1941).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc

from edgeskin.arrays import Flags, Floats, Labels
from edgeskin.decision.inputs import Truth

REFER_SENSITIVITY = 0.95
ALL_SOURCES = "all sources"
_CONFIDENCE = 0.8
_ENOUGH_CANCERS = 99  # With fewer, one or two odd lesions would set a group's threshold.
# A class of cancer, or a source after quantization, may have this many times the misses aimed at.
_ALLOWANCE = 1.4
MAX_THRESHOLD = 0.5


@dataclass(frozen=True)
class Referral:
    threshold: float
    sensitivity: float  # the aim
    cancers: int  # the malignant lesions that the threshold rests on
    set_by: str | int  # what needs the lowest threshold: a source, ALL_SOURCES or a class's index

    @property
    def caution(self) -> str:
        """What to tell the user if the threshold rests on few cancers. Otherwise empty."""
        needed = cancers_needed(self.sensitivity)
        if self.cancers == 0:
            return "No validation image is of a cancer, so this model refers every picture."
        if self.cancers >= 2 * needed:
            return ""
        return (
            f"The referral threshold rests on few cancers ({self.cancers}), so it is set low, on "
            "the safe side, and refers more benign lesions. "
            f"A sensitivity of {self.sensitivity:g} needs at least {needed} cancers, and about "
            f"{2 * needed} to refer few benign lesions."
        )


def cancers_needed(sensitivity: float) -> int:
    """The fewest cancers whose lowest score is a threshold that reaches `sensitivity`."""
    return math.ceil(math.log(1 - _CONFIDENCE) / math.log(sensitivity))


def fit_referral(
    scores: Floats,
    truth: Truth,
    sensitivity: float = REFER_SENSITIVITY,
    float_scores: Floats | None = None,
) -> Referral:
    """The threshold for `scores`, the file's malignancy `[images]`. With no cancer, it is 0.

    A threshold that one image sets would move with that image's int8 rounding noise, and take
    dozens of benign images across with it. So, given the float network's `float_scores`, the file
    refers as many images as that network would, and more only if it then misses too many cancers.
    """
    if not truth.malignant.any():
        return Referral(0.0, sensitivity, 0, ALL_SOURCES)
    reference = scores if float_scores is None else float_scores
    missed = 1 - sensitivity
    pooled = _lesion_weights(truth.lesions, truth.malignant)
    cancers = round(pooled.sum())
    sources = _group_weights(np.asarray(truth.sources), truth, pooled)
    classes = _group_weights(truth.labels, truth, pooled)

    candidates: dict[str | int, float] = {
        ALL_SOURCES: _score_at(_safe_rank(cancers, missed), reference, pooled),
        **{name: _missing(missed, reference, each) for name, each in sources.items()},
        **{
            label: _missing(missed * _ALLOWANCE, reference, each) for label, each in classes.items()
        },
    }
    set_by = min(candidates, key=candidates.__getitem__)
    matched = np.interp(candidates[set_by], [0, *np.sort(reference)], [0, *np.sort(scores)])
    threshold = min(
        float(matched),
        _missing(missed, scores, pooled),
        *(_missing(missed * _ALLOWANCE, scores, each) for each in (sources | classes).values()),
    )
    # Slightly lower, so that another CPU's last digit does not lose the image that set it.
    return Referral(min(threshold * (1 - 1e-4), MAX_THRESHOLD), sensitivity, cancers, set_by)


def _lesion_weights(lesions: Labels, chosen: Flags) -> Floats:
    """A weight for each image, such that the chosen images of each lesion add up to 1."""
    _, members, counts = np.unique(lesions[chosen], return_inverse=True, return_counts=True)
    weights = np.zeros(len(lesions))
    weights[chosen] = 1 / counts[members]
    return weights


def _group_weights(groups: np.ndarray, truth: Truth, pooled: Floats) -> dict[str | int, Floats]:
    """Each source's or class's cancers. A group with too few is topped up from all together."""
    enough = min(_ENOUGH_CANCERS, float(pooled.sum()))
    weights = {}
    for group in np.unique(groups[truth.malignant]).tolist():
        own = _lesion_weights(truth.lesions, truth.malignant & (groups == group))
        weights[group] = own + pooled * max(enough - float(own.sum()), 0) / pooled.sum()
    return weights


def _safe_rank(cancers: int, missed: float) -> float:
    """The rank whose score misses at most the fraction `missed`, with _CONFIDENCE."""

    def surplus(rank: float) -> float:
        return float(betainc(rank, cancers + 1 - rank, missed)) - _CONFIDENCE

    rank = float(brentq(surplus, 1e-9, cancers + 1 - 1e-9))
    return min(rank, math.pow(rank, 1.5))  # Below the lowest score nothing is known: go lower.


def _missing(fraction: float, scores: Floats, weights: Floats) -> float:
    """The threshold that is expected to miss this fraction of new cancers."""
    return _score_at(fraction * float(weights.sum() + 1), scores, weights)


def _score_at(rank: float, scores: Floats, weights: Floats) -> float:
    """The score of the rank-th lowest lesion. Below the first, it falls linearly to 0."""
    order = np.argsort(scores)
    order = order[weights[order] > 0]
    return float(np.interp(rank, [0, *weights[order].cumsum()], [0, *scores[order]]))
