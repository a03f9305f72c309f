"""The models that ship with edgeskin, and the names that stand for them."""

import os
from pathlib import Path

_FOLDER = Path(__file__).with_name("bundled")
BUNDLED_MODELS = {
    "default": _FOLDER / "default-int8.tflite",  # the most accurate
    "small": _FOLDER / "small-int8.tflite",  # the fastest
}


def resolve_model(model: str | os.PathLike[str] | None = None) -> Path:
    """The file that `model` means: a bundled model's name, a path, or None for the default.

    "bundled" is another name for "default". Only a string can be a name, so a file called small
    is "./small" or Path("small").
    """
    if model is None or model == "bundled":
        model = "default"
    return BUNDLED_MODELS.get(model, Path(model)) if isinstance(model, str) else Path(model)
