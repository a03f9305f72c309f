"""Run folders and model files of every released format. Never regenerate what is in `stored/`."""

from pathlib import Path

import pytest

from edgeskin import Classifier
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.models.network import normalise
from edgeskin.train.run import Run
from edgeskin.train.weights import load_network


@pytest.mark.parametrize("folder", sorted(Path(__file__).with_name("stored").iterdir()))
def test_it_still_opens_and_answers(folder):
    run, classifier = Run.open(folder), Classifier(folder / "model-int8.tflite")
    trained, tuned = run.seen()
    assert len(trained.digests) == len(run.members["train"])
    assert len(tuned.digests) == len(run.members["validation"])
    assert run.summary().epochs == 60
    network = load_network(run)
    for index, label in enumerate(CLASSES):
        picture = draw_lesion(label, 0)
        assert classifier.predict(picture).label == label
        assert (
            network(normalise(load_pixels(picture, 32, framing=run.config.framing)[None]))
            .numpy()
            .argmax()
            == index
        )


def test_a_format_1_run_gains_no_setting_that_it_never_had():
    config = Run.open(Path(__file__).with_name("stored") / "format-1").config
    recipe = config.recipe
    assert (recipe.averaging, recipe.rebalance, recipe.source_balance) == (False, False, False)
    assert (recipe.mixup, recipe.sharpness, recipe.decoys, recipe.wide_frames) == (0, 0, 0, 0)
    assert (config.framing, config.data, config.benign) == ("centre", ["data"], [])
