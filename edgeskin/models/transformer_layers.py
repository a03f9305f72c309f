"""The layers of a vision transformer (Dosovitskiy et al., 2021).

Tokens are `[images, tokens, width]`: first the class token, then one for each patch, row by row.
"""

from typing import Any

from edgeskin.models.backend import layers, tf
from edgeskin.models.fused import fused

_HEAD_WIDTH = 64
_EPSILON = 1e-6


class Tokens(layers.Layer):
    """From a square map of patches to tokens, each with the learned embedding of its position."""

    def __init__(self, stored_side: int, **options: Any) -> None:
        """The embeddings are stored for `stored_side` patches a side, and resized to the map's."""
        super().__init__(**options)
        self._stored_side = stored_side

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "stored_side": self._stored_side}

    def build(self, shape: tf.TensorShape) -> None:
        places = 1 + self._stored_side**2
        self.first = self.add_weight("cls_token", (1, 1, shape[-1]), initializer="zeros")
        self.positions = self.add_weight("pos_embed", (1, places, shape[-1]), trainable=False)

    def call(self, patches: tf.Tensor) -> tf.Tensor:
        size, width = tf.shape(patches), patches.shape[-1]
        stored = tf.reshape(self.positions[0, 1:], (self._stored_side, self._stored_side, width))
        patches += tf.cast(tf.image.resize(stored, size[1:3], "bicubic"), patches.dtype)
        first = tf.tile(self.first + self.positions[:, :1], (size[0], 1, 1))
        return tf.concat([first, tf.reshape(patches, (size[0], -1, width))], axis=1)


class TokenMap(layers.Layer):
    """From tokens to a feature map of one row: each patch's features, beside the class token's."""

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        patches = tokens[:, None, 1:]
        return tf.concat([patches, tf.zeros_like(patches) + tokens[:, None, :1]], axis=-1)


class LayerNorm(layers.Layer):
    """As Keras's LayerNormalization, in one pass."""

    def build(self, shape: tf.TensorShape) -> None:
        self.gamma = self.add_weight("gamma", shape[-1:], initializer="ones")
        self.beta = self.add_weight("beta", shape[-1:], initializer="zeros")

    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        return _layer_norm(tokens, self.gamma, self.beta)


class ScaledAdd(layers.Layer):
    """A shortcut, plus a branch times a learned factor for each channel (LayerScale)."""

    def build(self, shapes: list[tf.TensorShape]) -> None:
        self.gamma = self.add_weight("gamma", shapes[0][-1:], initializer="ones")

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        return _scaled_add(*inputs, self.gamma)


class Gelu(layers.Layer):
    def call(self, tokens: tf.Tensor) -> tf.Tensor:
        return _gelu(tokens)


class Attention(layers.Layer):
    """Multi-head attention, from each token's query, key and value side by side."""

    def call(self, joined: tf.Tensor) -> tf.Tensor:
        count, width = tf.shape(joined)[0], joined.shape[-1] // 3
        by_head = tf.reshape(joined, (count, -1, 3, width // _HEAD_WIDTH, _HEAD_WIDTH))
        query, key, value = tf.unstack(tf.transpose(by_head, (2, 0, 3, 1, 4)))
        mixed = _attention_weights(tf.matmul(query, key, transpose_b=True)) @ value
        return tf.reshape(tf.transpose(mixed, (0, 2, 1, 3)), (count, -1, width))


@fused
def _layer_norm(x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor) -> tf.Tensor:
    mean, variance = tf.nn.moments(x, -1, keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + _EPSILON) * gamma + beta


_scaled_add = fused(lambda shortcut, branch, gamma: shortcut + branch * gamma)
_gelu = fused(tf.nn.gelu)
_attention_weights = fused(lambda scores: tf.nn.softmax(scores * _HEAD_WIDTH**-0.5))
