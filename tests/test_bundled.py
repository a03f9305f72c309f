"""The models in the package."""

import io
import json
from importlib import resources

import numpy as np
import pytest
from PIL import Image, ImageFilter

from edgeskin import Classifier
from edgeskin.benchmarks import QUICK, BenchOptions, bench, read_results
from edgeskin.data.labels import LabelOptions
from edgeskin.edge_runtime.model_names import BUNDLED_MODELS

PICTURE_TYPES = (".png", ".jpg")


def everyday_pictures():
    """Every picture that scikit-image and scikit-learn ship, whole and its middle half."""
    for package in ("skimage.data", "sklearn.datasets.images"):
        for file in resources.files(package).iterdir():
            if file.name.endswith(PICTURE_TYPES):
                picture = Image.open(io.BytesIO(file.read_bytes()))
                yield file.name, picture
                if min(picture.size) >= 200:
                    middle = np.array([1, 1, 3, 3]) * np.tile(picture.size, 2) // 4
                    yield f"the middle of {file.name}", picture.crop(middle.tolist())


def junk_frames():
    random = np.random.default_rng(0)
    for colour in ("black", "white", "grey", "red", "navy", "tan", "pink"):
        yield colour, Image.new("RGB", (600, 450), colour)
    for spread in (5, 30, 100):
        for level in ((10, 10, 10), (200, 150, 140)):
            noise = random.normal(level, spread, (450, 600, 3))
            yield f"noise of {spread} on {level}", noise.clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module", params=BUNDLED_MODELS)
def name(request):
    return request.param


def test_each_is_a_small_int8_file_of_the_seven_classes(name):
    classifier, card = Classifier(name), Classifier(name).card
    assert classifier.path.stat().st_size <= {"default": 25e6, "small": 4e6}[name]
    assert (card.precision, card.leaky_split, card.framing) == ("int8", False, "whole")
    assert card.classes == ["akiec", "bcc", "bkl", "df", "mel", "nv", "vasc"]
    assert card.malignant == ["akiec", "bcc", "mel"]
    assert card.outputs == ["probabilities", "scope", "heat_map"]
    assert card.training["image_kinds"] == ["close-up", "dermoscopy"]


def test_the_default_is_used_when_no_model_is_named(cli, photo):
    classifier = Classifier()
    assert classifier.path == BUNDLED_MODELS["default"] != BUNDLED_MODELS["small"]
    answer = json.loads(cli("predict", photo, "--json").stdout)
    assert answer["probabilities"] == classifier.predict(photo).probabilities
    card = cli("card").stdout
    assert all(words in card for words in ("Non-commercial", "light skin", "not a medical device"))


@pytest.fixture(scope="module")
def answers(name):
    classifier = Classifier(name)
    pictures = dict(everyday_pictures()), dict(junk_frames())
    return [{title: classifier.predict(p) for title, p in each.items()} for each in pictures]


def test_junk_documents_and_landscapes_are_out_of_scope_and_referred(answers):
    everyday, junk = answers
    named = [everyday[n] for n in ("page.png", "text.png", "china.jpg", "grass.png")]
    assert {(answer.in_scope, answer.refer) for answer in [*named, *junk.values()]} == {
        (False, True)
    }


@pytest.mark.xfail(strict=True, reason="a known miss: see docs/results.md")
def test_a_close_up_of_a_cat_is_out_of_scope(answers):
    assert not answers[0]["chelsea.png"].in_scope


@pytest.mark.xfail(strict=True, reason="a known miss: see docs/results.md")
def test_at_most_5_percent_of_everyday_pictures_and_junk_are_in_scope(answers):
    everyday, junk = answers
    passed = [name for name, answer in (everyday | junk).items() if answer.in_scope]
    assert len(everyday) >= 50
    assert len(passed) <= 0.05 * (len(everyday) + len(junk)), passed


@pytest.mark.slow
def test_a_hopelessly_blurred_lesion_is_out_of_scope(name, real_data):
    photos = map(Image.open, sorted(real_data.glob("other-clinics/*/*"))[::5])
    blurred = (photo.filter(ImageFilter.GaussianBlur(photo.height / 30)) for photo in photos)
    assert np.mean([answer.in_scope for answer in Classifier(name).predict_many(blurred)]) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "folders", "rename"),
    [
        (
            "test",
            ["ham10000", "milk10k"],
            {"sccka": "akiec", "ben_oth": "", "inf": "", "mal_oth": ""},
        ),
        ("other-clinics", ["other-clinics"], {}),
        ("phone-photos", ["phone-photos"], {"ak": "akiec", "scc": "akiec"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_they_give_the_published_figures(part, folders, rename, real_data, pytestconfig):
    published = read_results(
        pytestconfig.rootpath / f"comparisons/results/bench/bundled-{part}.json"
    )
    labels = LabelOptions(tuple(rename.items()))
    options = BenchOptions(
        [real_data / each for each in folders], threads=1, rule=QUICK, labels=labels
    )
    for measured, stored in zip(bench(list(BUNDLED_MODELS), options), published, strict=True):
        assert measured.sha256 == stored.sha256
        # Another CPU may find a repeat more or fewer.
        assert measured.accuracy.images == pytest.approx(stored.accuracy.images, rel=0.01)
        assert measured.accuracy.in_scope >= (0.98 if part == "test" else 0.9)
        for key in (
            "balanced_accuracy",
            "refer_sensitivity",
            "refer_specificity",
            "in_scope_fraction",
        ):
            expected = pytest.approx(getattr(stored.accuracy, key).value, abs=0.015)
            assert getattr(measured.accuracy, key).value == expected


@pytest.mark.slow
def test_mediapipe_gives_our_answers(name, assert_mediapipe_agrees):
    assert_mediapipe_agrees(BUNDLED_MODELS[name])
