import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edgeskin import Classifier, EdgeSkinError
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.model_names import BUNDLED_MODELS, resolve_model
from tests.edge_runtime.handmade import handmade_model, spot

DRAWINGS = [(label, draw_lesion(label, seed)) for seed in range(500, 510) for label in CLASSES]


def test_labels_and_referrals_are_right(model):
    classifier = Classifier(model)
    answers = [(label, classifier.predict(picture)) for label, picture in DRAWINGS]
    assert np.mean([answer.label == label for label, answer in answers]) >= 0.9
    assert np.mean([answer.refer == (label in ("mel", "bcc")) for label, answer in answers]) >= 0.85
    for _, answer in answers:
        assert sum(answer.probabilities.values()) == pytest.approx(1, abs=1e-5)
        assert answer.malignancy == answer.probabilities["bcc"] + answer.probabilities["mel"]


def test_a_benign_label_is_referred_once_malignancy_reaches_the_threshold(model):
    classifier, nevus = Classifier(model), draw_lesion("nv", 500)
    before = classifier.predict(nevus)
    classifier.card = replace(classifier.card, refer_threshold=before.malignancy)
    after = classifier.predict(nevus)
    assert (before.refer, after.refer, after.label) == (False, True, "nv")


@pytest.mark.parametrize(("low", "high"), [(0, 255), (0, 0), (255, 255)])
def test_noise_and_blank_frames_are_out_of_scope_and_referred(model, low, high):
    answer = Classifier(model).predict(
        np.random.default_rng(0).integers(low, high + 1, (64, 64, 3), np.uint8)
    )
    assert (answer.in_scope, answer.refer) == (False, True)


def test_paths_bytes_images_and_arrays_agree(model, tmp_path):
    path = tmp_path / "a.PNG"
    DRAWINGS[0][1].save(path)
    predict, image = Classifier(model).predict, Image.open(path)
    assert predict(path) == predict(str(path)) == predict(path.read_bytes())
    assert predict(path) == predict(image) == predict(np.asarray(image))


def test_threads_get_their_own_answers(model):
    classifier = Classifier(model)
    pictures = [np.asarray(picture) for _, picture in DRAWINGS] * 10
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(classifier.predict, pictures)) == list(
            map(classifier.predict, pictures)
        )


def test_many_photos_stream_in_order_past_a_bad_one(model):
    classifier = Classifier(model)
    endless = (b"junk" if index == 2 else DRAWINGS[index % 4][1] for index in count())
    first, second, bad, fourth = islice(classifier.predict_many(endless, workers=2), 4)
    assert [first, second, fourth] == [classifier.predict(DRAWINGS[i][1]) for i in (0, 1, 3)]
    assert isinstance(bad, EdgeSkinError)


def test_averaging_makes_the_answer_independent_of_turns(float_model):
    pixels = np.asarray(DRAWINGS[1][1].resize((64, 64)))
    plain, averaged = Classifier(float_model), Classifier(float_model, average=True)
    turned = np.rot90(pixels[::-1])
    assert plain.predict(pixels).probabilities != plain.predict(turned).probabilities
    expected = pytest.approx(averaged.predict(turned).probabilities, abs=1e-6)
    assert averaged.predict(pixels).probabilities == expected


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
@pytest.mark.slow
def test_memory_is_flat_over_20000_predictions(photo, tmp_path):
    model = handmade_model(tmp_path / "m.tflite")
    script = """
import sys
from edgeskin import Classifier
from edgeskin.benchmarks.timing import peak_rss_mb
classifier = Classifier(sys.argv[1])
for count in (1000, 20000):
    assert sum(1 for _ in classifier.predict_many(sys.argv[2] for _ in range(count))) == count
    print(peak_rss_mb())
"""
    output = subprocess.check_output([sys.executable, "-c", script, model, photo])
    early, late = map(float, output.split())
    assert late - early < 2


def test_a_forked_child_can_use_its_parents_threaded_classifier(tmp_path):
    classifier = Classifier(handmade_model(tmp_path / "m.tflite"), threads=2)
    child = multiprocessing.get_context("fork").Process(target=classifier.predict, args=[spot(90)])
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


def test_bundled_models_have_names_and_a_file_can_still_be_called_small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    handmade_model(tmp_path / "small")
    assert Classifier("small").path == BUNDLED_MODELS["small"]
    assert Classifier().path == resolve_model("bundled") == BUNDLED_MODELS["default"]
    assert Classifier("./small").classes == Classifier(Path("small")).classes == ("mel", "nv")


def test_outputs_are_read_by_name(tmp_path):
    usual = Classifier(handmade_model(tmp_path / "a.tflite"))
    other = handmade_model(tmp_path / "b.tflite", outputs=["scope", "heat_map", "probabilities"])
    assert Classifier(other).predict(spot(90)) == usual.predict(spot(90))
