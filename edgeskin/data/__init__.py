"""Reading, checking and splitting datasets. No TensorFlow."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from edgeskin.data.labels import LabelOptions

if TYPE_CHECKING:
    from edgeskin.data.check import DataReport, check_dataset
    from edgeskin.data.dataset import Dataset, open_dataset
    from edgeskin.data.download import download_dataset
    from edgeskin.data.sample import TableOptions
    from edgeskin.data.split import SplitOptions, split_dataset

__all__ = [
    "DataReport",
    "Dataset",
    "LabelOptions",
    "SplitOptions",
    "TableOptions",
    "check_dataset",
    "download_dataset",
    "open_dataset",
    "split_dataset",
]
_MODULES = {
    "check": ("DataReport", "check_dataset"),
    "dataset": ("Dataset", "open_dataset"),
    "download": ("download_dataset",),
    "sample": ("TableOptions",),
    "split": ("SplitOptions", "split_dataset"),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, because `edgeskin --help` and `predict` load this package.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
