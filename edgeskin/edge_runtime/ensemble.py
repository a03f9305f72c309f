"""Several model files that answer as one."""

from collections.abc import Sequence

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.edge_runtime.classifier import Classifier, Prediction, Predictor
from edgeskin.edge_runtime.photo import Photo, load_pixels
from edgeskin.errors import EdgeSkinError

RULES = ("majority", "weighted-majority", "weighted-average")
_TIE_BREAK = 1e-6


def member_weights(balanced_accuracies: Sequence[float], class_count: int) -> Floats:
    """Each member's log odds of being right, over chance: optimal for independent voters.

    They have no free parameter, so a validation set with ten images of a class cannot overfit them.
    """
    right = np.clip(balanced_accuracies, 0.01, 0.99)
    odds: Floats = np.maximum(np.log((class_count - 1) * right / (1 - right)), 1e-3)
    odds /= odds.sum()
    return odds


def combine(rule: str, probabilities: Floats, weights: Floats) -> Floats:
    """One row from the members' rows: their weighted mean, or each class's share of the vote."""
    mean: Floats = weights @ probabilities
    if rule == "weighted-average":
        return mean
    votes = np.bincount(probabilities.argmax(axis=1), weights, probabilities.shape[1])
    return (1 - _TIE_BREAK) * votes + _TIE_BREAK * mean


class Ensemble(Predictor):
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
        self.display_names = first.display_names
        scores = [member.card.verification["balanced_accuracy"] for member in members]
        self.weights: Floats = (
            np.full(len(members), 1 / len(members))
            if rule == "majority"
            else member_weights(scores, len(self.classes))
        )

    def predict(self, photo: Photo) -> Prediction:
        sizes = [(member.card.image_size_px, member.card.framing) for member in self.members]
        pixels = {size: load_pixels(photo, size[0], framing=size[1]) for size in set(sizes)}
        pairs = zip(self.members, sizes, strict=True)
        return self.vote([member.predict_pixels(pixels[size]) for member, size in pairs])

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
        )
