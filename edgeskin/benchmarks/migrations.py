"""Turning the JSON of older result files into today's."""

from typing import Any

_NOT_RECORDED = dict.fromkeys(("counts", "malignancy_auc", "melanoma_auc", "in_scope_fraction"))
_OLD_FIGURES = (
    "Measured by an earlier edgeskin: its intervals are too narrow where there are few lesions, "
    "its referral figures leave out classes that the model lacks, and it has no counts. "
    "Run bench again for those."
)


def from_format_1(result: dict[str, Any]) -> dict[str, Any]:
    """Every stored figure is kept. What format 1 did not measure is None or empty."""
    result["format_version"] = 2
    result["kind"] = "model" if result["xnnpack"] else "ensemble"
    if old := result.get("accuracy"):
        result["warnings"] = [*result.get("warnings", ()), _OLD_FIGURES]
        result["accuracy"] = {
            **old,
            **_NOT_RECORDED,
            **dict.fromkeys(
                ("images_sha256", "grouped_by", "refer_threshold", "per_1000_patients")
            ),
            **{key: [] for key in ("diagnoses", "referral_curve", "comparisons", "stress")},
            "summary": "",
            "data_title": old["data"],
            "groups": old["lesions"],
            "seen_unknown": False,
            "unmatched_labels": {},
            "class_names": {},
            "subgroups": {
                trait: [group | _NOT_RECORDED for group in groups]
                for trait, groups in old["subgroups"].items()
            },
        }
    return result
