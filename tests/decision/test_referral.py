from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeskin.decision.inputs import Truth
from edgeskin.decision.referral import cancers_needed, fit_referral


def truth(malignant, sources=None, lesions=None):
    malignant, count = np.asarray(malignant, bool), len(malignant)
    lesions = np.arange(count) if lesions is None else np.asarray(lesions)
    return Truth(malignant.astype(int), malignant, lesions, sources or [""] * count)


def threshold(scores, **known):
    return fit_referral(np.asarray(scores), truth([True] * len(scores), **known)).threshold


def evenly(count, top=0.5):
    """The k-th lowest of these is `top * k / (count + 1)`."""
    return list(np.arange(1, count + 1) / (count + 1) * top)


@given(st.integers(0, 999), st.integers(1, 300), st.sampled_from([0, 0.01, 0.3]))
def test_the_threshold_refers_95_percent_of_the_malignant_images(seed, count, noise):
    random = np.random.default_rng(seed)
    floats, malignant = random.uniform(0, 0.5, 400), np.arange(400) < count
    scores = np.abs(floats + random.normal(0, noise, 400))
    referral = fit_referral(scores, truth(malignant), float_scores=floats)
    assert np.mean(scores[malignant] >= referral.threshold) >= 0.95


def test_the_worst_source_sets_the_threshold():
    scores = np.array(evenly(900) + evenly(99, top=0.1))
    referral = fit_referral(scores, truth([True] * 999, ["home"] * 900 + ["away"] * 99))
    assert (referral.set_by, referral.cancers, referral.caution) == ("away", 999, "")
    assert referral.threshold == pytest.approx(0.05 * 0.1, rel=1e-3)


def test_many_easy_cancers_do_not_hide_a_class_that_is_missed():
    scores, labels = np.array(evenly(900) + evenly(99, top=0.1)), np.repeat([1, 4], [900, 99])
    referral = fit_referral(scores, replace(truth([True] * 999), labels=labels))
    assert referral.set_by == 4
    assert referral.threshold == pytest.approx(0.07 * 0.1, rel=1e-3)


@given(st.integers(0, 999), st.sampled_from([0, 0.01, 0.1]))
def test_each_class_of_cancer_is_referred_93_percent_of_the_time(seed, noise):
    random = np.random.default_rng(seed)
    labels = np.repeat(range(3), random.integers(99, 400, 3))
    floats = random.uniform(0, 0.5, len(labels)) ** random.uniform(0.3, 3, 3)[labels]
    scores = np.abs(floats + random.normal(0, noise, len(labels)))
    known = replace(truth([True] * len(labels)), labels=labels)
    referred = scores >= fit_referral(scores, known, float_scores=floats).threshold
    assert min(referred[labels == label].mean() for label in range(3)) >= 0.92  # 93, less a lesion


def test_one_odd_cancer_of_a_tiny_source_does_not_set_the_threshold_but_many_do():
    sources = ["large"] * 500 + ["tiny"] * 8
    assert threshold(evenly(500) + [1e-4] + [0.4] * 7, sources=sources) > 0.015
    assert threshold(evenly(500) + [1e-4] * 8, sources=sources) < 1e-4


def test_more_photos_of_the_same_lesions_are_no_more_evidence():
    scores, lesions = np.repeat(evenly(12), 10), np.repeat(range(12), 10)
    referral = fit_referral(scores, truth([True] * 120, lesions=lesions))
    assert referral.cancers == 12
    assert "few cancers (12)" in referral.caution
    assert referral.threshold <= scores.min() < threshold(scores) + 1e-4


@pytest.mark.parametrize("count", [4, 15, 40, 300])
def test_new_cancers_are_referred_as_asked_four_times_in_five(count):
    # For scores that are uniform from 0 to 0.5, a threshold t misses the fraction 2t.
    samples = np.random.default_rng(0).uniform(0, 0.5, (200, count))
    missed = np.array([2 * threshold(scores) for scores in samples])
    assert np.mean(missed <= 0.05) >= 0.74
    assert missed.mean() > (0.035 if count == 300 else 0.01)  # Nor does it refer everyone.


def test_rounding_noise_in_the_deciding_image_does_not_move_the_threshold_past_others():
    floats, malignant = np.arange(1, 2001) / 4000, np.arange(2000) % 10 == 9
    clean = fit_referral(floats, truth(malignant)).threshold
    noisy = floats.copy()
    noisy[np.flatnonzero(malignant & (floats < clean))[-1] + np.array([0, 10])] -= 0.002
    alone = fit_referral(noisy, truth(malignant)).threshold
    guarded = fit_referral(noisy, truth(malignant), float_scores=floats).threshold
    assert abs(guarded - clean) < 0.0004 < 0.0015 < abs(alone - clean)


def test_the_threshold_errs_towards_referring():
    assert fit_referral(np.array([0.99]), truth([False])).threshold == 0
    assert threshold([0.99] * 100) == 0.5


def test_cancers_needed_by_hand():
    assert cancers_needed(0.95) == 32  # 0.95 ** 32 is the first power under 0.2.
