"""The one training loop: for whole networks, frozen backbones and quantization-aware tuning."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from edgeskin.errors import EdgeSkinError
from edgeskin.progress import Progress
from edgeskin.train.recipes import Budget, Recipe
from edgeskin.train.step import TrainStep
from edgeskin.train.validation import Scores

SAVE_EVERY_S = 90.0
_WARM_UP_FRACTION = 0.03
_PLATEAU_PATIENCE = 2
_PLATEAU_FACTOR = 0.5
_LONG_EPOCH_STEPS = 200


@dataclass(frozen=True)
class Point:
    """A line of the history. Training figures are means over the steps since the last line."""

    epoch: float
    minutes: float
    images_seen: int
    learning_rate: float
    loss: float
    balanced_accuracy: float
    validation_loss: float
    validation_calibrated_loss: float
    validation_accuracy: float
    validation_balanced_accuracy: float


@dataclass
class Position:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0.0
    validated_step: int = 0
    validated_share: float = 0.0  # the fraction of the budget that was spent at that step
    loss_sum: float = 0.0  # of the steps since then
    right_sum: float = 0.0  # the same for the balanced accuracy
    stale: int = 0  # validations since the best one
    plateaus: int = 0  # how often the `plateau` schedule has halved the learning rate
    finished: bool = False
    history: list[Point] = field(default_factory=list)


class Checkpoints:
    """Where the loop saves its best weights and its position. This base keeps only the score."""

    best = -math.inf

    def restore(self, train_step: TrainStep) -> Position:
        return Position()

    def keep_best(self, score: float, point: Point) -> None:
        self.best = score

    def save(self, train_step: TrainStep, position: Position) -> None:
        """Called after each validation, and every minute or two."""


def fit(
    train_step: TrainStep,
    validate: Callable[[], Scores],
    budget: Budget,
    checkpoints: Checkpoints,
    progress: Progress,
) -> Position:
    """Train until the budget is spent or the patience runs out, validating on the way."""
    recipe, per_epoch = train_step.recipe, train_step.batches.steps_per_epoch
    at = checkpoints.restore(train_step)
    clock: float | None = None  # The first step compiles the graph, and is not counted.
    saved_s = at.seconds
    done = budget.fraction_spent(at.step / per_epoch, at.seconds)
    while not at.finished:
        rate = learning_rate(recipe, done, at.plateaus)
        loss, right = train_step.step(at.step, done, rate)
        _require_finite(loss, at.step, recipe)
        clock = time.monotonic() - at.seconds if clock is None else clock
        at.step += 1
        at.loss_sum += loss
        at.right_sum += right
        at.seconds = train_step.agree(time.monotonic() - clock)
        done = budget.fraction_spent(at.step / per_epoch, at.seconds)
        train_step.average.update(done)
        due = done == 1 or _validation_is_due(at, done, per_epoch, recipe)
        if due:
            scores = validate()
            _require_finite(scores.loss, at.step, recipe)
            at.seconds = train_step.agree(time.monotonic() - clock)
            _record(at, done, rate, scores, train_step, checkpoints, progress)
            at.finished = done == 1 or at.stale == recipe.patience
        if due or at.seconds - saved_s >= SAVE_EVERY_S:
            checkpoints.save(train_step, at)
            saved_s = at.seconds
        progress.update("Training", 1.0 if at.finished else done)
    return at


def learning_rate(recipe: Recipe, done: float, plateaus: int) -> float:
    """The learning rate when the fraction `done` of the budget is spent."""
    assert recipe.learning_rate is not None  # The plan fills it in.
    if recipe.schedule == "plateau":
        return recipe.learning_rate * _PLATEAU_FACTOR**plateaus
    warm = min(0.1 + done / _WARM_UP_FRACTION, 1)
    return recipe.learning_rate * warm * (1 + math.cos(math.pi * done)) / 2


def _validation_is_due(at: Position, done: float, per_epoch: int, recipe: Recipe) -> bool:
    if recipe.validations is None:
        return at.step % per_epoch == 0
    # Validations are evenly spaced over the budget, but a very short run has one an epoch at most.
    marked = int(done * recipe.validations) > int(at.validated_share * recipe.validations)
    return marked and at.step - at.validated_step >= min(per_epoch, _LONG_EPOCH_STEPS)


def _record(
    at: Position,
    done: float,
    rate: float,
    scores: Scores,
    train_step: TrainStep,
    checkpoints: Checkpoints,
    progress: Progress,
) -> None:
    steps = at.step - at.validated_step
    point = Point(
        epoch=at.step / train_step.batches.steps_per_epoch,
        minutes=at.seconds / 60,
        images_seen=at.step * train_step.batches.images_per_step,
        learning_rate=rate,
        loss=at.loss_sum / steps,
        balanced_accuracy=min(at.right_sum / steps, 1.0),
        validation_loss=scores.loss,
        validation_calibrated_loss=scores.calibrated_loss,
        validation_accuracy=scores.accuracy,
        validation_balanced_accuracy=scores.balanced_accuracy,
    )
    at.history.append(point)
    at.validated_step, at.validated_share, at.loss_sum, at.right_sum = at.step, done, 0.0, 0.0
    score = train_step.agree(scores.merit(train_step.recipe.monitor))
    best = train_step.agree(checkpoints.best)
    at.stale = 0 if score > best else at.stale + 1
    at.plateaus += at.stale > 0 and at.stale % _PLATEAU_PATIENCE == 0
    if score >= best:  # Of two equal scores, the later has had more training.
        checkpoints.keep_best(score, point)
    progress.note(
        f"Epoch {point.epoch:.1f}, {point.minutes:.1f} min: loss {point.loss:.3f}, validation "
        f"balanced accuracy {scores.balanced_accuracy:.3f}{' (kept)' if score >= best else ''}"
    )


def _require_finite(loss: float, step: int, recipe: Recipe) -> None:
    if not math.isfinite(loss):
        raise EdgeSkinError(
            f"The loss became {loss} at step {step + 1}: training diverged at a learning rate of "
            f"{recipe.learning_rate:g}. Start a new run with a lower --learning-rate."
        )
