from dataclasses import replace

import numpy as np
import pytest

from edgeskin.train.recipes import Recipe
from edgeskin.train.sampling import plan_sampling

BALANCED = Recipe(source_balance=True)
# One camera took 900 nevi and 100 melanomas, and another 100 of each.
LABELS = np.repeat([0, 1, 0, 1], [900, 100, 100, 100])
SOURCES = np.repeat([0, 1], [1000, 200])


def test_each_source_has_its_own_prior_blended_with_the_pooled_one():
    sampling = plan_sampling(LABELS, SOURCES, 2, replace(BALANCED, class_weighting="none"))
    assert sampling.class_prior == pytest.approx([5 / 6, 1 / 6])
    assert sampling.source_priors[:, 0] == pytest.approx([0.72 + 1 / 6, 0.4 + 1 / 6])


def test_a_large_source_does_not_crowd_out_a_small_one():
    chances = plan_sampling(LABELS, SOURCES, 2, BALANCED).chances
    assert chances[:900].sum() / chances[1000:1100].sum() == pytest.approx(9**0.3)


def test_without_source_balance_sources_make_no_difference():
    sampling = plan_sampling(LABELS, SOURCES, 2, Recipe())
    assert sampling.chances[0] == sampling.chances[1000]
    assert sampling.source_priors == pytest.approx(sampling.class_prior[None])


@pytest.mark.parametrize("weighting", ["resample", "inverse", "none"])
def test_a_class_without_images_gets_a_tiny_prior(weighting):
    priors = plan_sampling(
        LABELS, SOURCES, 3, replace(BALANCED, class_weighting=weighting)
    ).source_priors
    assert ((priors[:, 2] > 0) & (priors[:, 2] < 0.005)).all()
