"""Temperature scaling (Guo et al., 2017), with every class counting equally."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from edgeskin.arrays import Floats, Labels
from edgeskin.metrics.confusion import equal_class_weights

# On a small, easy validation set the best temperature is 0, which would claim certainty.
TEMPERATURE_BOUNDS = (0.33, 20.0)


def even_loss(logits: Floats, truth: Labels) -> float:
    """Cross-entropy with the classes counting equally, so that nevi cannot bury rare cancers."""
    answers = log_softmax(logits.astype(float), axis=1)
    return float(-equal_class_weights(truth) @ answers[np.arange(len(truth)), truth])


def fit_temperature(logits: Floats, truth: Labels) -> float:
    """The divisor of `logits`, `[images, classes]`, that best calibrates the probabilities."""
    best = minimize_scalar(
        lambda temperature: even_loss(logits / temperature, truth),
        bounds=TEMPERATURE_BOUNDS,
        method="bounded",
    )
    return float(best.x)
