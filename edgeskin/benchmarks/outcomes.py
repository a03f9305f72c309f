"""A model's answers beside the truth, and the figures that every result and subgroup reports."""

from dataclasses import dataclass

from edgeskin.arrays import Flags, Floats, Labels
from edgeskin.metrics import intervals
from edgeskin.metrics.intervals import Estimate

NO_CLASS = -1
MELANOMA = "mel"


@dataclass(frozen=True)
class Outcomes:
    """Each field but `classes` has a row for each image."""

    classes: tuple[str, ...]  # the model's
    truth: Labels  # an index into `classes`, or NO_CLASS if the model lacks the image's class
    malignant: Flags  # the truth, which is known for every image
    groups: Labels  # equal for images of one lesion or patient
    probabilities: Floats  # [images, classes]
    malignancy: Floats
    in_scope: Flags
    referred: Flags

    @property
    def predicted(self) -> Labels:
        predicted: Labels = self.probabilities.argmax(axis=1)
        return predicted

    def where(self, chosen: Flags) -> "Outcomes":
        classes, *columns = vars(self).values()
        return Outcomes(classes, *(column[chosen] for column in columns))

    def of_known_classes(self) -> "Outcomes":
        return self.where(self.truth != NO_CLASS)


@dataclass(frozen=True)
class Counts:
    """Numbers of images, those of classes that the model lacks included."""

    images: int
    malignant: int
    malignant_missed: int  # not referred
    benign: int
    benign_referred: int
    out_of_scope: int  # answered with "cannot assess", and so referred


@dataclass(frozen=True, kw_only=True)
class KeyFigures:
    """None: the images do not define the figure, or a format-1 result did not record it."""

    counts: Counts | None
    # Over all images:
    refer_sensitivity: Estimate | None
    refer_specificity: Estimate | None
    malignancy_auc: Estimate | None
    in_scope_fraction: Estimate | None
    # Over the images of classes that the model has:
    melanoma_auc: Estimate | None
    balanced_accuracy: Estimate | None
    accuracy: Estimate | None


def key_figures(outcomes: Outcomes) -> KeyFigures:
    malignant, referred = outcomes.malignant, outcomes.referred
    known = outcomes.of_known_classes()
    sensitivity, specificity = referral_rates(outcomes, referred)
    return KeyFigures(
        counts=count_referrals(malignant, referred, outcomes.in_scope),
        refer_sensitivity=sensitivity,
        refer_specificity=specificity,
        malignancy_auc=intervals.auc(malignant, outcomes.malignancy, outcomes.groups),
        in_scope_fraction=intervals.proportion(outcomes.in_scope, outcomes.groups),
        melanoma_auc=class_auc(known, MELANOMA) if MELANOMA in known.classes else None,
        balanced_accuracy=intervals.balanced_accuracy(known.truth, known.predicted, known.groups)
        if len(known.truth)
        else None,
        accuracy=intervals.proportion(known.predicted == known.truth, known.groups),
    )


def count_referrals(malignant: Flags, referred: Flags, in_scope: Flags) -> Counts:
    return Counts(
        images=len(malignant),
        malignant=int(malignant.sum()),
        malignant_missed=int((malignant & ~referred).sum()),
        benign=int((~malignant).sum()),
        benign_referred=int((~malignant & referred).sum()),
        out_of_scope=int((~in_scope).sum()),
    )


def referral_rates(outcomes: Outcomes, referred: Flags) -> tuple[Estimate | None, Estimate | None]:
    """The sensitivity and specificity of `referred`, on the images of `outcomes`."""
    malignant, groups = outcomes.malignant, outcomes.groups
    return (
        intervals.proportion(referred[malignant], groups[malignant]),
        intervals.proportion(~referred[~malignant], groups[~malignant]),
    )


def class_auc(known: Outcomes, name: str) -> Estimate | None:
    """One class against the model's others, by that class's probability."""
    index = known.classes.index(name)
    return intervals.auc(known.truth == index, known.probabilities[:, index], known.groups)
