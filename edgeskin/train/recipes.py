"""Recipes: how to train, as plain data that is saved in the run."""

import json
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from edgeskin.augmentation.settings import Augmentation
from edgeskin.errors import EdgeSkinError

OPTIMIZERS = {
    "adam": "Adam",
    "adamw": "AdamW",
    "adamax": "Adamax",
    "rmsprop": "RMSprop",
    "adagrad": "Adagrad",
}
# An image is drawn in proportion to its class's size to the first power, and its loss is weighted
# by that size to the second.
CLASS_WEIGHTINGS = {"resample": (-0.7, 0.0), "inverse": (0.0, -1.0), "none": (0.0, 0.0)}
_CHOICES: dict[str, Collection[str]] = {
    "optimizer": OPTIMIZERS,
    "class_weighting": CLASS_WEIGHTINGS,
    "schedule": ("cosine", "plateau"),
    "monitor": ("calibrated_loss", "loss", "balanced_accuracy", "accuracy"),
}
_MAX_BATCH_SIZE = 4096


@dataclass(frozen=True)
class Recipe(Augmentation):
    """The defaults are the `fast` recipe. docs/training.md explains each field."""

    name: str = "fast"
    optimizer: str = "adamw"
    learning_rate: float | None = None  # None: one that suits the model and its starting weights
    weight_decay: float = 0.05
    batch_size: int = 32
    class_weighting: str = "resample"
    source_balance: bool = True
    rebalance: bool = True
    freeze_stem: bool = True
    label_smoothing: float = 0
    teacher_weight: float = 0.7
    schedule: str = "cosine"
    averaging: bool = True
    max_epochs: int = 60
    max_minutes: float | None = 10
    validations: int | None = 10
    monitor: str = "calibrated_loss"
    patience: int | None = None
    # From this share of the run on, train at this share of the image size. A network is best at
    # the size that it trained at most, so all that is averaged has to be at the full size.
    stages: tuple[tuple[float, float], ...] = ((0, 2 / 3), (0.25, 5 / 6), (0.5, 1))
    mixup: float = 0.3
    decoys: float = 0.03  # the fraction of training images replaced by pictures of no lesion

    def __post_init__(self) -> None:
        for field, choices in _CHOICES.items():
            if getattr(self, field) not in choices:
                raise EdgeSkinError(
                    f"The {field.replace('_', ' ')} must be one of {', '.join(choices)}. "
                    f"Received '{getattr(self, field)}'."
                )
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise EdgeSkinError(
                f"The learning rate must be above 0. Received {self.learning_rate}."
            )
        if not 2 <= self.batch_size <= _MAX_BATCH_SIZE:
            raise EdgeSkinError(
                f"The batch size must be from 2 to {_MAX_BATCH_SIZE}. Received {self.batch_size}."
            )
        if not 0 <= self.mixup < math.inf:
            raise EdgeSkinError(f"mixup must be 0 or more. Received {self.mixup}.")
        object.__setattr__(self, "stages", tuple((start, share) for start, share in self.stages))
        object.__setattr__(self, "crop", (self.crop[0], self.crop[1]))


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever comes first."""

    epochs: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        for flag, value in (("--epochs", self.epochs), ("--minutes", self.minutes)):
            if value is not None and not 0 < value < math.inf:
                raise EdgeSkinError(f"{flag} must be above 0. Received {value}.")

    def or_that_of(self, recipe: Recipe) -> "Budget":
        return (
            self if self.epochs or self.minutes else Budget(recipe.max_epochs, recipe.max_minutes)
        )

    def share_spent(self, epochs: float, seconds: float) -> float:
        by_epochs = epochs / self.epochs if self.epochs else 0.0
        return min(max(by_epochs, seconds / 60 / self.minutes if self.minutes else 0.0), 1.0)


RECIPES = {
    "fast": Recipe(),
    "robust": Recipe(
        name="robust",
        max_epochs=100,
        max_minutes=60,
        crop=(0.6, 1.05),
        rotation_degrees=30,
        lighting=0.25,
        colour_cast=0.12,
        mixup=0.4,
    ),
    "paper": Recipe(
        name="paper",
        optimizer="adam",
        learning_rate=1e-3,
        weight_decay=0,
        class_weighting="inverse",
        source_balance=False,
        rebalance=False,
        freeze_stem=False,
        schedule="plateau",
        averaging=False,
        max_epochs=40,
        max_minutes=None,
        validations=None,
        monitor="accuracy",
        patience=5,
        stages=((0, 1),),
        crop=(0.9, 1.1),
        stretch=0,
        rotation_degrees=20,
        quarter_turns=False,
        lighting=0,
        colour_cast=0,
        sharpness=0,
        wide_frames=0,
        marks=0,
        vignette_share=0,
        dim_light=0,
        grain=0,
        mixup=0,
        decoys=0,
    ),
}


def choose_recipe(name: str = "fast", **changes: Any) -> Recipe:
    """A named recipe, or a JSON file of changes to its `base`. A change of None is no change."""
    changes = {field: value for field, value in changes.items() if value is not None}
    if name in RECIPES:
        return replace(RECIPES[name], **changes)
    try:
        stored = {"name": "custom", **json.loads(Path(name).read_text(encoding="utf-8-sig"))}
        if (base := stored.pop("base", "fast")) not in RECIPES:
            raise ValueError(f"its base, '{base}', is not one of those")
        return replace(RECIPES[base], **stored | changes)
    except (OSError, ValueError, TypeError, IndexError) as error:
        raise EdgeSkinError(
            f"--recipe must be {', '.join(RECIPES)} or a JSON file of recipe fields. "
            f"Received {name}: {error}."
        ) from error
