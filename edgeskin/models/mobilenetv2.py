"""MobileNetV2 (Sandler et al., 2018). Keras's own pads by the image size that it was built for."""

from edgeskin.models.backend import layers, tf
from edgeskin.models.blocks import conv_bn

# filters, blocks, stride of the first
_STAGES = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
_EXPANSION = 6


def backbone(image: tf.Tensor) -> tf.Tensor:
    x = conv_bn(image, ("conv_stem", "bn1"), 32, 3, 2, "relu6")
    x = conv_bn(x, ("blocks.0.0.conv_dw", "blocks.0.0.bn1"), None, 3, 1, "relu6")
    x = conv_bn(x, ("blocks.0.0.conv_pw", "blocks.0.0.bn2"), 16, activation=None)
    for stage, (filters, blocks, stride) in enumerate(_STAGES, start=1):
        for index in range(blocks):
            name, width = f"blocks.{stage}.{index}", _EXPANSION * x.shape[-1]
            y = conv_bn(x, (f"{name}.conv_pw", f"{name}.bn1"), width, activation="relu6")
            y = conv_bn(
                y, (f"{name}.conv_dw", f"{name}.bn2"), None, 3, 1 if index else stride, "relu6"
            )
            y = conv_bn(y, (f"{name}.conv_pwl", f"{name}.bn3"), filters, activation=None)
            x = layers.Add(name=f"{name}.add")([x, y]) if index else y
    return conv_bn(x, ("conv_head", "bn2"), 1280, activation="relu6")
