"""What lies on the skin in a clinic: ink, rulers and hair.

In public datasets these come more often with one diagnosis than with another. Drawn on images of
every class alike, they stop telling the network anything.
"""

import cv2
import numpy as np

from edgeskin.arrays import Floats, Pixels

Random = np.random.Generator
_INKS = ((85, 35, 140), (45, 40, 150), (25, 20, 35), (130, 60, 165), (20, 70, 90))
_HAIRS = ((25, 18, 15), (70, 45, 30), (225, 215, 200))
_SUBPIXEL_BITS = 3


def draw_marks(view: Pixels, random: Random) -> None:
    """Draw one kind of mark on a square view, in place."""
    drawn = view.copy()
    (_ink_dots, _ink_dots, _ink_outline, _ruler, _hair)[random.integers(5)](drawn, random)
    opacity = random.uniform(0.55, 1)
    cv2.addWeighted(drawn, opacity, view, 1 - opacity, 0, view)


def _ink_dots(view: Pixels, random: Random) -> None:
    colour, count = _shade(_INKS, random), random.integers(1, 8)
    angles = random.uniform(0, 2 * np.pi) + np.arange(count) * 2 * np.pi / count
    diameter = random.uniform(0.035, 0.15)
    for centre in _on_circle(angles + random.normal(0, 0.2, count), random):
        smear = centre + random.normal(0, diameter / 4, 2)
        _stroke(view, np.array([centre, smear]), colour, diameter * random.uniform(0.8, 1.2))


def _ink_outline(view: Pixels, random: Random) -> None:
    angles = random.uniform(0, 2 * np.pi) + np.linspace(0, random.uniform(0.6, 2 * np.pi), 16)
    _stroke(view, _on_circle(angles, random), _shade(_INKS, random), random.uniform(0.015, 0.07))


def _ruler(view: Pixels, random: Random) -> None:
    angle = (
        random.uniform(0, 2 * np.pi) if random.random() < 0.5 else random.integers(4) * np.pi / 2
    )
    outwards = np.array([np.cos(angle), np.sin(angle)])
    along = np.array([-outwards[1], outwards[0]])
    middle, reach = 0.5 + outwards * random.uniform(0.28, 0.45), random.uniform(0.2, 0.6)
    colour = (20.0,) * 3 if random.random() < 0.8 else (240.0,) * 3
    if random.random() < 0.3:  # a paper ruler, and not a scale on the lens
        strip = middle + outwards * 0.07 + np.outer([-1, 1], along) * reach
        _stroke(view, strip, (260 - colour[0],) * 3, 0.14)
    for index, offset in enumerate(np.arange(-reach, reach, random.uniform(0.02, 0.08))):
        foot = middle + along * offset
        _stroke(view, np.array([foot, foot + outwards * (0.04 if index % 5 else 0.08)]), colour, 0)


def _hair(view: Pixels, random: Random) -> None:
    colour, t = _shade(_HAIRS, random), np.linspace(0, 1, 12)[:, None]
    for start, bend, end in random.uniform(-0.2, 1.2, (random.integers(2, 25), 3, 2)):
        _stroke(view, (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end, colour, 0)


def _on_circle(angles: Floats, random: Random) -> Floats:
    """Points around the middle of the view, where the lesion usually is."""
    points: Floats = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(
        0.25, 0.5, 2
    )
    return points + random.normal(0.5, 0.03, 2)


def _shade(colours: tuple[tuple[int, int, int], ...], random: Random) -> tuple[float, ...]:
    return tuple((random.choice(colours) + random.normal(0, 12, 3)).clip(0, 255).tolist())


def _stroke(view: Pixels, points: Floats, colour: tuple[float, ...], width: float) -> None:
    """`points` and `width` are fractions of the view's side. A line is at least one pixel wide."""
    fixed_point = (points * len(view) * 2**_SUBPIXEL_BITS).astype(np.int32)
    width_px = max(round(width * len(view)), 1)
    cv2.polylines(view, [fixed_point], False, colour, width_px, cv2.LINE_AA, _SUBPIXEL_BITS)
