"""The wheel on emulated Raspberry Pi CPUs. The times measured here mean nothing."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from edgeskin import Classifier
from edgeskin.data.synthetic import CLASSES, draw_lesion

pytestmark = pytest.mark.slow


@pytest.fixture(params=["arm64", "armhf"])
def arm(request, wheel):
    """The Debian architecture, and a way to run edgeskin on it."""
    roots = os.environ.get("EDGESKIN_ARM_ROOTS")
    if not roots:
        pytest.skip("EDGESKIN_ARM_ROOTS does not name a folder made by .ci/arm-roots")
    root = Path(roots, request.param)
    subprocess.run([root / "install", wheel], check=True)

    def call(*arguments):
        return subprocess.check_output([root / "python", "-P", "-m", "edgeskin", *arguments])

    return request.param, call


def test_predict_and_bench_agree_with_this_machine(arm, model, tmp_path):
    architecture, edgeskin = arm
    for label in CLASSES:
        draw_lesion(label, 800, (600, 450)).save(tmp_path / f"{label}.jpg")
    answers = list(
        map(json.loads, edgeskin("predict", tmp_path, "--model", model, "--json").splitlines())
    )
    assert len(answers) == len(CLASSES)
    for answer in answers:
        here = Classifier(model).predict(answer["image"])
        assert (answer["label"], answer["refer"]) == (here.label, here.refer)
        assert answer["probabilities"] == pytest.approx(here.probabilities, abs=0.02)
    (result,) = json.loads(edgeskin("bench", model, "--quick", "--threads", "1", "--json"))
    expected = {"arm64": ("aarch64", "ai-edge-litert"), "armhf": ("armv7l", "tflite-runtime")}
    device = result["device"]
    assert (device["machine"], device["runtime"].split()[0]) == expected[architecture]
    assert (device["cpu"], result["pi"] is None) == ("Cortex-A72", False)
    # The 32-bit wheel of tflite-runtime delegates nothing, and bench must say so.
    assert result["xnnpack"]["partitions"] == (1 if architecture == "arm64" else 0)
    assert result["timings"][0]["photo_to_answer"]["queries"] >= 3
