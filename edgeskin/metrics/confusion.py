"""The confusion matrix, the figures that follow from it, and their spread under resampling."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from edgeskin.arrays import Floats, Labels

RESAMPLES = 1000


def confusion(truth: Labels, predicted: Labels, classes: int, weights: Any = None) -> Floats:
    """Rows are true classes and columns predicted ones."""
    counts = np.bincount(truth * classes + predicted, weights, classes * classes)
    return counts.reshape(classes, classes).astype(float)


def ratio(part: Any, whole: Any) -> Floats:
    """NaN where there is nothing to divide by."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(part, whole))


def recalls(matrix: Floats) -> Floats:
    return ratio(matrix.diagonal(), matrix.sum(axis=1))


def precisions(matrix: Floats) -> Floats:
    """0 for a class that is present and never predicted, as is usual."""
    present = matrix.sum(axis=1) > 0
    values = recalls(matrix.T)
    return np.where(present, np.nan_to_num(values), values)


def specificities(matrix: Floats) -> Floats:
    others = matrix.sum() - matrix.sum(axis=1)
    return 1 - ratio(matrix.sum(axis=0) - matrix.diagonal(), others)


def f1_scores(matrix: Floats) -> Floats:
    return ratio(2 * matrix.diagonal(), matrix.sum(axis=0) + matrix.sum(axis=1))


def macro(values: Floats, matrix: Floats) -> float:
    """The mean over the classes that the data holds."""
    return float(values[matrix.sum(axis=1) > 0].mean())


def balanced_accuracy(matrix: Floats) -> float:
    return macro(recalls(matrix), matrix)


def accuracy(matrix: Floats) -> float:
    return float(matrix.trace() / matrix.sum())


def equal_class_weights(truth: Labels) -> Floats:
    """A weight for each image, with a sum of 1, that makes every class count the same."""
    weights: Floats = 1 / np.bincount(truth)[truth]
    return ratio(weights, weights.sum())


def resampled_weights(groups: Labels) -> Iterator[Labels]:
    """How often each image is drawn in each bootstrap resample. A lesion is drawn whole."""
    names, members = np.unique(groups, return_inverse=True)
    generator = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        drawn = generator.integers(len(names), size=len(names))
        yield np.bincount(drawn, minlength=len(names))[members]
