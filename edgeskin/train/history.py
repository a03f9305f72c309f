"""A run's history, as a table, a picture and TensorBoard events."""

import csv
import io
from collections.abc import Sequence
from dataclasses import asdict, astuple, fields
from pathlib import Path

from edgeskin.files import write_atomically
from edgeskin.models.backend import tf
from edgeskin.train.loop import Point


def write_history(folder: Path, history: Sequence[Point]) -> None:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(field.name for field in fields(Point))
    writer.writerows([round(value, 7) for value in astuple(point)] for point in history)
    write_atomically(folder / "history.csv", table.getvalue().encode())


def draw_curves(folder: Path, history: Sequence[Point], title: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.8), layout="constrained")
    epochs = [point.epoch for point in history]
    for axes, name in zip(figure.subplots(1, 2), ("balanced_accuracy", "loss"), strict=True):
        training = [getattr(point, name) for point in history]
        validation = [getattr(point, f"validation_{name}") for point in history]
        axes.plot(epochs, training, "o-", markersize=3, label="training (augmented)")
        axes.plot(epochs, validation, "s-", markersize=3, label="validation")
        gap = f"generalisation gap, {abs(training[-1] - validation[-1]):.2f} at the end"
        axes.fill_between(epochs, training, validation, color="0.88", label=gap)
        axes.set(xlabel="epoch", ylabel=name.replace("_", " "))
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.15))
    figure.suptitle(title)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    write_atomically(folder / "curves.png", picture.getvalue())


def write_events(folder: Path, point: Point) -> None:
    writer = tf.summary.create_file_writer(str(folder / "tensorboard"))
    with writer.as_default(step=point.images_seen):
        for name, value in asdict(point).items():
            # tf.summary.scalar() needs TensorBoard itself, which TensorFlow does not install.
            plugin = tf.compat.v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"})
            tf.summary.write(name, tf.constant(value, tf.float32), metadata=plugin)
    writer.close()
