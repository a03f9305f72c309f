"""Peer for training_race.py: plain Keras `fit`, the paper's recipe, pretrained MobileNetV3.

Usage: python train_keras.py SPLIT.json MINUTES. Prints one JSON line for each validation.
Only the network and its ImageNet weights come from edgeskin.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from edgeskin.models import MODELS
from edgeskin.models.backend import keras, layers, tf
from edgeskin.models.network import build_network, normalise
from edgeskin.models.pretrained import load_pretrained

BATCH_SIZE = 32


def images(rows: list[list]) -> tf.data.Dataset:
    def decode(path: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        whole = tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), 3), (224, 224))
        return tf.cast(whole, tf.uint8), label

    paths, labels = map(list, zip(*rows, strict=True))
    return tf.data.Dataset.from_tensor_slices((paths, labels)).map(decode, tf.data.AUTOTUNE).cache()


class Clock(keras.callbacks.Callback):
    """Scores each epoch for the other callbacks, and ends the run when its time is up."""

    def __init__(self, rows: list[list], seconds: float) -> None:
        super().__init__()
        self.batches = images(rows).batch(BATCH_SIZE).map(lambda x, _: normalise(x))
        self.truth = np.array([label for _, label in rows])
        self.start, self.seconds, self.seen = time.monotonic(), seconds, 0

    def on_train_batch_end(self, batch: int, logs: dict) -> None:
        self.seen += BATCH_SIZE
        self.model.stop_training |= time.monotonic() - self.start >= self.seconds

    def on_epoch_end(self, epoch: int, logs: dict) -> None:
        predicted = self.model.predict(self.batches, verbose=0).argmax(axis=1)
        logs["val_accuracy"] = np.mean(predicted == self.truth)
        line = {
            "minutes": (time.monotonic() - self.start) / 60,
            "images": self.seen,
            "balanced_accuracy": balanced_accuracy_score(self.truth, predicted),
        }
        print(json.dumps(line), flush=True)


def main(split: dict[str, list[list]], seconds: float) -> None:
    keras.utils.set_random_seed(0)
    counts = np.bincount([label for _, label in split["train"]])
    network = build_network(MODELS["mobilenetv3"], len(counts), 224)
    load_pretrained(network, MODELS["mobilenetv3"])
    network.compile(
        keras.optimizers.Adam(1e-3, jit_compile=False),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    augment = keras.Sequential(
        [layers.RandomFlip(), layers.RandomRotation(20 / 360), layers.RandomZoom(0.1)]
    )
    batches = images(split["train"]).shuffle(counts.sum()).batch(BATCH_SIZE, drop_remainder=True)
    batches = batches.map(lambda x, y: (augment(normalise(x), training=True), y), tf.data.AUTOTUNE)
    network.fit(
        batches.prefetch(2),
        epochs=40,
        class_weight=dict(enumerate(counts.sum() / (len(counts) * counts))),
        callbacks=[
            Clock(split["validation"], seconds),
            keras.callbacks.ReduceLROnPlateau("val_accuracy", factor=0.5, patience=2),
            keras.callbacks.EarlyStopping("val_accuracy", patience=5),
        ],
        verbose=0,
    )


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), float(sys.argv[2]) * 60)
