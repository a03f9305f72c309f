import cv2
import numpy as np
import pytest
from PIL import Image

from edgeskin.benchmarks.stress.conditions import CONDITIONS, Alteration
from edgeskin.benchmarks.stress.scene import Scene
from edgeskin.data.synthetic import draw_lesion
from tests.benchmarks.clinic import PASSED, REFERRED, score, write_clinic, write_model

BY_NAME = {condition.name: condition for condition in CONDITIONS}
SCENE = Scene.of(draw_lesion("mel", 3, (320, 240)), 224, seed=1)


def lesion_centre(photo):
    """As fractions of the width and height."""
    rows, columns = np.nonzero(np.asarray(photo)[..., 0] < 120)
    return columns.mean() / photo.width, rows.mean() / photo.height


@pytest.mark.parametrize("size", [(8, 8), (320, 240), (31, 400), (1500, 1000)])
def test_every_condition_changes_any_photo_and_repeats_itself(size):
    scene = Scene.of(draw_lesion("mel", 3).resize(size), 224, seed=1)
    pictures = [scene.photo.tobytes()]
    for condition in CONDITIONS:
        arguments = () if isinstance(condition, Alteration) else (48, "whole")
        first, second = (condition.apply(scene, *arguments) for _ in range(2))
        assert (first.mode, first.tobytes()) == ("RGB", second.tobytes()), condition.name
        pictures.append(first.tobytes())
    assert len(set(pictures)) == len(pictures) or size == (8, 8)


def test_the_lesion_goes_where_the_condition_says():
    wide, tall = (BY_NAME[name].apply(SCENE) for name in ("wide_frame", "tall_frame"))
    assert (wide.size, tall.size) == ((427, 240), (240, 427))
    for along in (lesion_centre(wide)[0], lesion_centre(tall)[1]):
        assert abs(along - 0.5) == pytest.approx(0.29, abs=0.04)
    assert min(abs(x - 0.5) for x in lesion_centre(BY_NAME["off_centre"].apply(SCENE))) > 0.12
    assert np.asarray(BY_NAME["no_lesion"].apply(SCENE))[..., 0].min() > 120


def test_two_stops_dark_is_a_quarter_of_the_light():
    white = Scene.of(Image.new("RGB", (64, 64), "white"), 224, 0)
    assert BY_NAME["dark"].apply(white).getpixel((0, 0)) == (137, 137, 137)  # 0.25, in sRGB


def test_the_opencv_resizer_is_opencvs_on_the_full_size_photo():
    noise = np.random.default_rng(0).integers(0, 256, (450, 600, 3), np.uint8)
    ours = BY_NAME["resize_opencv"].apply(Scene.of(Image.fromarray(noise), 64, 0), 64, "whole")
    assert np.abs(np.asarray(ours, int) - cv2.resize(noise, (64, 64))).max() <= 2


def test_losses_gains_and_refusals_are_counted(tmp_path):
    data = write_clinic(tmp_path / "d", [("mel", REFERRED)] * 3 + [("nv", PASSED)] * 2)
    (result,) = score([write_model(tmp_path / "m.tflite")], data, stress=True)
    found = {
        row.condition: (row.cancers_lost, row.benign_referrals_gained, row.became_cannot_assess)
        for row in result.accuracy.stress
    }
    # The handmade model takes darkness for melanoma, and needs a picture to be redder than blue.
    assert found["bright"] == (3, 0, 0)
    assert found["brown_tint"] == (0, 2, 0)
    assert found["cool"] == (0, 2, 5)
    assert found["resize_lanczos"] == (0, 0, 0)
    assert all(row.simulated for row in result.accuracy.stress)
