"""Equalising channel ranges.

An int8 tensor has one scale, so a channel a hundredth the size of the largest is left with two or
three levels. Weights have a scale for each output channel, so the layer that makes a channel can
enlarge it for free, and the layers that read it can shrink it back, at some cost to their weights.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from edgeskin.arrays import Floats, Labels
from edgeskin.convert.int8.gates import is_loosener, loosened, without
from edgeskin.convert.int8.sensitivity import Channels, survey
from edgeskin.model_file.graph import IMAGE, Graph, Op, consumers
from edgeskin.models.backend import tf
from edgeskin.union_find import components

_FIXED = 0  # the id of every channel whose scale matters to a non-linear function
# A channel that hardly fired on the calibration images may yet fire on others.
_SMALLEST_SHARE = 0.03
_NORM = 8  # The p-norm that stands in for a maximum, so that the noise is smooth in the factors.
_ROUNDS = 50
_MAX_FACTOR = 1000
_WEIGHT_NOISE_SHARE = 0.2  # Careful rounding and bias correction take back the rest.
# An extra operation that computes 1% of the graph's values must remove this many % of its noise.
_PRICE = 0.5

Ids = dict[str, Labels]


def equalise(graph: Graph, images: tf.Tensor) -> Graph:
    """The same function, with each channel divided by the factor that loses least in int8."""
    graph = loosened(graph)
    channels = {name: _floored(found) for name, found in survey(graph, images).items()}
    idle = _idle_looseners(graph, channels)
    factors, _ = _best_factors(graph, channels, idle)
    rescaled = [
        _rescaled(op, factors[op.inputs[0]], factors[op.name]) if op.weighted else op
        for op in graph
    ]
    return without(rescaled, idle)


def _floored(channels: Channels) -> Channels:
    highs = np.maximum(channels.highs.astype(float), _SMALLEST_SHARE * channels.highs.mean() + 1e-9)
    widths = highs - channels.lows
    # A channel that nothing seems to read would otherwise shrink without end.
    least = _SMALLEST_SHARE**2 * (channels.sensitivity * widths**2).mean() / widths**2
    return replace(channels, highs=highs, sensitivity=channels.sensitivity + least)


def _idle_looseners(graph: Graph, channels: dict[str, Channels]) -> set[str]:
    looseners = [op for op in graph if is_loosener(op)]
    if not looseners:
        return set()
    _, tight = _best_factors(graph, channels, {op.name for op in looseners})
    _, loose = _best_factors(graph, channels, set())
    readers = consumers(graph)
    price = _PRICE * sum(loose.values()) / sum(math.prod(op.shape) for op in graph)

    def gain(op: Op) -> float:
        near = {op.name, op.inputs[0], *readers[op.name][0].inputs, readers[op.name][0].name}
        near |= {reader.name for reader in readers[op.inputs[0]]}
        return sum(tight[name] - loose[name] for name in sorted(near))

    return {op.name for op in looseners if gain(op) < price * math.prod(op.shape)}


def _best_factors(
    graph: Graph, channels: dict[str, Channels], idle: Collection[str]
) -> tuple[dict[str, Floats], dict[str, float]]:
    """Each tensor's factors, and the variance that rounding it and its weights adds to the logits.

    Dividing channel c by f[c], a tensor's step is (max(high / f) - min(low / f)) / 255 and its
    noise counts f[c]^2 times; a filter's step is max(|w| * f) / 127 and its noise counts 1 / f[c]^2
    times. The sum is convex in log f, and each round moves f towards where its slopes cancel.
    """
    ids = _channel_ids(graph, idle)
    factors = np.ones(max(map(np.max, ids.values())) + 1)
    totals = dict.fromkeys(ids, 0.0)
    powers = {
        op.name: (np.abs(op.kernel).max(axis=(0, 1)).astype(float) + 1e-12) ** _NORM
        for op in graph
        if op.kind == "conv"
    }
    for _ in range(_ROUNDS):
        rising, falling = np.full((2, len(factors)), 1e-30)
        for op in graph:
            if op.name in idle:
                continue
            own, found = ids[op.name], channels[op.name]
            reach = (np.array([found.lows, found.highs]) / factors[own]) ** _NORM + 1e-200
            ends = reach.sum(axis=1) ** (1 / _NORM)
            noise = found.sensitivity * (factors[own] * ends.sum() / 255) ** 2
            totals[op.name] = noise.sum()
            rising[own] += noise
            falling[own] += noise.sum() * (ends / ends.sum() / reach.sum(axis=1)) @ reach
            if op.kind == "conv":
                read, weights = ids[op.inputs[0]], found.kernel_sensitivity
                f = factors[read]
                spans = f**_NORM @ powers[op.name]
                steps = _WEIGHT_NOISE_SHARE * spans ** (2 / _NORM) / 127**2
                costs = (f**-2).astype(np.float32) @ weights * steps
                totals[op.name] += costs.sum()
                rising[read] += f**_NORM * (powers[op.name] @ (costs / spans))
                falling[read] += f**-2 * (weights @ steps.astype(np.float32))
        factors *= np.clip((falling / rising) ** (1 / (_NORM + 2)), 0.5, 2)
        factors = factors.clip(1 / _MAX_FACTOR, _MAX_FACTOR)
        factors[_FIXED] = 1
    return {name: factors[own].astype(np.float32) for name, own in ids.items()}, totals


def _rescaled(op: Op, inputs: Floats, outputs: Floats) -> Op:
    kernel = op.kernel * (inputs[:, None] if op.kind == "conv" else inputs)
    return replace(op, kernel=kernel / outputs, bias=op.bias / outputs)


def _channel_ids(graph: Graph, idle: Collection[str]) -> Ids:
    """An id for each channel of each tensor, equal where two must be scaled alike."""
    ids: Ids = {IMAGE: np.full(3, _FIXED)}
    ties: list[tuple[int, int]] = []
    count = 1
    for op in graph:
        inputs = [ids[name] for name in op.inputs]
        if op.weighted and op.name not in idle:
            ids[op.name] = np.arange(count, count := count + op.shape[-1])
        else:
            ids[op.name] = np.concatenate(inputs) if op.kind == "concat" else inputs[0]
        if op.kind == "add":
            ties += zip(inputs[0].tolist(), inputs[-1].tolist(), strict=True)
        if op.kind == "mul" and op.constant is None:
            ties += [(_FIXED, channel) for channel in inputs[1].tolist()]
        bounded = any(0 < abs(bound) < math.inf for bound in op.clamp)
        if op.kind == "sigmoid" or bounded or op is graph[-1]:
            ties += [(_FIXED, channel) for channel in ids[op.name].tolist()]
    roots = np.array(components(count, ties))
    return {name: roots[own] for name, own in ids.items()}
