import csv
from dataclasses import astuple

import pytest

from edgeskin import EdgeSkinError
from edgeskin.benchmarks import LabelOptions
from edgeskin.benchmarks.wording import scored_on
from tests.benchmarks.clinic import (
    CALLED_MELANOMA,
    PASSED,
    REFERRED,
    score,
    write_clinic,
    write_model,
)
from tests.edge_runtime.handmade import malignancy_of

PAIR = [("mel", CALLED_MELANOMA), ("nv", PASSED)]


@pytest.fixture
def handmade(tmp_path):
    return write_model(tmp_path / "m.tflite")


def test_four_of_four_is_counted_and_is_not_certain(handmade, tmp_path):
    data = write_clinic(
        tmp_path / "d", [("mel", REFERRED)] * 4 + [("nv", PASSED), ("nv", REFERRED)]
    )
    accuracy = score([handmade], data)[0].accuracy
    assert accuracy.summary == "0 of 4 melanoma images not referred; 1 of 2 benign referred"
    assert astuple(accuracy.refer_sensitivity) == pytest.approx((1, 0.40, 1), abs=0.005)
    assert accuracy.classes["mel"].sensitivity.value == 0  # Naming it is another matter.
    assert scored_on(accuracy).startswith("6 images, taken as independent")


@pytest.mark.parametrize(("column", "word"), [("lesion_id", "lesions"), ("patient_id", "patients")])
def test_groups_are_called_what_they_are(handmade, tmp_path, column, word):
    data = write_clinic(tmp_path / "d", [(*row, row[0]) for row in PAIR * 2], [column])
    assert scored_on(score([handmade], data)[0].accuracy).startswith(f"4 images of 2 {word}.")


def test_classes_that_the_model_lacks_count_in_the_referral(handmade, tmp_path):
    others = [("Basal cell carcinoma", PASSED)] * 3 + [("dermatofibroma", REFERRED)]
    (result,) = score([handmade], write_clinic(tmp_path / "d", PAIR + others), thumbnails=True)
    accuracy = result.accuracy
    assert (accuracy.refer_sensitivity.value, accuracy.refer_specificity.value) == (0.25, 0.5)
    assert (accuracy.images, accuracy.counts.images, accuracy.left_out["unknown_class"]) == (
        2,
        6,
        4,
    )
    assert accuracy.confusion == [[1, 0], [0, 1]]
    assert "'bcc' (3 images), 'df' (1 image)" in result.warnings[0]
    assert [(each.truth, each.missed) for each in accuracy.mistakes] == [("bcc", True)] * 3


def test_a_model_with_none_of_the_classes_still_has_referral_figures(tmp_path):
    names = {"classes": ["malignant", "benign"], "malignant": ["malignant"]}
    model = write_model(tmp_path / "m.tflite", **names)
    accuracy = score([model], write_clinic(tmp_path / "d", PAIR))[0].accuracy
    assert (accuracy.malignancy_auc.value, accuracy.balanced_accuracy) == (1, None)


def test_an_undecided_label_stops_until_the_user_decides(handmade, tmp_path):
    data = write_clinic(tmp_path / "d", PAIR + [("Type B", PASSED)] * 2)
    with pytest.raises(EdgeSkinError, match=r"--benign 'type b'.*'type b' \(2 images\).*--rename"):
        score([handmade], data)
    for labels, cancers, matched in (
        (LabelOptions(malignant=("Type B",)), 3, 2),
        (LabelOptions(benign=("Type B",)), 1, 2),
        (LabelOptions(rename=(("Type B", "nv"),)), 1, 4),
    ):
        accuracy = score([handmade], data, labels=labels)[0].accuracy
        assert (accuracy.counts.malignant, accuracy.images) == (cancers, matched)


def test_a_card_decides_its_own_classes_but_cannot_make_a_cancer_benign(tmp_path):
    own = write_model(tmp_path / "a.tflite", classes=["type a", "type b"], malignant=["type a"])
    data = write_clinic(tmp_path / "a", [("Type A", REFERRED), ("Type B", PASSED)])
    assert astuple(score([own], data)[0].accuracy.counts) == (2, 1, 0, 1, 0, 0)
    wrong = write_model(tmp_path / "b.tflite", classes=["bcc", "melanoma"], malignant=["bcc"])
    data = write_clinic(tmp_path / "b", [("bcc", REFERRED), ("MEL", PASSED)])
    (result,) = score([wrong], data)
    assert (result.accuracy.refer_sensitivity.value, result.accuracy.images) == (0.5, 2)
    assert "for benign" in result.warnings[0]


def test_several_datasets_are_pooled_and_broken_down(handmade, tmp_path):
    first = write_clinic(tmp_path / "north/test", PAIR * 5)
    second = write_clinic(tmp_path / "south/test", [("mel", PASSED), ("nv", PASSED)] * 6, seed=1)
    accuracy = score([handmade], [first, second])[0].accuracy
    assert (accuracy.data_title, accuracy.images) == ("north/test + south/test", 22)
    missed = {g.name: g.counts.malignant_missed for g in accuracy.subgroups["dataset"]}
    assert missed == {"north/test": 0, "south/test": 6}


def test_models_are_compared_on_the_images_that_none_has_seen(tmp_path):
    data = write_clinic(tmp_path / "d", [("mel", REFERRED), ("nv", PASSED)] * 20)
    good = write_model(tmp_path / "good.tflite", data, slice(4))
    twin = write_model(tmp_path / "twin.tflite", data, slice(2, 10))
    blind = write_model(tmp_path / "blind.tflite", refer_threshold=0.9)
    results = score([good, twin, blind], data, ensembles=("majority",))
    assert {(r.accuracy.images, r.accuracy.images_sha256) for r in results} == {
        (30, results[0].accuracy.images_sha256)
    }
    assert [results[0].accuracy.left_out[key] for key in ("seen", "other_models")] == [4, 6]
    same, better, _ = results[0].accuracy.comparisons
    assert (same.other_sha256, same.verdict) == (results[1].sha256, "cannot tell them apart")
    assert (better.verdict, better.refer_sensitivity.value) == ("higher referral sensitivity", 1)
    assert (results[3].kind, results[3].accuracy.refer_sensitivity.value) == ("ensemble", 1)
    rest = write_model(tmp_path / "rest.tflite", data, slice(4, 40), architecture="other")
    with pytest.raises(EdgeSkinError, match="bench each model alone"):
        score([good, rest], data)


@pytest.mark.parametrize("marked", [True, False])
def test_folds_pool_into_one_result(tmp_path, marked):
    data = write_clinic(tmp_path / "d", [("mel", REFERRED)] * 9 + [("nv", PASSED)] * 3)
    folds = [
        write_model(
            tmp_path / f"fold{k}.tflite",
            data,
            [row % 3 != k for row in range(12)],
            training={"fold": f"{k + 1}/3"} if marked else {},
            refer_threshold=0.9 if k == 0 else 0.3,  # The first fold misses its three cancers.
        )
        for k in range(3)
    ]
    (pooled,) = score(folds, data)
    assert (pooled.kind, len(pooled.members), pooled.warnings) == ("cross-validation", 3, [])
    assert astuple(pooled.accuracy.counts) == (12, 9, 3, 3, 0, 0)
    (partial,) = score(folds[1:], data)
    assert (partial.accuracy.images, bool(partial.warnings)) == (8, marked)
    assert len(score(folds, write_clinic(tmp_path / "elsewhere", PAIR, seed=1))) == 3


def test_predictions_have_a_row_for_each_model_and_image(handmade, tmp_path):
    other = write_model(tmp_path / "o.tflite", classes=["=cancer", "nv"], malignant=["=cancer"])
    data = write_clinic(tmp_path / "d", [("=cancer", REFERRED), ("nv", PASSED)])
    score([handmade, other], data, predictions=tmp_path / "p.csv")
    with (tmp_path / "p.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(r["model"], r["truth"], r["refer"], r["subset"]) for r in rows] == [
        (str(model), *cells, "test")
        for model in (handmade, other)
        for cells in (("'=cancer", "true"), ("nv", "false"))
    ]
    assert float(rows[0]["p_mel"]) == pytest.approx(malignancy_of(REFERRED), abs=1e-5)
    assert (rows[0]["image"], rows[2]["p_mel"]) == (str(data / "p000.png"), "")
    assert rows[0]["group"] != rows[1]["group"]
