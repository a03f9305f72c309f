"""Correcting a trained network's bias towards its large classes."""

import numpy as np
from scipy.optimize import minimize

from edgeskin.arrays import Floats, Labels
from edgeskin.metrics.temperature import TEMPERATURE_BOUNDS, even_loss

_POWERS = (0, 1)


def rebalancing_shift(logits: Floats, truth: Labels, training: Labels) -> Floats:
    """What to add to the logits: each class's odds are divided by its size to one fitted power.

    The loss asks for answers as if all classes were equally common. But a network learns a small
    class's few images by heart, and then gives that class too little on new ones.
    """
    counts = np.bincount(training, minlength=logits.shape[1])
    sizes = np.log(np.maximum(counts, 1))
    sizes = np.where(counts > 0, sizes - sizes[counts > 0].mean(), 0)  # No images, no shift.

    def loss(settings: Floats) -> float:
        # The temperature is fitted too and dropped, or overconfidence would be taken for bias.
        power, temperature = settings
        return even_loss((logits - power * sizes) / temperature, truth)

    if not np.isfinite(logits).all():
        return np.zeros(len(sizes), np.float32)
    shift: Floats = -minimize(loss, [0.0, 1.0], bounds=(_POWERS, TEMPERATURE_BOUNDS)).x[0] * sizes
    return shift.astype(np.float32)
