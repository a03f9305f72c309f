"""The share of a default training step that goes to reading and augmenting its images."""

import sys
import tempfile
import time
from collections import defaultdict

from store import save_result

from edgeskin.train.feed import Feed
from edgeskin.train.learner import Learner
from edgeskin.train.plan import TrainOptions
from edgeskin.train.recipes import Budget
from edgeskin.train.start import train

seconds = defaultdict(list)


def record_time(owner: type, name: str) -> None:
    method = getattr(owner, name)

    def timed(*arguments: object) -> object:
        start = time.perf_counter()
        result = method(*arguments)
        seconds[name].append(time.perf_counter() - start)
        return result

    setattr(owner, name, timed)


if __name__ == "__main__":
    record_time(Feed, "batch")
    record_time(Learner, "step")  # It makes its batch first, and overlaps nothing.
    with tempfile.TemporaryDirectory() as run:
        train(sys.argv[1], run, TrainOptions(budget=Budget(epochs=1)))
    batch_s, step_s = (sum(seconds[name][1:]) for name in ("batch", "step"))
    save_result("input-pipeline", "mobilenetv4", {"share": batch_s / step_s})
    print(f"{batch_s / step_s:.1%} of {1000 * step_s / len(seconds['step']):.0f} ms a step")
