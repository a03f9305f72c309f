from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from edgeskin.edge_runtime.litert import load_interpreter
from edgeskin.model_file.graph import IMAGE, PIXEL_SCALE, Op, affine
from edgeskin.model_file.parsed import parse
from edgeskin.model_file.quantized import Grid, Quantized
from edgeskin.model_file.writer import write_tflite

GRAPH = [
    replace(affine("x", IMAGE, (4, 4, 3)), kind="conv", kernel=np.eye(3)[None, None]),
    Op("mul", "square", ("x", "x"), (4, 4, 3)),
    Op("mean", "mean", ("square",), (1, 1, 3)),
]


def int8_file(square_scale):
    grids = {name: Grid(PIXEL_SCALE, 0) for name in (IMAGE, "x", "mean")}
    grids["square"] = Grid(square_scale, 0)
    return write_tflite(GRAPH, 4, ["mean"], Quantized(GRAPH, grids, {"x": np.full(3, 1 / 127)}))


def versions(content):
    model = schema.ModelT.InitFromPackedBuf(content)
    (entry,) = (each for each in model.metadata if each.name == b"min_runtime_version")
    runtime = bytes(model.buffers[entry.buffer].data).rstrip(b"\0").decode()
    return {op.name: op.version for op in parse(content, "it").operators}, runtime


@pytest.mark.parametrize(("scale", "mul", "runtime"), [(0.01, 2, "1.14.0"), (1e-5, 3, "1.15.0")])
def test_a_product_needs_version_3_only_if_it_enlarges_its_integers(scale, mul, runtime):
    expected = {"QUANTIZE": 1, "CONV_2D": 3, "MUL": mul, "MEAN": 2, "DEQUANTIZE": 2}
    assert versions(int8_file(scale)) == (expected, runtime)


def test_the_signature_names_the_input_and_the_outputs():
    interpreter = load_interpreter(write_tflite(GRAPH, 4, ["x", "mean"]), 1, "it")
    pixels = np.full((1, 4, 4, 3), 192, np.uint8)
    outputs = interpreter.get_signature_runner("serving_default")(image=pixels)
    assert {name: value.mean() for name, value in outputs.items()} == {"x": 0.5, "mean": 0.25}


@pytest.mark.slow
def test_the_versions_are_those_of_tensorflow_s_converter():
    from edgeskin.models.backend import tf

    @tf.function(autograph=False, input_signature=[tf.TensorSpec((1, 4, 4, 3))])
    def network(x):
        x = tf.nn.conv2d(x, np.ones((2, 2, 3, 3), np.float32), 1, "SAME")
        return tf.reduce_mean(x * tf.sigmoid(x), (1, 2), keepdims=True)

    stock = tf.lite.TFLiteConverter.from_concrete_functions(
        [network.get_concrete_function()], tf.Module()
    )
    stock.optimizations, stock.inference_input_type = [tf.lite.Optimize.DEFAULT], tf.uint8
    stock.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    stock.representative_dataset = lambda: [
        [np.linspace(-1, 1, 48, dtype="f4").reshape(1, 4, 4, 3)]
    ]
    theirs, runtime = versions(stock.convert())
    del theirs["LOGISTIC"]
    assert versions(int8_file(0.01)) == (theirs, runtime)
