"""A model's figures on a clinic's photos, before and after adapting."""

from dataclasses import dataclass

import numpy as np

from edgeskin.arrays import Flags, Floats, Labels
from edgeskin.decision.inputs import NO_CLASS, Truth
from edgeskin.metrics import intervals, paired
from edgeskin.metrics.intervals import Estimate


@dataclass(frozen=True)
class Outcome:
    """What a model says of each image."""

    labels: Labels
    malignancy: Floats
    referred: Flags


@dataclass(frozen=True)
class Change:
    """One figure, with 95% intervals. That of `gain`, which is after minus before, is paired."""

    before: Estimate
    after: Estimate
    gain: Estimate


@dataclass(frozen=True)
class Comparison:
    malignancy_auc: Change
    sensitivity: Change
    specificity: Change
    balanced_accuracy: Change | None  # None: the photos have fewer than two of the model's classes

    @property
    def proves_gain(self) -> bool:
        """Cancers are clearly ranked better, or no worse while the labels are clearly better."""
        auc, accuracy = self.malignancy_auc.gain, self.balanced_accuracy
        return auc.low > 0 or (auc.value >= 0 and accuracy is not None and accuracy.gain.low > 0)


def compare(before: Outcome, after: Outcome, truth: Truth, groups: Labels) -> Comparison:
    """`truth` must hold both cancers and benign lesions. `groups` are the patients."""
    cancers = truth.malignant
    auc = _change(
        intervals.auc(cancers, before.malignancy, groups),
        intervals.auc(cancers, after.malignancy, groups),
        paired.auc_difference(cancers, after.malignancy, before.malignancy, groups),
    )
    return Comparison(
        auc,
        _proportions(before.referred[cancers], after.referred[cancers], groups[cancers]),
        _proportions(~before.referred[~cancers], ~after.referred[~cancers], groups[~cancers]),
        _balanced_accuracy(before.labels, after.labels, truth.labels, groups),
    )


def _proportions(before: Flags, after: Flags, groups: Labels) -> Change:
    return _change(
        intervals.proportion(before, groups),
        intervals.proportion(after, groups),
        paired.proportion_difference(after, before, groups),
    )


def _balanced_accuracy(
    before: Labels, after: Labels, truth: Labels, groups: Labels
) -> Change | None:
    before, after, groups, truth = (x[truth != NO_CLASS] for x in (before, after, groups, truth))
    if len(np.unique(truth)) < 2:
        return None
    return Change(
        intervals.balanced_accuracy(truth, before, groups),
        intervals.balanced_accuracy(truth, after, groups),
        paired.balanced_accuracy_difference(truth, after, before, groups),
    )


def _change(before: Estimate | None, after: Estimate | None, gain: Estimate | None) -> Change:
    assert before
    assert after
    assert gain
    return Change(before, after, gain)
