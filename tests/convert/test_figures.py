import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeskin.convert.verify import verify
from edgeskin.decision.referral import refer_threshold
from edgeskin.edge_runtime.litert import Delegation
from edgeskin.metrics.temperature import fit_temperature


def damage(class_sizes, wrong_in_last_class):
    truth = np.repeat(np.arange(len(class_sizes)), class_sizes)
    labels = np.where(np.arange(len(truth))[::-1] < wrong_in_last_class, 0, truth)
    rows, classes = np.eye(len(class_sizes)), "abc"[: len(class_sizes)]
    return verify(
        classes, rows[labels], rows[truth], truth, np.arange(len(truth)), Delegation(1, ())
    ).damage()


def test_one_image_of_a_rare_class_is_no_damage_though_it_costs_three_points():
    assert damage([500, 100, 11], 1) is None


def test_a_confirmed_loss_is_damage():
    assert damage([500, 100, 100], 12) == "it loses 4.0 points of balanced accuracy"


def test_a_confirmed_loss_under_two_points_is_no_damage():
    assert damage([500, 100, 1000], 50) is None


def test_low_agreement_is_damage():
    assert "only 89.0%" in damage([50, 50], 11)


@given(st.integers(0, 999), st.integers(1, 300), st.sampled_from([0, 0.01, 0.3]))
def test_the_threshold_refers_95_percent_of_the_malignant_images(seed, count, noise):
    random = np.random.default_rng(seed)
    floats, malignant = random.uniform(0, 0.5, 400), np.arange(400) < count
    scores = np.abs(floats + random.normal(0, noise, 400))
    assert np.mean(scores[malignant] >= refer_threshold(scores, floats, malignant)) >= 0.95


def test_the_threshold_by_hand():
    # Float misses the lowest 4 of the 100 malignant images, and so passes 9 images in all. The
    # file's scores are half as large, and its 9th and 10th are 0.0045 and 0.005.
    floats, malignant = np.arange(1, 201) / 1000, np.arange(200) % 2 == 1
    assert refer_threshold(floats / 2, floats, malignant) == pytest.approx(0.00475, rel=1e-3)


def test_the_threshold_errs_towards_referring():
    sure = np.array([0.99])
    assert [refer_threshold(sure, sure, np.array([flag])) for flag in (False, True)] == [0, 0.5]


def test_the_temperature_weights_classes_equally():
    # Logits of 2 either way, right on 90% of the common class and 60% of the rare: 75%, or 3 to 1.
    truth = np.array([0] * 1000 + [1] * 10)
    answers = np.array([0] * 900 + [1] * 100 + [1] * 6 + [0] * 4)
    assert fit_temperature(2 * np.eye(2)[answers], truth) == pytest.approx(2 / np.log(3), abs=1e-3)
