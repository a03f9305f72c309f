"""The contestants of photo_to_answer.py. Each imports only what its own users would.

Usage: python photo_contestants.py NAME MODEL SECONDS '{"kind of photo": ["path", ...], ...}'
It prints, for each kind that the contestant takes, the median time and the memory that it adds.
"""

import json
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
RESTARTS, LARGE, SMALL = "12 MP JPEG with restart markers", "12 MP JPEG", "600x450 JPEG"
FRAME, ARRAY, OPENED = "640x480 array", "12 MP array", "12 MP JPEG, from PIL.Image.open"
WEBP, HEIC = "12 MP WebP", "12 MP HEIC"
INFERENCE = "inference"  # on one thread, with no photo
JPEGS = RESTARTS, LARGE, SMALL

# For each kind of photo that a contestant takes, a function of a path or an array.
Answers = dict[str, Callable]


def edgeskin(model: str) -> Answers:
    from PIL import Image

    from edgeskin import Classifier

    predict = Classifier(model).predict
    answers = dict.fromkeys((*JPEGS, FRAME, ARRAY, WEBP, HEIC), predict)
    return answers | {OPENED: lambda path: predict(Image.open(path))}


def litert(model: str, threads: int = CORES) -> tuple[Callable, tuple[int, int]]:
    """A function from RGB pixels to a class, and the size that the pixels must have."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=threads)
    interpreter.allocate_tensors()
    image, output = interpreter.get_input_details()[0], interpreter.get_output_details()[0]

    def classify(pixels: object) -> object:
        interpreter.set_tensor(image["index"], pixels[None])
        interpreter.invoke()
        return interpreter.get_tensor(output["index"]).argmax()

    return classify, (int(image["shape"][1]),) * 2


def pillow(model: str) -> Answers:
    import numpy as np
    import pillow_heif
    from PIL import Image

    pillow_heif.register_heif_opener()
    classify, size = litert(model)
    kinds = *JPEGS, OPENED, WEBP, HEIC
    return dict.fromkeys(kinds, lambda path: classify(np.asarray(Image.open(path).resize(size))))


def opencv(model: str) -> Answers:
    """At its fastest: a JPEG is decoded at the smallest size that still fills the input."""
    import cv2

    classify, size = litert(model)

    def from_file(flag: int) -> Callable:
        return lambda path: classify(
            cv2.cvtColor(cv2.resize(cv2.imread(path, flag), size), cv2.COLOR_BGR2RGB)
        )

    def from_array(pixels: object) -> object:
        return classify(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))

    return {
        **dict.fromkeys((RESTARTS, LARGE), from_file(cv2.IMREAD_REDUCED_COLOR_8)),
        SMALL: from_file(cv2.IMREAD_REDUCED_COLOR_2 if size[0] <= 225 else cv2.IMREAD_COLOR),
        **dict.fromkeys((FRAME, ARRAY), from_array),
        WEBP: from_file(cv2.IMREAD_COLOR),
    }


def mediapipe(model: str) -> Answers:
    import mediapipe as mp
    from mediapipe.tasks.python import vision

    classify = vision.ImageClassifier.create_from_model_path(model).classify
    return dict.fromkeys(JPEGS, lambda path: classify(mp.Image.create_from_file(path)))


def ultralytics(model: str) -> Answers:
    from ultralytics import YOLO

    classifier = YOLO(model, task="classify")
    return dict.fromkeys(JPEGS, lambda path: classifier.predict(path, verbose=False))


def litert_inference(model: str) -> Answers:
    import numpy as np

    classify, size = litert(model, threads=1)
    pixels = np.full((*size, 3), 150, np.uint8)
    return {INFERENCE: lambda _: classify(pixels)}


def onnx_inference(model: str) -> Answers:
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    (image,) = session.get_inputs()
    inputs = {image.name: np.full(image.shape, 0.2, np.float32)}
    return {INFERENCE: lambda _: session.run(None, inputs)}


def executorch_inference(model: str) -> Answers:
    import torch
    from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool
    from executorch.runtime import Runtime

    _unsafe_reset_threadpool(1)
    method = Runtime.get().load_program(model).load_method("forward")
    inputs = [torch.full(method.metadata.input_tensor_meta(0).sizes(), 0.2)]
    return {INFERENCE: lambda _: method.execute(inputs)}


CONTESTANTS = {
    "edgeskin": edgeskin,
    "OpenCV": opencv,
    "Pillow": pillow,
    "MediaPipe": mediapipe,
    "Ultralytics": ultralytics,
    "LiteRT": litert_inference,
    "ONNX Runtime": onnx_inference,
    "ExecuTorch": executorch_inference,
}


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def measure(answer: Callable, paths: list[str], seconds: float) -> dict:
    import numpy as np

    photos = [np.load(path) if path.endswith(".npy") else path for path in paths]
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak to the present size.
    before = megabytes("VmHWM")
    answer(photos[0])
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end or len(times) < 3:
        for photo in photos:
            start = time.perf_counter()
            answer(photo)
            times.append(1000 * (time.perf_counter() - start))
    peak = megabytes("VmHWM")
    return {"ms": statistics.median(times), "added_mb": peak - before, "peak_mb": peak}


def main(name: str, model: str, seconds: str, photos: str) -> None:
    answers, paths = CONTESTANTS[name](model), json.loads(photos)
    kinds = [kind for kind in paths if kind in answers]
    print(json.dumps({kind: measure(answers[kind], paths[kind], float(seconds)) for kind in kinds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
