"""Recipes: how to train, as plain data that is saved in the run."""

import math
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from edgeskin.augmentation.settings import Augmentation
from edgeskin.errors import EdgeSkinError, InvalidValueError
from edgeskin.stored import build, read_json

OPTIMIZERS = {
    "adam": "Adam",
    "adamw": "AdamW",
    "adamax": "Adamax",
    "rmsprop": "RMSprop",
    "adagrad": "Adagrad",
}
# Two exponents (a, b). With n images in its class, an image is drawn in proportion to n^a, and
# its loss is weighted by n^b.
CLASS_WEIGHTINGS = {"resample": (-0.7, 0.0), "inverse": (0.0, -1.0), "none": (0.0, 0.0)}
# Turns off the augmentation that goes beyond crops, turns, colour and vignettes.
NO_EXTRAS: dict[str, Any] = dict.fromkeys(
    ("sharpness", "wide_frames", "marks", "dim_light", "grain", "mixup", "decoys"), 0
)
_CHOICES: dict[str, Collection[str]] = {
    "optimizer": OPTIMIZERS,
    "class_weighting": CLASS_WEIGHTINGS,
    "schedule": ("cosine", "plateau"),
    "monitor": ("calibrated_loss", "loss", "balanced_accuracy", "accuracy"),
}
_FRACTIONS = (
    *("label_smoothing", "teacher_weight", "lighting", "colour_cast", "stretch", "decoys"),
    *("wide_frames", "marks", "vignette_share", "dim_light", "grain"),
)
_POSITIVE = ("learning_rate", "max_epochs", "max_minutes", "validations", "patience")
# Each field's rule in words, and as a test. A field that is None is not tested.
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **{name: (f"one of {', '.join(each)}", each.__contains__) for name, each in _CHOICES.items()},
    **dict.fromkeys(_FRACTIONS, ("from 0 to 1", lambda x: 0 <= x <= 1)),
    **dict.fromkeys(_POSITIVE, ("above 0", lambda x: 0 < x < math.inf)),
    **dict.fromkeys(("weight_decay", "mixup"), ("0 or more", lambda x: 0 <= x < math.inf)),
    "batch_size": ("from 2 to 4096", lambda x: 2 <= x <= 4096),
    "rotation_degrees": ("from 0 to 180", lambda x: 0 <= x <= 180),
    "sharpness": ("from 0 to 10", lambda x: 0 <= x <= 10),
    "crop": (
        "two fractions from 0.05 to 2, the smaller first",
        lambda x: 0.05 <= x[0] <= x[1] <= 2,
    ),
    "stages": (
        "pairs of (start, image scale), each from 0 to 1, in the order of their starts",
        lambda x: list(x) == sorted(x) and all(0 <= at <= 1 and 0 < scale <= 1 for at, scale in x),
    ),
}


@dataclass(frozen=True)
class Recipe(Augmentation):
    """The defaults are the `fast` recipe. docs/training.md explains each field."""

    name: str = "fast"
    optimizer: str = "adamw"
    learning_rate: float | None = None  # None: one that suits the model and its starting weights
    weight_decay: float = 0.05
    batch_size: int = 32
    class_weighting: str = "resample"
    source_balance: bool = False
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
    # Progressive resizing: from this fraction of the run on, train at this fraction of the image
    # size. A network is best at the size that it trained at most, so the last stage is long.
    stages: tuple[tuple[float, float], ...] = ((0, 2 / 3), (0.25, 5 / 6), (0.5, 1))
    mixup: float = 0.3
    decoys: float = 0.03  # the fraction of training images replaced by pictures of no lesion

    def __post_init__(self) -> None:
        object.__setattr__(self, "stages", tuple(map(tuple, self.stages)))
        object.__setattr__(self, "crop", tuple(self.crop))
        for name, (rule, holds) in _RULES.items():
            value = getattr(self, name)
            if value is not None and not holds(value):
                raise InvalidValueError(
                    f"The {name.replace('_', ' ')} must be {rule}. Received {value!r}."
                )


@dataclass(frozen=True)
class Budget:
    """How long to train. With both limits, training ends at whichever comes first."""

    epochs: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        for flag, value in (("--epochs", self.epochs), ("--minutes", self.minutes)):
            if value is not None and not 0 < value < math.inf:
                raise EdgeSkinError(f"{flag} must be above 0. Received {value}.")

    def or_that_of(self, recipe: Recipe) -> "Budget":
        """This budget or, if it sets no limit, the recipe's."""
        return (
            self if self.epochs or self.minutes else Budget(recipe.max_epochs, recipe.max_minutes)
        )

    def fraction_spent(self, epochs: float, seconds: float) -> float:
        by_epochs = epochs / self.epochs if self.epochs else 0.0
        return min(max(by_epochs, seconds / 60 / self.minutes if self.minutes else 0.0), 1.0)


RECIPES = {
    "fast": Recipe(),
    "robust": Recipe(
        name="robust",
        max_epochs=100,
        max_minutes=60,
        validations=4,
        source_balance=True,
        crop=(0.6, 1.05),
        rotation_degrees=30,
        lighting=0.25,
        colour_cast=0.12,
        wide_frames=0.25,
        grain=0.35,
        decoys=0.05,
    ),
    "paper": Recipe(
        name="paper",
        optimizer="adam",
        learning_rate=1e-3,
        weight_decay=0,
        class_weighting="inverse",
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
        vignette_share=0,
        **NO_EXTRAS,
    ),
}


def choose_recipe(name: str = "fast", **changes: Any) -> Recipe:
    """A named recipe, or a JSON file of changes to its `base`. A change of None is no change."""
    recipe = RECIPES[name] if name in RECIPES else _read_recipe(Path(name))
    return replace(recipe, **{key: value for key, value in changes.items() if value is not None})


def _read_recipe(path: Path) -> Recipe:
    names, remedy = ", ".join(RECIPES), "See the recipe fields in docs/training.md."
    if not path.is_file():
        raise EdgeSkinError(f"--recipe must be {names} or a JSON file. Received {path}.")
    stored = read_json(path, remedy)
    if not isinstance(stored, dict):
        raise EdgeSkinError(f'{path} must hold a JSON object, such as {{"mixup": 0.6}}.')
    base = str(stored.pop("base", "fast"))
    if base not in RECIPES:
        raise EdgeSkinError(f"{path}: its base, '{base}', must be one of {names}.")
    fields = {**asdict(RECIPES[base]), "name": "custom", **stored}
    return build(Recipe, fields, path, remedy, unknown="refuse")
