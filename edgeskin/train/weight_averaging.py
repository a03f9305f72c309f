"""Weight averaging (Izmailov et al., 2018): the mean generalises better than the latest weights."""

from collections.abc import Callable

import numpy as np

from edgeskin.models.backend import keras, tf
from edgeskin.train.batches import Batches

# Weights from time t count in proportion to t^3, so the later half of a run makes up 94%.
_POWER = 3
_EVERY_FRACTION = 0.005
_SETTLING_STEPS = 32


class WeightAverage:
    def __init__(self, network: keras.Model, *, wanted: bool) -> None:
        self._network = network
        weights = network.weights if wanted else []
        self._means = [tf.Variable(tf.zeros(weight.shape)) for weight in weights]
        self._covered = tf.Variable(0.0, dtype=tf.float64)  # the fraction of the run so far
        self.variables = [self._covered, *self._means] if wanted else []

    def update(self, done: float) -> None:
        covered = float(self._covered)
        if self._means and done - covered >= _EVERY_FRACTION:
            new = 1 - (covered / done) ** (_POWER + 1)
            for mean, weight in zip(self._means, self._network.get_weights(), strict=True):
                mean.assign_add((weight - mean.numpy()) * new)
            self._covered.assign(done)

    @property
    def middle(self) -> float | None:
        """When in the run, from 0 to 1, the averaged weights are from. None: there are none."""
        return float(self._covered) * (_POWER + 1) / (_POWER + 2) or None

    def weights(self) -> list[np.ndarray]:
        """The averaged weights or, if there are none, the network's own."""
        if self.middle is not None:
            return [mean.numpy() for mean in self._means]
        return list(self._network.get_weights())


def batch_norm_settler(network: keras.Model, batches: Batches) -> Callable[[float], None]:
    """A function that recomputes batch norm's statistics, which averaged weights need.

    It takes the point in the run, from 0 to 1, whose image size it is to use.
    """
    signature = [tf.TensorSpec(network.input_shape)]
    show = tf.function(lambda x: network(x, training=True), signature, autograph=False)

    def settle(done: float) -> None:
        for step in range(_SETTLING_STEPS):
            show(batches.batch(step, 0, done, mixed=False)[0])

    return settle
