"""Several photos of one lesion, videos, heat maps, and why a picture cannot be assessed."""

from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageFilter

from edgeskin import Classifier, EdgeSkinError
from edgeskin.data.synthetic import draw_lesion
from edgeskin.edge_runtime.heat_maps import draw_heat_map
from edgeskin.edge_runtime.reasons import why_not_assessed
from tests.edge_runtime.handmade import BLACK, SKIN, handmade_model, malignancy_of, spot

LESION = draw_lesion("nv", 1, (160, 160))


@pytest.fixture
def classifier(tmp_path):
    return Classifier(handmade_model(tmp_path / "m.tflite"))


def test_a_lesion_gets_the_mean_of_its_photos_that_are_in_scope(classifier):
    answer = classifier.predict_lesion([spot(10), BLACK, spot(90)])
    assert answer.malignancy == pytest.approx((malignancy_of(10) + malignancy_of(90)) / 2, abs=1e-5)
    assert (answer.refer, answer.in_scope, answer.label) == (True, True, "nv")
    assert not classifier.predict_lesion([spot(10), BLACK]).refer


def test_a_lesion_with_mostly_bad_photos_is_referred(classifier):
    answer = classifier.predict_lesion([BLACK, BLACK, spot(10)])
    assert (answer.refer, answer.in_scope, answer.reason) == (True, False, "too_dark")
    with pytest.raises(EdgeSkinError, match="Received none"):
        classifier.predict_lesion([])


def test_a_video_near_the_threshold_does_not_flicker(classifier):
    # The model refers from a darkness of 37.
    frames = [spot(int(darkness)) for darkness in np.random.default_rng(0).integers(28, 45, 100)]

    def flips(answers):
        return sum(a.refer != b.refer for a, b in pairwise(answers))

    assert flips(map(classifier.predict, frames)) > 30
    assert flips(classifier.predict_stream(frames)) <= 1


def test_a_video_follows_the_camera_to_another_lesion_within_eight_frames(classifier):
    frames = [spot(5)] * 8 + [spot(90)] * 8 + [spot(5)] * 8 + [BLACK] * 8
    answers = list(classifier.predict_stream(frames))
    assert len(answers) == 25
    assert [(answer.refer, answer.in_scope) for answer in answers[::8]] == [
        (False, True),
        (True, True),
        (False, True),
        (True, False),
    ]
    assert [answer.refer for answer in classifier.predict_stream([spot(90)] * 3)] == [True]


def test_the_heat_map_is_in_rows_and_only_for_a_picture_in_scope(classifier):
    heat = np.array(classifier.predict(spot(64)[::-1]).heat_map)
    assert heat == pytest.approx(np.kron([[0, 0], [0.5, 0]], np.ones((2, 2))), abs=1e-5)
    assert classifier.predict(BLACK).heat_map is None


@pytest.mark.parametrize("framing", ["whole", "centre"])
def test_heat_is_drawn_over_the_lesion_of_a_sideways_photo(tmp_path, framing):
    exif = Image.Exif()
    exif[0x0112] = 6
    upright = np.hstack([spot(0)[:, :32], spot(120), spot(0)[:, :32]])
    Image.fromarray(upright).rotate(90, expand=True).save(tmp_path / "a.png", exif=exif)
    answer = Classifier(handmade_model(tmp_path / "m", framing=framing)).predict(tmp_path / "a.png")
    drawn = draw_heat_map(tmp_path / "a.png", answer, framing)
    assert drawn.getpixel((240, 60))[1] > 130  # Untinted, its green is 50.
    assert drawn.getpixel((600, 60)) == drawn.getpixel((240, 290)) == SKIN


@pytest.mark.parametrize(
    ("picture", "reason"),
    [
        (LESION.point(lambda level: level // 5), "too_dark"),
        (LESION.crop((0, 0, 24, 24)).resize((160, 160)), "no_lesion"),
        (Image.new("RGB", (70, 70), "white"), "no_lesion"),
        (LESION.filter(ImageFilter.GaussianBlur(5)), "blurred"),
        (LESION, "unfamiliar"),
    ],
)
def test_the_reason_names_the_fault(picture, reason):
    assert why_not_assessed(np.asarray(picture)) == reason
