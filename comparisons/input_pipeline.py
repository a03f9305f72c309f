"""What reading and augmenting images adds to a default training step, at each image size."""

import statistics
import sys
import time

from store import save_result

from edgeskin.models import model_spec
from edgeskin.models.backend import tf
from edgeskin.progress import SILENT
from edgeskin.train.batches import Batches, augmented, cached, labels_of
from edgeskin.train.devices import bfloat16_is_faster
from edgeskin.train.fast_layers import fast_copy
from edgeskin.train.run import Run
from edgeskin.train.step import TrainStep
from edgeskin.train.weights import load_network

ROUNDS, STEPS = 20, 4


def main(run: Run) -> None:
    config, members = run.config, run.members["train"]
    inputs = augmented(cached(members, config, SILENT), config.recipe, 32)
    batches = Batches(inputs, labels_of(members), len(config.classes), config.recipe, 0, 1)
    bfloat16 = bfloat16_is_faster(model_spec(config.model))
    network = fast_copy(load_network(run, any_size=True), bfloat16=bfloat16)
    train_step = TrainStep(network, batches, config.recipe, tf.distribute.get_strategy())
    real, step, fractions = batches.batch, 0, {}
    for done, _ in config.recipe.stages:
        fixed = real(step := step + 2, 0, done)
        times = {real: [], (lambda *_, fixed=fixed: fixed): []}
        for source in list(times) * ROUNDS:
            batches.batch = source
            for _ in range(STEPS):
                start = time.perf_counter()
                train_step.step(step := step + 1, done, 0.0)
                times[source].append(time.perf_counter() - start)
        with_pipeline, without = map(statistics.median, times.values())
        fractions[fixed[0].shape[1]] = 1 - without / with_pipeline
    save_result("input-pipeline", config.model, {"share_by_size_px": fractions})
    print(fractions)


if __name__ == "__main__":
    main(Run.open(sys.argv[1]))
