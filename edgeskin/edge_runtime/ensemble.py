"""Several model files that answer as one."""

from collections.abc import Sequence

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.edge_runtime.classifier import Classifier
from edgeskin.edge_runtime.photo import Photo
from edgeskin.edge_runtime.prediction import Prediction
from edgeskin.edge_runtime.predictor import Predictor
from edgeskin.errors import EdgeSkinError

RULES = ("majority", "weighted-majority", "weighted-average")
_TIE_BREAK = 1e-6


def member_weights(balanced_accuracies: Sequence[float], class_count: int) -> Floats:
    """Each member's log odds of being right, over chance: optimal for independent voters.

    The weights sum to 1. Nothing in them is fitted, so a small validation set cannot be overfitted.
    """
    right = np.clip(balanced_accuracies, 0.01, 0.99)
    odds: Floats = np.maximum(np.log((class_count - 1) * right / (1 - right)), 1e-3)
    odds /= odds.sum()
    return odds


def combine(rule: str, probabilities: Floats, weights: Floats) -> Floats:
    """From `[members, classes]` to `[classes]`: the weighted mean, or fractions of the vote."""
    mean: Floats = weights @ probabilities
    if rule == "weighted-average":
        return mean
    votes = np.bincount(probabilities.argmax(axis=1), weights, probabilities.shape[1])
    return (1 - _TIE_BREAK) * votes + _TIE_BREAK * mean


class Ensemble(Predictor):
    """Models with the same classes. Each is shown the photo at its own size and framing."""

    def __init__(self, members: Sequence[Classifier], rule: str = "weighted-average") -> None:
        if rule not in RULES:
            raise EdgeSkinError(f"There is no ensemble rule '{rule}'. Choose: {', '.join(RULES)}.")
        if len(members) < 2:
            raise EdgeSkinError(
                f"An ensemble must have two models or more. Received {len(members)}."
            )
        first = members[0]
        for other in members[1:]:
            if (other.classes, other.malignant) != (first.classes, first.malignant):
                raise EdgeSkinError(
                    f"{first.path} and {other.path} differ in their classes, or in which are "
                    "malignant. Combine models of one dataset."
                )
        self.members, self.rule = tuple(members), rule
        self.classes, self.malignant = first.classes, first.malignant
        self.display_names, self.threads = first.display_names, first.threads
        scores = [member.card.verification.get("balanced_accuracy", 0) for member in members]
        self.weights: Floats = (
            np.full(len(members), 1 / len(members))
            if rule == "majority" or not all(scores)  # A card need not have that figure.
            else member_weights(scores, len(self.classes))
        )

    def predict(self, photo: Photo) -> Prediction:
        return self.vote(self._model_answers(photo))

    def vote(self, answers: Sequence[Prediction]) -> Prediction:
        """One answer from the members' own, in their order."""
        rows = np.array([list(answer.probabilities.values()) for answer in answers])
        scores = combine(self.rule, rows, self.weights)
        # Each member has its own thresholds, so these two are voted on. A tie goes the safe way.
        in_scope = bool(self.weights @ [answer.in_scope for answer in answers] > 0.5 + _TIE_BREAK)
        refer = bool(self.weights @ [answer.refer for answer in answers] >= 0.5 - _TIE_BREAK)
        return Prediction(
            refer=refer or not in_scope,
            in_scope=in_scope,
            malignancy=float(self.weights @ [answer.malignancy for answer in answers]),
            label=self.classes[scores.argmax()],
            probabilities=dict(zip(self.classes, scores.tolist(), strict=True)),
            reason=None if in_scope else next((a.reason for a in answers if a.reason), None),
        )

    def _model_answers(self, photo: Photo) -> Sequence[Prediction]:
        inputs = [(member.card.image_size_px, member.card.framing) for member in self.members]
        loaders = dict(zip(inputs, self.members, strict=True))  # Like inputs are decoded once.
        pixels = {each: member.load_pixels(photo) for each, member in loaders.items()}
        pairs = zip(self.members, inputs, strict=True)
        return [member.predict_pixels(pixels[each]) for member, each in pairs]

    def _pooled(
        self, answers: Sequence[Sequence[Prediction]], threshold_factor: float
    ) -> Prediction:
        pairs = zip(self.members, zip(*answers, strict=True), strict=True)
        return self.vote([member.pool(own, threshold_factor) for member, own in pairs])
