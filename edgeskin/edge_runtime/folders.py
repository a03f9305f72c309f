"""Finding the files that people mean in a folder, without their operating system's litter."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from edgeskin.edge_runtime.decoding.formats import (
    HEADER_BYTES,
    PHOTO_SUFFIXES,
    format_of,
    unread_kind,
)
from edgeskin.errors import EdgeSkinError

__all__ = ["PHOTO_SUFFIXES", "find_photos", "is_photo", "walk_files"]

_LITTER = frozenset(
    {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}
    | {"system volume information", "lost+found"}
)


def walk_files(folder: Path, *, keep_going: bool = False) -> Iterator[Path]:
    """Every visible file below `folder`, in name order. Links are followed, but not in circles.

    A folder that cannot be listed is an error. With `keep_going`, it is yielded as a file instead.
    """

    def walk(here: Path, above: tuple[str, ...]) -> Iterator[Path]:
        real = os.path.realpath(here)
        if real in above:
            return
        try:
            names = sorted(os.listdir(here))
        except OSError as error:
            if not keep_going:
                message = f"{here} cannot be read: {error.strerror}. Check the path."
                raise EdgeSkinError(message) from error
            yield here
            return
        for name in names:
            if name.startswith(".") or name.lower() in _LITTER:
                continue
            if os.path.isdir(path := here / name):
                yield from walk(path, (*above, real))
            else:
                yield path

    return walk(folder, ())


def is_photo(path: Path) -> bool:
    """Whether its name is that of a photo in a format that can be read."""
    return path.suffix.lower() in PHOTO_SUFFIXES


def find_photos(paths: Iterable[Path]) -> list[Path]:
    """The files as given, and every picture in the folders.

    That includes pictures that cannot be read, such as DICOM files, so that each gets an error
    and none is passed over in silence. Other files, such as tables and notes, are left out.
    """
    photos = []
    for path in paths:
        found = [path]
        if os.path.isdir(path):
            found = list(filter(_may_be_picture, walk_files(path, keep_going=True)))
        if not found:
            raise EdgeSkinError(f"{path} holds no photos. Name a photo, or a folder of them.")
        photos += found
    return photos


def _may_be_picture(path: Path) -> bool:
    if not os.path.isfile(path):
        # A broken link or a locked folder may hide photos. A pipe or a device would never end.
        return os.path.isdir(path) or not os.path.exists(path)
    if is_photo(path) or unread_kind(path):
        return True
    try:
        with path.open("rb") as file:  # DICOM files, above all, often have no suffix.
            return format_of(file.read(HEADER_BYTES)) is not None
    except OSError:
        return True
