import shutil
from dataclasses import replace

import numpy as np
import pytest

from edgeskin import Classifier, EdgeSkinError
from edgeskin.convert import converter
from edgeskin.convert.start import ConvertOptions, convert
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.model_file.quantized import Grid
from edgeskin.train.recipes import Budget
from edgeskin.train.run import Member, Run


def spoil(monkeypatch, change):
    original = converter.quantize
    monkeypatch.setattr(converter, "quantize", lambda *arguments: change(original(*arguments)))


def test_a_damaged_model_is_refused_and_the_earlier_file_kept(run, model, tmp_path, monkeypatch):
    def coarsen(good):
        coarse = Grid(good.grids["features"].scale * 900, -128)
        return replace(good, grids={**good.grids, "features": coarse})

    spoil(monkeypatch, coarsen)
    out = shutil.copy(model, tmp_path / "m.tflite")
    with pytest.raises(EdgeSkinError, match=r"is damaged.*worst layers are features .*Add --qat"):
        convert(run, ConvertOptions("int8", out=out, overwrite=True))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [model.read_bytes()]


def test_qat_wins_back_what_quantization_lost(run, float_model, tmp_path, monkeypatch):
    def shake(good):
        random, last = np.random.default_rng(0), good.graph[-1]
        noise = random.normal(0, 40, last.kernel.shape) * good.weight_scales[last.name]
        return replace(good, graph=[*good.graph[:-1], replace(last, kernel=last.kernel + noise)])

    def logits(path):
        """Not probabilities: on such easy pictures they are 0 or 1, whatever the damage."""
        classifier = Classifier(path)
        answers = classifier.predict_many(
            draw_lesion(c, 700 + i) for c in CLASSES for i in range(8)
        )
        logs = np.log([list(answer.probabilities.values()) for answer in answers])
        return (logs - logs.mean(axis=1, keepdims=True)) * classifier.card.temperature

    spoil(monkeypatch, shake)
    plain = convert(run, ConvertOptions("int8", out=tmp_path / "a"))
    tuned = convert(run, ConvertOptions("int8", True, Budget(epochs=20), tmp_path / "b"))
    before, after = (np.mean((logits(c.path) - logits(float_model)) ** 2) for c in (plain, tuned))
    assert after < before / 2
    assert tuned.card.training["quantization_aware"]


def test_float16_is_half_the_size_with_the_same_answers(run, float_model, tmp_path):
    half = convert(run, ConvertOptions("float16", out=tmp_path / "half.tflite"))
    assert half.size_mb < 0.53 * float_model.stat().st_size / 1e6
    for label in CLASSES:
        ours, full = (
            Classifier(path).predict(draw_lesion(label, 700)) for path in (half.path, float_model)
        )
        assert ours.probabilities == pytest.approx(full.probabilities, abs=0.005)


def test_a_moved_and_renamed_dataset_gives_the_same_file(
    run, model, dataset, tmp_path, monkeypatch
):
    monkeypatch.setenv("EDGESKIN_CACHE", str(tmp_path / "empty-cache"))
    lost = Run(run.path, replace(run.config, data=str(tmp_path / "gone")))
    options = ConvertOptions("int8", out=tmp_path / "m.tflite")
    with pytest.raises(EdgeSkinError, match="new place with --data"):
        convert(lost, options)
    moved = shutil.copytree(dataset, tmp_path / "moved")
    (moved / "images").rename(moved / "pictures")
    assert convert(lost, replace(options, data=moved)).path.read_bytes() == model.read_bytes()


def test_malignant_classes_can_be_named(run, tmp_path):
    card = convert(run, ConvertOptions(out=tmp_path / "m", malignant=("Vascular lesion",))).card
    assert card.malignant == ["vasc"]
    assert Classifier(tmp_path / "m").predict(draw_lesion("vasc", 700)).refer
    with pytest.raises(EdgeSkinError, match="'scc', which is not a class"):
        convert(run, ConvertOptions(out=tmp_path / "n", malignant=("scc",)))


def test_calibration_takes_each_class_in_turn():
    members = [
        Member(None, f"{i:03}", label, i) for i, label in enumerate([0] * 90 + [1] * 9 + [2])
    ]
    assert np.bincount([m.label for m in converter.class_balanced(members, 11)]).tolist() == [
        5,
        5,
        1,
    ]
