"""Decoding a still WebP straight into an array.

Pillow decodes every WebP as an animation, through four full-size buffers, which doubles the time.
The libwebp that it is linked to has a plain call for still pictures, with the same pixels.
"""

import ctypes
import functools
from typing import Any

import numpy as np

from edgeskin.arrays import Pixels


def decode_still(content: bytes, size: tuple[int, int]) -> Pixels | None:
    """RGB `[height, width, 3]` for a file of `size` (width, height). None: leave it to Pillow."""
    decode = _decode_into()
    pixels = np.empty((size[1], size[0], 3), np.uint8)
    if decode and decode(content, len(content), pixels.ctypes.data, pixels.size, 3 * size[0]):
        return pixels
    return None


@functools.cache
def _decode_into() -> Any:
    from PIL import _webp

    try:
        function = ctypes.CDLL(_webp.__file__).WebPDecodeRGBInto
    except (OSError, AttributeError):
        return None  # Where libwebp is linked in statically, as on Windows, its calls are hidden.
    pointer, length = ctypes.c_void_p, ctypes.c_size_t
    function.argtypes = ctypes.c_char_p, length, pointer, length, ctypes.c_int
    function.restype = pointer
    return function
