"""Latency and memory, measured in a fresh process. Run as a script, this is that process.

It imports only the runtime, so that the rest of `benchmarks` does not count towards the memory.
"""

import json
import re
import subprocess
import sys
import time
from array import array
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edgeskin.edge_runtime.card import read_card
from edgeskin.edge_runtime.classifier import Classifier
from edgeskin.edge_runtime.litert import load_interpreter, read_model
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.errors import EdgeSkinError

_WARM_UP_FRACTION = 0.05
_MIN_QUERIES = 3
FREE_SIDE_PX = 224  # for a model that takes pictures of any size


@dataclass(frozen=True)
class Rule:
    """Measure until both minimums are met, or until the cap."""

    min_queries: int
    min_seconds: float
    max_seconds: float


MLPERF_MOBILE = Rule(1024, 60, 120)
QUICK = Rule(50, 0.5, 2)


@dataclass(frozen=True)
class Latency:
    p50_ms: float
    p90_ms: float
    p99_ms: float
    queries: int
    seconds: float


@dataclass(frozen=True)
class Timing:
    threads: int
    load_ms: float
    first_inference_ms: float
    inference: Latency
    photo_to_answer: Latency | None  # None: the model does not take one square RGB picture
    peak_rss_mb: float | None  # the whole process; None where the system does not say
    model_rss_mb: float | None  # what loading and running the model added


def time_model(
    model: Path,
    photo: Path,
    threads: int,
    rule: Rule,
    *,
    average: bool = False,
    free_side_px: int = FREE_SIDE_PX,
) -> Timing:
    """With `average`, photo to answer takes in all eight views; `inference` is always one."""
    request = json.dumps([str(model), str(photo), threads, asdict(rule), average, free_side_px])
    # -P keeps this file's folder off the import path.
    command = [sys.executable, "-P", __file__, request]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        cause = process.stderr.strip().rpartition("\n")[2] or f"exit code {process.returncode}"
        raise EdgeSkinError(f"{model} could not be timed ({cause}). Check it and the free memory.")
    timing = json.loads(process.stdout)
    for key in ("inference", "photo_to_answer"):
        timing[key] = timing[key] and Latency(**timing[key])
    return Timing(**timing)


def measure_latency(
    call: Callable[[], object], rule: Rule, clock: Callable[[], float] = time.perf_counter
) -> Latency:
    """Time `call` again and again, after a warm-up, until `rule` is met."""
    warm = clock() + _WARM_UP_FRACTION * rule.min_seconds
    call()
    while clock() < warm:
        call()
    durations, start, elapsed = array("d"), clock(), 0.0
    while len(durations) < _MIN_QUERIES or (
        elapsed < rule.max_seconds
        and (elapsed < rule.min_seconds or len(durations) < rule.min_queries)
    ):
        before = clock()
        call()
        after = clock()
        durations.append((after - before) * 1000)
        elapsed = after - start
    p50, p90, p99 = np.percentile(durations, [50, 90, 99]).tolist()
    return Latency(p50, p90, p99, len(durations), elapsed)


def peak_rss_mb() -> float | None:
    """The most memory that this process has held so far. None where the system does not say."""
    if sys.platform == "linux":  # Its getrusage() would count the parent process's peak too.
        peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return int(peak[0]) * 1024 / 1e6 if peak else None
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return None


def _measure_here(
    model: Path, photo: Path, threads: int, rule: Rule, average: bool, free_side_px: int
) -> Timing:
    empty_mb = peak_rss_mb()
    start = time.perf_counter()
    content = read_model(model)
    ours = read_card(content, model) is not None
    interpreter = load_interpreter(content, threads, model, free_side_px=free_side_px)
    load_ms = (time.perf_counter() - start) * 1000
    for tensor in interpreter.get_input_details():
        ramp = np.resize(np.arange(101, dtype=tensor["dtype"]), tensor["shape"])
        interpreter.set_tensor(tensor["index"], ramp)
    start = time.perf_counter()
    interpreter.invoke()
    first_ms = (time.perf_counter() - start) * 1000
    loaded_mb = peak_rss_mb()
    inference = measure_latency(interpreter.invoke, rule)
    answer: Callable[[Path], object] | None
    if ours:
        del interpreter, content
        answer = Classifier(model, threads, average=average).predict
    else:
        answer = _foreign_answer(interpreter)
    return Timing(
        threads,
        load_ms,
        first_ms,
        inference,
        measure_latency(lambda: answer(photo), rule) if answer else None,
        peak_rss_mb(),
        loaded_mb - empty_mb if loaded_mb and empty_mb else None,
    )


def _foreign_answer(interpreter: Any) -> Callable[[Path], object] | None:
    """Photo to answer for someone else's model. Only the time matters, so pixels go unscaled."""
    tensor, *others = interpreter.get_input_details()
    shape, output = tensor["shape"].tolist(), interpreter.get_output_details()[0]["index"]
    size_px = max(shape, default=0)
    axes = {(1, size_px, size_px, 3): (0, 1, 2), (1, 3, size_px, size_px): (2, 0, 1)}.get((*shape,))
    if others or axes is None:
        return None

    def answer(photo: Path) -> object:
        pixels = load_pixels(photo, size_px).transpose(axes)[np.newaxis]
        interpreter.set_tensor(tensor["index"], np.ascontiguousarray(pixels, tensor["dtype"]))
        interpreter.invoke()
        return interpreter.get_tensor(output).argmax()

    return answer


if __name__ == "__main__":
    _model, _photo, _threads, _rule, *_rest = json.loads(sys.argv[1])
    _timing = _measure_here(Path(_model), Path(_photo), _threads, Rule(**_rule), *_rest)
    print(json.dumps(asdict(_timing)))
