"""One training step: the loss, the optimizer, and the replicas that share them."""

from typing import Any

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.models.backend import keras, tf
from edgeskin.train.batches import Batch, Batches
from edgeskin.train.recipes import OPTIMIZERS, Recipe
from edgeskin.train.teachers import Teacher
from edgeskin.train.weight_averaging import WeightAverage

_TEACHER_TEMPERATURE = 2.0


def label_loss(
    logits: tf.Tensor, targets: tf.Tensor, weights: Floats, prior: Floats, smoothing: float
) -> tf.Tensor:
    """Each image's cross-entropy after logit adjustment by `prior`, times its class's weight."""
    prior = prior.astype(np.float32)
    smoothed = targets * (1 - smoothing) + smoothing * prior
    losses = tf.nn.softmax_cross_entropy_with_logits(smoothed, logits + np.log(prior))
    return losses * tf.reduce_sum(targets * weights.astype(np.float32), axis=1)


def teacher_loss(logits: tf.Tensor, teachers_logits: tf.Tensor) -> tf.Tensor:
    """Each image's KL divergence from a teacher's probabilities, both at temperature 2."""
    targets = tf.nn.softmax(teachers_logits / _TEACHER_TEMPERATURE)
    ours = tf.nn.log_softmax(logits / _TEACHER_TEMPERATURE)
    divergence = tf.reduce_sum(tf.math.xlogy(targets, targets) - targets * ours, axis=1)
    return divergence * _TEACHER_TEMPERATURE**2


class TrainStep:
    """A network with its optimizer and batches. `step` takes it one batch further."""

    def __init__(
        self,
        network: keras.Model,
        batches: Batches,
        recipe: Recipe,
        strategy: tf.distribute.Strategy,
        teachers: tuple[Teacher, ...] = (),
    ) -> None:
        """`network` must have been made in the strategy's scope."""
        self.network, self.batches, self.recipe = network, batches, recipe
        self._strategy, self._teachers = strategy, teachers
        decay = recipe.weight_decay if recipe.optimizer == "adamw" else None
        with strategy.scope():
            # Keras would compile the update with XLA, which is several times slower on a CPU.
            self._optimizer = getattr(keras.optimizers, OPTIMIZERS[recipe.optimizer])(
                learning_rate=0.0,  # Each step sets it.
                jit_compile=False,
                **({} if decay is None else {"weight_decay": decay}),
            )
            self._optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
            self._optimizer.build(network.trainable_variables)
        self.average = WeightAverage(network, wanted=recipe.averaging)
        self._step = tf.function(self._distributed_step, reduce_retracing=True, autograph=False)

    def step(self, step: int, done: float, learning_rate: float) -> tuple[float, float]:
        """Train on one batch. Returns its loss and its balanced accuracy."""
        self._optimizer.learning_rate.assign(learning_rate)
        batch = self._strategy.experimental_distribute_values_from_function(
            lambda context: self.batches.batch(step, context.replica_id_in_sync_group, done)
        )
        # Teachers take turns. On average that gives the same gradient as their mean probabilities
        # would, at the cost of one teacher.
        teacher = self._teachers[step % len(self._teachers)] if self._teachers else None
        loss, right = self._step(batch, teacher).numpy().tolist()
        return loss, right

    def agree(self, value: float) -> float:
        """The mean over workers. All must stop and validate at the same step, or they hang."""
        if self._strategy.num_replicas_in_sync == 1:
            return value
        values = self._strategy.experimental_distribute_values_from_function(
            lambda _: tf.constant(value, tf.float64)
        )
        return float(self._strategy.reduce("MEAN", values, axis=None))

    def variables(self) -> list[Any]:
        """All that a resumed run needs back."""
        return [*self.network.weights, *self._optimizer.variables, *self.average.variables]

    def _distributed_step(self, batch: Batch, teacher: Teacher | None) -> tf.Tensor:
        figures = self._strategy.run(self._replica_step, (batch, teacher))
        return self._strategy.reduce("SUM", figures, axis=None)

    def _replica_step(self, batch: Batch, teacher: Teacher | None) -> tf.Tensor:
        inputs, targets = batch
        weights, prior = self.batches.sampling.class_weights, self.batches.sampling.class_prior
        batches, recipe = self.batches, self.recipe
        taught = None if teacher is None else teacher(inputs)
        with tf.GradientTape() as tape:
            logits = self.network(inputs, training=True)
            losses = label_loss(logits, targets, weights, prior, recipe.label_smoothing)
            if taught is not None:
                losses += recipe.teacher_weight * (teacher_loss(logits, taught) - losses)
            loss = tf.reduce_sum(losses) / batches.images_per_step
        variables = self.network.trainable_variables
        self._optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        # Counting each class equally makes this an estimate of the balanced accuracy.
        evenly = (weights / prior / len(prior)).astype(np.float32)
        labels = tf.argmax(targets, 1, tf.int32)
        right = tf.cast(tf.argmax(logits, 1, tf.int32) == labels, tf.float32)
        balanced = tf.reduce_sum(right * tf.gather(evenly, labels)) / batches.images_per_step
        return tf.stack([loss, balanced])
