"""TFLite's operators that only move values about, in NumPy.

They serve both for a view's positions and for constants, such as the shapes that an export with a
free batch size computes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from edgeskin.convert.float_graph.builder import UnsupportedError


def _strided_slice(options: Any, x: np.ndarray, *bounds: np.ndarray) -> list[np.ndarray]:
    if options.ellipsisMask or options.newAxisMask or options.offset:
        raise UnsupportedError("an ellipsis, a new axis or an offset")
    parts: list[slice | int] = []
    for axis, (begin, end, step) in enumerate(np.transpose(bounds).tolist()):
        masks = options.beginMask, options.endMask, options.shrinkAxisMask
        from_start, to_end, shrinks = (mask >> axis & 1 for mask in masks)
        span = slice(None if from_start else begin, None if to_end else end, step)
        parts.append(begin if shrinks else span)
    return [x[tuple(parts)]]


def _slice(_: Any, x: np.ndarray, begins: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    pairs = zip(begins, sizes, strict=True)
    return [x[tuple(slice(begin, None if size < 0 else begin + size) for begin, size in pairs)]]


def _split_v(_: Any, x: np.ndarray, sizes: np.ndarray, axis: np.ndarray) -> list[np.ndarray]:
    sizes = np.where(sizes < 0, x.shape[axis.item()] - sizes[sizes >= 0].sum(), sizes)
    return np.split(x, np.cumsum(sizes)[:-1], axis.item())


def _squeeze(options: Any, x: np.ndarray) -> list[np.ndarray]:
    axes = () if options.squeezeDims is None else tuple(options.squeezeDims)
    return [x.squeeze(axes or None)]


# From an operator's options and inputs to its outputs.
REARRANGING: dict[str, Callable[..., list[np.ndarray]]] = {
    "RESHAPE": lambda options, x, shape=None: [
        x.reshape(options.newShape if shape is None else shape)
    ],
    "TRANSPOSE": lambda _, x, order: [x.transpose(order)],
    "EXPAND_DIMS": lambda _, x, axis: [np.expand_dims(x, axis.item())],
    "SQUEEZE": _squeeze,
    "SLICE": _slice,
    "STRIDED_SLICE": _strided_slice,
    "SPLIT": lambda options, axis, x: np.split(x, options.numSplits, axis.item()),
    "SPLIT_V": _split_v,
    "GATHER": lambda options, x, positions: [x.take(positions, options.axis)],
    "GATHER_ND": lambda _, x, positions: [x[tuple(np.moveaxis(positions, -1, 0))]],
}
# These are followed only when every input is a constant.
ON_CONSTANTS: dict[str, Callable[..., list[np.ndarray]]] = {
    **REARRANGING,
    "DEQUANTIZE": lambda _, x: [x.astype(np.float32)],  # float16 weights
    "PACK": lambda options, *parts: [np.stack(parts, options.axis)],
    "CONCATENATION": lambda options, *parts: [np.concatenate(parts, options.axis)],
    "REDUCE_PROD": lambda options, x, axes: [x.prod(tuple(axes.flat), keepdims=options.keepDims)],
}
