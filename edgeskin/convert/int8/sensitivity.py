"""How large each channel of a graph is, and how much the logits move when noise is added to it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.convert.int8.gates import useful_range
from edgeskin.model_file.graph import Graph, Op, consumers
from edgeskin.models.backend import tf
from edgeskin.models.execute import apply, run

_BATCH_VALUES = 150_000_000  # in all of a batch's tensors. Each takes about 25 bytes.
_MAX_BATCH_SIZE = 16
# Zero is stored exactly, so it has no rounding noise. It still counts this much, because a channel
# that is zero on these images may not be on others.
_ZERO_WEIGHT = 0.2


@dataclass(frozen=True)
class Probe:
    """One operation on one batch of images."""

    op: Op
    output: tf.Tensor
    ends: Floats  # [2, channels]: the lowest and highest useful value, with 0 between them
    gradient: tf.Tensor  # of the logits, by the output
    kernel_gradient: tf.Tensor | None  # the same by a full convolution's kernel, if asked for


@dataclass
class Channels:
    """One operation's output over all images. Each array has an entry for each channel."""

    lows: Floats  # at most 0
    highs: Floats  # at least 0
    sensitivity: Floats  # the variance in the logits, for noise of variance 1 on every value
    kernel_sensitivity: Floats  # the same for a full convolution's weights: [inputs, outputs]


def probe(graph: Graph, images: tf.Tensor, *, by_kernels: bool = False) -> Iterator[Probe]:
    """Run the graph forwards and backwards, and yield each operation for each batch.

    The gradient is that of the logits' sum with random signs. Its square is on average the sum of
    each logit's squared gradient, so one backward pass stands for all of the logits.
    """
    kernels = {op.name: tf.constant(op.kernel, tf.float32) for op in graph if op.kind == "conv"}
    watched = kernels if by_kernels else {}
    outputs: dict[str, tf.Tensor] = {}
    readers, random = consumers(graph), np.random.default_rng(0)

    def record(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        outputs[op.name] = apply(replace(op, kernel=kernels.get(op.name, op.kernel)), inputs)
        return outputs[op.name]

    size = _BATCH_VALUES // sum(math.prod(op.shape) for op in graph)
    size = min(max(size, 1), _MAX_BATCH_SIZE)
    for start in range(0, len(images), size):
        with tf.GradientTape() as tape:
            batch = images[start : start + size]
            tape.watch([batch, *watched.values()])
            logits = run(graph, batch, record)
        signs = tf.sign(tf.constant(random.standard_normal(logits.shape), tf.float32))
        by_output, by_kernel = tape.gradient(logits, [outputs, watched], signs)
        for op in graph:
            x = outputs[op.name]
            rows = np.asarray(x).reshape(-1, x.shape[-2] * x.shape[-1])  # Long rows reduce faster.
            low = rows.min(axis=0).reshape(x.shape[-2:]).min(axis=0)
            high = rows.max(axis=0).reshape(x.shape[-2:]).max(axis=0)
            low, high = np.clip([low, high], *useful_range(op.name, readers))
            ends = np.array([np.minimum(low, 0), np.maximum(high, 0)])
            yield Probe(op, x, ends, by_output[op.name], by_kernel.get(op.name))
        outputs.clear()
        del by_output, by_kernel


def survey(graph: Graph, images: tf.Tensor) -> dict[str, Channels]:
    """Each operation's `Channels`, on normalised `images`."""
    zero = np.zeros((), np.float32)
    found = {op.name: Channels(zero, zero, zero, zero) for op in graph}
    for seen in probe(graph, images, by_kernels=True):
        channels = found[seen.op.name]
        channels.lows = np.minimum(channels.lows, seen.ends[0])
        channels.highs = np.maximum(channels.highs, seen.ends[1])
        squares = _summed_squares(seen.output, seen.gradient).numpy()
        channels.sensitivity = channels.sensitivity + squares / len(images)
        if seen.kernel_gradient is not None:
            squares = np.square(seen.kernel_gradient).sum(axis=(0, 1))
            channels.kernel_sensitivity = channels.kernel_sensitivity + squares / len(images)
    return found


@tf.function(input_signature=[tf.TensorSpec([None] * 4)] * 2, autograph=False)
def _summed_squares(x: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
    squares = tf.square(gradient) * tf.maximum(tf.abs(tf.sign(x)), _ZERO_WEIGHT**2)
    # In two stages, since reducing straight to a few channels is slow.
    return tf.reduce_sum(tf.reduce_sum(squares, axis=(0, 1)), axis=0)
