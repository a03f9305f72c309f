"""What light, lenses, compression and apps' resizers do to a photo."""

import functools
import io
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageFilter

from edgeskin.benchmarks.stress.scene import Scene
from edgeskin.edge_runtime.photo import Framing

Gains: TypeAlias = tuple[float, float, float]  # for red, green and blue, in linear light

_BLUR_RADIUS = 1 / 140  # of the shorter side
_JPEG_QUALITY = 35


def relight(scene: Scene, gains: Gains) -> Image.Image:
    """Scale the light, not the stored values: one stop is a gain of 2."""
    return scene.photo.point(_lookup_table(gains))


def blur(scene: Scene) -> Image.Image:
    return scene.photo.filter(ImageFilter.GaussianBlur(_BLUR_RADIUS * min(scene.photo.size)))


def recompress(scene: Scene) -> Image.Image:
    saved = io.BytesIO()
    scene.photo.save(saved, "JPEG", quality=_JPEG_QUALITY)
    return Image.open(saved).convert("RGB")


def resize(
    scene: Scene, side_px: int, framing: Framing, method: Image.Resampling, *, skips: bool = False
) -> Image.Image:
    """The model's input square, from the full-size photo.

    A resizer that `skips` reads only the pixels next to each sample, however much it reduces.
    """
    width, height = scene.original.size
    across, down = (width, height) if framing == "whole" else (min(width, height),) * 2
    box = (width - across) / 2, (height - down) / 2, (width + across) / 2, (height + down) / 2
    if skips:
        return scene.original.transform((side_px, side_px), Image.Transform.EXTENT, box, method)
    return scene.original.resize((side_px, side_px), method, box)


@functools.cache
def _lookup_table(gains: Gains) -> list[int]:
    """Through the sRGB transfer function (IEC 61966-2-1) and back, for each channel in turn."""
    stored = np.arange(256) / 255
    linear = np.where(stored <= 0.04045, stored / 12.92, ((stored + 0.055) / 1.055) ** 2.4)
    lit = np.outer(gains, linear).clip(0, 1)
    encoded = np.where(lit <= 0.0031308, 12.92 * lit, 1.055 * lit ** (1 / 2.4) - 0.055)
    return [round(255 * level) for level in encoded.ravel().tolist()]
