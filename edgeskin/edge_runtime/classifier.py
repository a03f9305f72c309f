"""From a photo to an answer."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from edgeskin.arrays import Floats, Pixels
from edgeskin.edge_runtime.card import require_card
from edgeskin.edge_runtime.litert import read_model
from edgeskin.edge_runtime.model_names import resolve_model
from edgeskin.edge_runtime.photo import Photo, load_pixels
from edgeskin.edge_runtime.runner import Runner
from edgeskin.errors import EdgeSkinError
from edgeskin.parallel import ordered_map

BUNDLED_MODEL = resolve_model()


@dataclass(frozen=True)
class Prediction:
    refer: bool  # see a clinician: `malignancy` reaches the model's threshold, or out of scope
    in_scope: bool  # False: unlike anything that the model was trained on, so ignore the rest
    malignancy: float  # the summed probability of the malignant classes
    label: str
    probabilities: dict[str, float]


class Predictor(ABC):
    """What a `Classifier` and an `Ensemble` have in common. Threads may share one."""

    classes: tuple[str, ...]
    malignant: tuple[str, ...]
    display_names: dict[str, str]

    @abstractmethod
    def predict(self, photo: Photo) -> Prediction:
        """Classify a path, a file's bytes, a PIL image or an RGB uint8 array."""

    def predict_many(
        self, photos: Iterable[Photo], workers: int | None = None
    ) -> Iterator[Prediction | EdgeSkinError]:
        """Classify photos on all cores, lazily and in order. A bad one yields its error."""
        return ordered_map(self._attempt, photos, workers)

    def _attempt(self, photo: Photo) -> Prediction | EdgeSkinError:
        try:
            return self.predict(photo)
        except EdgeSkinError as error:
            return EdgeSkinError(str(error))  # The original's traceback would keep the image alive.


class Classifier(Predictor):
    """One model file, or else the bundled one. `average` is over the eight flips and turns."""

    def __init__(
        self, path: str | os.PathLike[str] | None = None, threads: int = 1, *, average: bool = False
    ) -> None:
        self.path = resolve_model(path)
        content = read_model(self.path)
        self.card = require_card(content, self.path)
        self.classes = tuple(self.card.classes)
        self.malignant = tuple(self.card.malignant)
        self.display_names = dict(zip(self.classes, self.card.display_names, strict=True))
        self._runner = Runner(content, threads, self.path)
        self._average = average

    def predict(self, photo: Photo) -> Prediction:
        return self.predict_pixels(
            load_pixels(photo, self.card.image_size_px, framing=self.card.framing)
        )

    def predict_pixels(self, pixels: Pixels) -> Prediction:
        """Classify what the image loader gave."""
        outputs = self._outputs(pixels)
        scores, scope = outputs["probabilities"], outputs["scope"]
        if self._average:
            views = [np.rot90(side, turns) for side in (pixels, pixels[::-1]) for turns in range(4)]
            others = [self._outputs(view)["probabilities"] for view in views[1:]]
            scores = np.mean([scores, *others], axis=0)
        probabilities = dict(zip(self.classes, scores.tolist(), strict=True))
        malignancy = sum(probabilities[name] for name in self.malignant)
        in_scope = float(scope[0]) >= self.card.scope_threshold
        return Prediction(
            refer=not (in_scope and malignancy < self.card.refer_threshold),
            in_scope=in_scope,
            malignancy=float(malignancy),
            label=self.classes[scores.argmax()],
            probabilities=probabilities,
        )

    def _outputs(self, pixels: Pixels) -> dict[str, Floats]:
        values = self._runner.run(np.ascontiguousarray(pixels))
        return dict(zip(self.card.outputs, values, strict=True))
