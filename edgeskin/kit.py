"""The check kit: generated pictures and a model's answers, for an app's own tests to assert."""

import io
import json
import math
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from edgeskin.arrays import Pixels
from edgeskin.data.synthetic import CLASSES, draw_lesion
from edgeskin.edge_runtime.classifier import Classifier, Prediction
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.files import check_new_folder, write_atomically

FORMAT_VERSION = 1
EXPECTED_FILE = "expected.json"
_SAME_PIXELS_TOLERANCE = 0.01
_RESIZED_TOLERANCE = 0.05
_PIXEL_TOLERANCE = 3.0
_CANDIDATES = 8
_OTHER_RESIZERS = (Image.Resampling.BOX, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)
_TURN_CLOCKWISE = 6  # in EXIF


@dataclass(frozen=True)
class Case:
    picture: str
    checks: str
    input: str  # a PNG of the pixels that the model must be given
    input_tolerance: float  # on the mean absolute difference from them, in levels of 255
    probability_tolerance: float
    expected: Prediction


def write_kit(out: Path | str, model: str | os.PathLike[str] | None = None) -> list[Case]:
    """Write the pictures, and `expected.json`, into a new folder. No model: the bundled one."""
    out, classifier = Path(out), Classifier(model)
    check_new_folder(out)
    files: dict[str, bytes] = {}
    cases = []
    for name, (checks, draw) in _PICTURES.items():
        trials = (
            _tried(draw(seed, classifier.card.image_size_px), classifier)
            for seed in range(_CANDIDATES)
        )
        sway, files[name], pixels = min(trials, key=lambda trial: trial[0])
        exact = Image.open(io.BytesIO(files[name])).size == pixels.shape[:2]
        input_name = name if exact else f"{Path(name).stem}-input.png"
        files[input_name] = _encoded(Image.fromarray(pixels))
        resized = min(max(math.ceil(200 * sway) / 100, _RESIZED_TOLERANCE), 1)
        tolerances = (0, _SAME_PIXELS_TOLERANCE) if exact else (_PIXEL_TOLERANCE, resized)
        answer = classifier.predict_pixels(pixels)
        cases.append(Case(name, checks, input_name, tolerances[0], tolerances[1], answer))
    expected = {
        "format_version": FORMAT_VERSION,
        "about": "Generated pictures, for testing software. They say nothing about real skin.",
        "model_crc32": classifier.card.model_crc32,
        "cases": list(map(asdict, cases)),
    }
    files[EXPECTED_FILE] = json.dumps(expected, indent=2).encode()  # Last: it marks a whole kit.
    for name, content in files.items():
        write_atomically(out / name, content)
    return cases


def _tried(content: bytes, classifier: Classifier) -> tuple[float, bytes, Pixels]:
    """First, how far other sound resizers move the answer: the steadiest drawing is kept."""
    size_px = classifier.card.image_size_px
    pixels = load_pixels(content, size_px, framing=classifier.card.framing)
    ours = classifier.predict_pixels(pixels)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    sway = 0.0
    for resizer in _OTHER_RESIZERS:
        other = classifier.predict(ImageOps.fit(upright, (size_px, size_px), resizer))
        if (other.label, other.refer, other.in_scope) != (ours.label, ours.refer, ours.in_scope):
            sway = 1
        sway = max(sway, *(abs(p - other.probabilities[k]) for k, p in ours.probabilities.items()))
    # Among equals, a picture that is in scope exercises more of an app.
    return sway + 1e-6 * (not ours.in_scope), content, pixels


def _encoded(picture: Image.Image, kind: str = "PNG", **options: object) -> bytes:
    content = io.BytesIO()
    picture.save(content, kind, **options)
    return content.getvalue()


def _drawing(seed: int, size_px: int, shape: tuple[int, int]) -> Image.Image:
    """Lit from one corner, so that no flip or turn gives the same pixels."""
    square = draw_lesion(CLASSES[seed % len(CLASSES)], seed, (size_px, size_px))
    rows, columns = np.indices((size_px, size_px, 1))[:2] / size_px
    lit = Image.fromarray((square * (1 - 0.25 * rows - 0.12 * columns)).astype(np.uint8))
    return ImageOps.pad(lit, (shape[0] * size_px, shape[1] * size_px), color="navy")


def _sideways(seed: int, size_px: int) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = _TURN_CLOCKWISE
    stored = _drawing(seed, size_px, (3, 4)).transpose(Image.Transpose.ROTATE_90)
    return _encoded(stored, "JPEG", quality=95, exif=exif)


_PICTURES: dict[str, tuple[str, Callable[[int, int], bytes]]] = {
    "square.png": (
        "RGB order, bytes left unscaled, and the order of the labels",
        lambda seed, size_px: _encoded(_drawing(seed, size_px, (1, 1))),
    ),
    "wide.png": (
        "the centre square, and resizing",
        lambda seed, size_px: _encoded(_drawing(seed, size_px, (3, 2))),
    ),
    "sideways.jpg": ("EXIF orientation", _sideways),
    "black.png": (
        "the scope output",
        lambda _, size_px: _encoded(Image.new("RGB", (size_px, size_px))),
    ),
}
