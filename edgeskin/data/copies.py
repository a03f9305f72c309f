"""Finding re-saved copies of a picture (recompressed, resized, converted) in linear time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from edgeskin.arrays import Pixels

THUMBNAIL_PX = 32
_GRID = 16
# Every dermoscopy image is a dark spot on skin, so only the finer detail tells two apart.
_COARSE_FREQUENCIES = 4
_MIN_DETAIL_COSINE = 0.95
_MAX_COLOUR_DIFFERENCE = 3.0  # mean, in levels of 255
_HASH_TABLES = 32
_NEIGHBOURS = 4

_ORDER = np.add.outer(np.arange(_GRID), np.arange(_GRID))
_KEPT = (_ORDER >= _COARSE_FREQUENCIES) & (_ORDER < _GRID)
_COSINES = np.cos(np.outer(np.arange(_GRID), np.arange(THUMBNAIL_PX) + 0.5) * np.pi / THUMBNAIL_PX)


def fingerprint(thumbnail: Pixels) -> NDArray[np.float32]:
    """A 2x2 map of colour (12 numbers), then the direction of the picture's detail."""
    half = THUMBNAIL_PX // 2
    colours = thumbnail.reshape(2, half, 2, half, 3).mean(axis=(1, 3))
    detail = (_COSINES @ (thumbnail @ (0.299, 0.587, 0.114)) @ _COSINES.T * _ORDER)[_KEPT]
    detail /= max(np.linalg.norm(detail), 1.0)  # A flat picture has none, and matches nothing.
    return np.concatenate([colours.ravel(), detail], dtype=np.float32)


def copy_pairs(fingerprints: NDArray[np.float32]) -> Iterator[tuple[int, int]]:
    """Pairs of rows that show one picture. Only rows that share a random hash are compared."""
    colours, detail = fingerprints[:, :12], fingerprints[:, 12:]
    bits = max(len(detail).bit_length() + 2, 8)
    generator = np.random.RandomState(0)  # Its stream is frozen across NumPy's versions.
    for _ in range(_HASH_TABLES):
        planes = generator.standard_normal((detail.shape[1], bits)).astype(np.float32)
        codes = (detail @ planes > 0) @ (1 << np.arange(bits))
        order = np.argsort(codes, kind="stable")
        for gap in range(1, _NEIGHBOURS + 1):
            shared = codes[order[:-gap]] == codes[order[gap:]]
            a, b = order[:-gap][shared], order[gap:][shared]
            alike = np.einsum("ij,ij->i", detail[a], detail[b]) > _MIN_DETAIL_COSINE
            alike &= np.abs(colours[a] - colours[b]).mean(axis=1) < _MAX_COLOUR_DIFFERENCE
            yield from zip(a[alike].tolist(), b[alike].tolist(), strict=True)
