from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm
from sklearn import metrics as reference

from edgeskin.metrics import intervals, paired


def hits(count, total):
    return np.arange(total) < count


@pytest.mark.parametrize(("count", "total"), [(4, 4), (0, 4), (1, 1), (0, 1), (3, 7), (107, 111)])
def test_independent_images_get_the_exact_binomial_interval(count, total):
    found = intervals.proportion(hits(count, total), np.arange(total))
    assert astuple(found) == pytest.approx(
        (count / total, *binomtest(count, total).proportion_ci())
    )


def test_four_of_four_is_not_certain_in_any_figure():
    truth, groups = np.arange(8) % 2, np.arange(8)
    assert intervals.proportion(hits(4, 4), groups[:4]).low == pytest.approx(0.40, abs=0.005)
    assert intervals.auc(truth == 1, truth * 1.0, groups).low < 0.4
    for name in ("balanced_accuracy", "macro_precision", "f1", "fowlkes_mallows"):
        figure = getattr(intervals, name)(truth, truth, groups)
        assert (figure.value, figure.high, figure.low < 0.7) == (1, 1, True), name


def test_photos_of_one_lesion_or_patient_count_once():
    four_lesions = intervals.proportion(hits(40, 40), np.arange(4).repeat(10))
    assert four_lesions.low == pytest.approx(0.40, abs=0.005)
    assert intervals.proportion(hits(40, 40), np.maximum(np.arange(40), 36)).low < 0.1
    truth = np.arange(8) % 2
    four_patients = intervals.balanced_accuracy(truth, truth, np.arange(8) // 2)
    assert four_patients.low == pytest.approx(0.40, abs=0.005)


def test_undefined_figures_are_none():
    assert intervals.proportion(hits(0, 0), np.arange(0)) is None
    assert intervals.auc(hits(3, 3), np.ones(3), np.arange(3)) is None


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=1, max_size=25))
def test_values_are_scikit_learns_and_lie_inside_their_intervals(rows):
    truth, predicted, groups = np.array(rows).T
    precision, recall, f1, images = reference.precision_recall_fscore_support(
        truth, predicted, labels=np.unique(truth), average=None, zero_division=0
    )
    pairs = [
        (intervals.balanced_accuracy(truth, predicted, groups), recall.mean()),
        (intervals.macro_precision(truth, predicted, groups), precision.mean()),
        (intervals.f1(truth, predicted, groups), f1.mean()),
        (intervals.f1(truth, predicted, groups, weighted=True), np.average(f1, weights=images)),
        (intervals.fowlkes_mallows(truth, predicted, groups), np.sqrt(precision * recall).mean()),
    ]
    if auc := intervals.auc(truth > 1, predicted * 1.0, groups):
        pairs.append((auc, reference.roc_auc_score(truth > 1, predicted)))
    for found, expected in pairs:
        assert found.value == pytest.approx(expected)
        assert 0 <= found.low <= found.value <= found.high <= 1
        assert found.high - found.low > 0.2  # There are at most four groups.


@pytest.mark.parametrize("lesions", [10, 200])
def test_intervals_cover_the_truth_without_being_needlessly_wide(lesions):
    random, shift, trials = np.random.default_rng(0), 2.0, 150
    true = [norm.cdf(shift / 2), norm.cdf(shift / 2**0.5)]
    true.append(true[1] - norm.cdf(shift / 2))
    found = []
    for _ in range(trials):
        groups = np.arange(lesions).repeat(random.integers(1, 5, lesions))
        truth = (groups < 0.3 * lesions).astype(int)
        noise = 0.8 * random.normal(size=lesions)[groups] + 0.6 * random.normal(size=len(groups))
        scores = shift * truth + noise
        worse = scores + random.normal(size=len(groups))
        figures = (
            intervals.balanced_accuracy(truth, (scores > shift / 2).astype(int), groups),
            intervals.auc(truth == 1, scores, groups),
            paired.auc_difference(truth == 1, scores, worse, groups),
        )
        found.append([astuple(figure) for figure in figures])
    values, lows, highs = np.transpose(found, (2, 0, 1))
    assert ((lows <= true) & (true <= highs)).mean(axis=0).min() >= 0.94
    if lesions == 200:
        assert ((highs - lows).mean(axis=0) < 1.6 * 2 * 1.96 * values.std(axis=0)).all()


def test_a_paired_difference_counts_only_where_the_models_differ():
    groups = np.arange(200)
    gain = paired.proportion_difference(hits(110, 200), hits(100, 200), groups)
    assert (gain.value, paired.is_clear(gain)) == (0.05, True)
    assert not paired.is_clear(paired.proportion_difference(hits(103, 200), hits(100, 200), groups))
    one_patient = np.where((groups >= 100) & (groups < 110), 100, groups)
    assert not paired.is_clear(
        paired.proportion_difference(hits(110, 200), hits(100, 200), one_patient)
    )


def test_agreeing_on_four_images_does_not_show_that_models_are_equal():
    same = paired.proportion_difference(hits(4, 4), hits(4, 4), np.arange(4))
    assert astuple(same) == pytest.approx((0, -0.6, 0.6), abs=0.005)


def test_the_difference_in_balanced_accuracy_by_hand():
    truth = np.array([0] * 90 + [1] * 30)
    gain = paired.balanced_accuracy_difference(truth, truth, 0 * truth, np.arange(120))
    loss = paired.balanced_accuracy_difference(truth, 0 * truth, truth, np.arange(120))
    assert (gain.value, paired.is_clear(gain)) == (0.5, True)
    assert astuple(loss) == pytest.approx((-0.5, -gain.high, -gain.low))
