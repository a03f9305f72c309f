import numpy as np
import pytest

from edgeskin.train.rebalance import rebalancing_shift


@pytest.mark.parametrize(("lean", "undone"), [(0.5, 0.5), (0, 0), (-0.5, 0)])
def test_a_lean_towards_the_large_class_is_undone_whatever_the_confidence(lean, undone):
    # Unit normals about -1 and 1: twice the value is the true log odds of even classes.
    truth = np.repeat([0, 1], [18_000, 2_000])
    odds = 2 * np.random.default_rng(0).normal(2 * truth - 1)
    logits = np.c_[np.full(len(truth), lean * np.log(9)), 2.5 * odds]
    small_over_large = np.diff(rebalancing_shift(logits, truth, truth))
    assert small_over_large == pytest.approx(undone * np.log(9), abs=0.15)
