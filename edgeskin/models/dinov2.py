"""DINOv2's ViT-S/14 (Oquab et al., 2024), with timm's layer names.

It errs on other images than a convolutional network does, which makes it a useful teacher.
"""

from edgeskin.models.backend import layers, tf
from edgeskin.models.transformer_layers import (
    Attention,
    Gelu,
    LayerNorm,
    ScaledAdd,
    TokenMap,
    Tokens,
)

_WIDTH = 384
_BLOCKS = 12
_STORED_SIDE = 37  # It was trained at 518 pixels.
# The stored weights are for patches of 14 pixels, and are resized. Usual image sizes divide by 16.
_PATCH_PX = 16


def backbone(image: tf.Tensor) -> tf.Tensor:
    x = layers.Conv2D(_WIDTH, _PATCH_PX, _PATCH_PX, "same", name="patch_embed.proj")(image)
    x = Tokens(_STORED_SIDE, name="tokens")(x)
    for index in range(_BLOCKS):
        x = _block(x, f"blocks.{index}")
    return TokenMap(name="map")(LayerNorm(name="norm")(x))


def _block(x: tf.Tensor, name: str) -> tf.Tensor:
    y = layers.Dense(3 * _WIDTH, name=f"{name}.attn.qkv")(LayerNorm(name=f"{name}.norm1")(x))
    y = layers.Dense(_WIDTH, name=f"{name}.attn.proj")(Attention(name=f"{name}.attn")(y))
    x = ScaledAdd(name=f"{name}.ls1")([x, y])
    y = layers.Dense(4 * _WIDTH, name=f"{name}.mlp.fc1")(LayerNorm(name=f"{name}.norm2")(x))
    y = layers.Dense(_WIDTH, name=f"{name}.mlp.fc2")(Gelu(name=f"{name}.mlp.act")(y))
    return ScaledAdd(name=f"{name}.ls2")([x, y])
