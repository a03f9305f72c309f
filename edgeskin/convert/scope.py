"""The scope score: how like the training images a picture is, from the network's own features.

It is the Mahalanobis distance under probabilistic PCA: the main directions of the standardised
features keep their own variance, and all the others share one. The features are taken early,
where they describe colour and texture: to the last layers, even a blank frame looks ordinary.
"""

import numpy as np

from edgeskin.convert.graph import Graph, Op, affine, dense
from edgeskin.edge_runtime.runner import Floats

SCOPE = "scope"
TEXTURE = "scope.texture"
SCOPE_THRESHOLD = 0.5
_DIRECTIONS = 32
_ACCEPTED_PERCENT = 99
_MARGIN = 1.25
_REDUCTION = 16
_STEEPNESS = 4.0


def texture_op(graph: Graph, size_px: int) -> Op:
    """The mean of the first tensor that a convolution reads at a sixteenth of the image's size."""
    read = {op.inputs[0] for op in graph if op.kind == "conv"}
    small = (op for op in graph if op.shape[0] <= -(-size_px // _REDUCTION))
    source = next(op for op in small if op.name in read)
    return Op("mean", TEXTURE, (source.name,), (1, 1, source.shape[-1]))


def scope_ops(training: Floats, validation: Floats) -> Graph:
    """Float operations from the texture to the score, fitted to these rows of it."""
    mean, spread = training.mean(axis=0), training.std(axis=0)
    spread = np.hypot(spread, spread.mean() / 2) + 1e-6  # A channel that seldom fires is not rare.
    standard = (training - mean) / spread
    _, singular, directions = np.linalg.svd(standard, full_matrices=False)
    count = max(min(_DIRECTIONS, len(training) // 8, len(mean) // 2), 1)
    variances = singular**2 / len(training)
    rest = max(variances[count:].sum() / (len(mean) - count), 1e-6)
    directions = directions[:count].T * np.sqrt(1 - rest / np.maximum(variances[:count], rest))

    held_out = (validation - mean) / spread
    distances = (held_out**2).sum(axis=1) - ((held_out @ directions) ** 2).sum(axis=1)
    slope = _STEEPNESS / max(_MARGIN * np.percentile(distances, _ACCEPTED_PERCENT), 1e-6)

    wide, narrow, one = (1, 1, len(mean)), (1, 1, count), (1, 1, 1)
    return [
        affine("scope.z", TEXTURE, wide, 1 / spread, -mean / spread),
        dense("scope.main", "scope.z", directions, np.zeros(count)),
        Op("mul", "scope.z2", ("scope.z", "scope.z"), wide),
        Op("mul", "scope.main2", ("scope.main", "scope.main"), narrow),
        dense("scope.all", "scope.z2", np.full((len(mean), 1), -slope), np.array([_STEEPNESS])),
        dense("scope.usual", "scope.main2", np.full((count, 1), slope), np.zeros(1)),
        Op("add", "scope.logit", ("scope.all", "scope.usual"), one),
        Op("sigmoid", "scope.score", ("scope.logit",), one),
        Op("flatten", SCOPE, ("scope.score",), (1,)),
    ]
