"""Pictures that are rows of an array in a `.npz` or HDF5 file, read one at a time."""

import functools
import shutil
import tempfile
import threading
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from edgeskin.errors import EdgeSkinError, require_extra

_lock = threading.Lock()


def open_array(path: Path, key: str) -> Any:
    """Something with a `shape` and a `dtype` that can be indexed without being loaded whole."""
    try:
        status = path.stat()
        with _lock:
            return _open(path, key, (status.st_mtime_ns, status.st_size))
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise EdgeSkinError(
            f"{path} is damaged or has no array '{key}'. Download it again."
        ) from error


@functools.lru_cache(maxsize=8)
def _open(path: Path, key: str, _version: tuple[int, int]) -> Any:
    if path.suffix.lower() != ".npz":
        require_extra("train", f"Reading {path}")
        import h5py

        return h5py.File(path, "r")[key]
    # A compressed member cannot be read from the middle, so it is unpacked to a nameless file.
    with (
        zipfile.ZipFile(path) as archive,
        archive.open(f"{key}.npy") as member,
        tempfile.TemporaryFile() as unpacked,
    ):
        np.lib.format.read_magic(member)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.hasobject:
            raise ValueError("pickled objects")
        shutil.copyfileobj(member, unpacked)
        unpacked.flush()
        return np.memmap(unpacked, dtype, "r", shape=shape, order="F" if fortran else "C")
