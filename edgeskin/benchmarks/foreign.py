"""Someone else's `.tflite` image classifier, made to answer as edgeskin's own do."""

import threading
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from edgeskin.arrays import Floats, Pixels
from edgeskin.data.classes import class_name, display_name
from edgeskin.edge_runtime.classifier import Classifier, Prediction
from edgeskin.edge_runtime.litert import load_interpreter, operations, read_model
from edgeskin.edge_runtime.photo import Framing, Photo, load_pixels
from edgeskin.errors import EdgeSkinError
from edgeskin.model_file.foreign import ForeignOptions

REFER_THRESHOLD = 0.5
_RESHAPING_OPS = ("DELEGATE", "DEQUANTIZE", "QUANTIZE", "RESHAPE", "SQUEEZE")
_SUM_TOLERANCE = 0.05  # An int8 softmax is rounded to steps of 1/256.


class ForeignClassifier:
    """It has no scope score and no threshold, so it refers from a malignancy of 0.5.

    Threads may share one.
    """

    def __init__(
        self, path: Path, options: ForeignOptions, malignant: Collection[str], free_side_px: int
    ) -> None:
        """`options` must hold the labels. `free_side_px` is for a model that takes any size."""
        self.path = path
        labels = [class_name(label) for label in options.labels]
        self.classes = tuple(dict.fromkeys(labels))
        self.malignant = tuple(name for name in self.classes if name in malignant)
        self.display_names = {name: display_name(name) for name in self.classes}
        self._class_of_output = [self.classes.index(label) for label in labels]
        self._content, self._free_side_px = read_model(path), free_side_px
        self._threads = threading.local()
        interpreter = load_interpreter(self._content, 1, path, free_side_px=free_side_px)
        self._threads.interpreter = interpreter
        self._input, *others = interpreter.get_input_details()
        self._output = interpreter.get_output_details()[0]
        shape = self._input["shape"].tolist()
        if others or len(shape) != 4 or shape[0] != 1 or 3 not in (shape[1], shape[3]):
            raise EdgeSkinError(
                f"{path} does not take one RGB picture: its input's shape is {shape}. "
                "Leave out --data to only time it."
            )
        self._channels_first = shape[3] != 3
        self._height, self._width = shape[2:] if self._channels_first else shape[1:3]
        self.side_px: int = max(self._height, self._width)
        self._input_levels = self._scaled_levels(options)
        self._activation = self._missing_activation(interpreter, len(labels))

    def predict(self, photo: Photo) -> Prediction:
        from scipy.special import expit, softmax

        scores = self._run(load_pixels(photo, self.side_px))
        if not np.isfinite(scores).all():
            raise EdgeSkinError(f"{self.path} answers with no number. Check --mean and --std.")
        if self._activation:
            scores = softmax(scores) if self._activation == "softmax" else expit(scores)
        if len(scores) == 1:
            scores = np.append(1 - scores, scores)
        scores = np.bincount(self._class_of_output, scores + 1e-12).astype(float)
        probabilities = dict(zip(self.classes, (scores / scores.sum()).tolist(), strict=True))
        malignancy = float(sum(probabilities[name] for name in self.malignant))
        return Prediction(
            refer=malignancy >= REFER_THRESHOLD,
            in_scope=True,
            malignancy=malignancy,
            label=self.classes[scores.argmax()],
            probabilities=probabilities,
        )

    def _scaled_levels(self, options: ForeignOptions) -> np.ndarray:
        """`[256, 3]`: what the input tensor is given for each level of red, green and blue."""
        levels, dtype = np.arange(256.0).repeat(3).reshape(256, 3), self._input["dtype"]
        if dtype == np.uint8 and not (options.mean or options.std):
            return levels.astype(dtype)  # By TFLite's convention, such a model takes raw pixels.
        if not (options.mean and options.std):
            raise EdgeSkinError(
                f"{self.path} does not say how its input is scaled. Give both --mean and --std, "
                "such as 127.5 and 127.5 for -1 to 1, or 0 and 255 for 0 to 1."
            )
        values = (levels - options.mean) / options.std
        if np.issubdtype(dtype, np.integer):
            scale, zero = self._input["quantization"]
            # An integer input with no scale is raw pixels, which the graph scales by itself.
            values = np.round(values / scale + zero) if scale else levels + np.iinfo(dtype).min
            values = values.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.asarray(values, dtype)

    def _missing_activation(self, interpreter: Any, labels: int) -> str:
        """What turns the outputs into probabilities: "softmax", "sigmoid", or "" if they are."""
        shape = self.side_px, self.side_px, 3
        probes = np.array([self._run(np.full(shape, grey, np.uint8)) for grey in (40, 128, 220)])
        outputs = probes.shape[1]
        if max(outputs, 2) != labels:
            raise EdgeSkinError(
                f"{self.path} has {outputs} output(s), but {labels} label(s) were given. Name "
                "each in order with --labels; for a single output, the negative class first."
            )
        names = [op["op_name"] for op in operations(interpreter)]
        if [name for name in names if name not in _RESHAPING_OPS][-1:] in (
            ["SOFTMAX"],
            ["LOGISTIC"],
        ):
            return ""
        if outputs == 1:
            return "sigmoid"
        # Some converters write a softmax as several operations.
        sum_to_one = np.allclose(probes.sum(axis=1), 1, atol=_SUM_TOLERANCE) and probes.min() >= 0
        return "" if sum_to_one else "softmax"

    def _run(self, square: Pixels) -> Floats:
        if not hasattr(self._threads, "interpreter"):
            self._threads.interpreter = load_interpreter(
                self._content, 1, self.path, quiet=False, free_side_px=self._free_side_px
            )
        interpreter = self._threads.interpreter
        picture = Image.fromarray(square).resize((self._width, self._height))
        values = self._input_levels[np.asarray(picture), np.arange(3)]
        values = values.transpose(2, 0, 1) if self._channels_first else values
        interpreter.set_tensor(self._input["index"], np.ascontiguousarray(values[np.newaxis]))
        interpreter.invoke()
        scores = interpreter.get_tensor(self._output["index"]).ravel().astype(float)
        scale, zero = self._output["quantization"]
        return np.asarray((scores - zero) * scale if scale else scores)


Member: TypeAlias = Classifier | ForeignClassifier  # one model file


def input_of(member: Member) -> tuple[int, Framing]:
    """The side of the model's input square, and how a photo is fitted into it."""
    if isinstance(member, ForeignClassifier):
        return member.side_px, "whole"
    return member.card.image_size_px, member.card.framing
