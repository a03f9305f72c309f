"""EfficientNetV2-S (Tan and Le, 2021), with timm's layer names and stochastic depth."""

from edgeskin.models.backend import layers, tf
from edgeskin.models.blocks import activate, conv_bn, shortcut

# blocks, stride of the first, expansion, filters
_FUSED_STAGES = ((2, 1, 1, 24), (4, 2, 4, 48), (4, 2, 4, 64))
_INVERTED_STAGES = ((6, 2, 4, 128), (9, 1, 6, 160), (15, 2, 6, 256))
_STAGES = (*_FUSED_STAGES, *_INVERTED_STAGES)
_DROP_PATH_RATE = 0.15  # in the last stage
_EPSILON = 1e-3


def backbone(image: tf.Tensor) -> tf.Tensor:
    x = conv_bn(image, ("conv_stem", "bn1"), 24, 3, 2, "swish", epsilon=_EPSILON)
    for stage, (blocks, stride, expansion, filters) in enumerate(_STAGES):
        fused = stage < len(_FUSED_STAGES)
        rate = 0 if fused else _DROP_PATH_RATE * stage / (len(_STAGES) - 1)
        for index in range(blocks):
            name, block = f"blocks.{stage}.{index}", _fused if fused else _inverted
            y = block(x, name, 1 if index else stride, expansion, filters)
            x = shortcut(x, y, name, rate)
    return conv_bn(x, ("conv_head", "bn2"), 1280, activation="swish", epsilon=_EPSILON)


def _fused(x: tf.Tensor, name: str, stride: int, expansion: int, filters: int) -> tf.Tensor:
    if expansion == 1:
        return _conv(x, name, "conv", 1, filters, 3, stride)
    y = _conv(x, name, "conv_exp", 1, expansion * x.shape[-1], 3, stride)
    return _conv(y, name, "conv_pwl", 2, filters, activation=None)


def _inverted(x: tf.Tensor, name: str, stride: int, expansion: int, filters: int) -> tf.Tensor:
    width = expansion * x.shape[-1]
    y = _conv(x, name, "conv_pw", 1, width)
    y = _conv(y, name, "conv_dw", 2, None, 3, stride)
    gate = layers.GlobalAveragePooling2D(keepdims=True, name=f"{name}.se.pool")(y)
    gate = layers.Conv2D(x.shape[-1] // 4, 1, name=f"{name}.se.conv_reduce")(gate)
    gate = activate(gate, "swish", f"{name}.se.reduce")
    gate = layers.Conv2D(width, 1, activation="sigmoid", name=f"{name}.se.conv_expand")(gate)
    y = layers.Multiply(name=f"{name}.se")([y, gate])
    return _conv(y, name, "conv_pwl", 3, filters, activation=None)


def _conv(
    x: tf.Tensor,
    block: str,
    name: str,
    number: int,
    filters: int | None,
    kernel: int = 1,
    stride: int = 1,
    activation: str | None = "swish",
) -> tf.Tensor:
    """The block's convolution `name`, followed by its batch norm `number`."""
    names = f"{block}.{name}", f"{block}.bn{number}"
    return conv_bn(x, names, filters, kernel, stride, activation, epsilon=_EPSILON)
