"""InceptionResNetV2 (Szegedy et al., 2017). Keras's own scales its residuals in a custom layer."""

from collections.abc import Sequence

from edgeskin.models.backend import layers, tf
from edgeskin.models.blocks import conv_bn, unit

Conv = tuple[int, int | tuple[int, int]]  # filters, kernel
Branches = Sequence[Sequence[Conv]]

_MIXED_5B: Branches = ([(96, 1)], [(48, 1), (64, 5)], [(64, 1), (96, 3), (96, 3)])
_BLOCK_35: Branches = ([(32, 1)], [(32, 1), (32, 3)], [(32, 1), (48, 3), (64, 3)])
_MIXED_6A: Branches = ([(384, 3)], [(256, 1), (256, 3), (384, 3)])
_BLOCK_17: Branches = ([(192, 1)], [(128, 1), (160, (1, 7)), (192, (7, 1))])
_MIXED_7A: Branches = ([(256, 1), (384, 3)], [(256, 1), (288, 3)], [(256, 1), (288, 3), (320, 3)])
_BLOCK_8: Branches = ([(192, 1)], [(192, 1), (224, (1, 3)), (256, (3, 1))])


def backbone(image: tf.Tensor) -> tf.Tensor:
    x = _conv(image, "conv2d_1a", (32, 3), 2, "valid")
    x = _conv(x, "conv2d_2a", (32, 3), 1, "valid")
    x = _conv(x, "conv2d_2b", (64, 3))
    x = layers.MaxPooling2D(3, 2, name="maxpool_3a")(x)
    x = _conv(x, "conv2d_3b", (80, 1))
    x = _conv(x, "conv2d_4a", (192, 3), 1, "valid")
    x = layers.MaxPooling2D(3, 2, name="maxpool_5a")(x)
    pooled = layers.AveragePooling2D(3, 1, "same", name="mixed_5b.pool")(x)
    pooled = _conv(pooled, "mixed_5b.branch3.1", (64, 1))
    x = layers.Concatenate(name="mixed_5b")([*_branches(x, "mixed_5b", _MIXED_5B), pooled])
    for index in range(10):
        x = _residual(x, f"repeat.{index}", _BLOCK_35, 0.17)
    x = _reduction(x, "mixed_6a", _MIXED_6A)
    for index in range(20):
        x = _residual(x, f"repeat_1.{index}", _BLOCK_17, 0.1)
    x = _reduction(x, "mixed_7a", _MIXED_7A)
    for index in range(9):
        x = _residual(x, f"repeat_2.{index}", _BLOCK_8, 0.2)
    x = _residual(x, "block8", _BLOCK_8, 1.0, relu=False)
    return _conv(x, "conv2d_7b", (1536, 1))


def _conv(x: tf.Tensor, name: str, conv: Conv, stride: int = 1, padding: str = "same") -> tf.Tensor:
    return conv_bn(x, unit(name), *conv, stride, padding=padding, epsilon=1e-3)


def _branches(x: tf.Tensor, name: str, branches: Branches, halve: bool = False) -> list[tf.Tensor]:
    outputs = []
    for number, branch in enumerate(branches):
        y = x
        for index, conv in enumerate(branch):
            layer = f"{name}.branch{number}" + (f".{index}" if len(branch) > 1 else "")
            halves = halve and index == len(branch) - 1
            y = _conv(y, layer, conv, 2, "valid") if halves else _conv(y, layer, conv)
        outputs.append(y)
    return outputs


def _reduction(x: tf.Tensor, name: str, branches: Branches) -> tf.Tensor:
    pooled = layers.MaxPooling2D(3, 2, name=f"{name}.pool")(x)
    return layers.Concatenate(name=name)([*_branches(x, name, branches, halve=True), pooled])


def _residual(
    x: tf.Tensor, name: str, branches: Branches, scale: float, relu: bool = True
) -> tf.Tensor:
    y = layers.Concatenate(name=f"{name}.mixed")(_branches(x, name, branches))
    y = layers.Conv2D(x.shape[-1], 1, name=f"{name}.conv2d")(y)
    y = layers.Add(name=f"{name}.add")([x, layers.Rescaling(scale, name=f"{name}.scale")(y)])
    return layers.ReLU(name=f"{name}.relu")(y) if relu else y
