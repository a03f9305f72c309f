"""Accuracy by source, sex, age, body site and kind of confirmation, where the data has them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeskin.benchmarks.metrics import Estimate, Outcomes, estimate, referral
from edgeskin.data.traits import COLUMNS, Traits
from edgeskin.metrics import confusion as cm

_NOT_GIVEN, _POOLED = "not given", "smaller groups"
_MIN_IMAGES = 10  # Fewer would say nothing, and could point to one patient.
_MAX_GROUPS = 20


@dataclass(frozen=True)
class Subgroup:
    name: str
    images: int
    classes: int  # Balanced accuracy is over these only.
    balanced_accuracy: Estimate
    accuracy: Estimate
    refer_sensitivity: Estimate | None
    refer_specificity: Estimate | None


def break_down(outcomes: Outcomes, traits: Sequence[Traits]) -> dict[str, list[Subgroup]]:
    """`traits` has an entry for each image. A trait that no image has is left out."""
    found = {}
    for trait in COLUMNS:
        values = [dict(each).get(trait, _NOT_GIVEN) for each in traits]
        large = {v for v, n in Counter(values).most_common(_MAX_GROUPS) if n >= _MIN_IMAGES}
        if large - {_NOT_GIVEN}:
            names = np.array([value if value in large else _POOLED for value in values], object)
            enough = (name for name, images in Counter(names).items() if images >= _MIN_IMAGES)
            order = sorted(enough, key=lambda name: (name in (_NOT_GIVEN, _POOLED), name))
            found[trait] = [_subgroup(name, outcomes.where(names == name)) for name in order]
    return found


def _subgroup(name: str, outcomes: Outcomes) -> Subgroup:
    labels, referrals = outcomes.resampled()
    return Subgroup(
        name,
        len(outcomes.truth),
        len(set(outcomes.truth)),
        estimate(list(map(cm.balanced_accuracy, labels))),
        estimate(list(map(cm.accuracy, labels))),
        *referral(referrals),
    )
