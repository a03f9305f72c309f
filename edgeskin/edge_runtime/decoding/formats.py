"""Which picture formats are read, and what to tell someone whose picture is in another."""

import os
from pathlib import PurePath

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .bmp .heic .heif .hif .avif".split()  # noqa: SIM905
)
HEADER_BYTES = 132  # enough for `format_of`
RAW = "a camera's raw file"

_UNREAD = {
    RAW: "dng raw cr2 cr3 crw nef nrw arw sr2 orf rw2 raf pef srw x3f 3fr",
    "a DICOM file": "dcm dicom",
    "a GIF": "gif",
    "a JPEG XL file": "jxl",
    "a JPEG 2000 file": "jp2 j2k jpf jpx",
    "in an uncommon format": "psd xcf tga pcx ppm pgm pnm exr jxr qoi",
    "a video": "mp4 mov m4v avi mkv webm 3gp",
}
_UNREAD_SUFFIXES = {f".{each}": kind for kind, names in _UNREAD.items() for each in names.split()}
_SIGNATURES = (  # offset, bytes, format
    (128, b"DICM", "a DICOM file"),  # First: its opening bytes may imitate a TIFF.
    (0, b"\xff\xd8\xff", "JPEG"),
    (0, b"\x89PNG", "PNG"),
    (8, b"WEBP", "WEBP"),
    (0, b"II*\0\x10\0\0\0CR", RAW),
    (0, b"II*\0", "TIFF"),
    (0, b"MM\0*", "TIFF"),
    (0, b"GIF8", "a GIF"),
    (4, b"JXL \r\n", "a JPEG XL file"),
    (4, b"jP  \r\n", "a JPEG 2000 file"),
)
_HEIC_BRANDS = {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1"}


def format_of(header: bytes) -> str | None:
    """A file's format by its first bytes: a name such as "JPEG", or words such as "a GIF"."""
    if header[4:8] == b"ftyp":
        end = min(int.from_bytes(header[:4]), len(header))
        brands = {header[start : start + 4] for start in range(8, end, 4)}
        if brands & {b"avif", b"avis"}:
            return "AVIF"
        return "HEIC" if brands & _HEIC_BRANDS else None
    return next((kind for at, magic, kind in _SIGNATURES if header.startswith(magic, at)), None)


def unread_kind(path: str | os.PathLike[str], header: bytes = b"") -> str | None:
    """What the file is, in words, if it is a picture or a video that cannot be read as a photo."""
    kind = format_of(header)
    if kind in _UNREAD:
        return kind
    # Most raw files are TIFFs inside, and what Pillow finds in them is only a preview.
    return _UNREAD_SUFFIXES.get(PurePath(path).suffix.lower()) if kind in (None, "TIFF") else None
