"""EfficientNetV2B0 (Tan and Le, 2021): Keras's own, with the way from its names to timm's."""

import re

from edgeskin.models.backend import keras, tf

_ENDS = {"stem_conv": "conv_stem", "stem_bn": "bn1", "top_conv": "conv_head", "top_bn": "bn2"}
_PLAIN = {"project_conv": "conv", "project_bn": "bn1"}
_FUSED = {
    "expand_conv": "conv_exp",
    "expand_bn": "bn1",
    "project_conv": "conv_pwl",
    "project_bn": "bn2",
}
_INVERTED = {
    "expand_conv": "conv_pw",
    "expand_bn": "bn1",
    "dwconv2": "conv_dw",
    "bn": "bn2",
    "se_reduce": "se.conv_reduce",
    "se_expand": "se.conv_expand",
    "project_conv": "conv_pwl",
    "project_bn": "bn3",
}
_STAGES = (_PLAIN, _FUSED, _FUSED, _INVERTED, _INVERTED, _INVERTED)


def backbone(image: tf.Tensor) -> tf.Tensor:
    return keras.applications.EfficientNetV2B0(
        include_top=False, weights=None, input_tensor=image, include_preprocessing=False
    ).output


def timm_name(layer: str) -> str:
    match = re.fullmatch(r"block(\d)([a-z])_(.+)", layer)
    if match is None:
        return _ENDS[layer]
    stage = int(match[1]) - 1
    return f"blocks.{stage}.{ord(match[2]) - ord('a')}.{_STAGES[stage][match[3]]}"
