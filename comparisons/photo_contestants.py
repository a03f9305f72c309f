"""The contestants of photo_to_answer.py. Each imports only what its own users would.

Usage: python photo_contestants.py NAME MODEL WARM_UP_PHOTO SECONDS PHOTO...
"""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

Answer = Callable[[str], object]


def edgeskin(model: str) -> Answer:
    from edgeskin import Classifier

    return Classifier(model).predict


def mediapipe(model: str) -> Answer:
    import mediapipe as mp
    from mediapipe.tasks.python import BaseOptions, vision

    classifier = vision.ImageClassifier.create_from_options(
        vision.ImageClassifierOptions(BaseOptions(model))
    )
    return lambda path: classifier.classify(mp.Image.create_from_file(path))


def with_litert(model: str, load: Callable) -> Answer:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    image, output = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    size = (int(image["shape"][1]),) * 2

    def answer(path: str) -> object:
        interpreter.set_tensor(image["index"], load(path, size)[None])
        interpreter.invoke()
        return interpreter.get_tensor(output["index"]).argmax()

    return answer


def pillow(model: str) -> Answer:
    import numpy as np
    from PIL import Image

    return with_litert(model, lambda path, size: np.asarray(Image.open(path).resize(size)))


def opencv(model: str, reduced: bool = False) -> Answer:
    import cv2

    cv2.setNumThreads(1)
    flag = cv2.IMREAD_REDUCED_COLOR_8 if reduced else cv2.IMREAD_COLOR
    return with_litert(
        model,
        lambda path, size: cv2.cvtColor(
            cv2.resize(cv2.imread(path, flag), size), cv2.COLOR_BGR2RGB
        ),
    )


CONTESTANTS = {
    "edgeskin": edgeskin,
    "MediaPipe": mediapipe,
    "OpenCV": opencv,
    "OpenCV, reduced decoding": lambda model: opencv(model, reduced=True),
    "Pillow": pillow,
}


def peak_mb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def main(name: str, model: str, warm_up: str, seconds: str, *photos: str) -> None:
    answer = CONTESTANTS[name](model)
    for _ in range(3):
        answer(warm_up)
    before, times, end = peak_mb(), [], time.monotonic() + float(seconds)
    while time.monotonic() < end:
        for photo in photos:
            start = time.perf_counter()
            answer(photo)
            times.append(1000 * (time.perf_counter() - start))
    print(json.dumps({"ms": statistics.median(times), "added_mb": peak_mb() - before}))


if __name__ == "__main__":
    main(*sys.argv[1:])
