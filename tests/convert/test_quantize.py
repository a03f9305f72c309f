from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from edgeskin import EdgeSkinError
from edgeskin.convert.float_graph.from_keras import from_keras
from edgeskin.convert.int8.quantize import balance, fake_quantize, quantize, simulate
from edgeskin.convert.int8.ranges import choose_grids
from edgeskin.convert.int8.rounding import LayerFit
from edgeskin.edge_runtime.litert import delegation, load_interpreter
from edgeskin.edge_runtime.runner import Runner
from edgeskin.model_file.graph import IMAGE, Op, affine, dense
from edgeskin.model_file.quantized import Grid
from edgeskin.model_file.writer import write_tflite
from edgeskin.models.backend import keras, layers, tf
from edgeskin.models.blocks import activate
from edgeskin.models.execute import apply, run
from edgeskin.models.network import normalise

PIXELS = np.random.default_rng(0).integers(0, 256, (64, 9, 9, 3), np.uint8)
IMAGES = normalise(PIXELS)
BODIES = {
    "hard swish": lambda x: activate(x, "hard_swish", "h"),
    "hard gate": lambda x: layers.Multiply()(
        [x, activate(layers.Conv2D(8, 1)(x), "hard_sigmoid", "h")]
    ),
    "swish": lambda x: layers.Activation("swish")(x),
    "relu6": lambda x: layers.ReLU(6.0)(x),
    "average pooling": lambda x: layers.AveragePooling2D(3, 1, "same")(x),
    "subsampling": lambda x: layers.MaxPooling2D(1, 2)(x),
    "padded pooling": lambda x: layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x)),
    "padding": lambda x: layers.Conv2D(8, 3, 2)(layers.ZeroPadding2D(((0, 2), (1, 1)))(x)),
    "concatenation": lambda x: layers.Concatenate()([x, layers.Conv2D(4, 1, activation="relu")(x)]),
    "lone batch norm": lambda x: layers.Add()([x, layers.ReLU()(layers.BatchNormalization()(x))]),
    "dilation": lambda x: layers.Conv2D(8, 3, padding="same", dilation_rate=(2, 3))(x),
    "groups": lambda x: layers.Conv2D(12, 3, groups=2, use_bias=False)(x),
    "depth multiplier": lambda x: layers.DepthwiseConv2D(3, depth_multiplier=2, dilation_rate=2)(x),
    "leaky relu": lambda x: layers.LeakyReLU(0.1)(layers.ReLU(negative_slope=0.3)(x)),
    "tanh": lambda x: layers.Activation("tanh")(x),
    "three terms": lambda x: layers.Add()([x, layers.Conv2D(8, 1)(x), layers.Dense(8)(x)]),
    "gate first": lambda x: layers.Multiply()([layers.Conv2D(8, 1, activation="sigmoid")(x), x]),
    "oblong pooling": lambda x: layers.AveragePooling2D((2, 3), 2, "same")(x),
    "bare batch norm": lambda x: layers.BatchNormalization(scale=False, center=False)(x),
    "hard swish of a sum": lambda x: activate(
        layers.Add()([x, activate(x, "hard_swish", "a")]), "hard_swish", "b"
    ),
    "dead branch": lambda x: layers.Add()([x, layers.Rescaling(1e-9)(layers.Conv2D(8, 1)(x))]),
}


def network_around(body):
    keras.utils.set_random_seed(0)
    image = keras.Input(PIXELS.shape[1:])
    x = body(layers.Rescaling(3.0)(layers.Conv2D(8, 3, padding="same")(image)))
    return keras.Model(image, layers.Conv2D(5, 1, name="logits")(x))


def error_of(logits, network):
    expected = network(IMAGES).numpy()
    differences = np.asarray(logits) - expected
    return (differences - differences.mean(axis=-1, keepdims=True)).std() / expected.std()


def run_file(graph, int8=None):
    content = write_tflite(graph, 9, ["logits"], int8)
    assert delegation(load_interpreter(content, 1, "test")).partitions == 1
    return Runner(content).run_all([PIXELS])[0]


@pytest.mark.parametrize("name", BODIES)
def test_each_rewrite_keeps_the_function_in_float_and_in_int8(name):
    network = network_around(BODIES[name])
    graph = from_keras(network)
    int8 = quantize(balance(graph, IMAGES), IMAGES)
    assert error_of(run_file(graph), network) < 1e-5
    assert error_of(run(balance(graph, IMAGES), IMAGES), network) < 1e-5
    exported, simulated = (
        run_file(int8.graph, int8),
        run(int8.graph, IMAGES, partial(simulate, int8)).numpy(),
    )
    assert error_of(exported, network) < 0.05
    assert np.abs(exported - simulated).mean() < 0.3 * int8.grids["logits"].scale


REFUSED = {
    "a threshold": lambda x: layers.ReLU(threshold=0.5)(x),
    "both a negative slope and a maximum": lambda x: layers.ReLU(6, 0.1)(x),
    "different strides": lambda x: layers.Conv2D(8, 3, (1, 2))(x),
    "not square": lambda x: layers.MaxPooling2D((2, 3), 1)(x),
    "another axis": lambda x: layers.Concatenate(axis=1)([x, x]),
    "channels first": lambda x: layers.ZeroPadding2D(data_format="channels_first")(x),
    "the activation gelu": lambda x: layers.Activation("gelu")(x),
    "the activation hard_sigmoid": lambda x: layers.Dense(8, activation="hard_sigmoid")(x),
    "an output of the shape": lambda x: layers.Reshape((3, 27, 8))(x),
    "Conv2DTranspose layer": lambda x: layers.Conv2DTranspose(8, 3, padding="same")(x),
    "layers of its own": lambda x: keras.Sequential([layers.ReLU()])(x),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_layer_with_no_exact_translation_is_named(cause):
    with pytest.raises(EdgeSkinError, match=cause):
        from_keras(network_around(REFUSED[cause]))


def test_equalising_saves_a_layer_of_uneven_channels():
    network = network_around(layers.ReLU())
    first, last = from_keras(network)
    uneven = np.geomspace(1, 300, 8).astype(np.float32)
    graph = [
        replace(first, kernel=first.kernel * uneven, bias=first.bias * uneven),
        replace(last, kernel=last.kernel / uneven[:, None]),
    ]
    plain, equalised = quantize(graph, IMAGES), quantize(balance(graph, IMAGES), IMAGES)
    assert error_of(run_file(plain.graph, plain), network) > 0.15
    assert error_of(run_file(equalised.graph, equalised), network) < 0.04


def test_an_outlier_does_not_set_the_range():
    values = np.random.default_rng(0).uniform(0, 1, (8, 512, 512, 1)).astype(np.float32)
    graph = [affine("x", IMAGE, values.shape[1:]), Op("mean", "logits", ("x",), (1, 1, 1))]
    assert choose_grids(graph, tf.constant(values))["x"].high == pytest.approx(1.05, abs=0.01)
    values[0, 0, 0] = 100
    assert choose_grids(graph, tf.constant(values))["x"].high < 60


def test_careful_rounding_beats_nearest_on_inputs_that_are_alike():
    random = np.random.default_rng(0)
    inputs = (random.normal(size=(64, 9, 9, 1)) + random.normal(0, 0.1, (64, 9, 9, 16))).astype(
        "f4"
    )
    op = replace(dense("y", IMAGE, random.normal(size=(16, 32)), np.zeros(32)), shape=(9, 9, 32))
    exact = apply(op, [inputs]).numpy()
    nudged = LayerFit(op, [inputs], [exact]).nudged(op.kernel, np.full(32, 0.1), 127)
    careful, nearest = (
        np.std(apply(replace(op, kernel=kernel.round(1)), [inputs]) - exact)
        for kernel in (nudged, op.kernel)
    )
    assert careful < nearest / 2


def test_a_grid_by_hand():
    assert Grid.covering(-1, 4.1) == Grid(pytest.approx(0.02), -78)
    assert fake_quantize([-9, 0.029, 9.0], Grid(0.02, -78)).numpy() == pytest.approx(
        [-1, 0.02, 4.1]
    )
