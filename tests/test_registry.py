"""The contract that every registered model keeps, from a training step to a prediction.

Nothing here depends on how far a network has been trained, since that differs between CPUs.
Training is checked on one batch. Conversion is checked on seeded weights, by the logits and not by
the labels, which rounding flips in a network that has learnt nothing.
"""

from dataclasses import replace

import numpy as np
import pytest

from edgeskin import Classifier
from edgeskin.convert import ConvertOptions, convert, images
from edgeskin.convert.float_graph.from_keras import from_keras
from edgeskin.convert.int8.qat import FakeQuantized
from edgeskin.convert.verify import Verification
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.runner import Runner
from edgeskin.model_file.graph import LOGITS, needed_for
from edgeskin.model_file.model import ModelFile
from edgeskin.model_file.parsed import parse
from edgeskin.model_file.writer import write_tflite
from edgeskin.models import MODELS
from edgeskin.models.backend import keras, layers, tf
from edgeskin.models.from_file import fit_batch_norm
from edgeskin.models.network import build_network, normalise
from edgeskin.progress import SILENT
from edgeskin.train import Recipe, Run, TrainOptions
from edgeskin.train.batches import Batches
from edgeskin.train.fast_layers import fast_copy
from edgeskin.train.plan import plan_run
from edgeskin.train.run import WEIGHTS
from edgeskin.train.step import TrainStep
from edgeskin.train.weights import load_network, network_of_file, save_weights

QUICK = ("fcds-cnn",)
LABELS = np.arange(16) % len(CLASSES)


def lesions(spec):
    side = max(spec.min_image_size_px, 48)
    drawn = (draw_lesion(list(CLASSES)[label], 500 + n) for n, label in enumerate(LABELS))
    return np.array([np.asarray(picture.resize((side, side))) for picture in drawn])


def relative_error(logits, expected):
    rows = (np.reshape(each, (len(each), -1)) for each in (logits, expected))
    logits, expected = (each - each.mean(axis=1, keepdims=True) for each in rows)
    return np.std(logits - expected) / np.std(expected)


def file_logits(int8, pixels):
    content = write_tflite(int8.graph, pixels.shape[1], [LOGITS], int8)
    return Runner(content).run_all([pixels])[0]


def learns_one_batch(spec, *, bfloat16):
    """It stops as soon as the loss has fallen by a third, however many steps that takes."""
    keras.utils.set_random_seed(0)
    recipe, pixels = (
        Recipe(batch_size=len(LABELS), mixup=0, decoys=0, averaging=False),
        lesions(spec),
    )
    network = fast_copy(build_network(spec, len(CLASSES)), bfloat16=bfloat16)
    batches = Batches(lambda indices, *_: pixels[indices], LABELS, len(CLASSES), recipe, 0, 1)
    trainer = TrainStep(network, batches, recipe, tf.distribute.get_strategy())
    losses = (trainer.step(step, 0.5, 1e-3)[0] for step in range(100))
    first = next(losses)
    return any(loss < first * 2 / 3 for loss in losses)


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in MODELS],
)
def spec(request):
    return MODELS[request.param]


@pytest.fixture(scope="module")
def network(spec):
    """Seeded weights, with batch norm set from data and offset so that most units are active.

    With Keras's own starting values, a deep network's signal either dies out or turns chaotic.
    """
    keras.utils.set_random_seed(0)
    pixels, random = lesions(spec), np.random.default_rng(0)
    network = build_network(spec, len(CLASSES), pixels.shape[1])
    for layer in network.layers:
        # Not in the head: scaled to the spread of so few pictures, it would magnify all rounding.
        if isinstance(layer, layers.BatchNormalization) and len(layer.output_shape) == 4:
            layer.momentum = 0.0
            layer.gamma.assign(random.uniform(0.3, 0.7, layer.gamma.shape))
            layer.beta.assign(random.uniform(0.5, 1, layer.beta.shape))
    network(normalise(pixels), training=True)
    return network


@pytest.fixture(scope="module")
def plan(dataset):
    return plan_run(dataset, TrainOptions(weights="none"), SILENT)


@pytest.fixture(scope="module")
def run(spec, network, plan, tmp_path_factory):
    config = replace(plan.config, model=spec.name, image_size_px=network.input_shape[1])
    run = Run(tmp_path_factory.mktemp("run"), config)
    run.create(plan.members, plan.trained, plan.tuned)
    save_weights(network, run.path / WEIGHTS, {})
    return run


@pytest.fixture(scope="module")
def int8_file(run):
    """`convert` itself proves that the float graph and the equalised one equal the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(images, "_MAX_CALIBRATION_IMAGES", 32)
        patch.setattr(Verification, "damage", lambda _: None)
        return convert(run, ConvertOptions("int8")).path


@pytest.fixture(scope="module")
def int8(int8_file):
    model = ModelFile.open(int8_file)
    return replace(model.int8, graph=needed_for(model.graph, [LOGITS]))


def test_training_lowers_the_loss(spec):
    assert learns_one_batch(spec, bfloat16=False)


def test_training_in_bfloat16_lowers_the_loss_on_any_cpu():
    assert learns_one_batch(MODELS["fcds-cnn"], bfloat16=True)


def test_the_parameters_are_as_listed(spec, network):
    more_classes = (7 - len(CLASSES)) * (network.get_layer(LOGITS).kernel.shape[0] + 1)
    assert round((network.count_params() + more_classes) / 1e6, 2) == spec.parameters_millions
    assert spec.frozen_through in (None, *(layer.name for layer in network.layers))


def test_saved_weights_reload_with_equal_outputs(spec, network, run):
    inputs = normalise(lesions(spec)[:4])
    assert np.array_equal(load_network(run)(inputs), network(inputs))


def test_the_int8_file_gives_the_network_s_logits(spec, network, int8):
    pixels = lesions(spec)
    # On random weights, rounding costs up to about 0.1 (MobileNetV3). Unrelated logits give over 1.
    assert relative_error(file_logits(int8, pixels), network(normalise(pixels))) < 0.25


def test_the_int8_file_opens_as_a_network_with_the_same_logits(spec, network, run, int8_file):
    inputs = normalise(lesions(spec))
    reopened = network_of_file(int8_file, run.config.classes)
    before = reopened(inputs)
    assert relative_error(before, network(inputs)) < 0.25
    fit_batch_norm(reopened, [inputs])
    assert relative_error(reopened(inputs), before) < 0.01
    assert len(from_keras(reopened)) == len(from_keras(network))  # No rescaling is left.
    assert spec.frozen_through in (None, *(layer.name for layer in reopened.layers))


def test_the_int8_file_is_integer_one_partition_small_and_predicts(network, run, int8_file):
    classifier = Classifier(int8_file)
    card = classifier.card
    assert card.verification["xnnpack_partitions"] == 1
    assert set(card.verification["ops_outside_xnnpack"]) <= {"QUANTIZE"}
    made = [operator.outputs[0] for operator in parse(int8_file.read_bytes(), "").operators]
    to_logits = made[: [tensor.name for tensor in made].index(LOGITS) + 1]
    assert {tensor.dtype for tensor in to_logits} == {"int8"}
    assert card.model_bytes < 1.2 * network.count_params() + 100_000  # with the scope
    assert list(classifier.predict(draw_lesion("nv", 0)).probabilities) == run.config.classes


@pytest.mark.slow
def test_mediapipe_gives_our_answers(int8_file, assert_mediapipe_agrees):
    assert_mediapipe_agrees(int8_file)


def test_the_fake_quantized_network_is_the_exported_file(spec, int8):
    pixels = lesions(spec)[:4]
    student, inputs = FakeQuantized(int8, pixels.shape[1]), normalise(pixels)
    with tf.GradientTape() as tape:
        before = student.network(inputs, training=True)
        loss = tf.reduce_mean(before[:, 0])
    variables = student.network.trainable_variables
    assert len(variables) == 2 * sum(op.weighted for op in int8.graph)
    for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
        variable.assign_sub(0.7 * tf.sign(gradient))
    after, exported = student.network(inputs), file_logits(student.export(), pixels)
    assert relative_error(exported, after) < relative_error(before, after) / 3
