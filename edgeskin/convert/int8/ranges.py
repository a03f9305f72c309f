"""Choosing each tensor's int8 range.

A narrower range has finer steps, but clips the largest values. Each tensor gets the range at which
the two errors together move the logits least.
"""

from dataclasses import dataclass, field

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.convert.int8.gates import useful_range
from edgeskin.convert.int8.sensitivity import probe
from edgeskin.model_file.graph import IMAGE, MOVES_VALUES, PIXEL_SCALE, Graph, consumers
from edgeskin.model_file.quantized import STEPS, Grid, Grids
from edgeskin.models.backend import tf
from edgeskin.union_find import components

# The magnitudes at which a range may end. They are the same for every batch, so that errors can be
# added up before the largest value is known.
_LIMITS_PER_OCTAVE, _LOWEST_OCTAVE = 8, -40
_LIMITS = 2 ** np.arange(_LOWEST_OCTAVE, -_LOWEST_OCTAVE, 1 / _LIMITS_PER_OCTAVE)
_NARROWEST = 0.2  # No range is clipped to less than this fraction of its largest value.
_MAX_CLIPPED_FRACTION = 0.005
# Other images reach further than these few, and most of all where each gives one value a channel.
_MARGIN, _POOLED_MARGIN = 1.05, 1.2
# XNNPACK refuses an operation whose scales are further apart than this, one way or the other.
_MAX_SCALE_RATIO = 200.0


def choose_grids(graph: Graph, images: tf.Tensor) -> Grids:
    """For each tensor, the range that moves the logits least on these images."""
    ranges = _least_error_ranges(graph, images)
    # An operation that only moves values must have one range for its inputs and its output.
    index = {op.name: position for position, op in enumerate(graph)}
    ties = [
        (index[op.name], index[name])
        for op in graph
        if op.kind in MOVES_VALUES
        for name in op.inputs
        if name != IMAGE
    ]
    groups = np.array(components(len(graph), ties))
    bounds = np.array([ranges[op.name] for op in graph])
    grids = {IMAGE: Grid(PIXEL_SCALE, 0)}
    for op, group in zip(graph, groups, strict=True):
        shared = bounds[groups == group]
        grids[op.name] = Grid.covering(float(shared.min()), float(shared.max()))
        if op.kind == "sigmoid":
            grids[op.name] = Grid(1 / 256, -128)  # The format allows no other.
        elif op.kind == "pad":
            grids[op.name] = grids[op.inputs[0]]
    return _within_xnnpack_limits(graph, grids)


@dataclass
class _Tail:
    """The positive or the negative values of one tensor, as magnitudes."""

    clippable: bool  # An end that a clamp or a shut gate sets is exact, and stays where it is.
    end: float = 0.0
    values: int = 0
    # At each of _LIMITS: the error of clipping there, and how many values it would clip.
    totals: Floats = field(default_factory=lambda: np.zeros((2, len(_LIMITS))))

    def choices(self) -> tuple[Floats, Floats]:
        """The limits that this end may have, in rising order, and the error of each."""
        errors, counts = self.totals
        # A gradient holds only for small changes, and is blind behind a saturated gate.
        allowed = self.clippable & (counts <= _MAX_CLIPPED_FRACTION * self.values)
        allowed &= (_NARROWEST * self.end <= _LIMITS) & (self.end > _LIMITS)
        errors = np.maximum.accumulate(errors[allowed][::-1])[::-1]  # Less is only ever chance.
        return np.append(_LIMITS[allowed], self.end), np.append(errors, 0)


def _least_error_ranges(graph: Graph, images: tf.Tensor) -> dict[str, tuple[float, float]]:
    """Each tensor's lowest and highest value.

    Rounding to steps of size s adds noise of variance s^2 / 12 to each value, and so s^2 / 12 times
    the sum of the squared gradients to the logits. `_clipping_errors` gives the other part.
    """
    readers = consumers(graph)
    tails = {
        op.name: [
            _Tail(bool(np.isinf(bound) and np.isinf(useful).all()))
            for bound, useful in zip(op.clamp, useful_range(op.name, readers), strict=True)
        ]
        for op in graph
    }
    squared_gradients = dict.fromkeys(tails, 0.0)
    for seen in probe(graph, images):
        x, slopes = (np.asarray(a).reshape(len(a), -1) for a in (seen.output, seen.gradient))
        counted = slopes * (x != 0) if seen.op.clamp[0] == 0 else slopes  # Zero is always exact.
        squared_gradients[seen.op.name] += float(np.vdot(counted, counted))
        for sign, tail, ends in zip((-1, 1), tails[seen.op.name], seen.ends, strict=True):
            tail.end, tail.values = max(tail.end, float(np.abs(ends).max())), tail.values + x.size
            if tail.clippable and tail.end > 0:
                tail.totals += _clipping_errors(x, slopes, sign * _NARROWEST * tail.end)
    ranges = {}
    for op in graph:
        (lows, low_errors), (highs, high_errors) = (tail.choices() for tail in tails[op.name])
        errors = squared_gradients[op.name] * (np.add.outer(lows, highs) / STEPS) ** 2 / 12
        errors += np.add.outer(low_errors, high_errors)
        low, high = np.unravel_index(errors.argmin(), errors.shape)
        margin = _POOLED_MARGIN if op.shape[0] == 1 else _MARGIN
        below, above = (margin if tail.clippable else 1 for tail in tails[op.name])
        ranges[op.name] = -lows[low] * below, highs[high] * above
    return ranges


def _clipping_errors(x: Floats, slopes: Floats, start: float) -> Floats:
    """[2, limits]: the logits' squared change if `x` is clipped there, and the count clipped.

    `x` and its gradients `slopes` are [images, values]. Only limits beyond `start`, on its side of
    zero, are computed. Clipping at t takes x - t from each value beyond t, which to first order
    changes an image's logits by

        sum(g * (x - t)) = sum(g * x) - t * sum(g),  summed over the values with x > t.

    Unlike rounding errors, these all have one sign, so they are summed within an image before they
    are squared. Each value is put in the bin of the highest limit under it, and cumulative sums
    from the top bin down then give both sums for every t at once.
    """
    places = np.flatnonzero(x > start if start > 0 else x < start)
    sizes, slopes, count = np.abs(x.ravel()[places]), slopes.ravel()[places], len(_LIMITS)
    steps = (np.log2(sizes) - _LOWEST_OCTAVE) * _LIMITS_PER_OCTAVE
    bins = places // x.shape[1] * count + steps.astype(int).clip(0, count - 1)
    clipped, total, moment = (
        np.bincount(bins, values, len(x) * count).reshape(-1, count)[:, ::-1].cumsum(1)[:, ::-1]
        for values in (None, slopes, slopes * sizes)
    )
    return np.array([((moment - total * _LIMITS) ** 2).sum(axis=0), clipped.sum(axis=0)])


def _within_xnnpack_limits(graph: Graph, grids: Grids) -> Grids:
    """Coarsen a nearly dead tensor's scale, rather than lose the graph to slow kernels."""

    def at_least(name: str, scale: float) -> None:
        grids[name] = Grid(max(grids[name].scale, scale), grids[name].zero_point)

    weighted = {op.name for op in graph if op.weighted}
    for op in graph:
        scales = [grids[name].scale for name in op.inputs]
        if op.kind in ("add", "mean"):
            at_least(op.name, max(scales) / _MAX_SCALE_RATIO)
        elif op.kind == "mul" and op.constant is None:
            at_least(op.name, scales[0] * scales[1] / _MAX_SCALE_RATIO)
        if op.kind == "add" and op.constant is None:
            for name in op.inputs:
                if name in weighted:
                    at_least(name, grids[op.name].scale / _MAX_SCALE_RATIO)
    return grids
