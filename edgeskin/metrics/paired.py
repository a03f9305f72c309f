"""The difference between two models on the same images, `first` minus `second`, with its interval.

Pairing cancels the images that both get right or both get wrong, so this tells apart models whose
own intervals overlap. The arrays are as in `intervals`.
"""

from dataclasses import astuple

import numpy as np

from edgeskin.arrays import Flags, Floats, Labels
from edgeskin.metrics.intervals import placements
from edgeskin.metrics.means import Estimate, combine, grouped_mean

# The interval supposes one more lesion that goes against the result. If one model ranked it first
# and the other last, that would hide most real gains in AUC, so their ranks differ by 30% only.
_AUC_REACH = 0.15


def proportion_difference(first: Flags, second: Flags, groups: Labels) -> Estimate | None:
    """`first` and `second` mark each model's hits, such as the cancers that it refers."""
    if not len(groups):
        return None
    return _signed(grouped_mean(_unsigned(first, second), groups).estimate)


def balanced_accuracy_difference(
    truth: Labels, first: Labels, second: Labels, groups: Labels
) -> Estimate:
    """`first` and `second` are each model's predicted classes."""
    gains = _unsigned(first == truth, second == truth)
    return _signed(combine([grouped_mean(gains, groups, truth == c) for c in np.unique(truth)]))


def auc_difference(
    positive: Flags, first: Floats, second: Floats, groups: Labels
) -> Estimate | None:
    """`first` and `second` are each model's scores, higher for `positive`."""
    if positive.all() or not positive.any():
        return None
    gains = _unsigned(placements(positive, first), placements(positive, second))
    sides = [grouped_mean(gains, groups, side, reach=_AUC_REACH) for side in (positive, ~positive)]
    return _signed(combine(sides, sum_errors=True))


def is_clear(difference: Estimate | None) -> bool:
    """Whether the interval excludes 0. If not, these images cannot tell the two models apart."""
    return difference is not None and (difference.low > 0 or difference.high < 0)


def _unsigned(first: Floats | Flags, second: Floats | Flags) -> Floats:
    """Differences from -1 to 1, moved into the range of 0 to 1 that `grouped_mean` takes."""
    return np.asarray((first.astype(float) - second.astype(float) + 1) / 2)


def _signed(estimate: Estimate) -> Estimate:
    return Estimate(*(round(2 * each - 1, 12) + 0.0 for each in astuple(estimate)))
