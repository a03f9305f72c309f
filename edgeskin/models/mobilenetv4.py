"""MobileNetV4-Conv-Small (Qin et al., 2024), up to its 960 features. Keras has no such model."""

from edgeskin.models.backend import layers, tf
from edgeskin.models.blocks import conv_bn, unit

# filters, kernel, stride
_PLAIN_STAGES = (((32, 3, 2), (32, 1, 1)), ((96, 3, 2), (64, 1, 1)))
# first depthwise kernel, middle depthwise kernel (0: none), stride, expanded width, filters
_BOTTLENECK_STAGES = (
    ((5, 5, 2, 192, 96), *[(0, 3, 1, 192, 96)] * 4, (3, 0, 1, 384, 96)),
    (
        (3, 3, 2, 576, 128),
        (5, 5, 1, 512, 128),
        (0, 5, 1, 512, 128),
        (0, 5, 1, 384, 128),
        *[(0, 3, 1, 512, 128)] * 2,
    ),
)


def backbone(image: tf.Tensor) -> tf.Tensor:
    x = conv_bn(image, ("conv_stem", "bn1"), 32, 3, 2)
    for stage, convolutions in enumerate(_PLAIN_STAGES):
        for index, shape in enumerate(convolutions):
            name = f"blocks.{stage}.{index}"
            x = conv_bn(x, (f"{name}.conv", f"{name}.bn1"), *shape)
    for stage, blocks in enumerate(_BOTTLENECK_STAGES, start=2):
        for index, block in enumerate(blocks):
            x = _bottleneck(x, f"blocks.{stage}.{index}", *block)
    return conv_bn(x, ("blocks.4.0.conv", "blocks.4.0.bn1"), 960)


def _bottleneck(
    x: tf.Tensor, name: str, first: int, middle: int, stride: int, width: int, filters: int
) -> tf.Tensor:
    y = conv_bn(x, unit(f"{name}.dw_start"), None, first, activation=None) if first else x
    y = conv_bn(y, unit(f"{name}.pw_exp"), width)
    if middle:
        y = conv_bn(y, unit(f"{name}.dw_mid"), None, middle, stride)
    y = conv_bn(y, unit(f"{name}.pw_proj"), filters, activation=None)
    return layers.Add(name=f"{name}.add")([x, y]) if stride == 1 else y
