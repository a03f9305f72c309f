"""Teachers for knowledge distillation (Hinton et al., 2015)."""

from collections.abc import Callable
from pathlib import Path

from edgeskin.edge_runtime.card import require_card
from edgeskin.edge_runtime.litert import read_model
from edgeskin.models import file_spec
from edgeskin.models.backend import tf
from edgeskin.train.devices import bfloat16_is_faster
from edgeskin.train.fast_layers import fast_copy
from edgeskin.train.parents import is_model_file
from edgeskin.train.run import Run
from edgeskin.train.weights import load_network, network_of_file, spec_of

Teacher = Callable[[tf.Tensor], tf.Tensor]  # from a batch of normalised views to their logits


def load_teacher(path: Path, classes: list[str]) -> Teacher:
    """The run or model file at `path`, answering for `classes` in their order."""
    if is_model_file(path):
        card = require_card(read_model(path), path)
        spec, known = file_spec(card.architecture, card.image_size_px), classes
        network = network_of_file(path, classes, any_size=True)
    else:
        run = Run.open(path)
        spec, known = spec_of(run.config), run.config.classes
        network = load_network(run, any_size=True)
    network.trainable = False
    network = fast_copy(network, bfloat16=bfloat16_is_faster(spec))
    columns = [known.index(name) for name in classes]

    def logits(views: tf.Tensor) -> tf.Tensor:
        side = network.input_shape[1] or tf.maximum(tf.shape(views)[1], spec.min_image_size_px)
        views = tf.image.resize(views, (side, side))
        return tf.gather(network(views, training=False), columns, axis=1)

    return logits
