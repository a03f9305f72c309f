from dataclasses import astuple

import numpy as np
import pytest
from sklearn import metrics as reference

from edgeskin import EdgeSkinError
from edgeskin.benchmarks.metrics import measure, roc_rates
from edgeskin.benchmarks.outcomes import NO_CLASS, Outcomes
from edgeskin.benchmarks.referral import parse_prevalence, per_thousand, referral_curve
from edgeskin.benchmarks.subgroups import break_down, large_gaps


def outcomes(truth, probabilities, groups=None, in_scope=None):
    """Class 1 is melanoma, and is referred when it is the most probable."""
    truth, classes = np.array(truth), ("nv", "mel", "df", "bkl")[: probabilities.shape[1]]
    groups = np.arange(len(truth)) if groups is None else groups
    in_scope = np.ones(len(truth), bool) if in_scope is None else np.array(in_scope, bool)
    referred = (probabilities.argmax(axis=1) == 1) | ~in_scope
    scores = probabilities[:, 1]
    return Outcomes(classes, truth, truth == 1, groups, probabilities, scores, in_scope, referred)


# 30 true positives, 10 false negatives, 5 false positives and 55 true negatives
WORKED = outcomes([1] * 40 + [0] * 60, np.eye(2)[[1] * 30 + [0] * 10 + [1] * 5 + [0] * 55])


def test_the_worked_example():
    result = measure(WORKED)
    positive = result.classes["mel"]
    assert result.confusion == [[55, 5], [10, 30]]
    assert astuple(result.counts) == (100, 40, 10, 60, 5, 0)
    assert astuple(result.accuracy) == pytest.approx((0.85, 0.765, 0.914), abs=0.001)
    assert (positive.precision, positive.f1) == pytest.approx((6 / 7, 0.8))
    assert positive.sensitivity.value == result.refer_sensitivity.value == 0.75
    assert positive.specificity.value == result.refer_specificity.value == pytest.approx(55 / 60)
    assert result.balanced_accuracy.value == pytest.approx((0.75 + 55 / 60) / 2)
    assert result.malignancy_auc == result.melanoma_auc


def test_a_thousand_patients_by_hand():
    expected = per_thousand(measure(WORKED), 0.04)
    assert expected.cancers_missed.value == pytest.approx(10)
    assert expected.referred.value == pytest.approx(30 + 960 / 12)
    assert expected.referred.low < 110 < expected.referred.high
    assert [parse_prevalence(text) for text in ("4%", " 4 % ", "0.04", "0,04")] == [0.04] * 4
    for text in ("4", "1", "0", "nan", "many"):
        with pytest.raises(EdgeSkinError, match=r"0\.02 or 2%"):
            parse_prevalence(text)


def test_the_macro_auc_is_scikit_learns():
    random = np.random.default_rng(0)
    truth, probabilities = random.choice(4, 200), random.dirichlet([1] * 4, 200)
    expected = reference.roc_auc_score(truth, probabilities, multi_class="ovr")
    assert measure(outcomes(truth, probabilities)).macro_auc == pytest.approx(expected)


def test_more_photos_of_the_same_lesions_do_not_narrow_the_interval():
    truth, predicted = np.arange(40) % 2, np.arange(40) % 3 % 2
    once = measure(outcomes(truth, np.eye(2)[predicted]))
    often = outcomes(truth.repeat(9), np.eye(2)[predicted.repeat(9)], np.arange(40).repeat(9))
    for name in ("balanced_accuracy", "refer_sensitivity", "malignancy_auc", "macro_f1"):
        expected = pytest.approx(astuple(getattr(once, name)))
        assert astuple(getattr(measure(often), name)) == expected


def test_a_class_with_no_image_has_no_figures():
    result = measure(outcomes([0, 0, 1, 1], np.eye(3)[[0, 2, 1, 1]]))
    absent = result.classes["df"]
    assert result.balanced_accuracy.value == 0.75
    assert (absent.sensitivity, absent.precision, absent.f1, absent.auc) == (None,) * 4


def test_one_matched_class_claims_no_precision():
    result = measure(outcomes([1, 1, NO_CLASS, NO_CLASS], np.eye(2)[[1, 1, 1, 0]]))
    assert (result.macro_precision, result.classes["mel"].precision) == (None, None)
    assert result.refer_specificity.value == 0.5


def test_calibration_error_weights_classes_equally():
    # Nine right at 0.9 count as much as the one wrong at 0.7: (0.1 + 0.7) / 2.
    result = measure(outcomes([0] * 9 + [1], np.array([[0.9, 0.1]] * 9 + [[0.7, 0.3]])))
    assert result.calibration_error == pytest.approx(0.4)
    assert np.allclose(list(map(astuple, result.reliability)), [(0.7, 0, 0.5), (0.9, 1, 0.5)])


def test_the_curves_by_hand():
    # From the highest score down: positive, negative, positive, negative.
    scores = np.array([0.9, 0.7, 0.6, 0.2])
    figures = measure(outcomes([1, 0, 1, 0], np.c_[1 - scores, scores])).classes["mel"]
    assert figures.auc == 0.75
    assert figures.roc == [0.5 if rate < 0.5 else 1 for rate in roc_rates()]
    # The last image is out of scope, so it is referred at every threshold.
    curve = referral_curve(outcomes([1, 0, 1, 0], np.c_[1 - scores, scores], None, [1, 1, 1, 0]))
    assert list(map(astuple, curve)) == [(1, 0, 0.5), (0.9, 0.5, 0.5), (0.7, 0.5, 0), (0.6, 1, 0)]


def test_subgroups_by_hand():
    truth = np.arange(45) % 2
    predicted = np.where(np.arange(45) < 8, 0, truth)  # Four of the ten women's cancers are missed.
    traits = [{"sex": "female"}] * 20 + [{"sex": "x"}, {"sex": "y"}] * 5 + [{}] * 15
    subgroups = break_down(outcomes(truth, np.eye(2)[predicted]), traits)
    assert [(g.name, g.images, g.counts.malignant_missed) for g in subgroups["sex"]] == [
        ("female", 20, 4),
        ("not given", 15, 0),
        ("smaller groups", 10, 0),
    ]
    assert subgroups["sex"][0].balanced_accuracy.value == 0.8
    assert large_gaps(subgroups) == []  # So few cancers could differ this much by chance.


def test_a_large_gap_is_pointed_out():
    referred = [1] * 79 + [0] * 21 + [1] * 3 + [0] * 97
    traits = [{"source": "a"}] * 100 + [{"source": "b"}] * 100
    assert large_gaps(break_down(outcomes([0] * 200, np.eye(2)[referred]), traits)) == [
        "By source: 79% of benign images are referred for 'a', against 3% for 'b'."
    ]
