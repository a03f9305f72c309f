"""Resizing a decoded picture to a network's square input, with antialiasing.

The pixels are exactly those of Pillow's `resize(size, BILINEAR, box, reducing_gap=3)`: average
blocks of whole pixels until three to six times the final size is left, then filter that. The
averaging is done here a strip at a time, which stays in the CPU's cache, runs on several cores and
never makes a second copy of a large picture.
"""

import math
from typing import Any, Literal, TypeAlias

import numpy as np
from PIL import Image

from edgeskin.arrays import Pixels
from edgeskin.errors import EdgeSkinError
from edgeskin.parallel import map_at_once, usable_cores

# What a network sees of a photo: the whole frame squashed to a square, or only the centre square.
Framing: TypeAlias = Literal["whole", "centre"]
_Box: TypeAlias = tuple[int, int, int, int]  # left, top, right, bottom

_REDUCING_GAP = 3
_STRIP_PIXELS = 500_000
_PIXELS_FOR_A_THREAD = 2_000_000
# Pillow has routines of their own for these, and for blocks of one row or column. They round in
# their own way, so an array goes through them too, and gives the same pixels as its PNG.
_PILLOWS_FAST_BLOCKS = ((3, 3), (5, 5))
# Transparent pixels must add no colour to an average, so colours are first multiplied by alpha.
_PREMULTIPLIED = {"RGBA": "RGBa", "LA": "La"}


def to_square(
    picture: Image.Image | Pixels,
    extent: tuple[float, float],
    size_px: int,
    framing: Framing,
    name: str,
) -> Image.Image:
    """An RGB, L or CMYK image of `size_px` a side. Transparency becomes white.

    `extent` is the picture's width and height, and `name` is for errors.
    """
    width, height = extent
    across, down = extent if framing == "whole" else (min(extent), min(extent))
    box = ((width - across) / 2, (height - down) / 2, (width + across) / 2, (height + down) / 2)
    spans = box[2] - box[0], box[3] - box[1]
    block_x, block_y = (int(span / size_px / _REDUCING_GAP) or 1 for span in spans)
    if block_x == block_y == 1:
        image = _eight_bit(picture, name)
    else:
        # The filter reaches half an output pixel beyond the box.
        reach_x, reach_y = (0.5 * (span / size_px) for span in spans)
        left, top = max(int(box[0] - reach_x), 0), max(int(box[1] - reach_y), 0)
        right = min(math.ceil(box[2] + reach_x), math.ceil(width))
        bottom = min(math.ceil(box[3] + reach_y), math.ceil(height))
        image = _reduced(picture, (left, top, right, bottom), (block_x, block_y), name)
        x0, x1 = ((x - left) / block_x for x in box[0::2])
        y0, y1 = ((y - top) / block_y for y in box[1::2])
        box = x0, y0, x1, y1
    return _on_white(image.resize((size_px, size_px), Image.Resampling.BILINEAR, box))


def at_full_size(picture: Image.Image | Pixels, name: str) -> Image.Image:
    """As `to_square`, without the resizing."""
    return _on_white(_eight_bit(picture, name).copy())


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.upper() not in _PREMULTIPLIED:
        return image
    image = image.convert(image.mode.upper())
    page = Image.new(image.mode[:-1], image.size, "white")
    page.paste(image, mask=image)
    return page


def _reduced(
    picture: Image.Image | Pixels, box: _Box, block: tuple[int, int], name: str
) -> Image.Image:
    """The mean of each block of pixels within the box."""
    left, top, right, bottom = box
    rows = block[1] * max(_STRIP_PIXELS // (block[1] * (right - left)), 1)

    def reduce_strip(start: int) -> Image.Image:
        end = min(start + rows, bottom)
        if isinstance(picture, np.ndarray):
            pixels = picture[start:end, left:right]
            if min(block) == 1 or block in _PILLOWS_FAST_BLOCKS:
                return _eight_bit(pixels, name).reduce(block)
            return Image.fromarray(block_means(pixels, block))
        if picture.mode == "RGB" and "transparency" not in picture.info:
            return picture.reduce(block, (left, start, right, end))
        strip = _eight_bit(picture.crop((left, start, right, end)), name, picture.format)
        return strip.convert(_PREMULTIPLIED.get(strip.mode, strip.mode)).reduce(block)

    starts = range(top, bottom, rows)
    threads = min(
        usable_cores(), len(starts), (right - left) * (bottom - top) // _PIXELS_FOR_A_THREAD
    )
    parts = [starts[first :: threads or 1] for first in range(threads or 1)]
    strips = map_at_once(lambda part: [(start, reduce_strip(start)) for start in part], parts)
    size = math.ceil((right - left) / block[0]), math.ceil((bottom - top) / block[1])
    whole = Image.new(strips[0][0][1].mode, size)
    for part in strips:
        for start, strip in part:
            whole.paste(strip, (0, (start - top) // block[1]))
    return whole


def block_means(pixels: Pixels, block: tuple[int, int]) -> Pixels:
    """The rounded mean of each block of a `[height, width, 3]` array, as Pillow's `reduce` gives.

    `block` is a width and a height. The last column and the last row of blocks may be smaller.
    """
    if pixels.strides[2] < 0:  # A view of a BGR frame: it is far faster to read in its own order.
        return np.ascontiguousarray(block_means(pixels[..., ::-1], block)[..., ::-1])
    height, width = pixels.shape[:2]
    if 0 < height % block[1] < height:
        parts = np.split(pixels, [height - height % block[1]])
        return np.concatenate([block_means(part, block) for part in parts])
    across, down = block[0], min(block[1], height)
    kind: Any = np.uint16 if across * down <= 256 else np.uint32
    # Sum each column of a block. Zeros fill the last block of a row, and one more block after it.
    blocks = math.ceil(width / across)
    columns = np.zeros((height // down, blocks + 1, across, 3), kind)
    in_rows = columns.reshape(len(columns), -1, 3)[:, :width]
    np.sum(pixels.reshape(-1, down, width, 3), axis=1, dtype=kind, out=in_rows)
    # Adding whole shifted copies is several times as fast as adding every nth pixel.
    flat = columns.ravel()
    sums = flat.copy()
    for shift in range(3, 3 * across, 3):
        sums[:-shift] += flat[shift:]
    firsts = sums.reshape(columns.shape)[:, :blocks, 0]
    totals = np.stack([firsts[..., channel] for channel in range(3)], axis=-1, dtype=np.uint32)
    area, last_area = down * across, down * (width - across * (blocks - 1))
    means: Pixels = ((totals + area // 2) // area).astype(np.uint8)
    means[:, -1] = (totals[:, -1] + last_area // 2) // last_area
    return means


def _eight_bit(picture: Image.Image | Pixels, name: str, kind: str | None = None) -> Image.Image:
    """The picture as RGB, L, CMYK, RGBA or LA. `kind` is the format of the file that it is from."""
    if isinstance(picture, np.ndarray):
        if picture.strides[2] < 0:
            size, bgr = picture.shape[1::-1], np.ascontiguousarray(picture[..., ::-1])
            return Image.frombuffer("RGB", (size[0], size[1]), bgr, "raw", "BGR", 0, 1)
        return Image.fromarray(picture)
    if picture.mode.startswith("I;16") or (picture.mode, kind or picture.format) == ("I", "PNG"):
        return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.mode in ("F", "I"):
        raise EdgeSkinError(
            f"{name} has 32-bit or signed pixels, of unknown range. Save it with 8 or 16 bits."
        )
    if picture.mode in ("LA", "PA", "RGBA") or "transparency" in picture.info:
        return picture.convert("LA" if picture.mode in ("L", "LA") else "RGBA")
    return picture if picture.mode in ("RGB", "L", "CMYK") else picture.convert("RGB")
