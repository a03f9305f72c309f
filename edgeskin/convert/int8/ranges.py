"""Choosing each tensor's int8 range."""

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.convert.int8.gates import useful_range
from edgeskin.convert.int8.sensitivity import gradients
from edgeskin.model_file.graph import IMAGE, MOVES_VALUES, PIXEL_SCALE, Graph, Op, consumers
from edgeskin.model_file.quantized import STEPS, Grid, Grids
from edgeskin.models.backend import tf
from edgeskin.models.execute import apply, run
from edgeskin.union_find import components

_CLIP_SHARES = np.geomspace(0.2, 1, 20)
_MAX_CLIPPED_SHARE = 0.005
# Other images reach further than these few, and most of all where each gives one value a channel.
_MARGIN, _POOLED_MARGIN = 1.05, 1.2
# XNNPACK refuses an operation whose scales are further apart than this, one way or the other.
_MAX_SCALE_RATIO = 200.0


def choose_grids(graph: Graph, images: tf.Tensor) -> Grids:
    """For each tensor, the range that moves the logits least on these images."""
    ranges = _least_error_ranges(graph, images)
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


def _least_error_ranges(graph: Graph, images: tf.Tensor) -> dict[str, tuple[float, float]]:
    """Clipping rare large values may cost less than the coarser steps that would reach them."""
    readers = consumers(graph)
    ends = {}

    def measure(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        x = apply(op, inputs)
        extremes = [reduce(reduce(x, (0, 1)), 0) for reduce in (tf.reduce_min, tf.reduce_max)]
        useful = np.clip(extremes, *useful_range(op.name, readers))
        ends[op.name] = np.array([min(useful.min(), 0.0), max(useful.max(), 0.0)])
        return x

    run(graph, images, measure)
    # An end that a clamp or a shut gate sets is exact, and is neither clipped nor widened.
    free = {
        op.name: np.isinf(op.clamp)
        & [np.isinf(end).all() for end in useful_range(op.name, readers)]
        for op in graph
    }
    clipping = {op.name: np.zeros((2, len(_CLIP_SHARES))) for op in graph}
    rounding = dict.fromkeys(clipping, 0.0)
    for op, output, gradient, _ in gradients(graph, images):
        x, slopes = (np.asarray(values).reshape(len(output), -1) for values in (output, gradient))
        counted = slopes * (x != 0) if op.clamp[0] == 0 else slopes  # Zero is always exact.
        rounding[op.name] += float(np.vdot(counted, counted))
        for side in np.flatnonzero(free[op.name] & (ends[op.name] != 0)):
            clipping[op.name][side] += _clipping_errors(x, slopes, float(ends[op.name][side]))
    ranges = {}
    for op in graph:
        lows, highs = (
            end * np.where(is_free, _CLIP_SHARES, 1)
            for end, is_free in zip(ends[op.name], free[op.name], strict=True)
        )
        errors = rounding[op.name] * ((highs - lows[:, None]) / STEPS) ** 2 / 12
        errors += np.add.outer(*clipping[op.name])
        low, high = np.unravel_index(errors.argmin(), errors.shape)
        margins = np.where(free[op.name], _POOLED_MARGIN if op.shape[0] == 1 else _MARGIN, 1)
        ranges[op.name] = lows[low] * margins[0], highs[high] * margins[1]
    return ranges


def _clipping_errors(x: Floats, slopes: Floats, end: float) -> Floats:
    """For clipping at each share of `end`: the squared first-order change of the logits.

    It is summed within an image before it is squared, since clipping errors all have one sign.
    """
    nearest = end * _CLIP_SHARES[0]
    places = np.flatnonzero(x > nearest if end > 0 else x < nearest)
    shares, slopes = x.ravel()[places] / end, slopes.ravel()[places]
    steps = np.log(shares / _CLIP_SHARES[0]) / np.log(_CLIP_SHARES[1] / _CLIP_SHARES[0])
    count = len(_CLIP_SHARES)
    bins = places // x.shape[1] * count + steps.astype(int).clip(0, count - 1)
    clipped, total, moment = (
        np.bincount(bins, values, len(x) * count).reshape(-1, count)[:, ::-1].cumsum(1)[:, ::-1]
        for values in (None, slopes, slopes * shares)
    )
    errors: Floats = ((end * (moment - total * _CLIP_SHARES)) ** 2).sum(axis=0)
    # A gradient is blind behind a saturated gate, and holds only for small changes anyway.
    errors[:-1][clipped.mean(axis=0)[:-1] > _MAX_CLIPPED_SHARE * x.shape[1]] = np.inf
    return np.maximum.accumulate(errors[::-1])[::-1]  # Clipping more never helps but by chance.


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
