"""Decoded, reduced pictures on disk, so that training neither decodes nor holds them all.

They are filed by content and size: a changed file is a new entry, and a moved one is found again.
The index holds each entry's CRC, and a damaged entry is decoded again.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import platformdirs

from edgeskin.arrays import Pixels
from edgeskin.data.pictures import digest_of, photo_of
from edgeskin.data.sample import Source
from edgeskin.edge_runtime.photo import Framing, load_pixels
from edgeskin.errors import EdgeSkinError
from edgeskin.parallel import ordered_map
from edgeskin.progress import SILENT, Progress

_VERSION = 2  # Raise it when the index changes, or the loader gives other pixels for a file.
_WRITES_PER_COMMIT = 256


def cache_folder() -> Path:
    return Path(os.environ.get("EDGESKIN_CACHE") or platformdirs.user_cache_dir("edgeskin"))


class CachedImages:
    """A list of pictures at one size. Making it decodes those that are not cached whole."""

    def __init__(
        self,
        pictures: Sequence[tuple[Source, str]],
        size_px: int,
        progress: Progress = SILENT,
        *,
        framing: Framing = "whole",
    ) -> None:
        """`pictures` holds each source, with the digest that it must have."""
        self.size_px, self._framing = size_px, framing
        self._slot_bytes = size_px * size_px * 3
        self._path = cache_folder() / f"pixels-v{_VERSION}-{framing}-{size_px}.rgb"
        with self._guarded():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # These are patients' pictures.
            with closing(sqlite3.connect(self._path.with_suffix(".sqlite"), timeout=600)) as index:
                self._slots = self._filled(index, pictures, progress)

    def __len__(self) -> int:
        return len(self._slots)

    def take(self, indices: Iterable[int]) -> Pixels:
        """The pictures at `indices`, as `[count, size, size, 3]`."""
        slots = [self._slots[index] for index in indices]
        pixels = np.empty((len(slots), self.size_px, self.size_px, 3), np.uint8)
        with self._guarded(), self._path.open("rb") as file:
            for picture, slot in zip(pixels, slots, strict=True):
                file.seek((slot - 1) * self._slot_bytes)
                if file.readinto(picture.data) < self._slot_bytes:
                    raise OSError("it was cut short while in use")
        return pixels

    def batches(self, size: int) -> Iterable[Pixels]:
        for start in range(0, len(self), size):
            yield self.take(range(start, min(start + size, len(self))))

    def _filled(
        self, index: sqlite3.Connection, pictures: Sequence[tuple[Source, str]], progress: Progress
    ) -> list[int]:
        """Each picture's slot in the file. The index's write lock keeps other processes off it."""

        def slot_of(digest: str) -> int:
            (slot,) = index.execute("SELECT slot FROM slots WHERE digest = ?", (digest,)).fetchone()
            return int(slot)

        def is_whole(digest: str) -> bool:
            row = index.execute(
                "SELECT slot, crc FROM slots WHERE digest = ?", (digest,)
            ).fetchone()
            if row is None:
                return False
            file.seek((row[0] - 1) * self._slot_bytes)
            return bool(zlib.crc32(file.read(self._slot_bytes)) == row[1])

        index.execute(
            "CREATE TABLE IF NOT EXISTS slots (slot INTEGER PRIMARY KEY, digest UNIQUE, crc)"
        )
        with self._path.open("rb+") as file:
            lacking = [picture for picture in pictures if not is_whole(picture[1])]
            decoded = ordered_map(self._decode, lacking)
            tracked = progress.track("Caching images", decoded, len(lacking))
            while rows := list(islice(tracked, _WRITES_PER_COMMIT)):
                with index:
                    for digest, pixels in rows:
                        index.execute(
                            "INSERT INTO slots (digest, crc) VALUES (?, ?) "
                            "ON CONFLICT (digest) DO UPDATE SET crc = excluded.crc",
                            (digest, zlib.crc32(pixels)),
                        )
                        file.seek((slot_of(digest) - 1) * self._slot_bytes)
                        file.write(pixels)
                    file.flush()
        return [slot_of(digest) for _, digest in pictures]

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise EdgeSkinError(
                f"The image cache in {self._path.parent} cannot be used: {error}. "
                "Delete it, free some space, or set EDGESKIN_CACHE to another folder."
            ) from error

    def _decode(self, picture: tuple[Source, str]) -> tuple[str, bytes]:
        source, digest = picture
        photo = photo_of(source)
        if digest_of(photo) != digest:
            raise EdgeSkinError(
                f"{source} has changed since the run began. Restore it, or name a copy with --data."
            )
        return digest, load_pixels(
            photo, self.size_px, str(source), framing=self._framing
        ).tobytes()
