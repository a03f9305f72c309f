"""Scoring a Keras network on the validation images."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from edgeskin.arrays import Floats, Labels
from edgeskin.data.cache import CachedImages
from edgeskin.metrics import confusion as cm
from edgeskin.metrics.temperature import even_loss, fit_temperature
from edgeskin.models.backend import keras, tf
from edgeskin.models.network import normalise

BATCH_SIZE = 32


@dataclass(frozen=True)
class Scores:
    loss: float  # cross-entropy, with the classes weighted equally
    calibrated_loss: float  # the same at the best temperature, as a converted file will have it
    accuracy: float
    balanced_accuracy: float

    def merit(self, name: str) -> float:
        """The named figure, negated if it is a loss."""
        return float(getattr(self, name)) * (-1 if name.endswith("loss") else 1)


def forward(network: keras.Model) -> Callable[[Iterable[tf.Tensor]], Floats]:
    """A compiled function from batches to all of their outputs."""
    call = tf.function(
        network, input_signature=[tf.TensorSpec(network.input_shape)], autograph=False
    )
    return lambda batches: np.concatenate([tf.cast(call(batch), tf.float32) for batch in batches])


def plain_batches(images: CachedImages) -> Iterable[tf.Tensor]:
    return map(normalise, images.batches(BATCH_SIZE))


def score_logits(logits: Floats, truth: Labels) -> Scores:
    matrix = cm.confusion(truth, logits.argmax(axis=1), logits.shape[1])
    loss = even_loss(logits, truth)
    temperature = fit_temperature(logits, truth) if np.isfinite(loss) else 1.0
    calibrated = even_loss(logits / temperature, truth)
    return Scores(loss, calibrated, cm.accuracy(matrix), cm.balanced_accuracy(matrix))
