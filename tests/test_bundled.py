"""The model in the package."""

import io
import json
from importlib import resources

import numpy as np
import pytest
from PIL import Image, ImageFilter

from edgeskin import Classifier
from edgeskin.benchmarks.scoring import Scorer
from edgeskin.benchmarks.unseen import unseen_records
from edgeskin.data.dataset import open_dataset
from edgeskin.edge_runtime.classifier import BUNDLED_MODEL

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


def test_it_is_used_when_no_model_is_named(cli, photo):
    classifier = Classifier()
    assert classifier.path == BUNDLED_MODEL
    assert BUNDLED_MODEL.stat().st_size <= 5_000_000
    assert (classifier.card.precision, classifier.card.leaky_split) == ("int8", False)
    answer = json.loads(cli("predict", photo, "--json").stdout)
    assert answer["probabilities"] == classifier.predict(photo).probabilities
    card = cli("card").stdout
    assert all(words in card for words in ("Non-commercial", "light skin", "not a medical device"))


@pytest.fixture(scope="module")
def answers():
    classifier = Classifier()
    pictures = dict(everyday_pictures()), dict(junk_frames())
    return [{name: classifier.predict(p) for name, p in each.items()} for each in pictures]


def test_junk_documents_and_landscapes_are_out_of_scope_and_referred(answers):
    everyday, junk = answers
    named = [everyday[n] for n in ("page.png", "text.png", "china.jpg", "grass.png")]
    assert {(answer.in_scope, answer.refer) for answer in [*named, *junk.values()]} == {
        (False, True)
    }


def test_a_close_up_of_a_cat_is_out_of_scope(answers):
    assert not answers[0]["chelsea.png"].in_scope


@pytest.mark.xfail(strict=True, reason="a known miss: see docs/results.md")
def test_at_most_5_percent_of_everyday_pictures_and_junk_are_in_scope(answers):
    everyday, junk = answers
    passed = [name for name, answer in (everyday | junk).items() if answer.in_scope]
    assert len(everyday) >= 50
    assert len(passed) <= 0.05 * (len(everyday) + len(junk)), passed


@pytest.mark.slow
def test_real_lesions_are_in_scope_unless_hopelessly_blurred(real_data):
    classifier, ham = Classifier(), open_dataset(real_data / "ham10000")
    assert Scorer(ham).score(classifier).in_scope >= 0.98
    assert Scorer(open_dataset(real_data / "other-clinics")).score(classifier).in_scope >= 0.9
    photos = (Image.open(r.sample.image.path) for r in unseen_records(ham, [classifier])[0][::10])
    blurred = (photo.filter(ImageFilter.GaussianBlur(photo.height / 30)) for photo in photos)
    assert np.mean([answer.in_scope for answer in classifier.predict_many(blurred)]) <= 0.05


@pytest.mark.slow
def test_it_gives_the_published_figures(real_data, pytestconfig):
    published = pytestconfig.rootpath / "comparisons/results/bench/bundled.json"
    (stored,) = json.loads(published.read_text())
    measured = Scorer(open_dataset(real_data / "ham10000")).score(Classifier())
    assert measured.images == stored["accuracy"]["images"]
    for name in ("balanced_accuracy", "refer_sensitivity", "refer_specificity"):
        expected = pytest.approx(stored["accuracy"][name]["value"], abs=0.015)
        assert getattr(measured, name).value == expected


@pytest.mark.slow
def test_mediapipe_gives_our_answers(assert_mediapipe_agrees):
    assert_mediapipe_agrees(BUNDLED_MODEL)
