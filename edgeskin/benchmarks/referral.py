"""The referral by diagnosis, at other thresholds, and for 1,000 patients."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edgeskin.benchmarks.outcomes import KeyFigures, Outcomes
from edgeskin.errors import EdgeSkinError
from edgeskin.metrics.intervals import Estimate

_CURVE_POINTS = 100


@dataclass(frozen=True)
class Diagnosis:
    """The referrals among the images that the dataset gives one label."""

    label: str
    name: str  # in full
    malignant: bool
    images: int
    referred: int


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float  # Images whose malignancy reaches it are referred, as are all out of scope.
    sensitivity: float
    specificity: float


@dataclass(frozen=True)
class PerThousand:
    """Expected numbers among 1,000 patients with one lesion each."""

    prevalence: float  # the fraction of them whose lesion is malignant
    referred: Estimate
    cancers_missed: Estimate


def by_diagnosis(
    outcomes: Outcomes, labels: Sequence[str], names: Mapping[str, str]
) -> list[Diagnosis]:
    """`labels` has an entry for each image. Malignant diagnoses come first, the commonest first."""
    keys = list(zip(labels, outcomes.malignant.tolist(), strict=True))
    referred = Counter(key for key, yes in zip(keys, outcomes.referred, strict=True) if yes)
    found = [
        Diagnosis(label, names[label], malignant, images, referred[label, malignant])
        for (label, malignant), images in Counter(keys).items()
    ]
    return sorted(found, key=lambda each: (not each.malignant, -each.images, each.label))


def summarise(diagnoses: Sequence[Diagnosis]) -> str:
    """Such as "4 of 111 melanoma images not referred; 288 of 805 benign referred"."""
    cancers = [each for each in diagnoses if each.malignant]
    benign = [each for each in diagnoses if not each.malignant]
    total, caught = sum(each.images for each in cancers), sum(each.referred for each in cancers)
    name = cancers[0].name if len(cancers) == 1 else "malignant"
    first = f"{total - caught:,} of {total:,} {name} images not referred"
    total, referred = sum(each.images for each in benign), sum(each.referred for each in benign)
    second = f"{referred:,} of {total:,} benign referred"
    return (
        f"{first if cancers else 'No malignant images'}; {second if benign else 'none is benign'}"
    )


def referral_curve(outcomes: Outcomes) -> list[OperatingPoint]:
    """From the highest threshold to the lowest. Empty unless there are both kinds of image."""
    from sklearn.metrics import roc_curve

    if outcomes.malignant.all() or not outcomes.malignant.any():
        return []
    scores = np.where(outcomes.in_scope, outcomes.malignancy, 2)  # above every threshold
    false, true, thresholds = roc_curve(outcomes.malignant, scores)
    first = int(not outcomes.in_scope.all())  # No threshold refers fewer than those out of scope.
    # Thin the curve evenly along its length, which keeps its steep parts.
    length = false + true
    kept = np.unique(np.searchsorted(length, np.linspace(length[first], 2, _CURVE_POINTS)))
    points = np.c_[np.minimum(thresholds, 1), true, 1 - false][kept]
    return [OperatingPoint(*point) for point in points.round(6).tolist()]


def parse_prevalence(text: str) -> float:
    """A fraction, from text such as 0.02 or 2%."""
    number = text.strip().removesuffix("%")
    try:
        fraction = float(number.replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        fraction = -1
    return checked_prevalence(fraction, text)


def checked_prevalence(fraction: float, given: object) -> float:
    if not 0 < fraction < 1:
        raise EdgeSkinError(
            "The prevalence must be a fraction between 0 and 1, or a percentage with its sign: "
            f"0.02 or 2%. Received '{given}'."
        )
    return fraction


def per_thousand(figures: KeyFigures, prevalence: float) -> PerThousand | None:
    """None unless both sensitivity and specificity were measured."""
    found, passed = figures.refer_sensitivity, figures.refer_specificity
    if found is None or passed is None:
        return None
    cancers, benign = 1000 * prevalence, 1000 * (1 - prevalence)
    pairs = (found.value, passed.value), (found.low, passed.high), (found.high, passed.low)
    return PerThousand(
        prevalence,
        referred=Estimate(*(cancers * hit + benign * (1 - spared) for hit, spared in pairs)),
        cancers_missed=Estimate(*(cancers * (1 - x) for x in (found.value, found.high, found.low))),
    )
