"""CancerNet, reconstructed from its description as a shallow network: the layer sizes are ours."""

from edgeskin.models.backend import layers, tf
from edgeskin.models.blocks import conv_bn, unit


def backbone(image: tf.Tensor) -> tf.Tensor:
    x = conv_bn(image, unit("stem"), 32, 3, 2)
    for stage, (filters, depth) in enumerate(((64, 2), (128, 3))):
        x = layers.MaxPooling2D(name=f"block{stage}.pool")(x)
        for index in range(depth):
            x = conv_bn(x, unit(f"block{stage}.{index}.depthwise"), None, 3, activation=None)
            x = conv_bn(x, unit(f"block{stage}.{index}.pointwise"), filters)
    return x
