"""ResNet152V2 (He et al., 2016): Keras's own. timm has no weights for it."""

from edgeskin.models.backend import keras, tf

application = keras.applications.ResNet152V2


def backbone(image: tf.Tensor) -> tf.Tensor:
    return application(include_top=False, weights=None, input_tensor=image).output
