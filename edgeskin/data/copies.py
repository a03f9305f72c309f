"""Finding copies of a picture (recompressed, resized, flipped or turned) in linear time."""

from collections.abc import Iterator
from itertools import product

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
    """Pairs of rows that show one picture. Only rows with the same random hash are compared."""
    colours, detail = fingerprints[:, :12], fingerprints[:, 12:]
    bits = max(len(detail).bit_length() + 3, 8)
    generator = np.random.RandomState(0)  # Its stream is frozen across NumPy's versions.
    turns = list(_turns())
    for _ in range(_HASH_TABLES):
        planes = generator.standard_normal((detail.shape[1], bits)).astype(np.float32)
        # The lowest hash of a picture's eight views is the same whichever view was saved.
        hashes = np.stack(
            [(detail @ (turn @ planes) > 0) @ (1 << np.arange(bits)) for _, turn in turns]
        )
        codes, views = hashes.min(axis=0), hashes.argmin(axis=0)
        order = np.argsort(codes, kind="stable")
        upright_colours, upright_detail = np.empty_like(colours), np.empty_like(detail)
        for view, (colour_order, turn) in enumerate(turns):
            upright_colours[views == view] = colours[views == view][:, colour_order]
            upright_detail[views == view] = detail[views == view] @ turn
        for gap in range(1, _NEIGHBOURS + 1):
            shared = codes[order[:-gap]] == codes[order[gap:]]
            a, b = order[:-gap][shared], order[gap:][shared]
            cosines = np.einsum("ij,ij->i", upright_detail[a], upright_detail[b])
            differences = np.abs(upright_colours[a] - upright_colours[b]).mean(axis=1)
            alike = (cosines > _MIN_DETAIL_COSINE) & (differences < _MAX_COLOUR_DIFFERENCE)
            yield from zip(a[alike].tolist(), b[alike].tolist(), strict=True)


def _turns() -> Iterator[tuple[NDArray[np.int64], NDArray[np.float32]]]:
    """For each flip and quarter turn: the new order of the colours, and a matrix for the detail.

    A flip negates the cosine transform's odd frequencies along its axis, and a transposition
    swaps the two axes.
    """
    count = int(_KEPT.sum())
    basis = np.zeros((count, _GRID, _GRID), np.float32)
    basis[:, _KEPT] = np.eye(count)
    for down, across, transposed in product((1, -1), (1, -1), (False, True)):
        cells = np.arange(12).reshape(2, 2, 3)[::down, ::across]
        turned = basis * np.outer(down ** np.arange(_GRID), across ** np.arange(_GRID))
        if transposed:
            cells, turned = cells.swapaxes(0, 1), turned.swapaxes(1, 2)
        yield cells.ravel(), turned[:, _KEPT].astype(np.float32)
