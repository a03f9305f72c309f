"""A model's worst answers, with thumbnails. These are patients' pictures: made only on request."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from edgeskin.benchmarks.outcomes import NO_CLASS, Outcomes
from edgeskin.data.dataset import Record
from edgeskin.data.pictures import photo_of
from edgeskin.edge_runtime.photo import load_pixels

_COUNT = 12
_THUMBNAIL_PX = 160


@dataclass(frozen=True)
class Mistake:
    image: str
    truth: str
    predicted: str
    probability: float  # of the predicted class
    missed: bool  # malignant, and not referred
    jpeg_base64: str


def worst_mistakes(outcomes: Outcomes, records: Sequence[Record]) -> list[Mistake]:
    """Missed cancers first; then the wrong labels whose true class was least probable."""
    predicted, known = outcomes.predicted, outcomes.truth != NO_CLASS
    missed = outcomes.malignant & ~outcomes.referred
    wrong = known & (predicted != outcomes.truth)
    of_truth = known * outcomes.probabilities[np.arange(len(records)), outcomes.truth]
    order = np.lexsort((of_truth, ~missed))
    return [
        Mistake(
            records[index].sample.image.image_id,
            records[index].sample.label,
            outcomes.classes[predicted[index]],
            float(outcomes.probabilities[index].max()),
            bool(missed[index]),
            _thumbnail(records[index]),
        )
        for index in order[(missed | wrong)[order]][:_COUNT]
    ]


def _thumbnail(record: Record) -> str:
    pixels = load_pixels(photo_of(record.sample.image), min(record.side_px, _THUMBNAIL_PX))
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=85)
    return base64.b64encode(content.getvalue()).decode()
