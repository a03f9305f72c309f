import numpy as np
import pytest

from edgeskin.decision.feature_statistics import FeatureStatistics
from edgeskin.decision.inputs import NO_CLASS, Truth


def summary(features, labels, lesions=None, sources=None):
    labels = np.asarray(labels)
    lesions = np.arange(len(labels)) if lesions is None else np.asarray(lesions)
    truth = Truth(labels, labels == 1, lesions, sources or [""] * len(labels))
    return FeatureStatistics.of(features, truth)


def test_the_stored_summary_has_the_means_and_the_covariance():
    random = np.random.default_rng(0)
    labels, mixing = np.arange(4000) % 2, random.normal(size=(3, 80))
    features = random.normal(size=(4000, 3)) @ mixing + random.normal(size=(4000, 80))
    stored = FeatureStatistics.from_bytes(
        summary(features + 5 * labels[:, None], labels).to_bytes()
    )
    assert stored.means == pytest.approx(np.outer(stored.labels, [5] * 80), abs=0.25)
    covariance = stored.components.T @ stored.components + np.diag(stored.residual**2)
    assert covariance == pytest.approx(np.cov(features.T), abs=0.2)


def test_nothing_stored_describes_fewer_than_ten_lesions():
    # Class 1 has many photos of three lesions, and the second source has too few of class 0.
    labels = [0] * 24 + [1] * 30 + [2] * 8
    lesions = [*range(24), *[30, 31, 32] * 10, *range(40, 48)]
    features = np.random.default_rng(0).normal(size=(62, 100))
    stored = summary(features, labels, lesions, ["a"] * 20 + ["b"] * 42)
    assert (list(stored.labels), list(stored.lesions)) == ([0, NO_CLASS], [20, 15])
    assert len(stored.components) == 3
    assert summary(features[24:54], labels[24:54], lesions[24:54]) is None


def test_the_summary_is_at_most_100_bytes_a_feature():
    features = np.random.default_rng(0).normal(size=(2100, 400))
    sources = [str(index % 10) for index in range(2100)]
    assert len(summary(features, np.arange(2100) % 7, sources=sources).to_bytes()) < 100 * 400
