import numpy as np
import pytest

from edgeskin.convert.verify import verify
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


def test_the_temperature_weights_classes_equally():
    # Logits of 2 either way, right on 90% of the common class and 60% of the rare: 75%, or 3 to 1.
    truth = np.array([0] * 1000 + [1] * 10)
    answers = np.array([0] * 900 + [1] * 100 + [1] * 6 + [0] * 4)
    assert fit_temperature(2 * np.eye(2)[answers], truth) == pytest.approx(2 / np.log(3), abs=1e-3)
