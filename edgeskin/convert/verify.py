"""Holding an exported file to the float network, on the validation images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from edgeskin.arrays import Floats, Labels
from edgeskin.convert.int8.quantize import simulate
from edgeskin.edge_runtime.litert import Delegation
from edgeskin.metrics import confusion as cm
from edgeskin.model_file.graph import Op
from edgeskin.model_file.quantized import Quantized
from edgeskin.models.backend import tf
from edgeskin.models.execute import apply, run

MIN_AGREEMENT = 0.90
MAX_BALANCED_LOSS = 0.02
_CONFIDENCE_PERCENT = 95


@dataclass(frozen=True)
class Verification:
    images: int
    balanced_accuracy: float
    float_balanced_accuracy: float
    loss_lower_bound: float  # At 95% confidence, at least this much balanced accuracy is lost.
    agreement: float  # the share of images with float's label
    divergence_nats: float  # the mean Kullback-Leibler divergence from float's probabilities
    recall: dict[str, float]
    float_recall: dict[str, float]
    xnnpack_partitions: int
    ops_outside_xnnpack: tuple[str, ...]

    def damage(self) -> str | None:
        """What is wrong with the file, if anything is."""
        if not self.agreement >= MIN_AGREEMENT or not np.isfinite(self.divergence_nats):
            return f"it gives float's label on only {self.agreement:.1%} of the validation images"
        # One image of a rare class moves the figure by over a point, so a loss must be confirmed.
        loss = self.float_balanced_accuracy - self.balanced_accuracy
        if loss > MAX_BALANCED_LOSS and self.loss_lower_bound > 0:
            return f"it loses {100 * loss:.1f} points of balanced accuracy"
        return None


def verify(
    classes: Sequence[str],
    probabilities: Floats,
    float_probabilities: Floats,
    truth: Labels,
    groups: Labels,
    xnnpack: Delegation,
) -> Verification:
    labels = probabilities.argmax(axis=1), float_probabilities.argmax(axis=1)

    def matrices(weights: Labels | None = None) -> list[Floats]:
        return [cm.confusion(truth, each, len(classes), weights) for each in labels]

    def recall(matrix: Floats) -> dict[str, float]:
        pairs = zip(classes, cm.recalls(matrix).tolist(), strict=True)
        return {name: value for name, value in pairs if not np.isnan(value)}

    ours, floats = matrices()
    losses = [
        cm.balanced_accuracy(theirs) - cm.balanced_accuracy(mine)
        for mine, theirs in map(matrices, cm.resampled_weights(groups))
    ]
    divergences = rel_entr(float_probabilities, np.maximum(probabilities, 1e-12)).sum(axis=1)
    return Verification(
        images=len(truth),
        balanced_accuracy=cm.balanced_accuracy(ours),
        float_balanced_accuracy=cm.balanced_accuracy(floats),
        loss_lower_bound=float(np.percentile(losses, 100 - _CONFIDENCE_PERCENT)),
        agreement=float(np.mean(labels[0] == labels[1])),
        divergence_nats=max(float(divergences.mean()), 0.0),
        recall=recall(ours),
        float_recall=recall(floats),
        xnnpack_partitions=xnnpack.partitions,
        ops_outside_xnnpack=xnnpack.ops_outside,
    )


def layer_errors(model: Quantized, images: tf.Tensor) -> dict[str, float]:
    """The noise that each operation adds by itself, over its channels' spread. Worst first."""
    errors = {}

    def measure(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
        exact = apply(op, inputs)
        noise = tf.reduce_mean((simulate(model, op, inputs) - exact) ** 2, axis=(0, 1, 2))
        signal = tf.math.reduce_variance(exact, axis=(0, 1, 2))
        errors[op.name] = float(tf.reduce_mean(noise / (noise + signal + 1e-20))) ** 0.5
        return exact

    run(model.graph, images, measure)
    return dict(sorted(errors.items(), key=lambda item: -item[1]))
