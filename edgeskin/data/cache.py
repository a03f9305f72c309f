"""Decoded, reduced pictures on disk, so that training neither decodes nor holds them all.

They are filed by content and size: a changed file is a new entry, and a moved one is found again.
"""

import os
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import platformdirs

from edgeskin.data.pictures import digest_of, photo_of
from edgeskin.data.sample import Source
from edgeskin.edge_runtime.errors import EdgeSkinError
from edgeskin.edge_runtime.parallel import ordered_map
from edgeskin.edge_runtime.photo import Pixels, load_pixels
from edgeskin.edge_runtime.progress import SILENT, Progress

_LOADER_VERSION = 1  # Raise it when the loader gives other pixels for the same file.
_WRITES_PER_COMMIT = 256


def cache_folder() -> Path:
    return Path(os.environ.get("EDGESKIN_CACHE") or platformdirs.user_cache_dir("edgeskin"))


class CachedImages:
    """A list of pictures at one size. Making it decodes those that the cache lacks."""

    def __init__(
        self, pictures: Sequence[tuple[Source, str]], size_px: int, progress: Progress = SILENT
    ) -> None:
        """`pictures` holds each source, with the digest that it must have."""
        self.size_px = size_px
        self._digests = [digest for _, digest in pictures]
        self._lock = threading.Lock()
        path = cache_folder() / f"pixels-v{_LOADER_VERSION}-{size_px}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # These are patients' pictures.
            self._database = sqlite3.connect(path, timeout=600, check_same_thread=False)
            self._database.executescript(
                "PRAGMA page_size = 16384;"
                "CREATE TABLE IF NOT EXISTS pixels (digest TEXT PRIMARY KEY, rgb BLOB)"
            )
            self._fill(pictures, progress)
        except (OSError, sqlite3.Error) as error:
            raise EdgeSkinError(
                f"The image cache {path} cannot be used: {error}. "
                "Delete it, free some space, or set EDGESKIN_CACHE to another folder."
            ) from error

    def __len__(self) -> int:
        return len(self._digests)

    def take(self, indices: Iterable[int]) -> Pixels:
        """The pictures at `indices`, as `[count, size, size, 3]`."""
        digests = [self._digests[index] for index in indices]
        pixels = np.empty((len(digests), self.size_px, self.size_px, 3), np.uint8)
        with self._lock:
            for row, digest in zip(pixels.reshape(len(digests), -1), digests, strict=True):
                row[:] = np.frombuffer(self._find("rgb", digest)[0], np.uint8)
        return pixels

    def batches(self, size: int) -> Iterable[Pixels]:
        for start in range(0, len(self), size):
            yield self.take(range(start, min(start + size, len(self))))

    def _find(self, column: str, digest: str) -> tuple[bytes]:
        query = f"SELECT {column} FROM pixels WHERE digest = ?"
        row: tuple[bytes] = self._database.execute(query, (digest,)).fetchone()
        return row

    def _fill(self, pictures: Sequence[tuple[Source, str]], progress: Progress) -> None:
        lacking = [picture for picture in pictures if not self._find("digest", picture[1])]
        if not lacking:
            return
        decoded = progress.track("Caching images", ordered_map(self._decode, lacking), len(lacking))
        with self._database:
            for count, row in enumerate(decoded, start=1):
                self._database.execute("INSERT OR IGNORE INTO pixels VALUES (?, ?)", row)
                if count % _WRITES_PER_COMMIT == 0:
                    self._database.commit()

    def _decode(self, picture: tuple[Source, str]) -> tuple[str, bytes]:
        source, digest = picture
        photo = photo_of(source)
        if digest_of(photo) != digest:
            raise EdgeSkinError(
                f"{source} has changed since the run began. Restore it, or name a copy with --data."
            )
        return digest, load_pixels(photo, self.size_px, str(source)).tobytes()
