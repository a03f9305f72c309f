"""The images that a conversion uses."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edgeskin.arrays import Pixels
from edgeskin.augmentation.decoys import DECOY_KINDS, decoy
from edgeskin.convert.source import Source
from edgeskin.data.cache import CachedImages
from edgeskin.data.sample import TRAIN, VALIDATION
from edgeskin.decision.inputs import NO_CLASS, Truth
from edgeskin.errors import EdgeSkinError
from edgeskin.progress import Progress
from edgeskin.train.run import Member

BATCH_SIZE = 32
_SAMPLE_IMAGES = 700
_CALIBRATION_PIXELS = 140 * 224 * 224  # All of their activations are in memory at once.
_MAX_CALIBRATION_IMAGES = 280
_DECOYS_OF_A_KIND = 16


@dataclass(frozen=True)
class ConversionImages:
    sample: CachedImages  # training images, with the classes taking turns
    validation: CachedImages
    truth: Truth  # of the validation images

    def calibration(self, part: int = 0) -> Pixels:
        """A part of the sample. Each part holds other images, if there are enough."""
        count = min(_CALIBRATION_PIXELS // self.sample.size_px**2, _MAX_CALIBRATION_IMAGES)
        count = min(max(count, len(set(self.truth.labels))), len(self.sample))
        return self.sample.take(np.arange(part * count, (part + 1) * count) % len(self.sample))

    def decoys(self, seed: int) -> Pixels:
        """Generated pictures of each kind that a model must not assess."""
        random = np.random.default_rng(seed)
        likes = self.sample.take(random.integers(len(self.sample), size=_DECOYS_OF_A_KIND))
        return np.array([decoy(kind, like, random) for kind in DECOY_KINDS for like in likes])

    def validation_batches(self, task: str, progress: Progress) -> Iterator[Pixels]:
        count = -(-len(self.validation) // BATCH_SIZE)
        return progress.track(task, self.validation.batches(BATCH_SIZE), count)


def conversion_images(source: Source, progress: Progress) -> ConversionImages:
    members = source.members[VALIDATION]
    labels = np.array([member.label for member in members])
    truth = Truth(
        labels=np.where(labels < len(source.classes), labels, NO_CLASS),
        malignant=np.array(source.malignant)[labels],
        lesions=np.array([member.group for member in members]),
        sources=[f"{source.origin.source_names[m.source]} {m.kind}".strip() for m in members],
    )
    sample = class_balanced(source.members[TRAIN], _SAMPLE_IMAGES)
    return ConversionImages(
        pixels_of(sample, source, progress), pixels_of(members, source, progress), truth
    )


def pixels_of(members: Sequence[Member], source: Source, progress: Progress) -> CachedImages:
    pictures = [(member.image, member.digest) for member in members]
    try:
        return CachedImages(pictures, source.size_px, progress, framing=source.framing)
    except EdgeSkinError as error:
        lost = next((member.image for member in members if not member.image.path.exists()), None)
        if lost is None:
            raise
        raise EdgeSkinError(
            f"Images of {source.path} are no longer where they were, such as {lost}. "
            "Name each dataset's new place with --data."
        ) from error


def class_balanced(members: list[Member], count: int) -> list[Member]:
    """`count` members, taking from each class in turn, in an order fixed by their content."""
    turns: Counter[int] = Counter()
    ranked = []
    for member in sorted(members, key=lambda member: member.digest):
        ranked.append((turns[member.label], member))
        turns[member.label] += 1
    return [member for _, member in sorted(ranked, key=lambda pair: pair[0])[:count]]
