from types import SimpleNamespace

import pytest

from edgeskin.progress import SILENT
from edgeskin.train.loop import Checkpoints, fit, learning_rate
from edgeskin.train.recipes import RECIPES, Budget, Recipe
from edgeskin.train.validation import Scores


def scoring(*accuracies):
    return (Scores(1.0, 1.0, a, a) for a in accuracies)


def scripted_fit(recipe, budget, scores, on_step=lambda: None):
    """The loop around a train_step that learns nothing, with two steps an epoch."""
    checkpoints = Checkpoints()
    feed = SimpleNamespace(steps_per_epoch=2, images_per_step=32)
    train_step = SimpleNamespace(
        recipe=recipe, batches=feed, agree=float, step=lambda *_: on_step() or (1.0, 0.5)
    )
    train_step.average = SimpleNamespace(update=lambda share: None)
    return fit(train_step, lambda: next(scores), budget, checkpoints, SILENT), checkpoints


def test_the_papers_recipe_halves_the_rate_on_a_plateau_and_stops_after_five():
    end, checkpoints = scripted_fit(
        RECIPES["paper"], Budget(40), scoring(0.5, 0.7, 0.6, 0.7, 0.6, 0.6, 0.6, 0.9)
    )
    assert [p.learning_rate for p in end.history] == [1e-3] * 4 + [5e-4] * 2 + [2.5e-4]
    assert checkpoints.best == 0.7


def test_the_default_keeps_the_weights_that_will_be_best_once_calibrated():
    scores = iter(
        [Scores(0.9, 0.8, 0.7, 0.7), Scores(1.1, 0.6, 0.6, 0.6), Scores(1, 0.7, 0.8, 0.8)]
    )
    _, checkpoints = scripted_fit(Recipe(learning_rate=1), Budget(3), scores)
    assert checkpoints.best == -0.6


def test_the_cosine_schedule_is_fitted_to_the_minutes(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("edgeskin.train.loop.time", SimpleNamespace(monotonic=lambda: clock.now))
    tick = lambda: setattr(clock, "now", clock.now + 1)  # noqa: E731
    end, _ = scripted_fit(Recipe(learning_rate=1), Budget(minutes=2), scoring(*[0.5] * 10), tick)
    assert [p.minutes for p in end.history] == pytest.approx([0.2 * n for n in range(1, 11)])
    assert end.history[-1].learning_rate < 0.001
    assert learning_rate(Recipe(learning_rate=1), 0.5, 0) == pytest.approx(0.5)
