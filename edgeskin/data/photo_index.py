"""Finding the picture that a table's row means."""

import filecmp
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from edgeskin.data.spelling import id_key
from edgeskin.data.table import Row
from edgeskin.edge_runtime.folders import PHOTO_SUFFIXES
from edgeskin.errors import EdgeSkinError

_UPLOAD_PREFIX = re.compile("^[0-9a-f]{8}-")  # Label Studio puts one before each file's name.


def image_key(cell: str) -> str:
    """A cell's image name without its folders, extension and letter case."""
    written = _as_path(cell)
    return written.stem if written.suffix in PHOTO_SUFFIXES else written.name


class PhotoIndex:
    """The pictures in a dataset's folder, by name."""

    def __init__(self, photos: Sequence[Path]) -> None:
        self._photos = photos
        self._by_name = defaultdict(list)
        for photo in photos:
            self._by_name[_fold(photo.stem)].append(photo)
        self._folder_names = {_fold(folder.name) for folder in {photo.parent for photo in photos}}

    def find(self, cells: Sequence[tuple[str, Row]]) -> list[list[Path]]:
        """For each cell and its row: no file, or the file and any identical copies of it.

        A name is tried as it is written. If that fails it is tried loosely, so that `41` finds
        `0041.jpg`, but only among the pictures that no other row names.
        """
        found = [self._exact(cell, row) for cell, row in cells]
        if all(found):
            return found
        taken = {photo for photos in found for photo in photos}
        spare = defaultdict(list)
        for photo in self._photos:
            if photo not in taken:
                spare[_loose(photo.stem)].append(photo)
        return [
            photos or self._closest(spare.get(_loose(image_key(unquote(cell))), []), cell, row)
            for photos, (cell, row) in zip(found, cells, strict=True)
        ]

    def _exact(self, cell: str, row: Row) -> list[Path]:
        named = self._by_name.get(image_key(cell), [])
        if os.path.isabs(cell) or cell.startswith(("..", "~/")):
            path = row.folder / os.path.expanduser(cell)
            if os.path.isfile(path):
                return [p for p in named if os.path.isfile(p) and p.samefile(path)][:1] or [path]
        return self._closest(named, cell, row)

    def _closest(self, photos: list[Path], cell: str, row: Row) -> list[Path]:
        """Among pictures of one name, those that the row means. Several must be identical."""
        written = _as_path(cell)
        if written.parent.name in self._folder_names:  # `a/1.jpg` does not mean `b/1.jpg`.
            inside = written.parent.name
            photos = [photo for photo in photos if inside in map(_fold, photo.parent.parts)]
        if len(photos) < 2:
            return photos

        def likeness(photo: Path) -> tuple[int, bool, bool]:
            pairs = zip(reversed(photo.parent.parts), reversed(written.parent.parts), strict=False)
            folders = sum(_fold(a) == b for a, b in pairs)
            return folders, photo.is_relative_to(row.folder), photo.suffix.lower() == written.suffix

        best = max(map(likeness, photos))
        first, *others = closest = [photo for photo in photos if likeness(photo) == best]
        for other in others:
            if not identical(first, other):
                raise EdgeSkinError(
                    f"{row.place} could mean {first} or {other}, which differ. "
                    "Write the whole name, with its folder and extension, or remove one."
                )
        return closest


def identical(first: Path, second: Path) -> bool:
    """Whether two files can be read and have the same bytes."""
    try:
        return filecmp.cmp(first, second, shallow=False)
    except OSError:
        return False


def _loose(name: str) -> str:
    return id_key(_UPLOAD_PREFIX.sub("", name)) or name


def _as_path(cell: str) -> PurePosixPath:
    # Label Studio names a local file as /data/local-files/?d=NAME.
    return PurePosixPath(re.sub(r"^.*\?d=", "", _fold(cell)).replace("\\", "/"))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()
