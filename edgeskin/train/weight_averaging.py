"""A running mean of a network's weights. It is less noisy than the latest ones."""

from collections.abc import Callable

import numpy as np

from edgeskin.models.backend import keras, tf
from edgeskin.train.batches import Batches

_POWER = 3  # Weights count by their share of the run to this power: the later half makes up 94%.
_EVERY_SHARE = 0.005
_SETTLING_STEPS = 32


class WeightAverage:
    def __init__(self, network: keras.Model, *, wanted: bool) -> None:
        self._network = network
        weights = network.weights if wanted else []
        self._means = [tf.Variable(tf.zeros(weight.shape)) for weight in weights]
        self._covered = tf.Variable(0.0, dtype=tf.float64)  # the share of the run that is in them
        self.variables = [self._covered, *self._means] if wanted else []

    def update(self, share: float) -> None:
        covered = float(self._covered)
        if self._means and share - covered >= _EVERY_SHARE:
            new = 1 - (covered / share) ** (_POWER + 1)
            for mean, weight in zip(self._means, self._network.get_weights(), strict=True):
                mean.assign_add((weight - mean.numpy()) * new)
            self._covered.assign(share)

    @property
    def middle(self) -> float | None:
        """The mean share of the run of what is averaged. None: nothing is."""
        return float(self._covered) * (_POWER + 1) / (_POWER + 2) or None

    def weights(self) -> list[np.ndarray]:
        """While nothing is averaged, the network's own."""
        if self.middle is not None:
            return [mean.numpy() for mean in self._means]
        return list(self._network.get_weights())


def batch_norm_settler(network: keras.Model, batches: Batches) -> Callable[[float], None]:
    """Measures batch norm's statistics anew: their mean does not fit the mean of the weights.

    The function takes the share of the run whose batches it is to use.
    """
    signature = [tf.TensorSpec(network.input_shape)]
    show = tf.function(lambda x: network(x, training=True), signature, autograph=False)

    def settle(share: float) -> None:
        for step in range(_SETTLING_STEPS):
            show(batches.batch(step, 0, share, mixed=False)[0])

    return settle
