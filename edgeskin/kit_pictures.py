"""The check kit's pictures. Each is drawn from a seed, for a model's input size and framing."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageFilter, ImageOps

from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.photo import Framing

_TURN_CLOCKWISE = 6  # in EXIF
# Stripes this fine vanish when a picture five times the input's size is resized with antialiasing.
# A resizer that skips pixels turns them into broad bands, as it does with hair and skin texture.
_DETAIL_SCALE, _STRIPE_PERIOD_PX, _STRIPE_LEVELS = 5, 2.7, 16
# Mean skin and lesion colours of the kinds that dermatoscopes and phones give.
_SKINS = ((205, 160, 160), (190, 150, 135), (220, 175, 175), (170, 145, 145), (200, 165, 140))
_DRAWN_SKIN = (208, 166, 148)  # `draw_lesion`'s mean


@dataclass(frozen=True)
class Picture:
    checks: str
    draw: Callable[[int, int, Framing], bytes]  # from a seed, the input's side and the framing
    shows_lesion: bool = True


def encoded(picture: Image.Image, kind: str = "PNG", **options: object) -> bytes:
    content = io.BytesIO()
    picture.save(content, kind, **options)
    return content.getvalue()


def draw_square(seed: int, size_px: int) -> Image.Image:
    """A lesion, lit from one corner so that no flip or turn gives the same pixels.

    Even seeds give the demo's drawings. Odd ones give them the colours and texture of a photo.
    """
    drawing = draw_lesion(CLASSES[seed // 2 % len(CLASSES)], seed, (size_px, size_px))
    pixels = np.asarray(drawing, np.float32)
    if seed % 2:
        random = np.random.default_rng(seed)
        pixels = np.asarray(drawing.filter(ImageFilter.GaussianBlur(size_px / 100)), np.float32)
        pixels = pixels * np.divide(_SKINS[seed // 2 % len(_SKINS)], _DRAWN_SKIN)
        pigment = 1 - pixels.mean(axis=2, keepdims=True) / pixels.mean(axis=2).max()
        strength = random.uniform(0.3, 1)
        for cells in (8, 20, 45, 100):  # Real texture has detail at every scale.
            coarse = Image.fromarray(random.standard_normal((cells, cells)).astype(np.float32))
            mottle = np.asarray(coarse.resize(drawing.size, Image.Resampling.BICUBIC))[..., None]
            pixels = pixels * (1 + strength * (0.015 + 0.12 * pigment) * mottle * (0.8, 1, 1.1))
    rows, columns = np.indices((size_px, size_px, 1))[:2] / size_px
    lit = pixels * (1.05 - 0.18 * rows - 0.09 * columns)
    return Image.fromarray(lit.clip(0, 255).astype(np.uint8))


def _framed(seed: int, size_px: int, framing: Framing, shape: tuple[int, int]) -> Image.Image:
    """A picture of `shape` times the input's size, which only the right framing gives back."""
    lesion, size = draw_square(seed, size_px), (shape[0] * size_px, shape[1] * size_px)
    if framing == "centre":
        return ImageOps.pad(lesion, size, color="navy")
    return lesion.resize(size, Image.Resampling.BICUBIC)


def _sideways(seed: int, size_px: int, framing: Framing) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = _TURN_CLOCKWISE
    stored = _framed(seed, size_px, framing, (3, 4)).transpose(Image.Transpose.ROTATE_90)
    return encoded(stored, "JPEG", quality=95, exif=exif)


def _detailed(seed: int, size_px: int, framing: Framing) -> bytes:
    pixels = np.asarray(_framed(seed, size_px, framing, (_DETAIL_SCALE, _DETAIL_SCALE)))
    wave = _STRIPE_LEVELS * np.sin(2 * np.pi * np.arange(len(pixels)) / _STRIPE_PERIOD_PX)
    stripes = np.rint(wave[:, None, None] + wave[None, :, None]).astype(np.int16)
    striped = Image.fromarray((pixels + stripes).clip(0, 255).astype(np.uint8))
    return encoded(striped, compress_level=1)


PICTURES = {
    "square.png": Picture(
        "RGB order, bytes left unscaled, and the order of the labels",
        lambda seed, size_px, _: encoded(draw_square(seed, size_px)),
    ),
    "wide.png": Picture(
        "the card's framing",
        lambda seed, size_px, framing: encoded(_framed(seed, size_px, framing, (3, 2))),
    ),
    "sideways.jpg": Picture("EXIF orientation", _sideways),
    "detail.png": Picture("that resizing averages pixels, and skips none", _detailed),
    "black.png": Picture(
        "the scope output",
        lambda seed, size_px, _: encoded(Image.new("RGB", (size_px, size_px))),
        shows_lesion=False,
    ),
}
