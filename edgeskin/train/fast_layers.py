"""A copy of a network that trains faster on a CPU.

It has the same weights and gives the same outputs, but uses bfloat16 where that pays, two layers
with faster gradients, and no separate pass for frozen batch norm. Validation, saving and
conversion use the plain network.
"""

import functools
from collections.abc import Callable

from edgeskin.model_file.graph import LOGITS
from edgeskin.models.backend import keras, layers, tf

# oneDNN's fast gradient for a depthwise kernel takes at most this many columns.
_FAST_COLUMNS = 3


class _WideDepthwise(layers.DepthwiseConv2D):
    """Computes its kernel's gradient a few columns at a time, which is three times as fast."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        convolve = tf.custom_gradient(self._convolve)
        return convolve(inputs, tf.convert_to_tensor(self.depthwise_kernel))

    def _convolve(
        self, x: tf.Tensor, kernel: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]]:
        side, strides = kernel.shape[0], (1, *self.strides, 1)

        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            margins = (tf.shape(upstream)[1:3] - 1) * self.strides + side - tf.shape(x)[1:3]
            sides = tf.stack([margins // 2, margins - margins // 2], axis=1)
            padded = tf.pad(x, tf.pad(sides, ((1, 1), (0, 0))))
            parts = []
            for first in range(0, side, _FAST_COLUMNS):
                end = min(first + _FAST_COLUMNS, side)
                parts.append(
                    tf.nn.depthwise_conv2d_backprop_filter(
                        padded[:, :, first : end - side or None],
                        (side, end - first, *kernel.shape[2:]),
                        upstream,
                        strides,
                        "VALID",
                    )
                )
            by_input = tf.nn.depthwise_conv2d_backprop_input(
                tf.shape(x), kernel, upstream, strides, "SAME"
            )
            return by_input, tf.concat(parts, axis=1)

        return tf.nn.depthwise_conv2d(x, kernel, strides, "SAME"), gradients


class _FusedSwish(layers.Activation):
    """Swish with a one-pass gradient, which in bfloat16 is four times as fast as Keras's."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        @tf.custom_gradient
        def swish(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
            return x * tf.sigmoid(x), lambda upstream: _swish_gradient(x, upstream)

        return swish(inputs)


# XLA is slow at convolutions on a CPU, but good at fusing elementwise operations.
@tf.function(jit_compile=True, autograph=False, reduce_retracing=True)
def _swish_gradient(x: tf.Tensor, upstream: tf.Tensor) -> tf.Tensor:
    x = tf.cast(x, tf.float32)
    gate = tf.sigmoid(x)
    return tf.cast(tf.cast(upstream, tf.float32) * gate * (1 + x * (1 - gate)), upstream.dtype)


class _FoldedConvolution(layers.Conv2D):
    """Also does the work of the frozen batch norm after it, by scaling its own kernel."""

    next_norm: Callable[[], layers.Layer]  # A function, or Keras would list its weights twice.

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        norm = self.next_norm()
        gains = norm.gamma * tf.math.rsqrt(norm.moving_variance + norm.epsilon)
        kernel = tf.cast(tf.cast(self.kernel, tf.float32) * gains, inputs.dtype)
        bias = tf.cast(norm.beta - norm.moving_mean * gains, inputs.dtype)
        return tf.nn.bias_add(self.convolution_op(inputs, kernel), bias)


class _FoldedNorm(layers.BatchNormalization):
    """Only holds the weights that a `_FoldedConvolution` reads."""

    def call(self, inputs: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        return inputs


def _foldable_pairs(network: keras.Model) -> dict[str, str]:
    """The name of each plain convolution that only frozen batch norm reads, and that one's name."""
    pairs = {}
    for norm in network.layers:
        if type(norm) is layers.BatchNormalization and norm.scale and not norm.trainable:
            before = norm.inbound_nodes[0].inbound_layers
            plain = type(before) is layers.Conv2D and not before.use_bias
            if plain and len(before.outbound_nodes) == 1:
                pairs[before.name] = norm.name
    return pairs


def _is_swish(layer: layers.Layer) -> bool:
    return isinstance(layer, layers.Activation) and layer.activation is keras.activations.swish


def _is_wide_depthwise(layer: layers.Layer) -> bool:
    plain = isinstance(layer, layers.DepthwiseConv2D) and not layer.use_bias
    return bool(plain and layer.padding == "same" and layer.kernel_size[1] > _FAST_COLUMNS)


def fast_copy(network: keras.Model, *, bfloat16: bool) -> keras.Model:
    """With `bfloat16`, the copy has float32 weights and computes in bfloat16 where it pays."""
    pairs = _foldable_pairs(network)
    folded = dict.fromkeys(pairs, _FoldedConvolution) | dict.fromkeys(pairs.values(), _FoldedNorm)

    def copy_of(layer: layers.Layer) -> layers.Layer:
        kind = _WideDepthwise if _is_wide_depthwise(layer) else folded.get(layer.name, type(layer))
        kind = _FusedSwish if bfloat16 and _is_swish(layer) else kind
        # oneDNN's bfloat16 gradient through a strided depthwise convolution is 50 times as slow.
        slow = isinstance(layer, layers.DepthwiseConv2D) and layer.strides != (1, 1)
        dtype = "mixed_bfloat16" if bfloat16 and not slow and layer.name != LOGITS else "float32"
        return kind.from_config({**layer.get_config(), "dtype": dtype})

    copies = {layer.name: copy_of(layer) for layer in network.layers[1:]}
    for convolution, norm in pairs.items():
        # Built now, since the convolution reads its weights first.
        copies[norm].build(network.get_layer(norm).input_shape)
        copies[convolution].next_norm = functools.partial(copies.__getitem__, norm)
    copy = keras.models.clone_model(network, clone_function=lambda layer: copies[layer.name])
    copy.set_weights(network.get_weights())
    return copy
