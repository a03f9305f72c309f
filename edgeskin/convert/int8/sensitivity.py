"""How large each channel of a graph is, and how much the logits move when noise is added to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.convert.int8.gates import useful_range
from edgeskin.model_file.graph import Graph, Op, consumers
from edgeskin.models.backend import tf
from edgeskin.models.execute import apply, run

_BATCH_SIZE = 8
# Zero is always exact, but a channel that is silent here must not be left without any say.
_SILENT_WEIGHT = 0.2


@dataclass
class Channels:
    """One operation's output. Each array has an entry for each channel."""

    lows: Floats  # at most 0
    highs: Floats  # at least 0
    sensitivity: Floats  # the variance in the logits, for noise of variance 1 on every value
    kernel_sensitivity: Floats  # the same for a full convolution's weights: [inputs, outputs]


def gradients(
    graph: Graph, images: tf.Tensor
) -> Iterator[tuple[Op, tf.Tensor, tf.Tensor, tf.Tensor]]:
    """For each batch and operation: its output, and the logits' gradients by it and by its kernel.

    Along random directions, one backward pass stands for all of the logits at once.
    """
    kernels = {op.name: tf.constant(op.kernel, tf.float32) for op in graph if op.kind == "conv"}
    outputs: dict[str, tf.Tensor] = {}
    random = np.random.default_rng(0)

    def record(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        outputs[op.name] = apply(replace(op, kernel=kernels.get(op.name, op.kernel)), inputs)
        return outputs[op.name]

    for start in range(0, len(images), _BATCH_SIZE):
        with tf.GradientTape() as tape:
            batch = images[start : start + _BATCH_SIZE]
            tape.watch([batch, *kernels.values()])
            logits = run(graph, batch, record)
        directions = tf.constant(random.standard_normal(logits.shape), tf.float32)
        by_output, by_kernel = tape.gradient(logits, [outputs, kernels], tf.sign(directions))
        for op in graph:
            yield op, outputs[op.name], by_output[op.name], by_kernel.get(op.name)


def survey(graph: Graph, images: tf.Tensor) -> dict[str, Channels]:
    readers = consumers(graph)
    zero = np.zeros((), np.float32)
    found = {op.name: Channels(zero, zero, zero, zero) for op in graph}
    for op, x, gradient, kernel_gradient in gradients(graph, images):
        channels = found[op.name]
        low, high, squares = _statistics(x, gradient)
        low, high = np.clip([low, high], *useful_range(op.name, readers))
        channels.lows, channels.highs = (
            np.minimum(channels.lows, low),
            np.maximum(channels.highs, high),
        )
        channels.sensitivity = channels.sensitivity + squares.numpy() / len(images)
        if kernel_gradient is not None:
            squares = tf.reduce_sum(kernel_gradient**2, axis=(0, 1)).numpy()
            channels.kernel_sensitivity = channels.kernel_sensitivity + squares / len(images)
    return found


@tf.function(input_signature=[tf.TensorSpec([None] * 4)] * 2, autograph=False)
def _statistics(x: tf.Tensor, gradient: tf.Tensor) -> tuple[tf.Tensor, ...]:
    squares = tf.square(gradient) * tf.maximum(tf.abs(tf.sign(x)), _SILENT_WEIGHT**2)
    # In two stages, since reducing straight to a few channels is slow.
    return tuple(
        reduce(reduce(values, axis=(0, 1)), axis=0)
        for reduce, values in ((tf.reduce_min, x), (tf.reduce_max, x), (tf.reduce_sum, squares))
    )
