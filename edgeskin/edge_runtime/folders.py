"""Finding the files that people mean in a folder, without their operating system's litter."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from edgeskin.errors import EdgeSkinError

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif"}
)
_LITTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"})


def walk_files(folder: Path, _above: tuple[str, ...] = ()) -> Iterator[Path]:
    """Every visible file below `folder`, in name order. Links are followed, but not in circles."""
    real = os.path.realpath(folder)
    if real in _above:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise EdgeSkinError(
            f"{folder} cannot be read: {error.strerror}. Check the path."
        ) from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name.lower() in _LITTER:
            continue
        if entry.is_dir():
            yield from walk_files(folder / entry.name, (*_above, real))
        else:
            yield folder / entry.name


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def find_photos(paths: Iterable[Path]) -> list[Path]:
    """The files as given, and the photos in the folders."""
    photos = []
    for path in paths:
        found = list(filter(is_photo, walk_files(path))) if path.is_dir() else [path]
        if not found:
            raise EdgeSkinError(f"{path} holds no photos. Name a photo, or a folder of them.")
        photos += found
    return photos
