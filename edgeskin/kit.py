"""The check kit: generated pictures and a model's answers, for an app's own tests to assert."""

import io
import json
import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from PIL import Image, ImageOps

from edgeskin.arrays import Pixels
from edgeskin.edge_runtime.classifier import Classifier
from edgeskin.edge_runtime.prediction import Prediction
from edgeskin.files import check_new_folder, write_atomically
from edgeskin.kit_pictures import PICTURES, Picture, draw_square, encoded

FORMAT_VERSION = 1
EXPECTED_FILE = "expected.json"
_SAME_PIXELS_TOLERANCE = 0.01  # on probabilities, when an app need not resize
_RESIZED_TOLERANCE = 0.05  # the least on probabilities, when it must
_PIXEL_TOLERANCE = 3.0
_SEEDS = 64  # drawings to look through for those that are in scope
_TRIALS = 12  # of those, for each picture
_OTHER_RESIZERS = (Image.Resampling.BOX, Image.Resampling.BILINEAR, Image.Resampling.LANCZOS)


@dataclass(frozen=True)
class Case:
    picture: str
    checks: str
    input: str  # a PNG of the pixels that the model must be given
    input_tolerance: float  # on the mean absolute difference from them, in levels of 255
    probability_tolerance: float
    expected: Prediction


@dataclass(frozen=True)
class _Trial:
    content: bytes
    pixels: Pixels
    answer: Prediction
    # What other antialiasing resizers do to the answer: an app's must be allowed to do the same.
    verdict_changes: bool
    probability_change: float


def write_kit(out: Path | str, model: str | os.PathLike[str] | None = None) -> list[Case]:
    """Write the pictures, and `expected.json`, into a new folder. `model` is as for Classifier."""
    out, classifier = Path(out), Classifier(model)
    check_new_folder(out)
    size_px = classifier.card.image_size_px
    in_scope = [s for s in range(_SEEDS) if classifier.predict(draw_square(s, size_px)).in_scope]
    seeds = in_scope or list(range(_SEEDS))
    files: dict[str, bytes] = {}
    cases = []
    for index, (name, picture) in enumerate(PICTURES.items()):
        # Each picture starts at another drawing, so that the kit holds several answers.
        trial = _steadiest(picture, [*seeds[index:], *seeds[:index]][:_TRIALS], classifier)
        files[name] = trial.content
        if Image.open(io.BytesIO(trial.content)).size == (size_px, size_px):
            case = Case(name, picture.checks, name, 0, _SAME_PIXELS_TOLERANCE, trial.answer)
        else:
            twice = math.ceil(200 * trial.probability_change) / 100
            tolerance = min(max(twice, _RESIZED_TOLERANCE), 1)
            input_name = f"{Path(name).stem}-input.png"
            files[input_name] = encoded(Image.fromarray(trial.pixels))
            case = Case(name, picture.checks, input_name, _PIXEL_TOLERANCE, tolerance, trial.answer)
        cases.append(case)
    expected = {
        "format_version": FORMAT_VERSION,
        "about": "Generated pictures, for testing software. They say nothing about real skin.",
        "model_crc32": classifier.card.model_crc32,
        "framing": classifier.card.framing,
        "cases": list(map(asdict, cases)),
    }
    files[EXPECTED_FILE] = json.dumps(expected, indent=2).encode()  # Last: it marks a whole kit.
    for name, content in files.items():
        write_atomically(out / name, content)
    return cases


def _steadiest(picture: Picture, seeds: Sequence[int], classifier: Classifier) -> _Trial:
    """The first drawing in scope whose answer other resizers barely move, or else the best."""
    card = classifier.card
    ranked = []
    for seed in seeds:
        trial = _try(picture.draw(seed, card.image_size_px, card.framing), classifier)
        refused = picture.shows_lesion and not trial.answer.in_scope
        faults = trial.verdict_changes, refused, trial.probability_change
        if faults <= (False, False, _RESIZED_TOLERANCE / 2):
            return trial
        ranked.append((faults, trial))
    return min(ranked, key=lambda pair: pair[0])[1]


def _try(content: bytes, classifier: Classifier) -> _Trial:
    pixels = classifier.load_pixels(content)
    ours = classifier.predict_pixels(pixels)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    if classifier.card.framing == "centre":
        upright = ImageOps.fit(upright, (min(upright.size),) * 2)
    size = pixels.shape[1], pixels.shape[0]
    others = [classifier.predict(upright.resize(size, resizer)) for resizer in _OTHER_RESIZERS]
    verdicts = {(answer.label, answer.refer, answer.in_scope) for answer in (ours, *others)}
    change = max(
        abs(probability - other.probabilities[name])
        for other in others
        for name, probability in ours.probabilities.items()
    )
    return _Trial(content, pixels, ours, len(verdicts) > 1, change)
