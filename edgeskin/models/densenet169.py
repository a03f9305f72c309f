"""DenseNet-169 (Huang et al., 2017): Keras's own, with Keras's weights."""

from edgeskin.models.backend import keras, tf

application = keras.applications.DenseNet169


def backbone(image: tf.Tensor) -> tf.Tensor:
    return application(include_top=False, weights=None, input_tensor=image).output
