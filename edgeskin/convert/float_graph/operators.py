"""TFLite's float operators as graph operations."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.convert.float_graph.builder import Builder, UnsupportedError
from edgeskin.convert.float_graph.views import View, channel_axis, tensor_of, view_of
from edgeskin.model_file.parsed import Operator

Value = View | np.ndarray  # computed from the picture, or constant

_CLIPS = {
    "RELU": (0, math.inf),
    "RELU6": (0, 6),
    "RELU_0_TO_1": (0, 1),
    "RELU_N1_TO_1": (-1, 1),
}
_FUNCTIONS = {"LOGISTIC": "sigmoid", "HARD_SWISH": "hard_swish", "TANH": "tanh"}
_ARITHMETIC = ("ADD", "SUB", "MUL", "DIV", "MINIMUM", "MAXIMUM", "PRELU")
_SLIDING = ("CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D")
_REDUCING = ("MEAN", "SUM", "REDUCE_MAX")
SUPPORTED = {*_CLIPS, *_FUNCTIONS, *_ARITHMETIC, *_SLIDING, *_REDUCING}
SUPPORTED |= {"LEAKY_RELU", "FULLY_CONNECTED", "CONCATENATION", "PAD", "PADV2"}


def translate(builder: Builder, name: str, operator: Operator, inputs: Sequence[Value]) -> View:
    """Add one of the `SUPPORTED` operators, with its fused activation, and return its output."""
    kind, options = operator.name, operator.options
    views = [each for each in inputs if isinstance(each, View)]
    constants = [each for each in inputs if not isinstance(each, View)]
    if not views:
        raise UnsupportedError("only constant inputs")
    view = max(views, key=lambda each: each.index.size)
    axis, rank = channel_axis(builder, view), view.index.ndim
    if kind in _ARITHMETIC:
        result = _arithmetic(builder, name, kind, inputs, axis, rank)
    elif kind == "CONCATENATION":
        if constants or options.axis % rank != axis % rank:
            raise UnsupportedError("a constant input, or another axis than the channels")
        result = builder.concat(name, [tensor_of(builder, each, axis) for each in views])
    elif len(views) > 1 or inputs[0] is not view:
        raise UnsupportedError("weights or arguments that are not constant")
    elif kind == "FULLY_CONNECTED":
        result, axis = _dense(builder, name, view, *constants), -1
        rank = rank if options.keepNumDims else 2
    elif kind in _REDUCING:
        return _reduced(builder, name, operator, view, constants[0])
    elif kind in _SLIDING:
        result, axis = _sliding(builder, name, operator, tensor_of(builder, view), constants), -1
    elif kind in ("PAD", "PADV2"):
        result = _padded(builder, name, tensor_of(builder, view, axis), axis, *constants)
    elif kind == "LEAKY_RELU":
        result = builder.leaky_relu(name, tensor_of(builder, view, axis), options.alpha)
    else:
        result = _activated(builder, name, tensor_of(builder, view, axis), kind)
    result = _activated(builder, f"{name}.activation", result, operator.activation)
    return view_of(builder, result, axis, rank)


def _activated(builder: Builder, name: str, source: str, function: str) -> str:
    if function in _CLIPS:
        return builder.clip(name, source, *_CLIPS[function])
    if function == "NONE":
        return source
    return builder.activation(name, source, _FUNCTIONS.get(function, function))


def _sliding(
    builder: Builder, name: str, operator: Operator, source: str, weights: Sequence[Any]
) -> str:
    options = operator.options
    sliding = (options.strideH, options.strideW), operator.padding
    if operator.name.endswith("POOL_2D"):
        pool = builder.max_pool if operator.name == "MAX_POOL_2D" else builder.average_pool
        return pool(name, source, (options.filterHeight, options.filterWidth), *sliding)
    kernel = weights[0].transpose((1, 2, 3, 0) if operator.name == "CONV_2D" else (1, 2, 0, 3))
    bias = weights[1] if len(weights) > 1 else None
    dilation = options.dilationHFactor, options.dilationWFactor
    return builder.convolution(name, source, kernel, bias, *sliding, dilation)


def _dense(
    builder: Builder, name: str, view: View, weights: Floats, bias: Floats | None = None
) -> str:
    """A convolution as large as its input, so it may follow a flattening in any order."""
    if weights.shape[1] != view.index.size:
        raise UnsupportedError("more than one row of input")
    shape = builder.shape(view.source)
    kernel = np.zeros((math.prod(shape), len(weights)), np.float32)
    np.add.at(kernel, view.index.ravel(), weights.T)
    return builder.convolution(name, view.source, kernel.reshape(*shape, -1), bias)


def _arithmetic(
    builder: Builder, name: str, kind: str, inputs: Sequence[Value], axis: int, rank: int
) -> str:
    def full_rank(array: np.ndarray) -> np.ndarray:
        return array.reshape((1,) * (rank - array.ndim) + array.shape)

    sources = [
        tensor_of(builder, View(each.source, full_rank(each.index)), axis)
        for each in inputs
        if isinstance(each, View)
    ]
    if len(sources) == 2 and kind in ("ADD", "SUB", "MUL"):
        if kind == "SUB":
            sources[1] = builder.affine(f"{name}.negated", sources[1], -1)
        return builder.combine("mul" if kind == "MUL" else "add", name, sources)
    constant_first = not isinstance(inputs[0], View)
    constant = inputs[0 if constant_first else 1]
    if isinstance(constant, View) or (constant_first and kind in ("DIV", "PRELU")):
        raise UnsupportedError("a second input that is not constant")
    rows = np.moveaxis(full_rank(constant), axis, -1)
    rows = rows.reshape(-1, rows.shape[-1])
    source, values = sources[0], rows[0]
    if (rows != values).any() or len(values) not in (1, builder.shape(source)[-1]):
        raise UnsupportedError("a constant that varies across the picture")
    if kind in ("MINIMUM", "MAXIMUM"):
        if np.ptp(values):
            raise UnsupportedError("a bound for each channel")
        bound = float(values[0])
        bounds = (-math.inf, bound) if kind == "MINIMUM" else (bound, math.inf)
        return builder.clip(name, source, *bounds)
    if kind == "PRELU":
        return builder.leaky_relu(name, source, values)
    if kind in ("MUL", "DIV"):
        return builder.affine(name, source, values if kind == "MUL" else 1 / values)
    if kind == "SUB" and constant_first:
        return builder.affine(name, source, -1, values)
    return builder.affine(name, source, offset=values if kind == "ADD" else -values)


def _reduced(builder: Builder, name: str, operator: Operator, view: View, axes: Any) -> View:
    """A mean, sum or maximum over the picture's height, its width, or both."""
    axis, rank = channel_axis(builder, view), view.index.ndim
    reduced = sorted({each % rank for each in np.ravel(axes).tolist()})
    if rank != 4 or axis % rank in reduced:
        raise UnsupportedError("other axes than the height and width")
    source = tensor_of(builder, view, axis)
    spatial = [each for each in (1, 2, 3) if each != axis % rank]
    window = [view.index.shape[each] if each in reduced else 1 for each in spatial]
    pool = builder.max_pool if operator.name == "REDUCE_MAX" else builder.average_pool
    result = pool(name, source, window, (1, 1), "valid")
    if operator.name == "SUM":
        result = builder.affine(f"{name}.sum", result, math.prod(window))
    index = view_of(builder, result, axis).index
    return View(result, index if operator.options.keepDims else index.squeeze(tuple(reduced)))


def _padded(
    builder: Builder, name: str, source: str, axis: int, margins: np.ndarray, value: Any = 0
) -> str:
    spatial = np.delete(margins, [0, axis], axis=0)
    if len(margins) != 4 or spatial.sum() != margins.sum():
        raise UnsupportedError("padding of other axes than the height and width")
    # PyTorch pads with minus infinity before max pooling. After a ReLU, zero does the same.
    below_all = np.ravel(value)[0] < -1e30 and builder.ops[source].clamp[0] == 0
    if np.ravel(value)[0] != 0 and not below_all:
        raise UnsupportedError("padding that is not zero")
    return builder.pad(name, source, spatial.tolist())
