"""Telling whether two pictures show the same skin, by matching ORB keypoints."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edgeskin.arrays import Pixels

SIZE_PX = 256
_COUNT = 300
# One picture's keypoints. Only the first `count` rows are used.
KEYPOINTS = np.dtype(
    [("count", np.int32), ("xy", np.uint8, (_COUNT, 2)), ("descriptors", np.uint8, (_COUNT, 32))]
)
_MAX_DISTANCE_RATIO = 0.85  # Lowe's test: the best match must be clearly better than the second.
_MAX_ERROR_PX = 3
_MAX_ZOOM = 3.3
_MAX_STRETCH = 2.0
MIN_INLIERS = 15


def detect(pixels: Pixels) -> NDArray[np.void]:
    """The keypoints of a `[SIZE_PX, SIZE_PX, 3]` picture, and those of its mirror image."""
    grey = cv2.createCLAHE(3.0, (4, 4)).apply(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    orb = cv2.ORB.create(_COUNT, nlevels=5, edgeThreshold=19, fastThreshold=10)
    sides = np.zeros(2, KEYPOINTS)
    for side, view in zip(sides, (grey, cv2.flip(grey, 1)), strict=True):
        points, descriptors = orb.detectAndCompute(view, None)
        side["count"] = count = min(len(points), _COUNT)
        if count:
            side["xy"][:count] = np.rint(cv2.KeyPoint.convert(points)[:count])
            side["descriptors"][:count] = descriptors[:count]
    return sides


def alignment(first: np.void, second: np.void) -> tuple[int, NDArray[np.float64]] | None:
    """How many keypoints agree on one affine map from `first` to `second`, and that 2x3 map."""
    if min(first["count"], second["count"]) < MIN_INLIERS:
        return None
    distances, nearest = cv2.batchDistance(
        first["descriptors"][: first["count"]],
        second["descriptors"][: second["count"]],
        cv2.CV_32S,
        normType=cv2.NORM_HAMMING,
        K=2,
    )
    (clear,) = np.nonzero(distances[:, 0] < _MAX_DISTANCE_RATIO * distances[:, 1])
    targets, once = np.unique(nearest[clear, 0], return_index=True)
    if len(targets) < MIN_INLIERS:
        return None
    affine, inliers = cv2.estimateAffine2D(
        first["xy"][clear[once]].astype(np.float32),
        second["xy"][targets].astype(np.float32),
        ransacReprojThreshold=_MAX_ERROR_PX,
        maxIters=300,
    )
    if affine is None or inliers.sum() < MIN_INLIERS:
        return None
    most, least = np.linalg.svd(affine[:, :2], compute_uv=False)
    if not (least > 1 / _MAX_ZOOM and most < min(_MAX_ZOOM, _MAX_STRETCH * least)):
        return None
    return int(inliers.sum()), np.asarray(affine, np.float64)


def correlation(first: Pixels, second: Pixels, affine: NDArray[np.float64]) -> float:
    """How well the texture of two aligned pictures agrees, from -1 to 1.

    Keypoints also match on a ruler, a caption or dust on the lens. Those cover little of the
    frame, so this is the median over tiles.
    """

    def texture(pixels: Pixels) -> NDArray[np.float32]:
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
        fine, coarse = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1.5, 5))
        return np.asarray(fine - coarse, np.float32)

    moved = cv2.warpAffine(texture(first), affine, (SIZE_PX, SIZE_PX), borderValue=np.nan)
    a, b = (
        np.asarray(view).reshape(8, SIZE_PX // 8, 8, -1).swapaxes(1, 2).reshape(64, -1)
        for view in (moved, texture(second))
    )
    energy = np.sqrt((a * a).mean(axis=1) * (b * b).mean(axis=1))
    shared = energy > 0.01  # Not outside the overlap (NaN), and not a flat border.
    return float(np.median((a * b).mean(axis=1)[shared] / energy[shared])) if shared.any() else 0.0
