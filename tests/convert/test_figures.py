import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from edgeskin.convert.describe import image_kinds
from edgeskin.convert.verify import Answers, verify
from edgeskin.decision.inputs import NO_CLASS, Truth
from edgeskin.edge_runtime.litert import Delegation
from edgeskin.metrics.temperature import fit_temperature


def answers(labels, classes, sureness=0.1):
    """Each label leads the other classes by `sureness`. The last class is referred."""
    rows = (1 - sureness) / classes + sureness * np.eye(classes)[labels]
    return Answers(rows, labels == classes - 1, np.ones(len(labels), bool), np.zeros(50, bool))


def verification(class_sizes, wrong=0, sureness=0.1, per_lesion=1, **changes):
    """Float is always right. The file calls the last `wrong` images class 0, but refers them."""
    count, labels = len(class_sizes), np.repeat(np.arange(len(class_sizes)), class_sizes)
    from_end = np.arange(len(labels))[::-1]
    truth = Truth(labels, labels == count - 1, from_end // per_lesion, ["a"] * len(labels))
    floats = answers(labels, count, sureness)
    ours = answers(np.where(from_end < wrong, 0, labels), count, sureness)
    ours = replace(ours, **{"refer": floats.refer, **changes})
    return verify("abc"[:count], ours, floats, truth, Delegation(1, ()))


@pytest.mark.parametrize("class_sizes", [[500, 100, 11], [7, 7, 7]])
@pytest.mark.parametrize("wrong", [1, 2, 3])
def test_three_flipped_near_ties_are_no_damage_however_many_points_they_cost(class_sizes, wrong):
    assert verification(class_sizes, wrong).damage() is None


def test_a_fourth_lost_lesion_confirms_a_loss():
    figures = verification([500, 100, 11], 4)
    assert figures.loss_p_value == pytest.approx(1 / 16, abs=0.01)
    assert figures.damage() == "it loses 12.1 points of balanced accuracy"
    assert verification([500, 100, 11], 4, per_lesion=2).damage() is None


def test_few_flips_of_confident_answers_are_damage():
    assert "nats from float's" in verification([7, 7, 7], 2, sureness=0.9).damage()


def test_a_confirmed_loss_under_two_points_is_no_damage():
    assert verification([500, 100, 1000], 50).damage() is None


def test_low_agreement_is_damage():
    assert "label on only 89.0%" in verification([50, 50], 11).damage()


def test_a_changed_scope_or_referral_is_damage():
    index = np.arange(200)
    assert "`in_scope` on only 85.0%" in verification([100, 100], in_scope=index >= 30).damage()
    assert "`refer` on only 85.0%" in verification([100, 100], refer=index >= 70).damage()
    assert (
        "5.0 points fewer of the cancers" in verification([100, 100], refer=index >= 105).damage()
    )
    assert "20% of the generated" in verification([9, 9], decoys_in_scope=index[:50] < 10).damage()


def test_the_referral_s_figures_by_hand():
    # Clinic b's two cancers are of a class that the model lacks, and one is missed.
    labels, sources = np.array([1, 1, 1, 1, 0, 0, NO_CLASS, NO_CLASS]), [*"aaaaaabb"]
    truth = Truth(labels, labels != 0, np.arange(8), sources)
    said = answers(np.array([1, 1, 1, 1, 1, 0, 1, 0]), 2)
    figures = verify("xy", said, said, truth, Delegation(1, ()))
    a, b = figures.referral_by_source.values()
    assert (figures.referral.sensitivity, figures.referral.specificity) == (5 / 6, 0.5)
    assert a.sensitivity_interval == pytest.approx((0.40, 1), abs=0.005)
    assert (b.sensitivity, b.specificity, figures.balanced_accuracy) == (0.5, None, 0.75)
    json.dumps(asdict(figures), allow_nan=False)


def test_a_stray_image_does_not_change_what_a_model_is_for():
    assert image_kinds(["dermoscopy"] * 99 + ["close-up"]) == ("dermoscopy",)
    assert image_kinds(["dermoscopy", "close-up", ""]) == ("close-up", "dermoscopy", "unknown")


def test_the_temperature_weights_classes_equally():
    # Logits of 2 either way, right on 90% of the common class and 60% of the rare: 75%, or 3 to 1.
    truth = np.array([0] * 1000 + [1] * 10)
    answers = np.array([0] * 900 + [1] * 100 + [1] * 6 + [0] * 4)
    assert fit_temperature(2 * np.eye(2)[answers], truth) == pytest.approx(2 / np.log(3), abs=1e-3)
