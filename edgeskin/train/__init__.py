"""Models, pretrained weights, recipes and fitting."""

from edgeskin.data.sample import TableOptions
from edgeskin.data.split import SplitOptions
from edgeskin.train.plan import TrainOptions
from edgeskin.train.recipes import Budget, Recipe, choose_recipe
from edgeskin.train.run import Run
from edgeskin.train.start import resume, train

__all__ = [
    "Budget",
    "Recipe",
    "Run",
    "SplitOptions",
    "TableOptions",
    "TrainOptions",
    "choose_recipe",
    "resume",
    "train",
]
