"""A classifier's figures with 95% intervals that hold at 0%, at 100% and with few lesions.

Every array has an entry for each image. Images with equal `groups` are of one lesion or patient,
and do not count as independent. A figure that the images do not define is None.
"""

from dataclasses import astuple

import numpy as np

from edgeskin.arrays import Flags, Floats, Labels
from edgeskin.metrics.means import Estimate, Term, combine, grouped_mean

__all__ = [
    "Estimate",
    "auc",
    "balanced_accuracy",
    "f1",
    "fowlkes_mallows",
    "macro_precision",
    "placements",
    "proportion",
]


def proportion(hits: Flags, groups: Labels) -> Estimate | None:
    """The fraction of `hits` that are true. Four of four gives 0.40 to 1.

    Referral sensitivity is `proportion(referred[malignant], groups[malignant])`.
    """
    return grouped_mean(hits, groups).estimate if len(hits) else None


def balanced_accuracy(truth: Labels, predicted: Labels, groups: Labels) -> Estimate:
    """The mean sensitivity of the classes in `truth`."""
    return combine([grouped_mean(predicted == truth, groups, truth == c) for c in np.unique(truth)])


def auc(positive: Flags, scores: Floats, groups: Labels) -> Estimate | None:
    """The area under the ROC curve: the chance that a positive image outscores a negative one."""
    if positive.all() or not positive.any():
        return None
    placed = placements(positive, scores)
    sides = [grouped_mean(placed, groups, side) for side in (positive, ~positive)]
    return combine(sides, sum_errors=True)


def placements(positive: Flags, scores: Floats) -> Floats:
    """For each image, the fraction of the other side that it is ranked rightly against.

    A tie counts half. The mean over either side is the AUC (DeLong et al., 1988).
    """

    def fraction_below(values: Floats, others: Floats) -> Floats:
        others = np.sort(others)
        ranks = np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")
        return ranks / (2 * len(others))

    placed = np.empty(len(scores))
    placed[positive] = fraction_below(scores[positive], scores[~positive])
    placed[~positive] = 1 - fraction_below(scores[~positive], scores[positive])
    return placed


def macro_precision(truth: Labels, predicted: Labels, groups: Labels) -> Estimate:
    """The mean precision of the classes in `truth`. One that is never predicted counts as 0."""
    return combine([_precision(truth, predicted, groups, c) for c in np.unique(truth)])


def f1(truth: Labels, predicted: Labels, groups: Labels, *, weighted: bool = False) -> Estimate:
    """The mean F1 score of the classes in `truth`; if `weighted`, by their numbers of images."""
    classes, images = np.unique(truth, return_counts=True)
    terms = []
    for c in classes:
        # F1 is 2J / (1 + J), where the Jaccard index J is a plain proportion.
        jaccard = grouped_mean(predicted == truth, groups, (truth == c) | (predicted == c))
        score = Estimate(*(2 * j / (1 + j) for j in astuple(jaccard.estimate)))
        terms.append(Term(score, jaccard.influence))
    return combine(terms, images / images.sum() if weighted else None)


def fowlkes_mallows(truth: Labels, predicted: Labels, groups: Labels) -> Estimate:
    """The mean over classes of sqrt(precision * sensitivity). Not the index for clusterings."""
    terms = []
    for c in np.unique(truth):
        precision = _precision(truth, predicted, groups, c)
        recall = grouped_mean(predicted == truth, groups, truth == c)
        index = np.sqrt(np.multiply(astuple(precision.estimate), astuple(recall.estimate)))
        terms.append(Term(Estimate(*index.tolist()), precision.influence + recall.influence))
    return combine(terms)


def _precision(truth: Labels, predicted: Labels, groups: Labels, label: int) -> Term:
    if (predicted == label).any():
        return grouped_mean(predicted == truth, groups, predicted == label)
    return Term(Estimate(0.0, 0.0, 1.0), np.ones(len(np.unique(groups))))
