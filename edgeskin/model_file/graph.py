"""The graph that is quantized, fine-tuned and exported: a list of operations that XNNPACK takes.

Simulation and export both read this one description, so they cannot drift apart.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from edgeskin.arrays import Floats

# Every network takes (pixel - 128) / 128. That is exactly a uint8 tensor with this zero point
# and scale, so an int8 file spends no operation on normalisation, and pads with the same grey.
PIXEL_ZERO = 128
PIXEL_SCALE = 1 / 128

FEATURES = "features"
LOGITS = "logits"
IMAGE = "image"
Kind = Literal[
    "conv",
    "depthwise",
    "add",
    "mul",
    "sigmoid",
    "hard_swish",
    "mean",
    "max_pool",
    "pad",
    "concat",
    "flatten",
    "softmax",
]
# These only move values about, so in int8 their output must have the scale of their inputs.
MOVES_VALUES = ("max_pool", "pad", "concat")
UNBOUNDED = (-math.inf, math.inf)
NOTHING: Floats = np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Op:
    """One operation. A dense layer is a 1x1 convolution of a 1x1 picture."""

    kind: Kind
    name: str  # also the name of its output
    inputs: tuple[str, ...]  # for "mul", the gate is second
    shape: tuple[int, ...]  # of the output, without the batch
    kernel: Floats = field(default_factory=lambda: NOTHING)  # [height, width, inputs or 1, outputs]
    bias: Floats = field(default_factory=lambda: NOTHING)
    constant: Floats | None = None  # the second operand of an "add" or "mul" with one input
    stride: int = 1
    padding: str = "valid"
    window: int = 1  # of "max_pool"
    margins: tuple[tuple[int, int], ...] = ()  # of "pad": (top, bottom), (left, right)
    clamp: tuple[float, float] = UNBOUNDED

    @property
    def weighted(self) -> bool:
        return self.kind in ("conv", "depthwise")

    @property
    def pointwise(self) -> bool:
        return self.weighted and self.kernel.shape[:2] == (1, 1) and self.stride == 1

    @property
    def per_channel(self) -> bool:
        """Whether it only scales, shifts and clamps each channel, as `affine` makes it."""
        return self.kind == "depthwise" and self.pointwise


Graph = list[Op]  # Each operation comes after those that it reads.


def needed_for(graph: Graph, outputs: Iterable[str]) -> Graph:
    """The operations named `outputs` and all that they depend on, in the graph's order."""
    needed = set(outputs)
    for op in reversed(graph):
        if op.name in needed:
            needed.update(op.inputs)
    return [op for op in graph if op.name in needed]


def renamed(graph: Graph, names: Mapping[str, str]) -> Graph:
    """The graph with other names for some tensors. `names` maps old ones to new."""

    def new(name: str) -> str:
        return names.get(name, name)

    return [replace(op, name=new(op.name), inputs=tuple(map(new, op.inputs))) for op in graph]


def consumers(graph: Graph) -> dict[str, list[Op]]:
    """For each tensor's name, the operations that read it."""
    readers = defaultdict(list)
    for op in graph:
        for name in op.inputs:
            readers[name].append(op)
    return readers


def affine(
    name: str,
    source: str,
    shape: tuple[int, ...],
    scale: Floats | float = 1.0,
    offset: Floats | float = 0.0,
    clamp: tuple[float, float] = UNBOUNDED,
) -> Op:
    """Scale, shift and clamp each channel, as a 1x1 depthwise convolution."""
    ones = np.ones(shape[-1], np.float32)
    kernel = (ones * scale).reshape(1, 1, 1, -1)
    return Op("depthwise", name, (source,), shape, kernel, ones * offset, clamp=clamp)


def dense(name: str, source: str, kernel: Floats, bias: Floats) -> Op:
    return Op("conv", name, (source,), (1, 1, len(bias)), kernel[None, None], bias)
