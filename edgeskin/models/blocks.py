"""Building blocks of the architectures that are written out here.

Layers take timm's names, so that their weights are found without a table.
"""

from edgeskin.models.backend import keras, layers, tf


@keras.utils.register_keras_serializable("edgeskin")
def hard_gate(x: tf.Tensor) -> tf.Tensor:
    """MobileNetV3's hard sigmoid. Keras's own has another slope, and clips, which trains slowly."""
    return tf.nn.relu6(x + 3) * (1 / 6)


def activate(x: tf.Tensor, activation: str | None, name: str) -> tf.Tensor:
    if activation in ("relu", "relu6"):
        return layers.ReLU(6.0 if activation == "relu6" else None, name=f"{name}.relu")(x)
    if activation == "swish":
        return layers.Activation("swish", name=f"{name}.act")(x)
    if activation in ("hard_sigmoid", "hard_swish"):
        gate = layers.Activation(hard_gate, name=f"{name}.gate")(x)
        if activation == "hard_sigmoid":
            return gate
        return layers.Multiply(name=f"{name}.hard_swish")([x, gate])
    return x


def conv_bn(
    x: tf.Tensor,
    names: tuple[str, str],
    filters: int | None,
    kernel: int | tuple[int, int] = 1,
    stride: int = 1,
    activation: str | None = "relu",
    padding: str = "same",
    epsilon: float = 1e-5,
) -> tf.Tensor:
    """A convolution (depthwise if `filters` is None), batch norm and an activation."""
    options = {"strides": stride, "padding": padding, "use_bias": False, "name": names[0]}
    if filters is None:
        x = layers.DepthwiseConv2D(kernel, **options)(x)
    else:
        x = layers.Conv2D(filters, kernel, **options)(x)
    x = layers.BatchNormalization(epsilon=epsilon, name=names[1])(x)
    return activate(x, activation, names[1])


def shortcut(x: tf.Tensor, y: tf.Tensor, name: str, drop_path_rate: float = 0) -> tf.Tensor:
    """A block's input `x` plus its output `y`, or `y` alone if their widths differ.

    In training, each image skips the block at `drop_path_rate` (stochastic depth).
    """
    if x.shape[-1] != y.shape[-1]:
        return y
    if drop_path_rate:
        y = layers.Dropout(drop_path_rate, (None, 1, 1, 1), name=f"{name}.skip")(y)
    return layers.Add(name=f"{name}.add")([x, y])


def unit(name: str) -> tuple[str, str]:
    """The names of the convolution and the batch norm in one of timm's conv-norm modules."""
    return f"{name}.conv", f"{name}.bn"
