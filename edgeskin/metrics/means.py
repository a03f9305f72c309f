"""95% intervals for means over images that come in groups, and for sums of such means.

The groups (lesions or patients) are the independent observations, not the images. The lower bound
supposes that one more group had been observed, with the worst possible outcome; the upper bound,
with the best. So a few lesions that were all answered rightly do not look certain. For independent
yes-or-no outcomes this is exactly the Clopper-Pearson interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeskin.arrays import Flags, Floats, Labels

_TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Term:
    """A mean that may go into a sum."""

    estimate: Estimate
    influence: Floats  # [groups]: how far each group pulls the mean. It gives terms' correlation.


def grouped_mean(
    values: Floats | Flags, groups: Labels, among: Flags | None = None, *, reach: float = 1.0
) -> Term:
    """The mean of `values`, each from 0 to 1, over the images that `among` marks (at least one).

    All three arrays have an entry for each image. Images with equal `groups` belong together.
    The supposed extra group lies `reach` from the mean, or at 0 or 1 if that is nearer.
    """
    group = np.unique(groups, return_inverse=True)[1]
    counted = np.ones(len(group)) if among is None else among.astype(float)
    sizes, sums = np.bincount(group, counted).astype(float), np.bincount(group, counted * values)
    mean, present = float(sums.sum() / sizes.sum()), sizes > 0
    means = sums[present] / sizes[present]
    low = _lower_bound(means, sizes[present], max(mean - reach, 0))
    high = 1 - _lower_bound(1 - means, sizes[present], max(1 - mean - reach, 0))
    influence = sums - mean * sizes
    if np.allclose(influence, 0):  # No spread to go by: terms are as alike as their groups are.
        influence = sizes
    return Term(Estimate(mean, min(low, mean), max(high, mean)), influence)


def combine(
    terms: Sequence[Term], weights: Floats | None = None, *, sum_errors: bool = False
) -> Estimate:
    """The weighted mean of `terms`, by default with equal weights that sum to 1.

    The terms' distances to their bounds add as standard errors do (Zou and Donner's MOVER method).
    With `sum_errors`, each term is the same figure seen from another sample, as an AUC is from
    its positives and from its negatives, so each term's error counts in full.
    """
    weights = np.full(len(terms), 1 / len(terms)) if weights is None else weights
    values, lows, highs = np.array([list(vars(term.estimate).values()) for term in terms]).T
    directions = np.array([term.influence / np.linalg.norm(term.influence) for term in terms])
    # A negative correlation would narrow the interval, and few groups can show one by chance.
    correlation = np.maximum(directions @ directions.T, 0)
    distances = np.array([values - lows, highs - values]) * (1 if sum_errors else weights)
    below, above = np.sqrt(np.sum(distances @ correlation * distances, axis=1))
    value = float(np.average(values, weights=weights))
    return Estimate(value, max(value - float(below), 0.0), min(value + float(above), 1.0))


def _lower_bound(means: Floats, sizes: Floats, extra: float) -> float:
    """A quantile of the Beta distribution that matches the groups, plus one of mean `extra`."""
    from scipy.special import betaincinv  # Timing a model needs `Estimate`, but not SciPy.

    means = np.append(means, extra)
    worst, span = float(means.min()), float(np.ptp(means))
    if span < 1e-12:
        return worst
    typical_size = sizes @ sizes / sizes.sum()  # of the group that a random image is in
    count = sizes.sum() / typical_size + 1
    weights = np.append(sizes, typical_size) / (sizes.sum() + typical_size)
    scaled = (means - worst) / span
    mean = weights @ scaled
    variance = np.sum((weights * (scaled - mean)) ** 2) * count / (count + 1)
    # Very unequal groups can give more variance than any Beta distribution has.
    strength = max(mean * (1 - mean) / variance - 1, 1e-3)
    return worst + span * float(betaincinv(mean * strength, (1 - mean) * strength, _TAIL))
