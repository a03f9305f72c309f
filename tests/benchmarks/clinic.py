"""Datasets and models whose right answers are known, built on the handmade model.

That model refers a spot from a darkness of 37, and calls it a melanoma from 64.
"""

import csv
from dataclasses import replace

import numpy as np
from PIL import Image

from edgeskin.benchmarks import BenchOptions, Rule
from edgeskin.benchmarks.describe import describe_file
from edgeskin.benchmarks.evaluation import evaluate
from edgeskin.data.dataset import open_dataset
from edgeskin.data.seen import Seen
from edgeskin.model_file.model import ModelFile
from edgeskin.progress import SILENT
from tests.edge_runtime.handmade import handmade_model, spot

BRIEF = Rule(5, 0.01, 1)
PASSED, REFERRED, CALLED_MELANOMA = 10, 50, 90


def write_clinic(folder, rows, columns=(), seed=0):
    """Each row is a label, a darkness, and a cell for each of `columns`."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(seed)
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["image", "dx", *columns])
        for n, (label, darkness, *cells) in enumerate(rows):
            pixels = spot(darkness)
            # The model ignores green. This keeps the pictures from being taken for copies.
            pixels[..., 1] = random.integers(0, 255, (8, 8)).repeat(8, 0).repeat(8, 1)
            Image.fromarray(pixels).save(folder / f"p{n:03}.png")
            table.writerow([f"p{n:03}", label, *cells])
    return folder


def write_model(path, data=None, seen=slice(0), **card_changes):
    """A handmade model that was trained on the rows `seen` of `data`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    card_changes.setdefault("verification", {"balanced_accuracy": 0.8})
    model = ModelFile.open(handmade_model(path, **card_changes))
    records = np.array(open_dataset(data).records)[seen] if data else ()
    path.write_bytes(replace(model, seen=Seen.of(records)).assemble()[0])
    return path


def score(models, data, **changes):
    """As `bench`, without the timing, which starts a process for each model."""
    options = BenchOptions(data, **changes)
    return evaluate([describe_file(path, options) for path in models], data, options, SILENT)
