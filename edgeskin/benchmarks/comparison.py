"""Whether one model is better than another, judged on the same images."""

from dataclasses import dataclass

import numpy as np

from edgeskin.benchmarks.outcomes import Outcomes
from edgeskin.metrics import paired
from edgeskin.metrics.intervals import Estimate

FIGURE_NAMES = {
    "refer_sensitivity": "referral sensitivity",
    "refer_specificity": "referral specificity",
    "malignancy_auc": "malignancy AUC",
    "balanced_accuracy": "balanced accuracy",
}


@dataclass(frozen=True)
class Comparison:
    """This model's figures minus another's, with paired 95% intervals."""

    other_sha256: str
    verdict: str  # about this model
    refer_sensitivity: Estimate | None
    refer_specificity: Estimate | None
    malignancy_auc: Estimate | None
    balanced_accuracy: Estimate | None  # over the classes that both models have


def compare(first: Outcomes, second: Outcomes, other_sha256: str) -> Comparison:
    """Both must hold the same images, in the same order."""
    malignant, groups = first.malignant, first.groups
    differences = {
        "refer_sensitivity": paired.proportion_difference(
            first.referred[malignant], second.referred[malignant], groups[malignant]
        ),
        "refer_specificity": paired.proportion_difference(
            ~first.referred[~malignant], ~second.referred[~malignant], groups[~malignant]
        ),
        "malignancy_auc": paired.auc_difference(
            malignant, first.malignancy, second.malignancy, groups
        ),
        "balanced_accuracy": _balanced_accuracy_difference(first, second),
    }
    return Comparison(other_sha256, _verdict(differences), **differences)


def _balanced_accuracy_difference(first: Outcomes, second: Outcomes) -> Estimate | None:
    shared = (first.truth >= 0) & (second.truth >= 0)
    if not shared.any():
        return None
    first, second = first.where(shared), second.where(shared)
    # The models may number their classes differently.
    second_predicted = np.where(second.predicted == second.truth, first.truth, -1)
    return paired.balanced_accuracy_difference(
        first.truth, first.predicted, second_predicted, first.groups
    )


def _verdict(differences: dict[str, Estimate | None]) -> str:
    findings = [
        f"{'higher' if difference.value > 0 else 'lower'} {FIGURE_NAMES[figure]}"
        for figure, difference in differences.items()
        if difference and paired.is_clear(difference)
    ]
    if not findings:
        return "cannot tell them apart"
    # Cancers are few, so a loss of sensitivity is the last difference to become clear.
    sensitivity = differences["refer_sensitivity"]
    if sensitivity and sensitivity.value and not paired.is_clear(sensitivity):
        findings.append(f"perhaps {'higher' if sensitivity.value > 0 else 'lower'} sensitivity")
    return ", ".join(findings)
