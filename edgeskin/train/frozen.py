"""A frozen backbone's features, computed once and kept in the run until it ends."""

import io
from pathlib import Path

import numpy as np

from edgeskin.arrays import Floats, Labels
from edgeskin.data.cache import CachedImages
from edgeskin.files import write_atomically
from edgeskin.models.backend import keras
from edgeskin.models.network import normalise
from edgeskin.progress import Progress
from edgeskin.train.batches import Inputs
from edgeskin.train.run import reading
from edgeskin.train.validation import BATCH_SIZE, forward

FEATURES_FOLDER = "features"
_IMAGES_PER_FILE = 8 * BATCH_SIZE
_DROPPED_FRACTION = 0.3


def with_dropout(features: Floats) -> Inputs:
    """Dropout on the features, in place of augmentation. It also hardens the head for int8."""

    def inputs(indices: Labels, _done: float, random: np.random.Generator) -> Floats:
        kept = random.random((len(indices), features.shape[1])) >= _DROPPED_FRACTION
        thinned: Floats = (features[indices] - mean) * kept / (1 - _DROPPED_FRACTION) + mean
        return thinned

    mean = features.mean(axis=0)
    return inputs


def frozen_features(
    backbone: keras.Model, subsets: dict[str, CachedImages], run: Path | None, progress: Progress
) -> dict[str, Floats]:
    """Each subset's features. With a `run` to keep them in, an interruption loses only seconds."""
    compute = forward(backbone)
    width = backbone.output_shape[-1]
    features = {
        name: np.empty((len(images), width), np.float32) for name, images in subsets.items()
    }
    parts = [
        (name, range(start, min(start + _IMAGES_PER_FILE, len(images))))
        for name, images in subsets.items()
        for start in range(0, len(images), _IMAGES_PER_FILE)
    ]
    for name, rows in progress.track("Computing features", parts, len(parts)):
        path = run and run / FEATURES_FOLDER / f"{name}-{rows.start}.npy"
        if path and path.exists():
            with reading(path):
                features[name][rows] = np.load(path)
            continue
        batches = (rows[start : start + BATCH_SIZE] for start in range(0, len(rows), BATCH_SIZE))
        features[name][rows] = compute(normalise(subsets[name].take(batch)) for batch in batches)
        if path:
            content = io.BytesIO()
            np.save(content, features[name][rows])
            write_atomically(path, content.getvalue())
    return dict(features)
