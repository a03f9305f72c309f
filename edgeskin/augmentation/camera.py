"""What a lens, a light, a sensor and a resizer do to a picture."""

import cv2
import numpy as np

from edgeskin.arrays import Floats, Pixels
from edgeskin.augmentation.settings import Augmentation

Random = np.random.Generator
_LUMA = np.array([0.299, 0.587, 0.114])
_TYPICAL_LEVEL = 150  # Contrast is changed about this grey level.
_DARKEST_GAIN = 0.24
_BROWN_GAINS = np.array([0.55, 0.4, 0.3])  # from light skin to dark, for red, green and blue
_VIGNETTE_RADIUS = (0.75, 1.35)  # A radius of 1 touches the middle of each side.
_VIGNETTE_SHARPNESS = (400.0, 4000.0)
_IDENTITY = np.pad([[1.0]], 1)
_DETAIL = np.pad([[9]], 1) / 13 - 1 / 13  # the kernel that gives what a light 3x3 blur removes
_MAX_NOISE = 7.0  # its standard deviation, in levels of 255
_JPEG_QUALITY = (40, 90)


def colour_matrices(count: int, settings: Augmentation, random: Random) -> Floats:
    """Brightness, contrast, saturation, white balance and tint, as `[count, 3, 4]` affine maps."""
    changes = random.uniform(-1, 1, (3, count, 1, 1)) * settings.lighting
    brightness, contrast, saturation = 1 + changes
    gains = brightness * (1 + random.uniform(-1, 1, (count, 3, 1)) * settings.colour_cast)
    strength = random.random((count, 1, 1)) * (random.random((count, 1, 1)) < settings.dim_light)
    brownness = random.uniform(-0.5, 1.5, (count, 1, 1)).clip(0, 1)
    gains *= (
        _BROWN_GAINS[:, None] ** (1.2 * brownness) * _DARKEST_GAIN ** (1 - brownness)
    ) ** strength
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
    offsets = (1 - contrast) * _TYPICAL_LEVEL * gains
    return np.dstack([mix * contrast * gains, offsets]).astype(np.float32)


def resharpened(view: Pixels, most: float, random: Random) -> Pixels:
    """Softer or, a little more often, sharper. Ordinary resizers differ mostly in this."""
    amount = random.uniform(-0.75, 1) * most
    if amount < 0:
        return np.asarray(cv2.GaussianBlur(view, (0, 0), 0.4 - amount * len(view) / 200))
    return np.asarray(cv2.filter2D(view, -1, _IDENTITY + amount * _DETAIL))


def blacken_corners(view: Pixels, random: Random) -> None:
    """In place. The lit part is an ellipse, since the loader squashes a frame to a square."""
    radius = random.uniform(*_VIGNETTE_RADIUS)
    radii = radius * np.exp(random.uniform(-0.15, 0.15) * np.array([1, -1]))
    rows, columns = (np.linspace(-1, 1, len(view), dtype=np.float32) / radii[:, None]) ** 2
    brightest = (1 - rows[:, None] - columns) * random.uniform(*_VIGNETTE_SHARPNESS)
    cv2.min(view, cv2.cvtColor(brightest.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB), view)


def add_grain(view: Pixels, random: Random) -> None:
    """In place: noise, aliasing or JPEG's blocks."""
    kind = random.integers(4)
    if kind == 0:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(*_JPEG_QUALITY))]
        view[:] = np.asarray(cv2.imdecode(cv2.imencode(".jpg", view, quality)[1], cv2.IMREAD_COLOR))
    elif kind == 1:
        # A resizer that skips pixels takes each from a slightly wrong place, and averages nothing.
        places = np.indices(view.shape[:2], np.float32)
        rows, columns = places + random.random(places.shape, np.float32) * 1.4 - 0.7
        view[:] = cv2.remap(view, columns, rows, cv2.INTER_NEAREST, None, cv2.BORDER_REFLECT)
    if kind > 0:
        noise = random.standard_normal((*view.shape[:2], 3 if kind == 2 else 1), np.float32)
        noise *= random.uniform(0, _MAX_NOISE) * view[::8, ::8].mean() / _TYPICAL_LEVEL
        view[:] = (view + noise + 0.5).clip(0, 255)
