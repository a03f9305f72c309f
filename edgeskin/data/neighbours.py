"""Proposing pairs of pictures that look alike, from their embeddings.

Up to a limit, every row is compared with every other. Above it, rows are compared only within
k-means cells, so that the time grows about linearly. Each row joins several of its nearest cells,
because a pair often lies across the border of one.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from edgeskin.arrays import Floats

Rows = NDArray[np.int64]

_DIMENSIONS = 256
_NEIGHBOURS = 4
_MAX_EXACT_ROWS = 20_000
_ROWS_PER_CENTRE = 128
_CELLS_PER_ROW = 8
_KMEANS_ROUNDS = 3
_BLOCK_ROWS = 512


def similar_pairs(embeddings: Floats, max_exact_rows: int = _MAX_EXACT_ROWS) -> Rows:
    """From `[rows, features]`, `[pairs, 2]` row numbers: each row with its nearest few."""
    points = _whitened(embeddings)
    cells = [np.arange(len(points))] if len(points) <= max_exact_rows else _cells(points)
    found = []
    for cell in cells:
        count = min(_NEIGHBOURS + 1, len(cell))  # A row is among its own nearest.
        nearest, cosines = _nearest(points[cell], points[cell], count)
        found.append((cell.repeat(count), cell[nearest].ravel(), cosines.ravel()))
    rows, others, cosines = map(np.concatenate, zip(*found, strict=True))
    # Several cells may offer the same neighbour. Keep each row's best, once each.
    _, once = np.unique(rows * len(points) + others, return_index=True)
    once = once[rows[once] != others[once]]
    order = once[np.lexsort((-cosines[once], rows[once]))]
    ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    pairs = np.column_stack([rows, others])[order[ranks < _NEIGHBOURS]]
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _whitened(embeddings: Floats) -> Floats:
    """Unit vectors in which the rare directions, which tell lesions apart, count as the common."""
    centred = embeddings - embeddings.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    kept = min(_DIMENSIONS, max(len(centred) // 8, 8))  # More would make all rows equally far.
    floor = 1e-4 * variances[-1] + 1e-6
    return _unit(centred @ (axes[:, -kept:] / np.sqrt(np.maximum(variances[-kept:], floor))))


def _cells(points: Floats) -> Iterator[Rows]:
    centres = points[::_ROWS_PER_CENTRE]
    for _ in range(_KMEANS_ROUNDS):
        sums = np.zeros_like(centres)
        np.add.at(sums, _nearest(points, centres, 1)[0][:, 0], points)
        centres = _unit(sums)
    count = min(_CELLS_PER_ROW, len(centres))
    cell_of = _nearest(points, centres, count)[0].ravel()
    ends = np.cumsum(np.bincount(cell_of))
    return filter(len, np.split(np.argsort(cell_of, kind="stable") // count, ends))


def _nearest(queries: Floats, targets: Floats, count: int) -> tuple[Rows, Floats]:
    """For each query, its `count` nearest targets in any order, and their cosines."""
    nearest = np.empty((len(queries), count), np.int64)
    best = np.empty((len(queries), count), np.float32)
    for start in range(0, len(queries), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        cosines = queries[block] @ targets.T
        nearest[block] = np.argpartition(cosines, -count, axis=1)[:, -count:]
        best[block] = np.take_along_axis(cosines, nearest[block], axis=1)
    return nearest, best


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / (lengths + 1e-12), np.float32)
