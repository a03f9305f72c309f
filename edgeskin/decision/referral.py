"""The probabilities and the referral threshold, both fitted on the exported file's own outputs."""

import math

import numpy as np
from numpy.typing import NDArray

from edgeskin.arrays import Floats
from edgeskin.model_file.graph import Graph, Op, affine

PROBABILITIES = "probabilities"
REFER_SENSITIVITY = 0.95
_AIM = 0.96
_MAX_THRESHOLD = 0.5


def probability_ops(logits: Op, temperature: float) -> Graph:
    """In float: an int8 softmax has steps of 1/256, too coarse for a threshold."""
    count = logits.shape[-1]
    return [
        affine("logits.tempered", logits.name, logits.shape, 1 / temperature),
        Op("flatten", "logits.flat", ("logits.tempered",), (count,)),
        Op("softmax", PROBABILITIES, ("logits.flat",), (count,)),
    ]


def refer_threshold(scores: Floats, float_scores: Floats, malignant: NDArray[np.bool_]) -> float:
    """A threshold on the file's scores that refers at least 95% of the malignant images.

    Set by one image, it would move with that image's rounding noise and take dozens of benign ones
    across with it. So it refers as many images as the float network does at 96% sensitivity, and
    is lowered only if that misses too many. With no malignant image to go by, it refers all.
    """
    if not malignant.any():
        return 0.0
    passed = int((float_scores < _highest_with(_AIM, float_scores[malignant])).sum())
    matched = np.sort(scores)[max(passed - 1, 0) : passed + 1].mean()
    needed = _highest_with(REFER_SENSITIVITY, scores[malignant])
    # A hair lower, so that another CPU's last digit does not lose the image that set it.
    return min(float(min(matched, needed)) * (1 - 1e-4), _MAX_THRESHOLD)


def _highest_with(sensitivity: float, scores: Floats) -> float:
    return float(np.sort(scores)[-math.ceil(round(sensitivity * len(scores), 6))])
