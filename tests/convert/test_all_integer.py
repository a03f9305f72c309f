import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from edgeskin import Classifier
from edgeskin.augmentation.decoys import DECOY_KINDS, decoy
from edgeskin.convert import ConvertOptions, convert
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.runner import Runner
from edgeskin.model_file.model import ModelFile
from edgeskin.model_file.parsed import parse


@pytest.fixture(scope="module")
def file(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("integer") / "model.tflite"
    return convert(run, ConvertOptions("all-integer", out=out)).path


@pytest.fixture(scope="module")
def pixels(file):
    """Lesions, decoys, and pictures as far from any lesion as there are."""
    load, random = Classifier(file).load_pixels, np.random.default_rng(9)
    lesions = [load(draw_lesion(label, 700 + n)) for label in CLASSES for n in range(3)]
    flat = [np.full_like(lesions[0], colour) for colour in ((0, 0, 0), (0, 255, 0), (0, 0, 255))]
    static = 255 * random.integers(0, 2, lesions[0].shape, np.uint8)
    decoys = [decoy(kind, lesions[0], random) for kind in DECOY_KINDS]
    return np.array([*lesions, *decoys, *flat, static])


def assert_same_answers(outputs, expected, tolerance):
    np.testing.assert_allclose(outputs[0], expected[0], atol=tolerance)
    clear = np.abs(expected[1] - 0.5) > 0.2
    assert np.array_equal((outputs[1] >= 0.5)[clear], (expected[1] >= 0.5)[clear])
    assert set((expected[1] >= 0.5)[clear]) == {True, False}


def test_it_has_no_float_and_answers_as_the_int8_file_does(file, model, pixels):
    operators = parse(file.read_bytes(), file).operators
    dtypes = {tensor.dtype for op in operators for tensor in (*op.inputs, *op.outputs)}
    assert not any(dtype.startswith("float") for dtype in dtypes)
    ours, usual = (Runner(path.read_bytes()).run_all([pixels]) for path in (file, model))
    assert_same_answers(ours, usual, 0.003)
    assert Classifier(file).predict(draw_lesion("mel", 700)).refer

    # Read back, as `adapt` does, it is an ordinary int8 model.
    content, card = ModelFile.open(file).assemble()
    assert card.precision == "int8"
    assert_same_answers(Runner(content).run_all([pixels]), ours, 0.003)


@pytest.fixture(scope="module")
def tools(make_venv):
    return make_venv("tflite-micro", "ethos-u-vela")


@pytest.mark.slow
def test_tflite_micro_gives_the_same_answers(file, pixels, tools, tmp_path):
    np.save(tmp_path / "pixels.npy", pixels)
    script = Path(__file__).with_name("run_micro.py")
    shown = subprocess.check_output([tools / "python", script, file, tmp_path / "pixels.npy"])
    outputs = [np.array(rows) for rows in zip(*json.loads(shown), strict=True)]
    assert_same_answers(outputs, Runner(file.read_bytes()).run_all([pixels]), 0.05)


@pytest.mark.slow
def test_vela_puts_every_operation_on_the_npu(file, tools, tmp_path):
    command = [
        tools / "vela",
        file,
        "--accelerator-config",
        "ethos-u55-128",
        "--output-dir",
        tmp_path,
    ]
    assert "CPU operators = 0 " in subprocess.check_output(command, text=True)
