"""Proposing pairs of pictures that look alike, from their embeddings."""

import numpy as np
from numpy.typing import NDArray

from edgeskin.arrays import Floats

_DIMENSIONS = 256
_NEIGHBOURS = 4
_BLOCK_ROWS = 512


def similar_pairs(embeddings: Floats) -> NDArray[np.int64]:
    """`[pairs, 2]` row numbers, the lower first: each row with its nearest few."""
    points = _whitened(embeddings)
    count = min(_NEIGHBOURS, len(points) - 1)
    pairs = []
    for start in range(0, len(points), _BLOCK_ROWS):
        rows = np.arange(start, min(start + _BLOCK_ROWS, len(points)))
        cosines = points[rows] @ points.T
        cosines[rows - start, rows] = -np.inf
        nearest = np.argpartition(cosines, -count, axis=1)[:, -count:]
        pairs.append(np.column_stack([rows.repeat(count), nearest.ravel()]))
    return np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0)


def _whitened(embeddings: Floats) -> Floats:
    """Unit vectors in which the rare directions, which tell lesions apart, count as the common."""
    centred = embeddings - embeddings.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    kept = min(_DIMENSIONS, max(len(centred) // 8, 8))  # More would make all rows equally far.
    floor = 1e-4 * variances[-1] + 1e-6
    points = centred @ (axes[:, -kept:] / np.sqrt(np.maximum(variances[-kept:], floor)))
    return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12), np.float32)
