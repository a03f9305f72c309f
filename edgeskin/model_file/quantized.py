"""A graph together with the int8 scales of its tensors and weights."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.model_file.graph import Graph, Op

STEPS = 255  # between the lowest and the highest int8 value
WEIGHT_LIMIT = 127
BIAS_LIMIT = 2**30
_SMALLEST_RANGE = 1e-6


@dataclass(frozen=True)
class Grid:
    """The 256 values of an int8 tensor: `scale * (q - zero_point)`."""

    scale: float
    zero_point: int

    @classmethod
    def covering(cls, low: float, high: float) -> Self:
        low, high = min(low, 0.0), max(high, 0.0)
        scale = max(high - low, _SMALLEST_RANGE) / STEPS
        return cls(scale, round(-low / scale) - 128)

    @property
    def low(self) -> float:
        return self.scale * (-128 - self.zero_point)

    @property
    def high(self) -> float:
        return self.scale * (127 - self.zero_point)


Grids = dict[str, Grid]


@dataclass(frozen=True)
class Quantized:
    """A graph with its int8 scales. Its weights are rounded only when it is run or written."""

    graph: Graph
    grids: Grids
    weight_scales: dict[str, Floats]  # one for each output channel

    def whole_weights(self, op: Op) -> Floats:
        steps: Floats = np.round(op.kernel / self.weight_scales[op.name])
        return steps.clip(-WEIGHT_LIMIT, WEIGHT_LIMIT)

    def bias_scales(self, op: Op) -> Floats:
        return self.weight_scales[op.name] * np.float32(self.grids[op.inputs[0]].scale)

    def whole_biases(self, op: Op) -> Floats:
        steps: Floats = np.round(op.bias.astype(float) / self.bias_scales(op))
        return steps.clip(-2 * BIAS_LIMIT, 2 * BIAS_LIMIT - 1)

    def rounded(self, op: Op) -> Op:
        if not op.weighted:
            return op
        kernel = self.whole_weights(op) * self.weight_scales[op.name]
        return replace(op, kernel=kernel, bias=self.whole_biases(op) * self.bias_scales(op))
