"""Folding batch norm, scaling, ReLU and padding into their neighbours, for the same function."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edgeskin.model_file.graph import UNBOUNDED, Graph, Op, consumers

# Given an operation and its only reader: one operation that does both, or None if there is none.
Rule = Callable[[Op, Op], Op | None]


def fuse(graph: Graph) -> Graph:
    for rule in (_into_previous, _as_same_padding, _into_next, _as_hard_swish):
        graph = _fused(graph, rule)
    return graph


def _fused(graph: Graph, rule: Rule) -> Graph:
    """Apply the rule wherever it fits. A merged operation keeps the later one's name."""
    readers = consumers(graph)
    kept: dict[str, Op] = {}
    for op in graph:
        source = op.inputs[-1]
        alone = source in kept and len(readers[source]) == 1
        merged = rule(kept[source], op) if alone else None
        if merged is not None:
            del kept[source]
        kept[op.name] = op if merged is None else replace(merged, name=op.name)
    return list(kept.values())


def _into_previous(first: Op, second: Op) -> Op | None:
    """A per-channel scale, shift and clamp goes into the convolution or sum before it."""
    if not second.per_channel:
        return None
    scale, clamp = second.kernel.ravel(), second.clamp
    if first.clamp != UNBOUNDED:
        # A positive factor passes through a clamp, if it scales the bounds too.
        same = (scale == scale[0]).all() or first.clamp[1] == math.inf
        if clamp != UNBOUNDED or second.bias.any() or not same or (scale <= 0).any():
            return None
        clamp = first.clamp[0], float(np.float32(first.clamp[1]) * scale[0])
    if first.weighted:
        bias = first.bias * scale + second.bias
        return replace(first, kernel=first.kernel * scale, bias=bias, clamp=clamp)
    only_clamps = (scale == 1).all() and not second.bias.any()
    return replace(first, clamp=clamp) if first.kind == "add" and only_clamps else None


def _into_next(first: Op, second: Op) -> Op | None:
    """A per-channel scale and shift goes into the convolution after it."""
    if not (first.per_channel and first.clamp == UNBOUNDED and second.kind == "conv"):
        return None
    padded = second.padding == "same" and second.kernel.shape[:2] != (1, 1)
    if padded and first.bias.any():  # The padding's zeros would be shifted too.
        return None
    kernel = second.kernel * first.kernel.reshape(-1, 1)
    bias = second.bias + first.bias @ second.kernel.sum(axis=(0, 1))
    return replace(second, inputs=first.inputs, kernel=kernel, bias=bias)


def _as_same_padding(first: Op, second: Op) -> Op | None:
    """Explicit padding is dropped where it is what "same" padding would add."""
    if first.kind != "pad" or not second.weighted or second.padding != "valid":
        return None
    for axis, (before, after) in enumerate(first.margins):
        size, steps = first.shape[axis] - before - after, second.shape[axis]
        needed = max((steps - 1) * second.stride + second.kernel.shape[axis] - size, 0)
        if steps != math.ceil(size / second.stride) or before != needed // 2:
            return None
    return replace(second, inputs=first.inputs, padding="same")


def _as_hard_swish(gate: Op, product: Op) -> Op | None:
    """x * clamp(x / 6 + 1/2, 0, 1) is one operation."""
    if product.kind != "mul" or product.inputs != (*gate.inputs, gate.name) or not gate.per_channel:
        return None
    is_hard = (
        gate.clamp == (0, 1) and np.allclose(gate.kernel, 1 / 6) and np.allclose(gate.bias, 0.5)
    )
    return replace(product, kind="hard_swish", inputs=gate.inputs) if is_hard else None
