"""Which images each step trains on, and how much each class counts."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from edgeskin.benchmarks.confusion import Labels
from edgeskin.data.cache import CachedImages
from edgeskin.edge_runtime.progress import Progress
from edgeskin.edge_runtime.runner import Floats
from edgeskin.train.augment import augment
from edgeskin.train.backend import tf
from edgeskin.train.recipes import CLASS_WEIGHTINGS, Recipe
from edgeskin.train.run import Member

# The network's inputs for these images, at this share of the run.
Inputs = Callable[[Labels, float, np.random.Generator], tf.Tensor]
_SIZE_STEP_PX = 16


def cached(members: Sequence[Member], size_px: int, progress: Progress) -> CachedImages:
    return CachedImages([(member.image, member.digest) for member in members], size_px, progress)


def labels_of(members: Sequence[Member]) -> Labels:
    return np.array([member.label for member in members])


def augmented(images: CachedImages, recipe: Recipe, min_size_px: int) -> Inputs:
    def inputs(indices: Labels, share: float, random: np.random.Generator) -> tf.Tensor:
        scale = [scale for start, scale in ((0, 1), *recipe.stages) if start <= share][-1]
        reduced = max(round(images.size_px * scale / _SIZE_STEP_PX) * _SIZE_STEP_PX, min_size_px)
        size_px = images.size_px if scale == 1 else min(reduced, images.size_px)
        return augment(images.take(indices), size_px, recipe, random)

    return inputs


class Feed:
    """Batches that depend only on the seed and the step, so a resumed run sees the same ones."""

    def __init__(
        self, inputs: Inputs, labels: Labels, classes: int, recipe: Recipe, seed: int, replicas: int
    ) -> None:
        self._inputs, self._labels, self._seed = inputs, labels, seed
        self._shape = replicas, max(min(recipe.batch_size, len(labels) // replicas), 1)
        self.images_per_step = replicas * self._shape[1]
        self.steps_per_epoch = max(len(labels) // self.images_per_step, 1)
        sizes = np.maximum(np.bincount(labels, minlength=classes), 1).astype(float)
        draw_power, loss_power = CLASS_WEIGHTINGS[recipe.class_weighting]
        self._chances = (sizes**draw_power)[labels]
        drawn = sizes ** (1 + draw_power) / (sizes ** (1 + draw_power)).sum()
        self.class_weights: Floats = sizes**loss_power / (drawn @ sizes**loss_power)
        # The imbalance that is left. The loss adds its log to the logits, so that the network
        # itself learns to answer as if all classes were equally common.
        self.class_mix: Floats = drawn * self.class_weights
        self._epoch = functools.lru_cache(maxsize=1)(self._draw_epoch)

    def indices(self, step: int, replica: int) -> Labels:
        epoch, position = divmod(step, self.steps_per_epoch)
        chosen: Labels = self._epoch(epoch)[position, replica]
        return chosen

    def batch(self, step: int, replica: int, share: float) -> tuple[tf.Tensor, tf.Tensor]:
        # Not made ahead: a thread beside TensorFlow's own costs more than it hides.
        indices = self.indices(step, replica)
        random = np.random.default_rng([self._seed, 1, step, replica])
        return self._inputs(indices, share, random), tf.constant(self._labels[indices], tf.int32)

    def _draw_epoch(self, epoch: int) -> Labels:
        # Evenly spaced draws: with equal chances, every image comes exactly once.
        random = np.random.default_rng([self._seed, 0, epoch])
        order = random.permutation(len(self._labels))
        edges = np.cumsum(self._chances[order])
        marks = (np.arange(len(order)) + random.random()) * edges[-1] / len(order)
        drawn = random.permutation(order[np.searchsorted(edges, marks).clip(max=len(order) - 1)])
        return np.resize(drawn, (self.steps_per_epoch, *self._shape))
