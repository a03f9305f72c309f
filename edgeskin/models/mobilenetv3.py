"""MobileNetV3-Large (Howard et al., 2019). Keras's own is built of TFOpLambda layers."""

from edgeskin.models.backend import layers, tf
from edgeskin.models.blocks import activate, conv_bn, shortcut

# kernel, stride, expanded width, squeezed width (0: no squeeze-and-excite), filters
_STAGES = (
    ((3, 2, 64, 0, 24), (3, 1, 72, 0, 24)),
    ((5, 2, 72, 24, 40), *[(5, 1, 120, 32, 40)] * 2),
    ((3, 2, 240, 0, 80), (3, 1, 200, 0, 80), *[(3, 1, 184, 0, 80)] * 2),
    ((3, 1, 480, 120, 112), (3, 1, 672, 168, 112)),
    ((5, 2, 672, 168, 160), *[(5, 1, 960, 240, 160)] * 2),
)


def backbone(image: tf.Tensor, drop_path_rate: float = 0) -> tf.Tensor:
    """`drop_path_rate` is the last stage's rate of stochastic depth; earlier ones have less."""
    x = conv_bn(image, ("conv_stem", "bn1"), 16, 3, 2, "hard_swish")
    y = conv_bn(x, ("blocks.0.0.conv_dw", "blocks.0.0.bn1"), None, 3)
    y = conv_bn(y, ("blocks.0.0.conv_pw", "blocks.0.0.bn2"), 16, activation=None)
    x = layers.Add(name="blocks.0.0.add")([x, y])
    for stage, blocks in enumerate(_STAGES, start=1):
        activation = "relu" if stage < 3 else "hard_swish"
        for index, block in enumerate(blocks):
            name, rate = f"blocks.{stage}.{index}", drop_path_rate * stage / len(_STAGES)
            x = shortcut(x, _bottleneck(x, name, activation, *block), name, rate)
    return conv_bn(x, ("blocks.6.0.conv", "blocks.6.0.bn1"), 960, activation="hard_swish")


def _bottleneck(
    x: tf.Tensor,
    name: str,
    activation: str,
    kernel: int,
    stride: int,
    width: int,
    squeezed: int,
    filters: int,
) -> tf.Tensor:
    y = conv_bn(x, (f"{name}.conv_pw", f"{name}.bn1"), width, activation=activation)
    y = conv_bn(y, (f"{name}.conv_dw", f"{name}.bn2"), None, kernel, stride, activation)
    if squeezed:
        gate = layers.GlobalAveragePooling2D(keepdims=True, name=f"{name}.se.pool")(y)
        gate = layers.Conv2D(squeezed, 1, activation="relu", name=f"{name}.se.conv_reduce")(gate)
        gate = layers.Conv2D(width, 1, name=f"{name}.se.conv_expand")(gate)
        y = layers.Multiply(name=f"{name}.se")([y, activate(gate, "hard_sigmoid", f"{name}.se")])
    return conv_bn(y, (f"{name}.conv_pwl", f"{name}.bn3"), filters, activation=None)
