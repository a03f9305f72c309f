"""The one image loader: orient, convert to sRGB, resize to a square.

Training, calibration, bench and predict all come through here. The picture is reduced first, as
it is decoded if it is a JPEG, so that orientation and colour are applied to few pixels.
"""

import functools
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal, TypeAlias

import numpy as np
from PIL import Image, UnidentifiedImageError

from edgeskin.arrays import Pixels
from edgeskin.errors import EdgeSkinError, require_extra

Photo: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Pixels
# What a network sees of a photo: the whole frame squashed to a square, or only the centre square.
Framing: TypeAlias = Literal["whole", "centre"]

MAX_PIXELS = 16384 * 12288  # the largest "200 megapixel" phone sensor
_MAX_ENLARGEMENT = 4

# Pillow's own limit would refuse such a phone's photos.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
_LCMS_NO_CACHE = 0x40
_EXIF_ORIENTATION = 0x0112
_TO_UPRIGHT = {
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
    name = name or (os.fspath(photo) if isinstance(photo, str | os.PathLike) else "The picture")
    try:
        with _opened(photo, name) as image:
            side_px = min(image.size)
            if image.width * image.height > MAX_PIXELS:
                raise EdgeSkinError(f"{name} {_TOO_LARGE}")
            if side_px < smallest_side_px(size_px):
                raise EdgeSkinError(
                    f"{name} is too small to judge: {image.width}x{image.height} pixels. "
                    f"Use one of at least {smallest_side_px(size_px)} a side."
                )
            # Reduced decoding changes the image object, so a caller's own is decoded in full.
            drafted = None if image is photo else image.draft(None, (size_px, size_px))
            image.load()
            extent = drafted[1][2:] if drafted else image.size
            square = _to_srgb(_square(image, extent, size_px, framing, name), image)
            # Pillow turns a TIFF upright by itself.
            orientation = 1 if image.format == "TIFF" else image.getexif().get(_EXIF_ORIENTATION, 1)
            turn = _TO_UPRIGHT.get(orientation)
            return np.asarray(square if turn is None else square.transpose(turn)), side_px
    except Image.DecompressionBombError as error:
        raise EdgeSkinError(f"{name} {_TOO_LARGE}") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise EdgeSkinError(
                f"{name} cannot be read: {error.strerror}. Check the path."
            ) from error
        cause = " ".join(str(error).split())
        raise EdgeSkinError(
            f"{name} is truncated or damaged ({cause}). Copy or export it again."
        ) from error


@contextmanager
def _opened(photo: Photo, name: str) -> Iterator[Image.Image]:
    if isinstance(photo, Image.Image):
        yield photo
    elif isinstance(photo, np.ndarray):
        if photo.dtype != np.uint8 or photo.ndim != 3 or photo.shape[2] != 3:
            raise EdgeSkinError(
                "An array must be RGB uint8 of shape (height, width, 3), with values 0 to 255. "
                f"Received {photo.dtype} of shape {photo.shape}."
            )
        yield Image.fromarray(photo)
    elif isinstance(photo, bytes | str | os.PathLike):
        with io.BytesIO(photo) if isinstance(photo, bytes) else open(photo, "rb") as file:
            yield _identify(file, name)
    else:
        raise EdgeSkinError(
            "A photo must be a path, bytes, a PIL image or an RGB uint8 array. "
            f"Received {type(photo).__name__}."
        )


def _identify(file: IO[bytes], name: str) -> Image.Image:
    start = file.read(12)
    file.seek(0)
    if not start:
        raise EdgeSkinError(f"{name} is empty. Copy or export it again.")
    if start[4:] in _HEIC_BRANDS:
        require_extra("heic", f"{name} is HEIC, which")
        import pillow_heif

        return pillow_heif.HeifImageFile(file)  # type: ignore[no-untyped-call]
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise EdgeSkinError(
            f"{name} is not an image, or its header is damaged. "
            "Use a JPEG, PNG, WebP, TIFF, BMP or HEIC file."
        ) from error


def _square(
    image: Image.Image, extent: tuple[float, float], size_px: int, framing: Framing, name: str
) -> Image.Image:
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PNG"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in ("F", "I"):
        raise EdgeSkinError(
            f"{name} has 32-bit or signed pixels, of unknown range. Save it with 8 or 16 bits."
        )
    elif image.mode in ("LA", "PA", "RGBA") or "transparency" in image.info:
        image = image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    width, height = extent
    across, down = extent if framing == "whole" else (min(extent), min(extent))
    box = ((width - across) / 2, (height - down) / 2, (width + across) / 2, (height + down) / 2)
    square = image.resize((size_px, size_px), Image.Resampling.BILINEAR, box, reducing_gap=3.0)
    if square.mode not in ("LA", "RGBA"):
        return square
    page = Image.new(square.mode[:-1], square.size, "white")
    page.paste(square, mask=square)
    return page


def _to_srgb(square: Image.Image, original: Image.Image) -> Image.Image:
    profile = original.info.get("icc_profile")
    transform = _colour_transform(profile, square.mode) if profile else None
    if transform is not None:
        square = transform.apply(square)
    return square if square.mode == "RGB" else square.convert("RGB")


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
