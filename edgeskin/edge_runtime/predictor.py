"""The ways to ask for an answer: of one photo, of many, of several of one lesion, of a video."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from edgeskin.edge_runtime.photo import Photo
from edgeskin.edge_runtime.prediction import Prediction
from edgeskin.errors import EdgeSkinError
from edgeskin.parallel import core_count, ordered_map

STREAM_FRAMES = 8
# Once a video is referred, its malignancy must fall below this fraction of the threshold to end
# the referral. Without the gap, a lesion near the threshold would flicker between two answers.
_REFERRAL_HOLDS_TO = 0.7


class Predictor(ABC):
    """What a `Classifier` and an `Ensemble` have in common. Threads may share one."""

    classes: tuple[str, ...]
    malignant: tuple[str, ...]
    display_names: dict[str, str]
    threads: int | None  # for each photo. None: as many as are free.

    @abstractmethod
    def predict(self, photo: Photo) -> Prediction:
        """Classify a path, a file's bytes, a PIL image or an RGB uint8 array."""

    def predict_many(
        self, photos: Iterable[Photo], workers: int | None = None
    ) -> Iterator[Prediction | EdgeSkinError]:
        """Classify photos on all cores, lazily and in order. A bad one yields its error."""
        workers = workers or max(core_count() // (self.threads or 1), 1)
        return ordered_map(self.attempt, photos, workers)

    def attempt(self, photo: Photo) -> Prediction | EdgeSkinError:
        """As `predict`, but a bad photo's error is returned, not raised."""
        try:
            return self.predict(photo)
        except EdgeSkinError as error:
            return EdgeSkinError(str(error))  # The original's traceback would keep the image alive.

    def predict_lesion(self, photos: Iterable[Photo]) -> Prediction:
        """One answer from several photos of one lesion: the mean of those that are in scope.

        It is out of scope if more than half of the photos are.
        """
        answers = [self._model_answers(photo) for photo in photos]
        if not answers:
            raise EdgeSkinError("A lesion must have one photo or more. Received none.")
        return self._pooled(answers, 1.0)

    def predict_stream(self, frames: Iterable[Photo]) -> Iterator[Prediction]:
        """A steady answer for each frame from the eighth on, which pools the last eight.

        A shorter video gives one answer, when it ends.
        """
        recent: deque[Sequence[Prediction]] = deque(maxlen=STREAM_FRAMES)
        referred = False
        for frame in frames:
            recent.append(self._model_answers(frame))
            if len(recent) == STREAM_FRAMES:
                answer = self._pooled(recent, _REFERRAL_HOLDS_TO if referred else 1.0)
                referred = answer.refer and answer.in_scope
                yield answer
        if 0 < len(recent) < STREAM_FRAMES:
            yield self._pooled(recent, 1.0)

    @abstractmethod
    def _model_answers(self, photo: Photo) -> Sequence[Prediction]:
        """Each model's own answer to the photo."""

    @abstractmethod
    def _pooled(
        self, answers: Sequence[Sequence[Prediction]], threshold_factor: float
    ) -> Prediction:
        """One answer from several photos' `_model_answers`, with referral thresholds scaled."""
