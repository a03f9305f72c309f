"""The contract that every registered model keeps, from training to prediction."""

from dataclasses import replace

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from edgeskin import Classifier
from edgeskin.convert.converter import Converter
from edgeskin.convert.int8.qat import FakeQuantized
from edgeskin.convert.int8.quantize import balance, quantize
from edgeskin.data.synthetic import draw_lesion
from edgeskin.edge_runtime.litert import load_interpreter, operations
from edgeskin.edge_runtime.runner import Runner
from edgeskin.model_file.metadata import describe_model
from edgeskin.model_file.writer import write_tflite
from edgeskin.models import MODELS
from edgeskin.models.backend import tf
from edgeskin.models.execute import run as execute
from edgeskin.progress import SILENT
from edgeskin.train.plan import TrainOptions, plan_run
from edgeskin.train.recipes import Budget, Recipe
from edgeskin.train.run import Run
from edgeskin.train.trainer import Trainer
from edgeskin.train.weights import load_network, save_weights

QUICK = ("mobilenetv4", "fcds-cnn")
RECIPE = Recipe(batch_size=16, learning_rate=1e-3, stages=(), validations=3, monitor="loss")


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in MODELS],
)
def trained(request, dataset, tmp_path_factory):
    spec = MODELS[request.param]
    size_px = max(spec.min_image_size_px, 48)
    # Rounding flips the near ties of a half-trained network, and its file is then refused.
    small = spec.parameters_millions < 10
    budget = Budget(epochs=18 if small else 6)
    recipe = replace(RECIPE, averaging=small)  # In a run this short, it costs as much as training.
    options = TrainOptions(spec.name, "none", image_size_px=size_px, recipe=recipe, budget=budget)
    plan = plan_run(dataset, options, SILENT)
    run = Run(tmp_path_factory.mktemp("run"), plan.config)
    run.create(plan.members, plan.trained, plan.tuned)
    trainer = Trainer(run, plan.members, SILENT)
    trainer.fit(resumes=False, tensorboard=False)
    return run, trainer.network, Converter(run, plan.members, SILENT)


@pytest.fixture(scope="module")
def balanced(trained):
    """With `int8`, this is `Converter.quantized` on fewer images."""
    return balance(trained[2].graph, trained[2].calibration_images()[:24])


@pytest.fixture(scope="module")
def int8(trained, balanced):
    with threadpool_limits(1, "blas"):
        return quantize(balanced, trained[2].calibration_images()[24:72])


@pytest.fixture(scope="module")
def int8_file(trained, int8):
    path = trained[0].path / "model-int8.tflite"
    path.write_bytes(trained[2].export("int8", ("mel",), int8, qat=False)[0])
    return path


def centred(logits):
    logits = np.reshape(logits, (len(logits), -1))
    return logits - logits.mean(axis=1, keepdims=True)


def relative_error(logits, expected):
    return np.std(centred(logits) - centred(expected)) / np.std(centred(expected))


def file_logits(graph, images, int8=None):
    pixels = (images.numpy() * 128 + 128).astype(np.uint8)
    return Runner(write_tflite(graph, pixels.shape[1], ["logits"], int8)).run_all([pixels])[0]


def test_training_lowers_the_loss(trained):
    losses = np.genfromtxt(trained[0].path / "history.csv", delimiter=",", names=True)["loss"]
    assert losses[-1] < 0.9 * losses[0]


def test_the_parameters_are_as_listed(trained):
    run, network, _ = trained
    three_more_classes = 3 * (network.get_layer("logits").kernel.shape[0] + 1)
    count = network.count_params() + three_more_classes
    assert round(count / 1e6, 2) == MODELS[run.config.model].parameters_millions


def test_saved_weights_reload_with_equal_outputs(trained, tmp_path):
    run, network, converter = trained
    images = converter.calibration_images()[:4]
    save_weights(network, tmp_path / "weights.safetensors", {})
    assert np.array_equal(load_network(Run(tmp_path, run.config))(images), network(images))


def test_the_prepared_graph_and_the_float_file_equal_the_network(trained, balanced):
    converter = trained[2]
    images = converter.calibration_images()[:16]
    expected, graph = converter.network(images), converter.graph
    assert relative_error(execute(graph, images), expected) < 1e-3
    assert relative_error(execute(balanced, images), expected) < 1e-3
    assert relative_error(file_logits(graph, images), expected) < 1e-3


def test_the_int8_file_is_integer_one_partition_small_and_predicts(trained, int8_file):
    run, network, converter = trained
    content, card = int8_file.read_bytes(), Classifier(int8_file).card
    assert card.verification["xnnpack_partitions"] == 1
    assert set(card.verification["ops_outside_xnnpack"]) <= {"QUANTIZE"}
    interpreter = load_interpreter(content, 1, "int8")
    tensors = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}
    made = [tensors[op["outputs"][0]] for op in operations(interpreter)]
    to_logits = made[: [tensor["name"] for tensor in made].index("logits") + 1]
    assert {tensor["dtype"] for tensor in to_logits} == {np.int8}
    limit = 0.35 if network.count_params() < 2e6 else 0.30
    _, float_card = converter.export("float32", (), None, qat=False)
    metadata = len(describe_model(card))
    assert card.model_bytes - metadata <= limit * (float_card.model_bytes - metadata)
    prediction = Classifier(int8_file).predict(draw_lesion("nv", 0))
    assert list(prediction.probabilities) == run.config.classes


@pytest.mark.slow
def test_mediapipe_gives_our_answers(int8_file, assert_mediapipe_agrees):
    assert_mediapipe_agrees(int8_file)


def test_the_fake_quantized_network_is_the_exported_file(trained, int8):
    converter = trained[2]
    images = converter.calibration_images()[:16]
    student = FakeQuantized(int8, images.shape[1])
    before = student.network(images)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(student.network(images, training=True)[:, 0])
    variables = student.network.trainable_variables
    assert len(variables) == 2 * sum(op.weighted for op in int8.graph)
    for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
        variable.assign_sub(0.3 * tf.sign(gradient))
    after, tuned = student.network(images), student.export()
    exported = file_logits(tuned.graph, images, tuned)
    assert relative_error(exported, after) < 0.05
    assert relative_error(exported, after) < relative_error(before, after) / 3
