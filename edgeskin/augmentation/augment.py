"""Random views of training images, as other clinics, cameras and apps would give them."""

import cv2
import numpy as np

from edgeskin.arrays import Pixels
from edgeskin.augmentation.camera import add_grain, blacken_corners, colour_matrices, resharpened
from edgeskin.augmentation.framing import reframed
from edgeskin.augmentation.marks import draw_marks
from edgeskin.augmentation.settings import Augmentation

cv2.setNumThreads(0)  # One picture is too small to split among threads.


def augment(
    pixels: Pixels, size_px: int, settings: Augmentation, random: np.random.Generator
) -> Pixels:
    """From `[count, side, side, 3]` to a view of each, `[count, size_px, size_px, 3]`.

    The effects come in a real photo's order: framing, what lies on the skin, the lens, the light,
    the sensor. All randomness comes from `random`, so a seed repeats the views.
    """
    views = np.empty((len(pixels), size_px, size_px, 3), np.uint8)
    colours = colour_matrices(len(pixels), settings, random)
    for picture, view, colour in zip(pixels, views, colours, strict=True):
        view[:] = reframed(picture, size_px, settings, random)
        if random.random() < settings.marks:
            draw_marks(view, random)
        if settings.sharpness and random.random() < 0.5:
            view[:] = resharpened(view, settings.sharpness, random)
        if random.random() < settings.vignette_share:
            blacken_corners(view, random)
        cv2.transform(view, colour, view)
        if random.random() < settings.grain:
            add_grain(view, random)
    return views
