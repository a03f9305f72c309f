"""Things that lie on the skin or in the lens. Lengths are fractions of the photo's shorter side."""

from collections.abc import Callable, Iterable

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from edgeskin.benchmarks.stress.scene import Scene

_GENTIAN_VIOLET = (88, 52, 150)
_HAIRS = 24
_OVERSAMPLING = 2  # Pillow draws jagged edges, so marks are drawn larger and then reduced.


class _Pen:
    """Draws a mask. A point is a complex number: its offset from the middle of the photo."""

    def __init__(self, mask: Image.Image) -> None:
        self._draw = ImageDraw.Draw(mask)
        self._middle, self._unit = complex(*mask.size) / 2, min(mask.size)

    def outline(self, points: Iterable[complex], opacity: float) -> None:
        self._draw.polygon(self._pixels(points), round(255 * opacity))

    def line(self, points: Iterable[complex], width: float, opacity: float) -> None:
        width_px = max(round(width * self._unit), 1)
        self._draw.line(self._pixels(points), round(255 * opacity), width_px)

    def _pixels(self, points: Iterable[complex]) -> list[tuple[float, float]]:
        placed = (self._middle + self._unit * point for point in points)
        return [(point.real, point.imag) for point in placed]


def ink_dots(scene: Scene) -> Image.Image:
    """Four dots of surgical marker around the lesion, as are put there before an excision."""
    random = scene.random()

    def draw(pen: _Pen) -> None:
        for centre in 0.43 * _circle(4) * np.exp(1j * random.uniform(0.4, 1.2)):
            pen.outline(centre + 0.055 * _circle(14) * random.uniform(0.85, 1.15, 14), 0.9)

    return _marked(scene, _GENTIAN_VIOLET, draw)


def ink_circle(scene: Scene) -> Image.Image:
    turn = np.linspace(0, 1.85 * np.pi, 120) + scene.random().uniform(0, 2 * np.pi)
    path = (0.45 + 0.015 * np.sin(3 * turn)) * np.exp(1j * turn)
    inner = path * (1 - 0.04 / np.abs(path))
    return _marked(scene, _GENTIAN_VIOLET, lambda pen: pen.outline([*path, *inner[::-1]], 0.8))


def ruler(scene: Scene) -> Image.Image:
    """The scale that is etched on a dermatoscope's plate."""
    turn = 1j ** int(scene.random().integers(4))

    def draw(pen: _Pen) -> None:
        pen.line([turn * (-0.4 + 0.44j), turn * (0.4 + 0.44j)], 0.006, 0.95)
        for tick in range(21):
            foot = complex(0.04 * tick - 0.4, 0.44)
            pen.line([turn * foot, turn * (foot - (0.05j if tick % 5 else 0.1j))], 0.007, 0.95)

    return _marked(scene, (25, 25, 25), draw)


def hair(scene: Scene) -> Image.Image:
    random, along = scene.random(), np.linspace(-1, 1, 24)

    def draw(pen: _Pen) -> None:
        lie = random.uniform(0, np.pi)
        for _ in range(_HAIRS):
            arc = random.uniform(0.25, 0.6) * (along + 1j * random.normal(0, 0.25) * along**2)
            path = complex(*random.uniform(-0.5, 0.5, 2)) + arc * np.exp(
                1j * random.normal(lie, 0.6)
            )
            pen.line(path, random.uniform(0.003, 0.008), random.uniform(0.6, 1))

    return _marked(scene, (48, 34, 26), draw)


def black_ring(scene: Scene) -> Image.Image:
    """The round field of a dermatoscope that is clipped to a phone."""

    def draw(pen: _Pen) -> None:
        for step, radius in enumerate(np.linspace(0.52, 0.47, 7)):
            pen.outline(radius * _circle(90), 1 - (step + 1) / 7)

    return _marked(scene, (4, 4, 4), draw, background=255)


def _circle(points: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.arange(points) / points)


def _marked(
    scene: Scene, colour: tuple[int, int, int], draw: Callable[[_Pen], None], background: int = 0
) -> Image.Image:
    """The mark filters the light as a dye does, so the skin's texture shows through."""
    photo = scene.photo
    mask = Image.new("L", (photo.width * _OVERSAMPLING, photo.height * _OVERSAMPLING), background)
    draw(_Pen(mask))
    dyed = ImageChops.multiply(photo, Image.new("RGB", photo.size, colour))
    return Image.composite(dyed, photo, mask.reduce(_OVERSAMPLING))
