from types import SimpleNamespace

import numpy as np
import pytest

from edgeskin.models.backend import keras, layers
from edgeskin.train.weight_averaging import WeightAverage, batch_norm_settler


def walked(steps, wanted=True):
    """The average after the one weight has had each value until each share of the run."""
    network = keras.Sequential([layers.Dense(1, use_bias=False, input_shape=(1,))])
    average = WeightAverage(network, wanted=wanted)
    for share, value in steps:
        network.set_weights([np.array([[value]])])
        average.update(share)
    return average.weights()[0].item(), average.middle


def test_each_weight_counts_by_its_share_of_the_run_cubed():
    # The integral of the cube gives the spans 1, 15 and 240 parts of 256.
    steps = [(0.25, 256), (0.5, 512), (1, 16)]
    assert walked(steps) == pytest.approx((1 + 30 + 15, 0.8))
    assert walked(steps[:2]) == pytest.approx((16 + 480, 0.4))
    assert walked(steps, wanted=False) == (16, None)


def test_batch_norm_is_measured_anew_and_nothing_else_moves():
    network = keras.Sequential([layers.BatchNormalization(momentum=0.8, input_shape=(1,))])
    feed = SimpleNamespace(
        batch=lambda step, replica, share, mixed: (np.float32([[4], [8]]) * share, 0)
    )
    batch_norm_settler(network, feed)(0.5)
    assert np.concatenate(network.get_weights()) == pytest.approx([1, 0, 3, 1], abs=0.01)
