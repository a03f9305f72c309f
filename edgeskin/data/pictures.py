"""Reading a sample's picture, wherever it is kept, through the one image loader."""

import hashlib
from pathlib import Path

import numpy as np

from edgeskin.arrays import Pixels
from edgeskin.data.array_files import open_array
from edgeskin.data.sample import Source
from edgeskin.errors import EdgeSkinError

_DIGEST_BYTES = 16


def photo_of(source: Source) -> Path | Pixels:
    if source.key:
        return np.ascontiguousarray(open_array(source.path, source.key)[source.index])
    return source.path


def digest_of(photo: Path | Pixels) -> str:
    """Names a picture by its content: the start of the SHA-256 of its file, or of its pixels."""
    if isinstance(photo, np.ndarray):
        digest = hashlib.sha256(photo.data)
    else:
        try:
            with photo.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        except OSError as error:
            raise EdgeSkinError(
                f"{photo} cannot be read: {error.strerror}. Check the path."
            ) from error
    return digest.digest()[:_DIGEST_BYTES].hex()
