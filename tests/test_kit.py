import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from edgeskin import Classifier
from edgeskin.kit import write_kit
from tests.edge_runtime.handmade import handmade_model

FORMAT_1 = Path(__file__).parent / "stored/format-1/model-int8.tflite"


@pytest.fixture(
    scope="module", params=["handmade", FORMAT_1, "small"], ids=["whole", "old", "small"]
)
def kit(request, tmp_path_factory):
    model, folder = request.param, tmp_path_factory.mktemp("kit")
    if model == "handmade":
        model = handmade_model(tmp_path_factory.mktemp("model") / "m.tflite")
    write_kit(folder, model)
    cases = json.loads((folder / "expected.json").read_text())["cases"]
    return folder, {case["picture"]: case for case in cases}, Classifier(model)


def failures(kit, prepare):
    """The pictures on which an app that prepares its pixels in this way fails the kit."""
    folder, cases, classifier = kit
    size = (classifier.card.image_size_px,) * 2

    def passes(case):
        pixels = np.asarray(prepare(Image.open(folder / case["picture"]), size))
        error = np.abs(pixels - np.asarray(Image.open(folder / case["input"]), float)).mean()
        answer, expected = classifier.predict(pixels), case["expected"]
        near = pytest.approx(expected["probabilities"], abs=case["probability_tolerance"])
        same = all(getattr(answer, key) == expected[key] for key in ("label", "refer", "in_scope"))
        return error <= case["input_tolerance"] and answer.probabilities == near and same

    return {name for name, case in cases.items() if not passes(case)}


def app(kit, resize=Image.Resampling.HAMMING, *, upright=True, right_framing=True):
    """How an app prepares its pixels. `resize` is a Pillow filter, or a function of an array."""

    def prepare(picture, size):
        picture = ImageOps.exif_transpose(picture) if upright else picture
        if (kit[2].card.framing == "centre") == right_framing:
            picture = ImageOps.fit(picture, (min(picture.size),) * 2)
        return (
            resize(np.asarray(picture), size) if callable(resize) else picture.resize(size, resize)
        )

    return prepare


def test_a_sound_app_with_another_resizer_passes(kit):
    assert failures(kit, app(kit)) == set()
    assert failures(kit, app(kit, lambda *x: cv2.resize(*x, interpolation=cv2.INTER_AREA))) == set()
    assert max(case["probability_tolerance"] for case in kit[1].values()) <= 0.1


def test_only_the_black_picture_is_out_of_scope(kit):
    assert [name for name, c in kit[1].items() if not c["expected"]["in_scope"]] == ["black.png"]


def test_each_common_fault_fails_it(kit):
    assert failures(kit, app(kit, upright=False)) == {"sideways.jpg"}
    assert "wide.png" in failures(kit, app(kit, right_framing=False))
    assert "square.png" in failures(kit, lambda *x: np.asarray(app(kit)(*x))[..., ::-1].copy())


@pytest.mark.parametrize("resize", [Image.Resampling.NEAREST, cv2.resize])
def test_a_resizer_that_skips_pixels_fails_it(kit, resize):
    assert "detail.png" in failures(kit, app(kit, resize))


def test_it_overwrites_nothing(cli, tmp_path):
    assert cli("kit", FORMAT_1, "--out", tmp_path / "kit").returncode == 0
    again = cli("kit", "small", "--out", tmp_path / "kit")
    assert (again.returncode, "already exists" in again.stderr) == (1, True)
