"""Post-training quantization: equalise, choose ranges, round the weights, correct the biases."""

from dataclasses import dataclass, replace

import numpy as np

from edgeskin.convert.equalise import equalise
from edgeskin.convert.execute import apply, clamped, run, unclamped
from edgeskin.convert.graph import Graph, Op
from edgeskin.convert.prepare import without_hard_swish
from edgeskin.convert.ranges import Grids, choose_grids
from edgeskin.edge_runtime.runner import Floats
from edgeskin.train.backend import tf

WEIGHT_LIMIT = 127
_BIAS_LIMIT = 2**30
_SMALLEST_REQUANTIZATION = 2.0**-24


@dataclass(frozen=True)
class Quantized:
    """A graph with its int8 scales. Its weights are rounded only when it is run or written."""

    graph: Graph
    grids: Grids
    weight_scales: dict[str, Floats]  # one for each output channel

    def whole_weights(self, op: Op) -> Floats:
        steps: Floats = np.round(op.kernel / self.weight_scales[op.name])
        return steps.clip(-WEIGHT_LIMIT, WEIGHT_LIMIT)

    def rounded(self, op: Op) -> Op:
        if not op.weighted:
            return op
        return replace(op, kernel=self.whole_weights(op) * self.weight_scales[op.name])

    def simulate(self, op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        """What the int8 operation gives, computed in float."""
        return self.grids[op.name].snap(apply(self.rounded(op), inputs))


def balance(graph: Graph, images: tf.Tensor) -> Graph:
    """The same float function, in the form that loses least in int8."""
    last = graph[-1]
    # Softmax ignores what all logits have in common, so no range is spent on it.
    kernel, bias = (
        array - array.mean(axis=-1, keepdims=True) for array in (last.kernel, last.bias)
    )
    return without_hard_swish(
        equalise([*graph[:-1], replace(last, kernel=kernel, bias=bias)], images)
    )


def quantize(graph: Graph, images: tf.Tensor) -> Quantized:
    """Quantize a balanced graph, calibrating it on normalised `images`."""
    grids = choose_grids(graph, images)
    scales = {op.name: _weight_scales(op, grids) for op in graph if op.weighted}
    return _bias_corrected(Quantized(graph, grids, scales), images)


def _weight_scales(op: Op, grids: Grids) -> Floats:
    before, after = grids[op.inputs[0]].scale, grids[op.name].scale
    # A dead filter's weights are so small that its bias would not fit in 32 bits.
    floor = np.maximum(np.abs(op.bias) / _BIAS_LIMIT, after * _SMALLEST_REQUANTIZATION) / before
    scales: Floats = np.maximum(np.abs(op.kernel).max(axis=(0, 1, 2)) / WEIGHT_LIMIT, floor)
    return scales.astype(np.float32)


def _bias_corrected(model: Quantized, images: tf.Tensor) -> Quantized:
    """Shift each channel back to its float mean, in order, so that errors do not pile up."""
    means, corrected = {}, []

    def remember(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        x = unclamped(op, inputs)
        if op.weighted:
            means[op.name] = _channel_means(x)
        return clamped(op, x)

    def correct(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        x = unclamped(model.rounded(op), inputs)
        if op.weighted:
            shift = means[op.name] - _channel_means(x)
            op, x = replace(op, bias=op.bias + shift), tf.nn.bias_add(x, shift)
        corrected.append(op)
        return model.grids[op.name].snap(clamped(op, x))

    run(model.graph, images, remember)
    run(model.graph, images, correct)
    return replace(model, graph=corrected)


def _channel_means(x: tf.Tensor) -> Floats:
    means: Floats = tf.reduce_mean(tf.reduce_mean(x, axis=0), axis=(0, 1)).numpy()
    return means
