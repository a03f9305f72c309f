"""From a photo to one model's answer."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeskin.arrays import Floats, Pixels
from edgeskin.edge_runtime.card import require_card
from edgeskin.edge_runtime.litert import read_model
from edgeskin.edge_runtime.model_names import resolve_model
from edgeskin.edge_runtime.photo import Photo, load_pixels
from edgeskin.edge_runtime.prediction import Prediction
from edgeskin.edge_runtime.predictor import Predictor
from edgeskin.edge_runtime.reasons import why_not_assessed
from edgeskin.edge_runtime.runner import Runner
from edgeskin.parallel import limited_cores

__all__ = ["Classifier", "Prediction", "Predictor"]


class Classifier(Predictor):
    """One model: a file, "small" for the fastest bundled one, or by default the most accurate.

    `threads` is the most that one photo may use. By default that is every core, except within
    `predict_many`, which gives each photo one. `average` is over the eight flips and turns.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        *,
        average: bool = False,
    ) -> None:
        self.path, self.threads = resolve_model(path), threads
        content = read_model(self.path)
        self.card = require_card(content, self.path)
        self.classes = tuple(self.card.classes)
        self.malignant = tuple(self.card.malignant)
        self.display_names = dict(zip(self.classes, self.card.display_names, strict=True))
        self._runner = Runner(content, threads, self.path)
        self._average = average

    def predict(self, photo: Photo) -> Prediction:
        return self.predict_pixels(self.load_pixels(photo))

    def load_pixels(self, photo: Photo) -> Pixels:
        """The photo as this model's input, `[size, size, 3]`."""
        with limited_cores(self.threads):
            return load_pixels(photo, self.card.image_size_px, framing=self.card.framing)

    def predict_pixels(self, pixels: Pixels) -> Prediction:
        """Classify what `load_pixels` gave."""
        outputs = self._outputs(pixels)
        scores = outputs["probabilities"]
        if self._average:
            views = [np.rot90(side, turns) for side in (pixels, pixels[::-1]) for turns in range(4)]
            others = [self._outputs(view)["probabilities"] for view in views[1:]]
            scores = np.mean([scores, *others], axis=0)
        answer = self._decide(scores, 1.0)
        if not float(outputs["scope"][0]) >= self.card.scope_threshold:  # NaN is out of scope too.
            return replace(answer, refer=True, in_scope=False, reason=why_not_assessed(pixels))
        if "heat_map" not in outputs:
            return answer
        rows = outputs["heat_map"].reshape(math.isqrt(len(outputs["heat_map"])), -1)
        return replace(answer, heat_map=tuple(map(tuple, rows.tolist())))

    def pool(self, answers: Sequence[Prediction], threshold_factor: float = 1.0) -> Prediction:
        """One answer from this model's answers to several photos, as `predict_lesion` gives it."""
        usable = [list(answer.probabilities.values()) for answer in answers if answer.in_scope]
        if 2 * len(usable) < len(answers):
            return [answer for answer in answers if not answer.in_scope][-1]
        return self._decide(np.mean(usable, axis=0), threshold_factor)

    def _decide(self, scores: Floats, threshold_factor: float) -> Prediction:
        """The answer for a picture that is in scope."""
        probabilities = dict(zip(self.classes, scores.tolist(), strict=True))
        malignancy = float(sum(probabilities[name] for name in self.malignant))
        return Prediction(
            refer=not malignancy < threshold_factor * self.card.refer_threshold,
            in_scope=True,
            malignancy=malignancy,
            label=self.classes[scores.argmax()],
            probabilities=probabilities,
        )

    def _outputs(self, pixels: Pixels) -> dict[str, Floats]:
        values = self._runner.run(np.ascontiguousarray(pixels))
        return dict(zip(self.card.outputs, values, strict=True))

    def _model_answers(self, photo: Photo) -> Sequence[Prediction]:
        return [self.predict(photo)]

    def _pooled(
        self, answers: Sequence[Sequence[Prediction]], threshold_factor: float
    ) -> Prediction:
        return self.pool([only for (only,) in answers], threshold_factor)
