"""The one image loader: decode, resize to a square, convert to sRGB and turn upright.

Training, calibration, bench and predict all come through here, so a network is always shown the
same pixels. Colour and orientation are applied last, when there are few pixels left.
"""

import functools
import io
import os
import threading
from contextlib import ExitStack
from typing import Any

import numpy as np
from PIL import Image

from edgeskin.arrays import Pixels
from edgeskin.edge_runtime.decoding.sources import DECODING_ERRORS, Photo, open_photo
from edgeskin.edge_runtime.resizing import Framing, at_full_size, to_square
from edgeskin.errors import EdgeSkinError

__all__ = ["Framing", "Photo", "load_pixels", "load_upright", "load_with_side", "smallest_side_px"]

MAX_PIXELS = 16384 * 12288  # the largest "200 megapixel" phone sensor
_MAX_ENLARGEMENT = 4

# Pillow's own limit would refuse such a phone's photos.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

# A decoded pixel takes four bytes, so threads take turns at pictures larger than this.
_LARGE_PIXELS = 25_000_000
_large_picture = threading.Lock()

_LCMS_NO_CACHE = 0x40
_TO_UPRIGHT = {  # by EXIF orientation. From 5 on, width and height swap.
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = "has more than 200 megapixels. Save a smaller copy."


def smallest_side_px(size_px: int) -> int:
    """The shortest side of a photo that a model of `size_px` will judge."""
    return -(-size_px // _MAX_ENLARGEMENT)


def load_pixels(
    photo: Photo, size_px: int, name: str | None = None, *, framing: Framing = "whole"
) -> Pixels:
    """The photo as a network sees it: sRGB, `[size_px, size_px, 3]`. `name` is for errors."""
    return load_with_side(photo, size_px, name, framing=framing)[0]


def load_with_side(
    photo: Photo, size_px: int, name: str | None = None, *, framing: Framing = "whole"
) -> tuple[Pixels, int]:
    """As `load_pixels`, and also the length of the photo's shorter side."""
    square, size = _load(photo, size_px, framing, smallest_side_px(size_px), name)
    return np.asarray(square), min(size)


def load_upright(photo: Photo, longest_px: int | None = None) -> Image.Image:
    """The whole photo, upright and in sRGB, at full size or `longest_px` on its longer side."""
    picture, size = _load(photo, longest_px, "whole", 1, None)
    if longest_px is None:
        return picture
    width, height = (max(round(side * longest_px / max(size)), 1) for side in size)
    return picture.resize((width, height), Image.Resampling.BICUBIC)


def _load(
    photo: Photo, size_px: int | None, framing: Framing, least_px: int, name: str | None
) -> tuple[Image.Image, tuple[int, int]]:
    """The square (with no `size_px`, the full picture), and the upright photo's width and height.

    Any failure is an EdgeSkinError.
    """
    name = name or (os.fspath(photo) if isinstance(photo, str | os.PathLike) else "The picture")
    try:
        with ExitStack() as turn:  # It outlasts `_read`, whose return frees the decoded picture.
            return _read(photo, size_px, framing, least_px, name, turn)
    except Image.DecompressionBombError as error:
        raise EdgeSkinError(f"{name} {_TOO_LARGE}") from error
    except (MemoryError, *DECODING_ERRORS) as error:
        cause = " ".join(str(error).split())
        if isinstance(error, MemoryError) or cause.lower().startswith(("out of memory", "memory")):
            problem = "is too large for this machine's free memory. Save it smaller, or as a JPEG."
        elif isinstance(error, OSError) and error.strerror:
            problem = f"cannot be read: {error.strerror}. Check the path."
        else:
            problem = f"is truncated or damaged ({cause}). Copy or export it again."
        raise EdgeSkinError(f"{name} {problem}") from error


def _read(
    photo: Photo, size_px: int | None, framing: Framing, least_px: int, name: str, turn: ExitStack
) -> tuple[Image.Image, tuple[int, int]]:
    with open_photo(photo, size_px or MAX_PIXELS, name) as source:
        width, height = source.size
        if width * height > MAX_PIXELS:
            raise EdgeSkinError(f"{name} {_TOO_LARGE}")
        if min(width, height) < least_px:
            raise EdgeSkinError(
                f"{name} is too small to judge: {width}x{height} pixels. "
                f"Use one of at least {least_px} a side."
            )
        if source.decoded_pixels > _LARGE_PIXELS:
            turn.enter_context(_large_picture)
        decoded = source.decode()
        if size_px is None:
            image = at_full_size(decoded.picture, name)
        else:
            image = to_square(decoded.picture, decoded.extent, size_px, framing, name)
    image = _to_srgb(image, decoded.icc_profile)
    if decoded.orientation not in _TO_UPRIGHT:
        return image, (width, height)
    upright = image.transpose(_TO_UPRIGHT[decoded.orientation])
    return upright, (height, width) if decoded.orientation >= 5 else (width, height)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _colour_transform(profile, image.mode) if profile else None
    if transform is not None:
        image = transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@functools.lru_cache(maxsize=8)
def _colour_transform(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        # Without its one-pixel cache, a transform can be shared by threads.
        return ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=_LCMS_NO_CACHE,  # type: ignore[arg-type]
        )
    except ImageCms.PyCMSError:
        return None  # Broken, or for another colour space: viewers show such a file as sRGB too.
