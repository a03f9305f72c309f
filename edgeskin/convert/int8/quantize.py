"""Post-training quantization: equalise, choose ranges, round the weights, correct the biases."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.convert.int8.equalise import equalise
from edgeskin.convert.int8.ranges import choose_grids
from edgeskin.convert.int8.rounding import LayerFit
from edgeskin.model_file.graph import Graph, Op
from edgeskin.model_file.quantized import BIAS_LIMIT, WEIGHT_LIMIT, Grid, Quantized
from edgeskin.models.backend import tf
from edgeskin.models.execute import apply, clamped, run, unclamped

Batches = list[tf.Tensor]  # one tensor, for all of the images

_BATCH_VALUES = 8_000_000  # in a batch of the largest tensor
_SMALLEST_REQUANTIZATION = 2.0**-24
_LARGEST_REQUANTIZATION = 255.0  # XNNPACK's limit. One step of input then spans the whole output.


def fake_quantize(x: tf.Tensor, grid: Grid) -> tf.Tensor:
    """`x` rounded to the nearest values that an int8 tensor can hold, still in float."""
    return tf.quantization.fake_quant_with_min_max_args(x, grid.low, grid.high)


def simulate(model: Quantized, op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
    """What the int8 operation gives, computed in float."""
    return fake_quantize(apply(model.rounded(op), inputs), model.grids[op.name])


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

    def step(op: Op, pairs: list[tuple[Batches, Batches]]) -> tuple[Batches, Batches]:
        exact_inputs, inputs = zip(*pairs, strict=True)
        exact = _outputs(op, exact_inputs)
        fitted, outputs = (
            _fitted(op, inputs[0], exact, model) if op.weighted else (op, _outputs(op, inputs))
        )
        model.graph.append(fitted)
        for index in range(len(exact)):  # in place, so that no tensor is in memory twice
            exact[index] = clamped(op, exact[index])
            outputs[index] = fake_quantize(clamped(op, outputs[index]), model.grids[op.name])
        return exact, outputs

    size = max(_BATCH_VALUES // max(math.prod(op.shape) for op in graph), 1)
    batches = [images[start : start + size] for start in range(0, len(images), size)]
    run(graph, (batches, batches), step)
    return model


def _outputs(op: Op, inputs: Sequence[Batches]) -> Batches:
    return [unclamped(op, batch) for batch in zip(*inputs, strict=True)]


def _fitted(op: Op, inputs: Batches, exact: Batches, model: Quantized) -> tuple[Op, Batches]:
    """The layer with its weights and biases tuned for int8, and its output before the clamp."""
    fit = None
    if LayerFit.is_possible(op, sum(map(len, inputs))):
        fit = LayerFit(op, inputs, exact)
        op = replace(op, kernel=fit.refitted())
    before, after = model.grids[op.inputs[0]].scale, model.grids[op.name].scale
    scales = model.weight_scales[op.name] = weight_scales(op, before, after)
    if fit is not None:
        op = replace(op, kernel=fit.nudged(op.kernel, scales, WEIGHT_LIMIT))
    rounded = model.rounded(op)
    outputs = _outputs(rounded, [inputs])
    op = replace(op, bias=rounded.bias + _channel_means(exact) - _channel_means(outputs))
    correction = (model.rounded(op).bias - rounded.bias).astype(np.float32)
    for index, batch in enumerate(outputs):
        outputs[index] = tf.nn.bias_add(batch, correction)
    return op, outputs


def weight_scales(op: Op, before: float, after: float) -> Floats:
    """A scale for each filter, given the scales of the operation's input and output."""
    # A dead filter's weights are so small that its bias would not fit in 32 bits.
    floor = np.maximum(np.abs(op.bias) / BIAS_LIMIT, after * _SMALLEST_REQUANTIZATION) / before
    largest = np.abs(op.kernel).max(axis=(0, 1, 2)).astype(np.float32)
    scales: Floats = np.maximum(largest / WEIGHT_LIMIT, floor)
    return np.minimum(scales, _LARGEST_REQUANTIZATION * after / before).astype(np.float32)


def _channel_means(batches: Batches) -> Floats:
    totals = sum(tf.reduce_sum(batch, axis=0) for batch in batches)
    means: Floats = tf.reduce_mean(totals, axis=(0, 1)).numpy() / sum(map(len, batches))
    return means


def layer_errors(model: Quantized, images: tf.Tensor) -> dict[str, float]:
    """The noise that each operation adds, as a fraction of its channels' spread. Worst first."""
    errors = {}

    def measure(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        exact = apply(op, inputs)
        noise = tf.reduce_mean((simulate(model, op, inputs) - exact) ** 2, axis=(0, 1, 2))
        signal = tf.math.reduce_variance(exact, axis=(0, 1, 2))
        errors[op.name] = float(tf.reduce_mean(noise / (noise + signal + 1e-20))) ** 0.5
        return exact

    run(model.graph, images, measure)
    return dict(sorted(errors.items(), key=lambda item: -item[1]))
