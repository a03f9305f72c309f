"""Equalising channel ranges.

An int8 tensor has one scale, so a channel a hundredth the size of the largest is left with two or
three levels. Weights have a scale for each output channel, so the layer that makes a channel can
enlarge it for free, and the layers that read it can shrink it back.
"""

import math
from dataclasses import replace

import numpy as np

from edgeskin.benchmarks.confusion import Labels
from edgeskin.convert.execute import apply, run
from edgeskin.convert.graph import IMAGE, Graph, Op
from edgeskin.data.links import components
from edgeskin.edge_runtime.runner import Floats
from edgeskin.train.backend import tf

# At 1, all channels fill the range, but the weights that read them become as uneven as they were.
STRENGTH = 0.75
_SMALLEST_SHARE = 0.01
_FIXED = 0  # the id of every channel whose scale matters to a non-linear function


def equalise(graph: Graph, images: tf.Tensor) -> Graph:
    """The same function, with channels of more even size on these images."""
    ids = _channel_ids(graph)
    shares = np.full(max(map(np.max, ids.values())) + 1, _SMALLEST_SHARE)

    def measure(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        x = apply(op, inputs)
        rows = tf.reshape(x, (-1, x.shape[-1]))
        sizes = np.maximum(tf.reduce_max(rows, 0), -tf.reduce_min(rows, 0))
        np.maximum.at(shares, ids[op.name], sizes / max(sizes.max(), 1e-12))
        return x

    run(graph, images, measure)
    shares[_FIXED] = 1
    factors = (shares**STRENGTH).astype(np.float32)
    return [
        _rescaled(op, factors[ids[op.inputs[0]]], factors[ids[op.name]]) if op.weighted else op
        for op in graph
    ]


def _rescaled(op: Op, inputs: Floats, outputs: Floats) -> Op:
    kernel = op.kernel * (inputs[:, None] if op.kind == "conv" else inputs)
    return replace(op, kernel=kernel / outputs, bias=op.bias / outputs)


def _channel_ids(graph: Graph) -> dict[str, Labels]:
    """An id for each channel of each tensor, equal where two must be scaled alike."""
    ids: dict[str, Labels] = {IMAGE: np.full(3, _FIXED)}
    count, ties = 1, []
    for op in graph:
        inputs = [ids[name] for name in op.inputs]
        if op.weighted:
            ids[op.name] = np.arange(count, count := count + op.shape[-1])
        else:
            ids[op.name] = np.concatenate(inputs) if op.kind == "concat" else inputs[0]
        if op.kind == "add":
            ties += zip(inputs[0].tolist(), inputs[-1].tolist(), strict=True)
        if op.kind == "mul" and op.constant is None:
            ties += [(_FIXED, channel) for channel in inputs[1].tolist()]
        bounded = any(0 < abs(bound) < math.inf for bound in op.clamp)
        if op.kind in ("sigmoid", "hard_swish") or bounded or op is graph[-1]:
            ties += [(_FIXED, channel) for channel in ids[op.name].tolist()]
    roots = np.array(components(count, ties))
    return {name: roots[channels] for name, channels in ids.items()}
