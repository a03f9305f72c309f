"""The list of simulated conditions.

They share no code or values with the training augmentation. Otherwise a model would be tested on
just what it had practised.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PIL import Image
from PIL.Image import Resampling

from edgeskin.benchmarks.stress import camera, frames, marks
from edgeskin.benchmarks.stress.scene import Scene
from edgeskin.edge_runtime.photo import Framing


@dataclass(frozen=True)
class Alteration:
    """Gives another photo, which then goes through edgeskin's own loader."""

    name: str
    description: str
    apply: Callable[[Scene], Image.Image]


@dataclass(frozen=True)
class Resizer:
    """Takes the loader's place, as an app's own code does."""

    name: str
    description: str
    apply: Callable[[Scene, int, Framing], Image.Image]


def _light(name: str, description: str, *gains: float) -> Alteration:
    red, green, blue = gains
    return Alteration(name, description, partial(camera.relight, gains=(red, green, blue)))


def _resizer(name: str, description: str, method: Resampling, *, skips: bool = False) -> Resizer:
    return Resizer(name, description, partial(camera.resize, method=method, skips=skips))


CONDITIONS: tuple[Alteration | Resizer, ...] = (
    Alteration("off_centre", "lesion towards a corner", frames.off_centre),
    Alteration("small_lesion", "lesion at half its size", frames.small_lesion),
    Alteration(
        "wide_frame",
        "lesion near the end of a 16:9 frame",
        partial(frames.near_the_end, tall=False),
    ),
    Alteration(
        "tall_frame", "lesion near the end of a 9:16 frame", partial(frames.near_the_end, tall=True)
    ),
    Alteration("no_lesion", "plain skin, the lesion out of view", frames.no_lesion),
    Alteration("ink_dots", "four ink dots", marks.ink_dots),
    Alteration("ink_circle", "an ink circle", marks.ink_circle),
    Alteration("ruler", "a ruler", marks.ruler),
    Alteration("hair", "dark hair", marks.hair),
    Alteration("black_ring", "a black ring", marks.black_ring),
    _light("dark", "two stops too dark", 0.25, 0.25, 0.25),
    _light("bright", "one stop too bright", 2, 2, 2),
    _light("warm", "white balance too warm", 1.2, 1, 0.65),
    _light("cool", "white balance too cool", 0.75, 1, 1.3),
    _light("brown_tint", "tinted like brown skin", 0.52, 0.38, 0.24),
    _light("dark_tint", "tinted like dark skin", 0.2, 0.13, 0.09),
    Alteration("blur", "slightly out of focus", camera.blur),
    Alteration("recompressed", "saved again at JPEG quality 35", camera.recompress),
    _resizer("resize_area", "resized by area averaging", Resampling.BOX),
    _resizer("resize_bicubic", "resized with bicubic", Resampling.BICUBIC),
    _resizer("resize_lanczos", "resized with Lanczos", Resampling.LANCZOS),
    _resizer("resize_opencv", "resized as OpenCV does by default", Resampling.BILINEAR, skips=True),
    _resizer("resize_nearest", "resized by skipping pixels", Resampling.NEAREST, skips=True),
)
