"""A network's weights on disk, by layer name."""

from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from edgeskin.errors import EdgeSkinError
from edgeskin.files import write_atomically
from edgeskin.model_file.graph import LOGITS
from edgeskin.models import model_spec
from edgeskin.models.backend import keras, tf
from edgeskin.models.network import build_network
from edgeskin.train.run import WEIGHTS, Run, reading


def save_weights(network: keras.Model, path: Path, notes: dict[str, str]) -> None:
    arrays = {name: np.ascontiguousarray(weight) for name, weight in _named(network).items()}
    write_atomically(path, save(arrays, notes))


def read_notes(path: Path) -> dict[str, str]:
    with reading(path), safe_open(path, "numpy") as file:
        return dict(file.metadata())


def load_network(run: Run, *, any_size: bool = False) -> keras.Model:
    """The run's network, with its best weights."""
    config = run.config
    size_px = None if any_size else config.image_size_px
    network = build_network(model_spec(config.model), len(config.classes), size_px)
    inherit_weights(network, config.classes, run)
    return network


def inherit_weights(network: keras.Model, classes: list[str], parent: Run) -> None:
    """Copy a run's weights. In the last layer, only those of the classes that both have."""
    path = parent.path / WEIGHTS
    if not path.exists():
        raise EdgeSkinError(
            f"{parent.path} has no weights yet. Go on with `edgeskin train --resume`."
        )
    with reading(path):
        stored = load_file(path)
        for name, weight in _named(network).items():
            value = stored[name]
            if name.startswith(f"{LOGITS}/"):
                value = weight.numpy()
                for column, label in enumerate(classes):
                    if label in parent.config.classes:
                        value[..., column] = stored[name][..., parent.config.classes.index(label)]
            weight.assign(value)


def _named(network: keras.Model) -> dict[str, tf.Variable]:
    return {
        f"{layer.name}/{weight.name.rpartition('/')[2].partition(':')[0]}": weight
        for layer in network.layers
        for weight in layer.weights
    }
