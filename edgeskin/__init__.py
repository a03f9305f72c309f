"""Small int8 skin-lesion classifiers for cheap hardware. A research tool, not a medical device."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from edgeskin.errors import EdgeSkinError

if TYPE_CHECKING:
    from edgeskin.edge_runtime.classifier import Classifier, Prediction
    from edgeskin.edge_runtime.ensemble import Ensemble

__all__ = ["Classifier", "EdgeSkinError", "Ensemble", "Prediction"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `edgeskin --help` loads neither NumPy nor LiteRT.
    if name in __all__:
        module = "ensemble" if name == "Ensemble" else "classifier"
        return getattr(importlib.import_module(f"edgeskin.edge_runtime.{module}"), name)
    raise AttributeError(f"module 'edgeskin' has no attribute {name!r}")
