"""Badly framed photos. The lesion is taken to be in the middle of the original."""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from edgeskin.benchmarks.stress.scene import Scene

_FEATHER = 0.09  # of the pasted photo's shorter side
_END_SCALE = 0.75  # The lesion's centre is then 21% of the way along a 16:9 frame.


def off_centre(scene: Scene) -> Image.Image:
    width, height = scene.photo.size
    size = round(0.7 * width), round(0.7 * height)
    right, down = scene.random().integers(2, size=2).tolist()
    # The photo overhangs the frame by its blended edge, so the lesion is as far out as it can be.
    corner = round((0.36 * right - 0.03) * width), round((0.36 * down - 0.03) * height)
    return _on_skin(scene, scene.photo.resize(size), scene.photo.size, corner)


def small_lesion(scene: Scene) -> Image.Image:
    width, height = scene.photo.size
    half = scene.photo.resize((width // 2, height // 2))
    return _on_skin(scene, half, scene.photo.size, (width // 4, height // 4))


def near_the_end(scene: Scene, *, tall: bool) -> Image.Image:
    """The photo's centre square at one end of a 16:9 frame, or of a 9:16 one if `tall`."""
    short = min(scene.photo.size)
    long, side = round(short * 16 / 9), round(short * _END_SCALE)
    square = ImageOps.fit(scene.photo, (side, side))
    along, across = int(scene.random().integers(2)) * (long - side), (short - side) // 2
    if tall:
        return _on_skin(scene, square, (short, long), (across, along))
    return _on_skin(scene, square, (long, short), (along, across))


def no_lesion(scene: Scene) -> Image.Image:
    """The corner of the photo that is most like plain skin, mirrored to fill the frame."""
    pixels = np.asarray(scene.photo)
    rows, columns = pixels.shape[0] // 4, pixels.shape[1] // 4
    corners = [pixels[::down, ::across][:rows, :columns] for down in (1, -1) for across in (1, -1)]
    plainest = min(corners, key=lambda corner: np.abs(corner[::3, ::3] - scene.skin).mean())
    tiled = np.pad(plainest, ((rows, 0), (columns, 0), (0, 0)), "symmetric")
    return Image.fromarray(tiled).resize(scene.photo.size)


def _on_skin(
    scene: Scene, photo: Image.Image, frame: tuple[int, int], corner: tuple[int, int]
) -> Image.Image:
    """`photo`, blended into a frame of skin of its own colour."""
    texture = _skin_texture(frame)
    bands = [
        texture.point([min(level * tone / 128, 255) for level in range(256)])
        for tone in scene.skin.tolist()
    ]
    canvas = Image.merge("RGB", bands)
    canvas.paste(photo, corner, _feathered(photo.size))
    return canvas


@functools.lru_cache(maxsize=8)
def _skin_texture(size: tuple[int, int]) -> Image.Image:
    """Blotches, pores and grain, as grey levels around 128."""
    random, levels = np.random.default_rng(0), np.full(size[::-1], 128, np.float32)
    for cell_px, strength in ((60, 2.0), (9, 1.6), (2, 1.4)):
        coarse = random.normal(0, strength, (size[1] // cell_px + 2, size[0] // cell_px + 2))
        levels += np.asarray(Image.fromarray(coarse.astype(np.float32)).resize(size))
    return Image.fromarray(levels.round().astype(np.uint8))


@functools.lru_cache(maxsize=8)
def _feathered(size: tuple[int, int]) -> Image.Image:
    """A mask that fades out towards the edges, with rounded corners."""
    mask = Image.new("L", size)
    draw, steps = ImageDraw.Draw(mask), max(round(_FEATHER * min(size)), 1)
    for step in range(steps):
        box = step, step, size[0] - 1 - step, size[1] - 1 - step
        draw.rounded_rectangle(box, min(size) // 3 - step, 255 * (step + 1) // steps)
    return mask
