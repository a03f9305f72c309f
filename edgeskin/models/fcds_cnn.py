"""FCDS-CNN, reconstructed from the description in Nawaz et al. (2025): the layer sizes are ours."""

from edgeskin.models.backend import layers, tf
from edgeskin.models.blocks import conv_bn, unit


def backbone(image: tf.Tensor) -> tf.Tensor:
    x = image
    for index, filters in enumerate((32, 64, 128, 256)):
        # The stride in the first block makes the whole network four times cheaper.
        x = conv_bn(x, unit(f"block{index}"), filters, 3, 2 if index == 0 else 1)
        x = layers.MaxPooling2D(name=f"block{index}.pool")(x)
    return x
