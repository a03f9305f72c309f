"""The output "heat_map": where in the picture the network finds evidence of malignancy.

It is a class activation map (Zhou et al., 2016). The last layer is applied to every position of
the map that the network pools, and the benign classes' mean logit is subtracted from the
malignant classes'. That costs one 1x1 convolution with one output channel.
"""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import RidgeCV

from edgeskin.arrays import Floats, Labels
from edgeskin.decision.inputs import Evidence, Network
from edgeskin.model_file.graph import FEATURES, Graph, Op, dense

HEAT_MAP = "heat_map"
_SCALE_IMAGES = 48
_FULL_HEAT_PERCENTILE = 75  # of the cancers' hottest cells
_LEAST_FULL_HEAT = 1.0  # in logits, so that a network that has learnt nothing stays cold
_REGRESSION_IMAGES = 512


def heat_map_ops(evidence: Evidence) -> Graph:
    """0 where the benign classes lead; 1 at the hottest cell of a clear validation cancer."""
    network, validation = evidence.network, evidence.validation
    source = _pooled_map(network.body)
    height, width, _ = source.shape
    kernel, bias = _linear_head(evidence, source)
    contrast = _contrast(network)[:, None]
    cells = dense("heat_map.cells", source.name, kernel @ contrast, bias @ contrast)
    cells = replace(cells, shape=(height, width, 1))

    full_heat = _LEAST_FULL_HEAT
    if validation.truth.malignant.any():
        cancers = _spread(np.flatnonzero(validation.truth.malignant), _SCALE_IMAGES)
        (maps,) = network.tensors([cells.name], [validation.images.take(cancers)], [cells])
        full_heat = max(float(np.percentile(maps.max(axis=1), _FULL_HEAT_PERCENTILE)), full_heat)
    return [
        replace(cells, kernel=cells.kernel / full_heat, bias=cells.bias / full_heat, clamp=(0, 1)),
        Op("flatten", HEAT_MAP, (cells.name,), (height * width,)),
    ]


def _pooled_map(body: Graph) -> Op:
    """What the global pooling reads. In a network from elsewhere, that is its last map."""
    pooled = [op.inputs[0] for op in body if op.name == FEATURES and op.kind == "mean"]
    maps = [op for op in body if op.name in pooled] or [op for op in body if op.shape[0] > 1]
    return maps[-1]


def _contrast(network: Network) -> Floats:
    """A weight for each class, which gives the mean malignant less the mean benign logit."""
    malignant = network.malignant
    if malignant.all() or not malignant.any():
        return np.zeros(len(malignant))
    return np.asarray(np.where(malignant, 1 / malignant.sum(), -1 / (~malignant).sum()))


def _linear_head(evidence: Evidence, source: Op) -> tuple[Floats, Floats]:
    """The logits as `mean of source @ kernel + bias`: exact, unless the head has hidden layers."""
    network, validation = evidence.network, evidence.validation
    last = network.body[-1]
    means = [op.name for op in network.body if op.kind == "mean" and op.inputs == (source.name,)]
    if last.kind == "conv" and last.inputs[0] in means:
        return last.kernel[0, 0].astype(np.float32), last.bias
    pooling = Op("mean", "heat_map.pooled", (source.name,), (1, 1, source.shape[-1]))
    batches = (
        images.take([index])
        for images in (evidence.training, validation.images)
        for index in _spread(np.arange(len(images)), _REGRESSION_IMAGES // 2)
    )
    pooled, logits = network.tensors([pooling.name, last.name], batches, [pooling])
    penalties = np.logspace(-3, 1, 5) * max(float(pooled.var(axis=0).sum()), 1e-12)
    fit = RidgeCV(penalties).fit(pooled, logits)
    return fit.coef_.T, fit.intercept_


def _spread(indices: Labels, count: int) -> Labels:
    """At most `count` of the indices, evenly spaced."""
    return indices[:: -(-len(indices) // count)]
