"""Teachers for knowledge distillation (Hinton et al., 2015)."""

from collections.abc import Callable
from pathlib import Path

from edgeskin.models.backend import tf
from edgeskin.train.parents import is_model_file
from edgeskin.train.run import Run
from edgeskin.train.weights import load_network, network_of_file, spec_of

Teacher = Callable[[tf.Tensor], tf.Tensor]  # from a batch of normalised views to their logits


def load_teacher(path: Path, classes: list[str]) -> Teacher:
    """The run or model file at `path`, answering for `classes` in their order."""
    if is_model_file(path):
        network, columns = network_of_file(path, classes), list(range(len(classes)))
        smallest_px = network.input_shape[1]
    else:
        run = Run.open(path)
        network = load_network(run, any_size=True)
        columns = [run.config.classes.index(name) for name in classes]
        smallest_px = spec_of(run.config).min_image_size_px

    def logits(views: tf.Tensor) -> tf.Tensor:
        side = network.input_shape[1] or tf.maximum(tf.shape(views)[1], smallest_px)
        views = tf.image.resize(views, (side, side))
        return tf.gather(network(views, training=False), columns, axis=1)

    return logits
