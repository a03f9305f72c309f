import numpy as np
import pytest

from edgeskin.models.backend import keras, layers, tf
from edgeskin.models.blocks import conv_bn
from edgeskin.train.fast_layers import fast_copy


@pytest.mark.parametrize("side", [1, 4, 9])
@pytest.mark.parametrize(("kernel", "stride"), [(5, 1), (5, 2), (7, 2)])
def test_wide_depthwise_convolutions_have_keras_own_gradients(side, kernel, stride):
    image = keras.Input((None, None, 4))
    network = keras.Model(
        image, layers.DepthwiseConv2D(kernel, stride, "same", use_bias=False)(image)
    )
    copy = fast_copy(network, bfloat16=False)
    assert type(copy.layers[1]) is not layers.DepthwiseConv2D
    x = tf.constant(np.random.default_rng(side).normal(size=(2, side, side + 1, 4)), tf.float32)

    def gradients(model):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(tf.sin(model(x)))
        return tape.gradient(loss, [x, *model.weights])

    for ours, theirs in zip(gradients(copy), gradients(network), strict=True):
        assert ours.numpy() == pytest.approx(theirs.numpy(), abs=1e-4)


def test_the_bfloat16_copy_has_the_float32_networks_outputs_and_gradients():
    """Forced, so that it also runs, emulated, on a CPU without bfloat16 instructions."""
    keras.utils.set_random_seed(0)
    image = keras.Input((8, 8, 3))
    x = layers.Activation("swish")(layers.Conv2D(8, 3)(image))
    x = layers.DepthwiseConv2D(3, 2, "same", use_bias=False)(x)
    network = keras.Model(image, layers.Dense(2, name="logits")(layers.GlobalAveragePooling2D()(x)))
    copy = fast_copy(network, bfloat16=True)
    assert [layer.compute_dtype for layer in copy.layers[1:3]] == ["bfloat16"] * 2
    assert type(copy.layers[2]) is not layers.Activation
    images = tf.random.normal((4, 8, 8, 3)) * 3

    @tf.function
    def figures(model):
        with tf.GradientTape() as tape:
            logits = model(images)
        return [logits, *tape.gradient(logits, model.weights)]

    for ours, exact in zip(figures(copy), figures(network), strict=True):
        assert ours.dtype == tf.float32
        assert np.linalg.norm(ours - exact) < 0.03 * np.linalg.norm(exact)


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.03)])
def test_frozen_batch_norm_is_folded_in_and_follows_weights_that_are_set_later(bfloat16, tolerance):
    image = keras.Input((8, 8, 3))
    frozen = conv_bn(image, ("conv", "frozen"), 8, 3, 2, activation=None)
    network = keras.Model(image, conv_bn(frozen, ("next", "trained"), 4, activation=None))
    network.get_layer("frozen").trainable = False
    copy, random = fast_copy(network, bfloat16=bfloat16), np.random.default_rng(0)
    assert type(copy.get_layer("frozen")) is not layers.BatchNormalization
    assert type(copy.get_layer("trained")) is layers.BatchNormalization
    weights = [random.uniform(0.1, 2, weight.shape) for weight in network.weights]
    images = random.normal(size=(4, 8, 8, 3)).astype(np.float32)
    for model in (network, copy):
        model.set_weights(weights)
    ours, exact = (tf.cast(m(images, training=True), tf.float32) for m in (copy, network))
    assert np.linalg.norm(ours - exact) < tolerance * np.linalg.norm(exact)
