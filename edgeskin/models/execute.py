"""The graph's operations in TensorFlow."""

import math
from collections.abc import Callable, Sequence

from edgeskin.model_file.graph import IMAGE, Graph, Op, consumers
from edgeskin.models.backend import tf

Step = Callable[[Op, list[tf.Tensor]], tf.Tensor]


def apply(op: Op, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
    """One operation's output, from its inputs of the shape [batch, height, width, channels]."""
    return clamped(op, unclamped(op, inputs))


def clamped(op: Op, x: tf.Tensor) -> tf.Tensor:
    low, high = op.clamp
    if low > -math.inf:
        x = tf.nn.relu(x) if low == 0 else tf.maximum(x, low)
    return tf.minimum(x, high) if high < math.inf else x


def unclamped(op: Op, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
    x, padding = inputs[0], op.padding.upper()
    other = inputs[-1] if op.constant is None else tf.cast(op.constant, tf.float32)
    match op.kind:
        case "conv" | "depthwise":
            kernel, strides = tf.cast(op.kernel, tf.float32), (1, op.stride, op.stride, 1)
            if op.kind == "conv":
                x = tf.nn.conv2d(x, kernel, strides, padding)
            elif op.per_channel:  # TensorFlow's depthwise convolution is several times slower.
                x = x * kernel
            else:
                x = tf.nn.depthwise_conv2d(x, tf.transpose(kernel, (0, 1, 3, 2)), strides, padding)
            return tf.nn.bias_add(x, tf.cast(op.bias, tf.float32))
        case "add":
            return x + other
        case "mul":
            return x * other
        case "sigmoid":
            return tf.sigmoid(x)
        case "hard_swish":
            return x * tf.nn.relu6(x + 3) / 6
        case "mean":
            return tf.reduce_mean(x, (1, 2), keepdims=True)
        case "max_pool":
            return tf.nn.max_pool2d(x, op.window, op.stride, padding)
        case "pad":
            return tf.pad(x, ((0, 0), *op.margins, (0, 0)))
        case "concat":
            return tf.concat(list(inputs), axis=-1)
    raise NotImplementedError(f"'{op.kind}' is only ever exported")


def run(graph: Graph, images: tf.Tensor, step: Step = apply) -> tf.Tensor:
    """The last operation's output for normalised `images`.

    `step` computes each operation, and may record or change its output.
    """
    readers = consumers(graph)
    values = {IMAGE: images}
    for op in graph:
        values[op.name] = step(op, [values[name] for name in op.inputs])
        for name in set(op.inputs):
            if readers[name][-1] is op:
                del values[name]
    return values[graph[-1].name]
