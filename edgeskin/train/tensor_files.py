"""Safetensors files with a checksum. Without one, a file with zeroed bytes loads without error."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from edgeskin.files import write_atomically
from edgeskin.train.run import reading

_CHECKSUM = "crc32"


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], notes: dict[str, str]) -> None:
    arrays = {name: np.asarray(value, order="C") for name, value in tensors.items()}
    write_atomically(path, save(arrays, {**notes, _CHECKSUM: _checksum(arrays)}))


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    with reading(path):
        arrays = load_file(path)
        stored = read_notes(path).get(_CHECKSUM)  # Format 1 has none.
        if stored is not None and stored != _checksum(arrays):
            raise ValueError("wrong checksum")
        return arrays


def read_notes(path: Path) -> dict[str, str]:
    with reading(path), safe_open(path, "numpy") as file:
        return dict(file.metadata())


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].tobytes(), crc)
    return str(crc)
