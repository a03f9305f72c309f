"""A model's answer."""

from dataclasses import dataclass, field
from typing import Any

from edgeskin.edge_runtime.reasons import Reason


@dataclass(frozen=True)
class Prediction:
    refer: bool  # see a clinician: `malignancy` reaches the model's threshold, or out of scope
    in_scope: bool  # False: the picture cannot be assessed, so read only `refer` and `reason`
    malignancy: float  # the summed probability of the malignant classes
    label: str
    probabilities: dict[str, float]
    reason: Reason | None = None  # why the picture is out of scope
    # Where the model looked, not where cancer is: rows of 0 to 1, over the model's input square.
    heat_map: tuple[tuple[float, ...], ...] | None = field(default=None, repr=False)

    def summary(self) -> dict[str, Any]:
        """Every field but the heat map, as `predict --json` prints them."""
        return {name: value for name, value in vars(self).items() if name != "heat_map"}
