"""MobileNetV3-Large for long runs: stochastic depth (Huang et al., 2016) against overfitting."""

from edgeskin.models import mobilenetv3
from edgeskin.models.backend import tf


def backbone(image: tf.Tensor) -> tf.Tensor:
    return mobilenetv3.backbone(image, drop_path_rate=0.2)
