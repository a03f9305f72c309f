"""Holding a model file to the float network, on the validation images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from edgeskin.arrays import Flags, Floats, Labels
from edgeskin.decision.inputs import NO_CLASS, Truth
from edgeskin.edge_runtime.litert import Delegation
from edgeskin.metrics import confusion as cm
from edgeskin.metrics.intervals import proportion

MIN_AGREEMENT = 0.90
MAX_LOSS = 0.02
MAX_DIVERGENCE_NATS = 0.1
# Rounding flips near ties either way, so up to three changed answers are not damage by themselves.
# Three that all go against the file have a chance of 1/8, and four of 1/16.
_TOLERATED_FLIPS, _SIGNIFICANCE = 3, 0.1
_PERMUTATIONS = 10_000


@dataclass(frozen=True)
class Answers:
    """What a model says, with a row for each validation image."""

    probabilities: Floats  # [images, classes]
    refer: Flags
    in_scope: Flags
    decoys_in_scope: Flags  # for generated pictures that it must not assess


@dataclass(frozen=True)
class ReferralFigures:
    """A picture that is out of scope counts as referred. None: there is no such image."""

    malignant_images: int
    benign_images: int
    sensitivity: float | None
    sensitivity_interval: tuple[float, float] | None  # 95%, with each lesion counted once
    specificity: float | None
    float_sensitivity: float | None
    float_specificity: float | None


@dataclass(frozen=True)
class Verification:
    """An agreement is the fraction of the images on which the file gives float's answer."""

    images: int
    balanced_accuracy: float
    float_balanced_accuracy: float
    loss_p_value: float  # the chance of so large a loss, if rounding favoured neither model
    agreement: float  # on the label
    refer_agreement: float
    in_scope_agreement: float
    divergence_nats: float  # the mean Kullback-Leibler divergence from float's probabilities
    recall: dict[str, float]
    float_recall: dict[str, float]
    referral: ReferralFigures
    referral_by_source: dict[str, ReferralFigures]
    sensitivity_loss_p_value: float
    in_scope: float  # the fraction of the validation images
    decoys_in_scope: float
    float_decoys_in_scope: float
    xnnpack_partitions: int
    ops_outside_xnnpack: tuple[str, ...]

    def damage(self) -> str | None:
        """What is wrong with the file, if anything is."""
        for answer, agreement in (
            ("label", self.agreement),
            ("`in_scope`", self.in_scope_agreement),
            ("`refer`", self.refer_agreement),
        ):
            if (
                agreement < MIN_AGREEMENT
                and round((1 - agreement) * self.images) > _TOLERATED_FLIPS
            ):
                return f"it gives float's {answer} on only {agreement:.1%} of the validation images"
        loss = self.float_balanced_accuracy - self.balanced_accuracy
        if loss > MAX_LOSS and self.loss_p_value < _SIGNIFICANCE:
            return f"it loses {100 * loss:.1f} points of balanced accuracy"
        loss = (self.referral.float_sensitivity or 0) - (self.referral.sensitivity or 0)
        if loss > MAX_LOSS and self.sensitivity_loss_p_value < _SIGNIFICANCE:
            return f"it refers {100 * loss:.1f} points fewer of the cancers"
        # This needs no count of flips, so it also holds when the images are few.
        if not self.divergence_nats <= MAX_DIVERGENCE_NATS:
            return f"its probabilities are {self.divergence_nats:.2f} nats from float's"
        if self.decoys_in_scope - self.float_decoys_in_scope > 1 - MIN_AGREEMENT:
            return f"it takes {self.decoys_in_scope:.0%} of the generated decoys for lesions"
        return None


def verify(
    classes: Sequence[str], ours: Answers, floats: Answers, truth: Truth, xnnpack: Delegation
) -> Verification:
    """Compare the file's answers, `ours`, with the float network's."""
    known, cancers = truth.labels != NO_CLASS, truth.malignant
    labels = truth.labels[known]
    our_labels, float_labels = (each.probabilities.argmax(axis=1) for each in (ours, floats))
    our_matrix, float_matrix = (
        cm.confusion(labels, each[known], len(classes)) for each in (our_labels, float_labels)
    )

    def recall(matrix: Floats) -> dict[str, float]:
        pairs = zip(classes, cm.recalls(matrix).tolist(), strict=True)
        return {name: value for name, value in pairs if not np.isnan(value)}

    lost = (float_labels[known] == labels).astype(float) - (our_labels[known] == labels)
    missed = floats.refer[cancers].astype(float) - ours.refer[cancers]
    divergences = rel_entr(floats.probabilities, np.maximum(ours.probabilities, 1e-12)).sum(axis=1)
    sources = np.asarray(truth.sources)
    return Verification(
        images=len(known),
        balanced_accuracy=cm.balanced_accuracy(our_matrix),
        float_balanced_accuracy=cm.balanced_accuracy(float_matrix),
        loss_p_value=_p_value(lost * cm.equal_class_weights(labels), truth.lesions[known]),
        agreement=float(np.mean(our_labels == float_labels)),
        refer_agreement=float(np.mean(ours.refer == floats.refer)),
        in_scope_agreement=float(np.mean(ours.in_scope == floats.in_scope)),
        divergence_nats=float(np.maximum(divergences.mean(), 0)),
        recall=recall(our_matrix),
        float_recall=recall(float_matrix),
        referral=_referral(ours.refer, floats.refer, truth, np.ones_like(known)),
        referral_by_source={
            name: _referral(ours.refer, floats.refer, truth, sources == name)
            for name in sorted(set(truth.sources))
        },
        sensitivity_loss_p_value=_p_value(missed, truth.lesions[cancers]),
        in_scope=float(ours.in_scope.mean()),
        decoys_in_scope=float(ours.decoys_in_scope.mean()),
        float_decoys_in_scope=float(floats.decoys_in_scope.mean()),
        xnnpack_partitions=xnnpack.partitions,
        ops_outside_xnnpack=xnnpack.ops_outside,
    )


def _referral(refer: Flags, float_refer: Flags, truth: Truth, chosen: Flags) -> ReferralFigures:
    malignant, benign = chosen & truth.malignant, chosen & ~truth.malignant

    def fraction(hits: Flags) -> float | None:
        return float(hits.mean()) if len(hits) else None

    estimate = proportion(refer[malignant], truth.lesions[malignant])
    return ReferralFigures(
        malignant_images=int(malignant.sum()),
        benign_images=int(benign.sum()),
        sensitivity=fraction(refer[malignant]),
        sensitivity_interval=(estimate.low, estimate.high) if estimate else None,
        specificity=fraction(~refer[benign]),
        float_sensitivity=fraction(float_refer[malignant]),
        float_specificity=fraction(~float_refer[benign]),
    )


def _p_value(losses: Floats, lesions: Labels) -> float:
    """A paired permutation test of the images' summed `losses`: each lesion's sign is shuffled."""
    by_lesion = np.bincount(np.unique(lesions, return_inverse=True)[1], losses)
    changed = by_lesion[by_lesion != 0]
    signs = np.random.default_rng(0).choice(
        np.array([-1, 1], np.int8), (_PERMUTATIONS, len(changed))
    )
    return float(np.mean(signs @ changed >= changed.sum() - 1e-12))
