"""How strongly images are augmented. docs/training.md explains each field."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    crop: tuple[float, float] = (0.7, 1.05)  # a view's side, as a fraction of the image's
    stretch: float = 0.3  # the largest change of aspect ratio, as a natural logarithm
    rotation_degrees: float = 0
    quarter_turns: bool = True
    lighting: float = 0.2  # the largest relative change of brightness, contrast and saturation
    colour_cast: float = 0.1  # the largest relative change of one colour channel
    sharpness: float = 2  # the most detail that is added, in multiples of what a 3x3 blur removes

    # Each of the rest is the fraction of the images that get the effect.
    wide_frames: float = 0.15  # a smaller lesion, off-centre in a wide or tall frame
    marks: float = 0.25  # ink, a ruler or hair
    vignette_share: float = 0.15  # black corners, up to a dermatoscope's whole black ring
    dim_light: float = 0.2  # underexposure, a brown tint, or both
    grain: float = 0.25  # sensor noise, a resizer that skips pixels, or JPEG compression
