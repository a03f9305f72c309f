"""Quantization-aware fine-tuning: the int8 graph learns to give the float network's answers."""

from dataclasses import replace
from typing import Any

import numpy as np

from edgeskin.arrays import Floats, Labels
from edgeskin.data.cache import CachedImages
from edgeskin.decision.inputs import NO_CLASS, Network
from edgeskin.model_file.graph import Graph, Op
from edgeskin.model_file.quantized import WEIGHT_LIMIT, Quantized
from edgeskin.models.backend import import_tfmot, keras, layers, tf
from edgeskin.models.execute import apply, run
from edgeskin.progress import Progress
from edgeskin.train.batches import Batches, augmented
from edgeskin.train.loop import Checkpoints, Point, fit
from edgeskin.train.recipes import NO_EXTRAS, Budget, Recipe
from edgeskin.train.step import TrainStep, teacher_loss
from edgeskin.train.validation import Scores, score_logits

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
    vignette_share=0,
    **NO_EXTRAS,
)


class _OpLayer(layers.Layer):
    """One operation of the graph, as a Keras layer that tfmot can wrap."""

    def __init__(self, op: Op, model: Quantized) -> None:
        super().__init__(name=op.name)
        self._op, self.grid = op, model.grids[op.name]
        if op.weighted:
            self._scales = model.weight_scales[op.name]
            # Starting from whole numbers, only a steady gradient changes one. From the unrounded
            # weights, chance would flip many, and undo their careful rounding.
            self.kernel = tf.Variable(model.whole_weights(op), dtype=tf.float32, name="kernel")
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
        self.best = start.merit(RECIPE.monitor)
        self.model: Quantized | None = None

    def keep_best(self, score: float, point: Point) -> None:
        if score > self.best:
            self.best, self.model = score, self._student.export()


def fine_tune(
    network: Network,
    teacher: Graph,
    training: tuple[CachedImages, Labels],
    validation: tuple[CachedImages, Labels, Floats],
    budget: Budget,
    progress: Progress,
) -> Network | None:
    """The int8 network, taught by the float graph `teacher`. None: tuning did not improve it.

    `training` holds images and labels, and `validation` also the float network's logits. Each
    validation runs the real file, and the weights that come closest to those logits are kept.
    """
    assert network.int8 is not None
    images, labels, float_logits = validation
    student, known = FakeQuantized(network.int8, network.size_px), labels != NO_CLASS

    def network_of(model: Quantized) -> Network:
        return replace(network, body=model.graph, int8=model)

    def validate() -> Scores:
        logits = network_of(student.export()).answer(images.batches(RECIPE.batch_size)).logits
        divergence = float(np.mean(teacher_loss(logits, float_logits.astype(np.float32))))
        return replace(score_logits(logits[known], labels[known]), loss=divergence)

    classes = float_logits.shape[1]
    inputs = augmented(training[0], RECIPE, network.size_px)
    # The labels only balance the batches: all that is learnt comes from the teacher.
    batches = Batches(inputs, training[1].clip(max=classes - 1), classes, RECIPE, 0, replicas=1)
    teachers = (lambda views: run(teacher, views)[:, 0, 0],)
    step = TrainStep(student.network, batches, RECIPE, tf.distribute.get_strategy(), teachers)
    best = _BestInMemory(student, validate())
    fit(step, validate, budget.or_that_of(RECIPE), best, progress)
    if best.model is None:
        progress.note("Fine-tuning came no closer to the float network, so it was not kept.")
        return None
    return network_of(best.model)
