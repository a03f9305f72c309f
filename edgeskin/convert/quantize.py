"""Post-training quantization: equalise, choose ranges, round the weights, correct the biases."""

from dataclasses import dataclass, replace

import numpy as np

from edgeskin.convert.equalise import equalise
from edgeskin.convert.execute import apply, clamped, run, unclamped
from edgeskin.convert.graph import Graph, Op
from edgeskin.convert.ranges import Grids, choose_grids
from edgeskin.convert.rounding import LayerFit
from edgeskin.edge_runtime.runner import Floats
from edgeskin.train.backend import tf

WEIGHT_LIMIT = 127
_BIAS_LIMIT = 2**30
_SMALLEST_REQUANTIZATION = 2.0**-24
_LARGEST_REQUANTIZATION = 255.0  # XNNPACK's limit. One step of input then spans the whole output.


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
        return steps.clip(-2 * _BIAS_LIMIT, 2 * _BIAS_LIMIT - 1)

    def rounded(self, op: Op) -> Op:
        if not op.weighted:
            return op
        kernel = self.whole_weights(op) * self.weight_scales[op.name]
        return replace(op, kernel=kernel, bias=self.whole_biases(op) * self.bias_scales(op))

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
    return equalise([*graph[:-1], replace(last, kernel=kernel, bias=bias)], images)


def quantize(graph: Graph, images: tf.Tensor) -> Quantized:
    """Quantize a balanced graph, calibrating it on normalised `images`.

    The float and the int8 graph run side by side, and each layer is fitted to float's outputs from
    the inputs that it will really get, so that errors do not pile up.
    """
    model = Quantized([], choose_grids(graph, images), {})

    def step(op: Op, pairs: list[tuple[tf.Tensor, tf.Tensor]]) -> tuple[tf.Tensor, tf.Tensor]:
        exact, inputs = unclamped(op, [pair[0] for pair in pairs]), [pair[1] for pair in pairs]
        fitted, x = (
            _fitted(op, inputs[0], exact, model) if op.weighted else (op, unclamped(op, inputs))
        )
        model.graph.append(fitted)
        return clamped(op, exact), model.grids[op.name].snap(clamped(op, x))

    run(graph, (images, images), step)
    return model


def _fitted(op: Op, inputs: tf.Tensor, exact: tf.Tensor, model: Quantized) -> tuple[Op, tf.Tensor]:
    """The layer with its weights and biases tuned for int8, and its output."""
    fit = None
    if LayerFit.is_possible(op, len(inputs)):
        fit = LayerFit(op, np.asarray(inputs), np.asarray(exact))
        op = replace(op, kernel=fit.refitted())
    scales = model.weight_scales[op.name] = _weight_scales(op, model.grids)
    if fit is not None:
        op = replace(op, kernel=fit.nudged(op.kernel, scales, WEIGHT_LIMIT))
    rounded = model.rounded(op)
    x = unclamped(rounded, [inputs])
    op = replace(op, bias=rounded.bias + _channel_means(exact) - _channel_means(x))
    return op, tf.nn.bias_add(x, (model.rounded(op).bias - rounded.bias).astype(np.float32))


def _weight_scales(op: Op, grids: Grids) -> Floats:
    before, after = grids[op.inputs[0]].scale, grids[op.name].scale
    # A dead filter's weights are so small that its bias would not fit in 32 bits.
    floor = np.maximum(np.abs(op.bias) / _BIAS_LIMIT, after * _SMALLEST_REQUANTIZATION) / before
    scales: Floats = np.maximum(np.abs(op.kernel).max(axis=(0, 1, 2)) / WEIGHT_LIMIT, floor)
    return np.minimum(scales, _LARGEST_REQUANTIZATION * after / before).astype(np.float32)


def _channel_means(x: tf.Tensor) -> Floats:
    means: Floats = tf.reduce_mean(tf.reduce_mean(x, axis=0), axis=(0, 1)).numpy()
    return means
