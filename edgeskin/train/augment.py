"""Random views of training images: other framings, lights and cameras."""

import cv2
import numpy as np

from edgeskin.arrays import Floats, Pixels
from edgeskin.train.recipes import Recipe

cv2.setNumThreads(0)  # One picture is too small to share out, and TensorFlow needs the cores.

_LUMA = np.array([0.299, 0.587, 0.114])
_TYPICAL_LEVEL = 150  # Contrast changes about it.
_VIGNETTE_RADIUS = (0.9, 1.35)  # 1 touches the middle of each side.
_VIGNETTE_SHARPNESS = 700.0
_DETAIL = np.pad([[9]], 1) / 13 - 1 / 13  # what a light blur takes out of a picture
_SAMPLING = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def augment(pixels: Pixels, size_px: int, recipe: Recipe, random: np.random.Generator) -> Pixels:
    """A view of each picture at `size_px`. All that is random comes from `random`."""
    views = np.empty((len(pixels), size_px, size_px, 3), np.uint8)
    framings = _framings(len(pixels), pixels.shape[1], size_px, recipe, random)
    colours = _colour_changes(len(pixels), recipe, random)
    for picture, view, framing, colour in zip(pixels, views, framings, colours, strict=True):
        if recipe.sharpness and random.random() < 0.5:
            kernel = np.pad([[1]], 1) + random.uniform(-1, 1) * recipe.sharpness * _DETAIL
            picture = cv2.filter2D(picture, -1, kernel)
        cv2.warpAffine(picture, framing, view.shape[:2], view, _SAMPLING, cv2.BORDER_REPLICATE)
        if random.random() < recipe.vignette_share:
            _blacken_corners(view, random.uniform(*_VIGNETTE_RADIUS))
        cv2.transform(view, colour, view)
    return views


def _framings(
    count: int, source_px: int, size_px: int, recipe: Recipe, random: np.random.Generator
) -> Floats:
    """A crop, flips and a turn, as one matrix an image, from the view's pixels to the source's."""
    stretch = np.exp(random.uniform(-recipe.stretch, recipe.stretch, (count, 1)) * [0.5, -0.5])
    sides = np.minimum(random.uniform(*recipe.crop, (count, 1)) * stretch, max(recipe.crop[1], 1))
    centres = 0.5 + random.uniform(-0.5, 0.5, (count, 2)) * np.maximum(1 - sides, 0)
    sides *= random.choice([-1, 1], (count, 2))  # A negative side is a flip.
    angles = np.radians(random.uniform(-1, 1, count) * recipe.rotation_degrees)
    cos, sin = np.cos(angles), np.sin(angles)
    turns = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
    linear = turns * sides[:, None] * source_px / size_px
    if recipe.quarter_turns:  # With the flips, swapping the axes gives all eight.
        linear = np.where(random.random((count, 1, 1)) < 0.5, linear, linear[..., ::-1])
    shifts = centres * source_px - 0.5 - linear.sum(axis=2) * (size_px - 1) / 2
    return np.dstack([linear, shifts]).astype(np.float32)


def _blacken_corners(view: Pixels, radius: float) -> None:
    squares = np.linspace(-1, 1, len(view), dtype=np.float32) ** 2
    brightest = ((radius**2 - squares[:, None] - squares) * _VIGNETTE_SHARPNESS).clip(0, 255)
    cv2.min(view, cv2.cvtColor(brightest.astype(np.uint8), cv2.COLOR_GRAY2RGB), view)


def _colour_changes(count: int, recipe: Recipe, random: np.random.Generator) -> Floats:
    """Brightness, contrast, saturation and white balance, as one 3x4 matrix an image."""
    brightness, contrast, saturation = 1 + random.uniform(-1, 1, (3, count, 1, 1)) * recipe.lighting
    gains = brightness * (1 + random.uniform(-1, 1, (count, 3, 1)) * recipe.colour_cast)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    offsets = (1 - contrast) * _TYPICAL_LEVEL * gains
    return np.dstack([mix * contrast * gains, offsets]).astype(np.float32)
