"""ResNet-50 (He et al., 2016), striding in its 3x3 convolutions: timm's does, Keras's not.

Its strided 1x1 shortcuts would not survive the turning of kernels, so it pads as PyTorch does.
"""

from edgeskin.models.backend import layers, tf
from edgeskin.models.blocks import activate, conv_bn

_STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))  # width, blocks


def backbone(image: tf.Tensor) -> tf.Tensor:
    x = layers.ZeroPadding2D(3, name="conv1.pad")(image)
    x = conv_bn(x, ("conv1", "bn1"), 64, 7, 2, padding="valid")
    x = layers.MaxPooling2D(3, 2, name="maxpool")(layers.ZeroPadding2D(name="maxpool.pad")(x))
    for stage, (width, blocks) in enumerate(_STAGES, start=1):
        for index in range(blocks):
            name, stride = f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1
            y = conv_bn(x, (f"{name}.conv1", f"{name}.bn1"), width)
            y = layers.ZeroPadding2D(name=f"{name}.pad")(y)
            y = conv_bn(y, (f"{name}.conv2", f"{name}.bn2"), width, 3, stride, padding="valid")
            y = conv_bn(y, (f"{name}.conv3", f"{name}.bn3"), 4 * width, activation=None)
            if index == 0:
                shortcut = f"{name}.downsample.0", f"{name}.downsample.1"
                x = conv_bn(x, shortcut, 4 * width, 1, stride, activation=None)
            x = activate(layers.Add(name=f"{name}.add")([x, y]), "relu", name)
    return x
