"""Converting float `.tflite` files that edgeskin did not make."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeskin import Classifier, EdgeSkinError
from edgeskin.convert import ConvertOptions, ForeignOptions, convert
from edgeskin.convert.foreign_source import read_float_network
from edgeskin.convert.int8.quantize import balance, quantize
from edgeskin.convert.prove import prove_equal
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.litert import delegation, load_interpreter
from edgeskin.edge_runtime.runner import Runner
from edgeskin.model_file.graph import LOGITS
from edgeskin.model_file.writer import write_tflite
from edgeskin.models.backend import tf
from edgeskin.models.network import normalise
from edgeskin.train.weights import load_network

IMAGENET = ForeignOptions(tuple("abcd"), (123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
SHAPE = (1, 12, 12, 3)


def weights(*shape):
    fan_in = np.prod(shape[:-1])
    return np.random.default_rng(shape).normal(0, fan_in**-0.5, shape).astype(np.float32)


def conv(x, filters=8, size=3, **options):
    return tf.nn.conv2d(x, weights(size, size, x.shape[-1], filters), 1, "SAME", **options)


def head(x):
    return tf.reduce_mean(x, (1, 2)) @ weights(x.shape[-1], 4)


def export(function, shape=SHAPE, halved=False):
    traced = tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec(shape))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
    if halved:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_types = [tf.float16]
    return converter.convert()


def channels_first(x):
    """As PyTorch's exporters write it: transposes around each convolution, and work in between."""
    x = tf.transpose(tf.nn.relu(conv(tf.transpose(x, (0, 2, 3, 1)))), (0, 3, 1, 2))
    gate = tf.sigmoid(tf.reduce_mean(x, (2, 3)) @ weights(8, 8))[:, :, None, None]
    x = tf.concat([gate * x, x * weights(8, 1, 1) - 1], axis=1)
    x = tf.transpose(tf.pad(x, ((0, 0), (0, 0), (1, 0), (0, 2))), (0, 2, 3, 1))
    x = tf.transpose(tf.nn.avg_pool2d(x, 4, 4, "SAME"), (0, 3, 1, 2))
    return tf.nn.log_softmax(tf.reshape(x, (1, -1)) @ weights(16 * 16, 4))


def shuffled(x):
    kept, changed = tf.split(conv(x), 2, axis=-1)
    x = tf.concat([kept, tf.nn.leaky_relu(conv(changed, 4, dilations=2), 0.1)], axis=-1)
    x = tf.reshape(tf.transpose(tf.reshape(x, (1, 12, 12, 2, 4)), (0, 1, 2, 4, 3)), (1, 12, 12, 8))
    return tf.reduce_max(tf.tanh(conv(x[:, 1:, :-1], 4) / 4), (1, 2))


def clipped(x):
    x = conv(x)
    x = x * tf.nn.relu6(x + 3) / 6
    x = tf.clip_by_value(conv(x), -0.5, 2) - tf.minimum(x, 0.7)
    x = tf.reshape(tf.reduce_sum(3 - x, (1, 2)) / 100, (tf.shape(x)[0], 1, 1, 8))
    return tf.nn.softmax(tf.reshape(conv(x, 4, 1), (tf.shape(x)[0], -1)))


def assert_converts(content, options):
    """The graph is the file's network, and in int8 it stays close and is one XNNPACK partition."""
    network, size_px, _ = read_float_network(content, options, "it")
    coarse = np.random.default_rng(0).integers(0, 256, (48, 6, 6, 3), np.uint8)
    pixels = coarse.repeat(size_px // 6, axis=1).repeat(size_px // 6, axis=2)
    expected, images = network.logits([pixels]), normalise(pixels)
    prove_equal(network.graph, pixels, expected, "it")
    int8 = quantize(balance(network.graph, images), images)
    file = write_tflite(int8.graph, size_px, [LOGITS], int8)
    assert delegation(load_interpreter(file, 1, "it")).partitions == 1
    errors = Runner(file).run_all([pixels])[0].reshape(expected.shape) - expected
    errors, expected = (each - each.mean(axis=1, keepdims=True) for each in (errors, expected))
    assert errors.std() < 0.1 * expected.std()


@pytest.mark.parametrize(
    ("function", "shape", "halved"),
    [
        (channels_first, (1, 3, 12, 12), False),
        (shuffled, SHAPE, True),
        (clipped, (None, *SHAPE[1:]), False),
    ],
)
def test_an_export_is_translated_exactly(function, shape, halved):
    assert_converts(export(function, shape, halved), IMAGENET)


def test_one_sigmoid_scores_the_second_of_two_classes():
    content = export(lambda x: tf.sigmoid(tf.reduce_mean(x, (1, 2)) @ np.float32([[1], [0], [0]])))
    network, *_ = read_float_network(content, ForeignOptions(("nv", "mel"), (100,), (50,)), "it")
    pixels = np.full(SHAPE, 200, np.uint8)
    assert network.logits([pixels]) == pytest.approx(np.array([[0, 2]]))
    prove_equal(network.graph, pixels, np.array([[0, 2]]), "it")
    with pytest.raises(EdgeSkinError, match="is not the same network"):
        prove_equal(network.graph, pixels, np.array([[0, 2.1]]), "it")


@pytest.mark.parametrize(
    ("function", "shape", "cause"),
    [
        (lambda x: head(tf.nn.gelu(tf.exp(conv(x)))), SHAPE, "uses EXP, GELU, which cannot"),
        (lambda x: head(conv(tf.transpose(conv(x), (0, 2, 1, 3)))), SHAPE, "CONV_2D .* rearranged"),
        (lambda x: head(x + weights(12, 12, 3)), SHAPE, "ADD .* varies across the picture"),
        (lambda x: tf.sigmoid(head(x)), SHAPE, "does not choose one class"),
        (lambda x: conv(x, 4), SHAPE, "is no classifier"),
        (head, (1, None, None, 3), "input of a fixed size"),
    ],
)
def test_what_cannot_be_converted_is_named(function, shape, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        read_float_network(export(function, shape), IMAGENET, "it")


@pytest.fixture(scope="module")
def stock(run, dataset, tmp_path_factory):
    """The run's network as another tool would export it, and the options that describe it."""
    network, path = load_network(run), tmp_path_factory.mktemp("stock") / "theirs.tflite"
    shape = (1, *network.input_shape[1:])
    path.write_bytes(export(lambda x: tf.nn.softmax(network(2 * x - 1)), shape))
    described = ForeignOptions(tuple(map(str.upper, run.config.classes)), (0,), (256,))
    return path, ConvertOptions("int8", data=dataset, foreign=described)


def test_a_float_file_becomes_a_whole_model(stock, float_model):
    conversion = convert(*stock)
    card, ours, expected = conversion.card, Classifier(conversion.path), Classifier(float_model)
    assert (conversion.path.name, conversion.options) == ("theirs-int8.tflite", stock[1])
    assert (card.classes, card.malignant) == (expected.card.classes, expected.card.malignant)
    assert card.verification["agreement"] > 0.95
    assert any("cannot know which images it has seen" in limit for limit in card.limits)
    for label in CLASSES:
        photo = draw_lesion(label, 700)
        assert ours.predict(photo).label == expected.predict(photo).label
    assert ours.predict(draw_lesion("mel", 700)).refer
    assert not ours.predict(np.zeros((99, 99, 3), np.uint8)).in_scope


def test_a_cancer_that_the_model_has_no_class_for_counts_in_the_referral(stock, tmp_path, notes):
    options = replace(stock[1], precision="float32", out=tmp_path / "m", rename=(("nv", "scc"),))
    referral = convert(stock[0], options, notes).card.verification["referral"]
    assert "has no class for scc" in notes.text
    assert referral["malignant_images"] > 2.5 * referral["benign_images"]
    assert referral["sensitivity"] >= 0.95


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": None}, "Add --data"),
        ({"foreign": ForeignOptions(("nv", "mel"))}, "Add --mean and --std"),
        ({"foreign": replace(IMAGENET, labels=("nv", "mel"))}, "4 classes, but --labels names 2"),
        ({"foreign": replace(IMAGENET, labels=("nv", "MEL", "melanoma", "df"))}, "one class twice"),
        ({"foreign": IMAGENET}, "Match them with --rename"),
        ({"foreign": replace(IMAGENET, labels=("nv", "mel", "odd", "df"))}, "--malignant odd"),
    ],
)
def test_a_wrong_account_of_the_file_stops(stock, tmp_path, changes, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        convert(stock[0], replace(stock[1], out=tmp_path / "m", **changes))


def test_the_float_file_is_never_replaced_and_one_of_ours_is_not_taken(stock, model, tmp_path):
    with pytest.raises(EdgeSkinError, match="is the file being converted"):
        convert(stock[0], replace(stock[1], out=stock[0], overwrite=True))
    with pytest.raises(EdgeSkinError, match="already an edgeskin model"):
        convert(model, replace(stock[1], out=tmp_path / "m"))


@pytest.mark.slow
def test_keras_3_applications_convert(tmp_path):
    names = ("MobileNetV2", "MobileNetV3Small")
    script = Path(__file__).with_name("export_keras3.py")
    subprocess.run([sys.executable, script, tmp_path, *names], check=True, capture_output=True)
    for name, scaling in zip(names, (((127.5,), (127.5,)), ((0,), (1,))), strict=True):
        content = (tmp_path / f"{name}.tflite").read_bytes()
        assert_converts(content, ForeignOptions(IMAGENET.labels, *scaling))
