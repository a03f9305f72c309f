"""The confusion matrix, and the figures that follow from it. `intervals` has their intervals."""

from typing import Any

import numpy as np

from edgeskin.arrays import Floats, Labels


def confusion(truth: Labels, predicted: Labels, classes: int, weights: Any = None) -> Floats:
    """`[classes, classes]` counts of images. Rows are true classes, and columns predicted ones."""
    counts = np.bincount(truth * classes + predicted, weights, classes * classes)
    return counts.reshape(classes, classes).astype(float)


def ratio(part: Any, whole: Any) -> Floats:
    """`part / whole`, which is NaN, without a warning, where both are 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(part, whole))


def recalls(matrix: Floats) -> Floats:
    """Each class's sensitivity. NaN for a class with no image."""
    return ratio(matrix.diagonal(), matrix.sum(axis=1))


def precisions(matrix: Floats) -> Floats:
    """Each class's precision. It is 0 for a class that has images and is never predicted."""
    present = matrix.sum(axis=1) > 0
    values = recalls(matrix.T)
    return np.where(present, np.nan_to_num(values), values)


def f1_scores(matrix: Floats) -> Floats:
    """Each class's harmonic mean of precision and sensitivity."""
    return ratio(2 * matrix.diagonal(), matrix.sum(axis=0) + matrix.sum(axis=1))


def balanced_accuracy(matrix: Floats) -> float:
    """The mean sensitivity of the classes that have images."""
    return float(recalls(matrix)[matrix.sum(axis=1) > 0].mean())


def accuracy(matrix: Floats) -> float:
    return float(matrix.trace() / matrix.sum())


def equal_class_weights(truth: Labels) -> Floats:
    """A weight for each image, with a sum of 1, that makes every class count the same."""
    weights: Floats = 1 / np.bincount(truth)[truth]
    return ratio(weights, weights.sum())
