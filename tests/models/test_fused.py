import numpy as np
import pytest

from edgeskin.models.backend import layers, tf
from edgeskin.models.transformer_layers import LayerNorm


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("mixed_bfloat16", 0.1)])
def test_a_fused_layer_has_the_values_and_gradients_of_keras_s(dtype, tolerance):
    random = np.random.default_rng(0)
    x, upstream = tf.constant(random.normal(1, 2, (2, 3, 5, 8)), tf.float32)
    weights = list(random.normal(size=(2, 8)))

    def results(layer):
        layer(x)
        layer.set_weights(weights)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cast(layer(x), tf.float32)
        return [y, *tape.gradient(y, [x, *layer.weights], upstream)]

    expected = results(layers.LayerNormalization(epsilon=1e-6))
    for ours, theirs in zip(results(LayerNorm(dtype=dtype)), expected, strict=True):
        assert ours.numpy() == pytest.approx(theirs.numpy(), abs=tolerance)
