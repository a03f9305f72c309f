"""Which images each step trains on, and how much each class counts."""

import functools
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from edgeskin.arrays import Floats, Labels, Pixels
from edgeskin.data.cache import CachedImages
from edgeskin.models.backend import tf
from edgeskin.models.network import normalise
from edgeskin.progress import Progress
from edgeskin.train.augment import augment
from edgeskin.train.recipes import CLASS_WEIGHTINGS, Recipe
from edgeskin.train.run import Member, RunConfig

# Views of these images, or else their features, at this share of the run.
Inputs = Callable[[Labels, float, np.random.Generator], Pixels | Floats]
_SIZE_STEP_PX = 16
_normalised = tf.function(normalise, [tf.TensorSpec([None] * 4, tf.uint8)], autograph=False)


def cached(members: Sequence[Member], config: RunConfig, progress: Progress) -> CachedImages:
    return CachedImages(
        [(member.image, member.digest) for member in members],
        config.image_size_px,
        progress,
        framing=config.framing,
    )


def labels_of(members: Sequence[Member]) -> Labels:
    return np.array([member.label for member in members])


def augmented(images: CachedImages, recipe: Recipe, min_size_px: int) -> Inputs:
    def inputs(indices: Labels, share: float, random: np.random.Generator) -> Pixels:
        scale = [scale for start, scale in ((0, 1), *recipe.stages) if start <= share][-1]
        reduced = max(round(images.size_px * scale / _SIZE_STEP_PX) * _SIZE_STEP_PX, min_size_px)
        size_px = images.size_px if scale == 1 else min(reduced, images.size_px)
        return augment(images.take(indices), size_px, recipe, random)

    return inputs


class Batches:
    """Batches that depend only on the seed and the step, so a resumed run sees the same ones."""

    def __init__(
        self, inputs: Inputs, labels: Labels, classes: int, recipe: Recipe, seed: int, replicas: int
    ) -> None:
        self._inputs, self._labels, self._seed = inputs, labels, seed
        self._mixup, self._one_hot = recipe.mixup, np.eye(classes)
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

    def batch(
        self, step: int, replica: int, share: float, *, mixed: bool = True
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The inputs, and for each the share that it has of each class."""
        # Not made ahead: a thread beside TensorFlow's own costs more than it hides.
        indices = self.indices(step, replica)
        random = np.random.default_rng([self._seed, 1, step, replica])
        inputs, targets = self._inputs(indices, share, random), self._one_hot[self._labels[indices]]
        if mixed and self._mixup:
            # Mixup (Zhang et al., 2018): each image keeps a share of itself, and the next fills it.
            kept = random.beta(self._mixup, self._mixup, (len(indices), 1))
            kept = np.maximum(kept, 1 - kept)  # Or some would come twice, and others not at all.
            targets = kept * targets + (1 - kept) * np.roll(targets, -1, axis=0)
            others = [*inputs[1:], inputs[0].copy()]
            for row, other, own in zip(inputs, others, kept.ravel().tolist(), strict=True):
                row[:] = cv2.addWeighted(row, own, other, 1 - own, 0).reshape(row.shape)
        as_tensor = _normalised if inputs.dtype == np.uint8 else tf.constant
        return as_tensor(inputs), tf.constant(targets, tf.float32)

    def _draw_epoch(self, epoch: int) -> Labels:
        # Evenly spaced draws: with equal chances, every image comes exactly once.
        random = np.random.default_rng([self._seed, 0, epoch])
        order = random.permutation(len(self._labels))
        edges = np.cumsum(self._chances[order])
        marks = (np.arange(len(order)) + random.random()) * edges[-1] / len(order)
        drawn = random.permutation(order[np.searchsorted(edges, marks).clip(max=len(order) - 1)])
        return np.resize(drawn, (self.steps_per_epoch, *self._shape))
