"""Photo to answer: edgeskin against MediaPipe, OpenCV and Pillow, on one model file. Linux only.

Run it on an idle machine, in an environment with edgeskin and mediapipe, and under `unshare -rn`:
MediaPipe reports its use over the network. The 12 MP photos are real 600x450 ones, enlarged, with
grain added.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from photo_contestants import CONTESTANTS
from PIL import Image
from store import save_result

from edgeskin import Classifier
from edgeskin.benchmarks.timing import Rule, time_model
from edgeskin.edge_runtime.folders import find_photos

ROUNDS = 3
MINIMAL_MEDIAPIPE = """
import sys, mediapipe as mp
from mediapipe.tasks.python import BaseOptions, vision
with vision.ImageClassifier.create_from_model_path(sys.argv[1]) as classifier:
    print(classifier.classify(mp.Image.create_from_file(sys.argv[2])).classifications[0])
"""
# A small parent, because a child's peak memory counts its parent's from before the exec.
MEASURE_PROCESS = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(1000 * (time.perf_counter() - start), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def enlarge(photo: Path, size: tuple[int, int], folder: Path) -> Path:
    pixels = np.asarray(Image.open(photo).resize(size, Image.Resampling.BICUBIC), np.float32)
    grain = 3 * np.random.default_rng(0).standard_normal((*pixels.shape[:2], 1), np.float32)
    path = folder / f"{size[0]}-{photo.name}"
    Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return path


def medians(rounds: list[dict]) -> dict:
    return {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}


def in_turns(measures: dict[str, Callable[[], dict]], rounds: int = ROUNDS) -> dict:
    results = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: medians([each[name] for each in results]) for name in measures}


def race(names: list[str], model: Path, warm_up: Path, photos: list[Path]) -> dict:
    def measure(name: str) -> dict:
        script = Path(__file__).with_name("photo_contestants.py")
        core = str(min(os.sched_getaffinity(0)))
        command = [
            "taskset",
            "-c",
            core,
            sys.executable,
            script,
            name,
            model,
            warm_up,
            "1",
            *photos,
        ]
        return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)

    return in_turns({name: lambda name=name: measure(name) for name in names})


def whole_process(*command: object) -> dict:
    output = subprocess.check_output([sys.executable, "-c", MEASURE_PROCESS, *command])
    ms, kilobytes = map(float, output.split())
    return {"ms": ms, "peak_mb": kilobytes * 1024 / 1e6}


def folder_rate(classifier: Classifier, photos: list[Path], workers: int) -> dict:
    start = time.perf_counter()
    count = sum(1 for _ in classifier.predict_many(photos, workers))
    return {"photos_per_s": count / (time.perf_counter() - start)}


def bare_invoke(model: Path) -> dict:
    interpreter = Interpreter(str(model), num_threads=1)
    interpreter.allocate_tensors()
    start = time.perf_counter()
    for _ in range(1500):
        interpreter.invoke()
    return {"ms": (time.perf_counter() - start) / 1.5}


def label_changes(classifier: Classifier, photos: list[Path]) -> dict:
    """A PIL image is decoded in full, and a path by the fast route."""
    changed = sum(
        classifier.predict(p).label != classifier.predict(Image.open(p)).label for p in photos
    )
    return {"photos": len(photos), "changed": changed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("originals", type=Path, help="a folder of 600x450 JPEG photos")
    parser.add_argument("more", type=Path, help="more photos, to enlarge for the label check")
    arguments = parser.parse_args()
    model, small = arguments.model, find_photos([arguments.originals])
    classifier = Classifier(model)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        large = [enlarge(photo, (4000, 3000), scratch) for photo in small]
        warm_up = enlarge(small[0], (320, 240), scratch)
        folder = [
            shutil.copy(p, scratch / f"{i}.jpg") for i, p in enumerate(islice(cycle(small), 1000))
        ]
        more = find_photos([arguments.more])[::-25]
        more = [enlarge(p, ((600, 450), (1600, 1200))[i % 2], scratch) for i, p in enumerate(more)]
        command = Path(sys.executable).with_name("edgeskin"), "predict", small[0], "--model", model
        rule = Rule(1024, 1, 5)
        result = {
            "12 MP": race(list(CONTESTANTS), model, warm_up, large[:4]),
            "600x450": race(
                [name for name in CONTESTANTS if "reduced" not in name], model, warm_up, small
            ),
            "folder": in_turns(
                {f"{n} workers": lambda n=n: folder_rate(classifier, folder, n) for n in (1, 2)}
            ),
            "process": in_turns(
                {
                    "edgeskin": lambda: whole_process(*command),
                    "MediaPipe": lambda: whole_process(
                        sys.executable, "-c", MINIMAL_MEDIAPIPE, model, small[0]
                    ),
                },
                rounds=5,
            ),
            "inference": in_turns(
                {
                    "edgeskin bench": lambda: {
                        "ms": time_model(model, small[0], 1, rule).inference.p50_ms
                    },
                    "bare loop": lambda: bare_invoke(model),
                }
            ),
            "fast decoding": label_changes(classifier, [*small, *large, *more]),
        }
    save_result("photo-to-answer", model.parent.name, result)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
