"""One decoded photo, with what the simulated conditions need to know of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from edgeskin.arrays import Floats

_SURVEY_PX = 32
_BORDER_PX = 5


@dataclass(frozen=True)
class Scene:
    original: Image.Image  # at full size, upright and sRGB
    photo: Image.Image  # the same, reduced if it is large, so that drawing on it is quick
    skin: Floats  # [3]: the colour of the skin around the lesion, from 0 to 255
    seed: int

    @classmethod
    def of(cls, original: Image.Image, model_side_px: int, seed: int) -> Self:
        photo = original.reduce(max(min(original.size) // model_side_px, 1))
        return cls(original, photo, _skin_colour(photo), seed)

    def random(self) -> np.random.Generator:
        """The same numbers for the same photo, on any machine and for any model."""
        return np.random.default_rng(self.seed)


def _skin_colour(photo: Image.Image) -> Floats:
    """The median of the border's lighter pixels, which leaves out dark corners, hair and ink."""
    small = np.asarray(photo.resize((_SURVEY_PX, _SURVEY_PX), Image.Resampling.BOX), np.float32)
    border = np.ones(small.shape[:2], bool)
    border[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX] = False
    pixels = small[border]
    brightness = pixels.sum(axis=1)
    return np.asarray(np.median(pixels[brightness >= np.percentile(brightness, 40)], axis=0))
