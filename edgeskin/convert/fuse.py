"""Graph preparation, written once for every model. Each rewrite keeps the function the same."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from edgeskin.convert.from_keras import lower
from edgeskin.model_file.graph import UNBOUNDED, Graph, Op, consumers
from edgeskin.models.backend import keras


def prepare(network: keras.Model) -> Graph:
    """The network with batch norm, rescaling, ReLU and padding folded into their neighbours."""
    graph = lower(network)
    for fuse in (_into_previous, _into_next, _as_same_padding, _as_hard_swish):
        graph = _fused(graph, fuse)
    return graph


def _fused(graph: Graph, fuse: Callable[[Op, Op], Op | None]) -> Graph:
    """Merge each operation with the one before it, where it is the only reader and `fuse` can."""
    readers = consumers(graph)
    kept: dict[str, Op] = {}
    for op in graph:
        source = op.inputs[-1]
        alone = source in kept and len(readers[source]) == 1
        merged = fuse(kept[source], op) if alone else None
        if merged is not None:
            del kept[source]
        kept[op.name] = op if merged is None else replace(merged, name=op.name)
    return list(kept.values())


def _is_affine(op: Op) -> bool:
    return op.kind == "depthwise" and op.pointwise


def _into_previous(first: Op, second: Op) -> Op | None:
    if not _is_affine(second) or first.clamp != UNBOUNDED:
        return None
    scale = second.kernel.ravel()
    if first.weighted:
        bias = first.bias * scale + second.bias
        return replace(first, kernel=first.kernel * scale, bias=bias, clamp=second.clamp)
    only_clamps = (scale == 1).all() and not second.bias.any()
    return replace(first, clamp=second.clamp) if first.kind == "add" and only_clamps else None


def _into_next(first: Op, second: Op) -> Op | None:
    if not (
        _is_affine(first)
        and first.clamp == UNBOUNDED
        and second.kind == "conv"
        and second.pointwise
    ):
        return None
    kernel = second.kernel * first.kernel.reshape(-1, 1)
    bias = second.bias + first.bias @ second.kernel[0, 0]
    return replace(second, inputs=first.inputs, kernel=kernel, bias=bias)


def _as_same_padding(first: Op, second: Op) -> Op | None:
    if first.kind != "pad" or not second.weighted or second.padding != "valid":
        return None
    for axis, (before, after) in enumerate(first.margins):
        size, steps = first.shape[axis] - before - after, second.shape[axis]
        needed = max((steps - 1) * second.stride + second.kernel.shape[axis] - size, 0)
        if steps != math.ceil(size / second.stride) or before != needed // 2:
            return None
    return replace(second, inputs=first.inputs, padding="same")


def _as_hard_swish(gate: Op, product: Op) -> Op | None:
    if product.kind != "mul" or product.inputs != (*gate.inputs, gate.name) or not _is_affine(gate):
        return None
    is_hard = (
        gate.clamp == (0, 1) and np.allclose(gate.kernel, 1 / 6) and np.allclose(gate.bias, 0.5)
    )
    return replace(product, kind="hard_swish", inputs=gate.inputs) if is_hard else None
