import numpy as np
import pytest

from edgeskin.models.backend import keras, layers, tf
from edgeskin.train.fast_layers import working_copy


@pytest.mark.parametrize("side", [1, 4, 9])
@pytest.mark.parametrize(("kernel", "stride"), [(5, 1), (5, 2), (7, 2)])
def test_wide_depthwise_convolutions_have_keras_own_gradients(side, kernel, stride):
    image = keras.Input((None, None, 4))
    network = keras.Model(
        image, layers.DepthwiseConv2D(kernel, stride, "same", use_bias=False)(image)
    )
    copy = working_copy(network, bfloat16=False)
    assert type(copy.layers[1]) is not layers.DepthwiseConv2D
    x = tf.constant(np.random.default_rng(side).normal(size=(2, side, side + 1, 4)), tf.float32)

    def gradients(model):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(tf.sin(model(x)))
        return tape.gradient(loss, [x, *model.weights])

    for ours, theirs in zip(gradients(copy), gradients(network), strict=True):
        assert ours.numpy() == pytest.approx(theirs.numpy(), abs=1e-4)
