"""Choosing each tensor's int8 range."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from edgeskin.convert.execute import apply, run
from edgeskin.convert.graph import IMAGE, MOVES_VALUES, Graph, Op, consumers
from edgeskin.data.links import components
from edgeskin.edge_runtime.runner import Floats
from edgeskin.train.backend import tf
from edgeskin.train.network import PIXEL_SCALE

_STEPS = 255
_SAMPLE_SIZE = 1_000_000
_BINS = 1024
_CLIP_SHARES = np.geomspace(0.1, 1, 32)
_SMALLEST_RANGE = 1e-6
# Beyond this an int8 sigmoid is exactly 0 or at its top, so wider inputs would only waste steps.
_SIGMOID_REACH = 6.25
# XNNPACK refuses an operation whose scales are further apart than this, one way or the other.
_MAX_SCALE_RATIO = 200.0


@dataclass(frozen=True)
class Grid:
    """The 256 values of an int8 tensor: `scale * (q - zero_point)`."""

    scale: float
    zero_point: int

    @classmethod
    def covering(cls, low: float, high: float) -> Self:
        low, high = min(low, 0.0), max(high, 0.0)
        scale = max(high - low, _SMALLEST_RANGE) / _STEPS
        return cls(scale, round(-low / scale) - 128)

    @property
    def low(self) -> float:
        return self.scale * (-128 - self.zero_point)

    @property
    def high(self) -> float:
        return self.scale * (127 - self.zero_point)

    def snap(self, x: tf.Tensor) -> tf.Tensor:
        return tf.quantization.fake_quant_with_min_max_args(x, self.low, self.high)


Grids = dict[str, Grid]


def choose_grids(graph: Graph, images: tf.Tensor) -> Grids:
    """For each tensor, the range with the least squared error on these images."""
    readers = consumers(graph)
    ranges = {}

    def measure(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        x = apply(op, inputs)
        values, kinds = _sample(x), {reader.kind for reader in readers[op.name]}
        if "sigmoid" in kinds:
            values = values.clip(-_SIGMOID_REACH, _SIGMOID_REACH if len(kinds) == 1 else None)
        ranges[op.name] = least_error_range(values)
        return x

    run(graph, images, measure)
    index = {op.name: position for position, op in enumerate(graph)}
    ties = [
        (index[op.name], index[name])
        for op in graph
        if op.kind in MOVES_VALUES
        for name in op.inputs
        if name != IMAGE
    ]
    families = np.array(components(len(graph), ties))
    bounds = np.array([ranges[op.name] for op in graph])
    grids = {IMAGE: Grid(PIXEL_SCALE, 0)}
    for op, family in zip(graph, families, strict=True):
        shared = bounds[families == family]
        grids[op.name] = Grid.covering(float(shared.min()), float(shared.max()))
        if op.kind == "sigmoid":
            grids[op.name] = Grid(1 / 256, -128)  # The format allows no other.
        elif op.kind == "pad":
            grids[op.name] = grids[op.inputs[0]]
    return _within_xnnpack_limits(graph, grids)


def least_error_range(values: Floats) -> tuple[float, float]:
    """Clipping rare large values costs less than the coarser steps that would reach them."""
    low, high = min(float(values.min()), 0.0), max(float(values.max()), 0.0)
    if high - low < _SMALLEST_RANGE:
        return low, high
    counts, edges = np.histogram(values, _BINS, (low, high))
    centres = (edges[:-1] + edges[1:]) / 2
    lows, highs = low * _CLIP_SHARES, high * _CLIP_SHARES
    below = np.maximum(lows[:, None] - centres, 0) ** 2 @ counts
    above = np.maximum(centres - highs[:, None], 0) ** 2 @ counts
    rounding = ((highs - lows[:, None]) / _STEPS) ** 2 / 12 * np.count_nonzero(values)
    best = np.unravel_index((below[:, None] + above + rounding).argmin(), rounding.shape)
    return float(lows[best[0]]), float(highs[best[1]])


def _sample(x: tf.Tensor) -> Floats:
    """Whole pixels at even intervals, so that every channel and image is in it."""
    rows = np.asarray(x).reshape(-1, x.shape[-1])
    every = rows.size // _SAMPLE_SIZE | 1
    sample: Floats = rows[::every].ravel()
    return sample


def _within_xnnpack_limits(graph: Graph, grids: Grids) -> Grids:
    """Coarsen a nearly dead tensor's scale, rather than lose the graph to slow kernels."""

    def at_least(name: str, scale: float) -> None:
        grids[name] = Grid(max(grids[name].scale, scale), grids[name].zero_point)

    makers = {op.name: op for op in graph}
    for op in graph:
        scales = [grids[name].scale for name in op.inputs]
        if op.kind in ("add", "mean"):
            at_least(op.name, max(scales) / _MAX_SCALE_RATIO)
        elif op.kind == "mul" and op.constant is None:
            at_least(op.name, scales[0] * scales[1] / _MAX_SCALE_RATIO)
        if op.kind == "add" and op.constant is None:
            for name in op.inputs:
                if makers[name].weighted:
                    at_least(name, grids[op.name].scale / _MAX_SCALE_RATIO)
    return grids
