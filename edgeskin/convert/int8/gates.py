"""Swish, hard-swish and shortcuts in int8.

A gate is not linear, so it pins the scale of the tensor that it reads; and a shortcut ties the
scales of all the tensors along it. Either can be loosened by a rescaling operation of its own,
which costs time. So all are put in, and only those that pay are kept.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.model_file.graph import UNBOUNDED, Graph, Op, affine, consumers

_LOOSENER = ".rescale"
# Beyond this an int8 sigmoid is exactly 0 or at its top, so wider inputs would only waste steps.
_SIGMOID_REACH = 6.25
_ROOT_6 = math.sqrt(6)


def is_loosener(op: Op) -> bool:
    return op.name.endswith(_LOOSENER)


def loosened(graph: Graph) -> Graph:
    """The same function, with a rescaling before each gate and on each shortcut."""
    readers = consumers(graph)
    rewritten = []
    for op in graph:
        source, name = op.inputs[0], op.name + _LOOSENER
        if op.kind == "hard_swish":  # XNNPACK does not have it in int8.
            gate = affine(name, source, op.shape, 1 / 6, 0.5, (0, 1))
            rewritten += [gate, replace(op, kind="mul", inputs=(source, name))]
        elif op.kind in ("sigmoid", "add") and len(readers[source]) > 1:
            rewritten += [
                affine(name, source, op.shape),
                replace(op, inputs=(name, *op.inputs[1:])),
            ]
        else:
            rewritten.append(op)
    return rewritten


def without(graph: Graph, idle: Collection[str]) -> Graph:
    """Take out these looseners, whose two sides have been given the same scales."""
    sources = {op.name: op.inputs[0] for op in graph if op.name in idle and op.clamp == UNBOUNDED}
    hard_gated = {op.inputs[0] for op in graph if op.name in idle and op.name not in sources}
    rewritten = []
    for op in graph:
        if op.name in hard_gated:
            # With u = x / sqrt(6), hard_swish(x) = u * clamp(u + 3 / sqrt(6), 0, sqrt(6)): the
            # gate is one addition, and there is no factor of 1/6 to carry into later layers.
            op = replace(op, kernel=op.kernel / _ROOT_6, bias=op.bias / _ROOT_6)
        elif op.name in idle:
            shift = np.full((1, 1, 1, 1), 3 / _ROOT_6, np.float32)
            op = Op("add", op.name, op.inputs, op.shape, constant=shift, clamp=(0, _ROOT_6))
        if op.name not in sources:
            rewritten.append(replace(op, inputs=tuple(sources.get(n, n) for n in op.inputs)))
    return rewritten


def useful_range(name: str, readers: dict[str, list[Op]]) -> tuple[Floats | float, float]:
    """The values of a tensor that make a difference: below the low end, its gate is shut."""
    match readers[name]:
        case [Op(kind="sigmoid")]:
            return -_SIGMOID_REACH, _SIGMOID_REACH
        case [Op(kind="sigmoid"), Op(kind="mul")]:
            return -_SIGMOID_REACH, math.inf
        case [gate, Op(kind="mul")] if is_loosener(gate) and gate.constant is not None:
            return -float(gate.constant.max()), math.inf
        case [gate, Op(kind="mul")] if is_loosener(gate):
            shut = -_SIGMOID_REACH if gate.clamp == UNBOUNDED else 0
            return (shut - gate.bias) / gate.kernel.ravel(), math.inf
    return UNBOUNDED
