"""Quantization-aware fine-tuning: the int8 graph learns to give the float network's answers."""

from dataclasses import replace
from typing import Any

import numpy as np

from edgeskin.arrays import Floats, Labels
from edgeskin.data.cache import CachedImages
from edgeskin.model_file.graph import Op
from edgeskin.model_file.quantized import WEIGHT_LIMIT, Quantized
from edgeskin.models.backend import import_tfmot, keras, layers, tf
from edgeskin.models.execute import apply, run
from edgeskin.progress import Progress
from edgeskin.train.batches import Batches, augmented
from edgeskin.train.loop import Checkpoints, Point, fit
from edgeskin.train.recipes import Budget, Recipe
from edgeskin.train.step import TrainStep, teacher_loss
from edgeskin.train.validation import Scores, forward, plain_batches, score_logits

_quantization = import_tfmot().quantization.keras

# Weights and biases are held in units of one int8 step, so one learning rate suits every layer.
RECIPE = Recipe(
    name="qat",
    optimizer="adam",
    learning_rate=5e-3,
    batch_size=16,
    teacher_weight=1.0,
    averaging=False,
    max_epochs=2,
    max_minutes=5,
    validations=2,
    monitor="loss",
    stages=((0, 1),),
    crop=(0.85, 1.0),
    stretch=0,
    lighting=0.05,
    colour_cast=0.02,
    sharpness=0,
    vignette_share=0,
    mixup=0,
    decoys=0,
)


class _OpLayer(layers.Layer):
    """One operation of the graph, as a Keras layer that tfmot can wrap."""

    def __init__(self, op: Op, model: Quantized) -> None:
        super().__init__(name=op.name)
        self._op, self.grid = op, model.grids[op.name]
        if op.weighted:
            self._scales = model.weight_scales[op.name]
            self.kernel = tf.Variable(op.kernel / self._scales, dtype=tf.float32, name="kernel")
            self.bias = tf.Variable(op.bias / self.grid.scale, dtype=tf.float32, name="bias")
            self.steps = self.kernel  # The wrapper puts the rounded kernel here.

    def compute_output_shape(self, _input_shape: Any) -> tf.TensorShape:
        return tf.TensorShape((None, *self._op.shape))

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        op = self._op
        if op.weighted:
            op = replace(op, kernel=self.steps * self._scales, bias=self.bias * self.grid.scale)
        return apply(op, inputs)

    def tuned(self) -> Op:
        if not self._op.weighted:
            return self._op
        kernel, bias = self.kernel.numpy() * self._scales, self.bias.numpy() * self.grid.scale
        return replace(self._op, kernel=kernel, bias=bias)


class _FixedGrids(_quantization.QuantizeConfig):  # type: ignore[name-defined]
    """Rounds weights and outputs to exactly the grids that will be exported."""

    def get_weights_and_quantizers(self, layer: _OpLayer) -> list[Any]:
        whole = _quantization.quantizers.FixedQuantizer(8, -WEIGHT_LIMIT, WEIGHT_LIMIT, True)
        return [(weight, whole) for weight in layer.weights[:1]]

    def set_quantize_weights(self, layer: _OpLayer, rounded: list[tf.Tensor]) -> None:
        if rounded:
            layer.steps = rounded[0]

    def get_output_quantizers(self, layer: _OpLayer) -> list[Any]:
        return [_quantization.quantizers.FixedQuantizer(8, layer.grid.low, layer.grid.high, False)]

    def get_activations_and_quantizers(self, _layer: _OpLayer) -> list[Any]:
        return []

    def set_quantize_activations(self, _layer: _OpLayer, _activations: list[Any]) -> None:
        """An operation's clamp is part of its output."""

    def get_config(self) -> dict[str, Any]:
        return {}


class FakeQuantized:
    """An int8 graph as a Keras network from normalised pixels to logits."""

    def __init__(self, model: Quantized, size_px: int) -> None:
        self._model = model
        self._layers = {op.name: _OpLayer(op, model) for op in model.graph}

        def wrapped(op: Op, inputs: list[tf.Tensor]) -> tf.Tensor:
            return _quantization.QuantizeWrapperV2(self._layers[op.name], _FixedGrids())(inputs)

        image = keras.Input((size_px, size_px, 3))
        self.network = keras.Model(image, layers.Flatten()(run(model.graph, image, wrapped)))

    def export(self) -> Quantized:
        return replace(self._model, graph=[layer.tuned() for layer in self._layers.values()])


class _BestInMemory(Checkpoints):
    def __init__(self, student: FakeQuantized, start: Scores) -> None:
        self._student = student
        self.best, self.model = start.merit(RECIPE.monitor), student.export()

    def keep_best(self, score: float, point: Point) -> None:
        self.best, self.model = score, self._student.export()


def fine_tune(
    model: Quantized,
    teacher: keras.Model,
    training: tuple[CachedImages, Labels],
    validation: tuple[CachedImages, Labels, Floats],
    budget: Budget,
    progress: Progress,
) -> Quantized:
    """The weights that came closest to the float logits of the validation images, or the start."""
    images, truth, float_logits = validation
    student = FakeQuantized(model, images.size_px)
    logits_of = forward(student.network)

    def validate() -> Scores:
        logits = logits_of(plain_batches(images))
        divergence = float(np.mean(teacher_loss(logits, [float_logits])))
        return replace(score_logits(logits, truth), loss=divergence)

    inputs = augmented(training[0], RECIPE, images.size_px)
    feed = Batches(inputs, training[1], float_logits.shape[1], RECIPE, seed=0, replicas=1)
    teachers = (lambda views: teacher(views, training=False),)
    learner = TrainStep(student.network, feed, RECIPE, tf.distribute.get_strategy(), teachers)
    journal = _BestInMemory(student, validate())
    fit(learner, validate, budget.or_that_of(RECIPE), journal, progress)
    return journal.model
