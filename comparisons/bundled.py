"""Measure the bundled models for docs/results.md. It takes the parts named, or all.

DATA holds the labelled ham10000/, milk10k/, other-clinics/ and phone-photos/, and unreduced lesion
photos in full-size/. PICTURES holds everyday JPEGs. Run `speed` on an idle machine.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from store import TIMING, bench_by_name, cpu_kind, save_benches, save_result

from edgeskin import Classifier
from edgeskin.benchmarks import QUICK
from edgeskin.data.labels import LabelOptions
from edgeskin.edge_runtime.model_names import BUNDLED_MODELS

# As in training: MILK10k's squamous cell carcinomas are akiec, and three rare labels are left out.
MILK10K = LabelOptions((("sccka", "akiec"), ("ben_oth", ""), ("inf", ""), ("mal_oth", "")))
PAD_UFES_20 = LabelOptions((("ak", "akiec"), ("scc", "akiec")))
RESIZERS: dict[str, Callable[[Image.Image, tuple[int, int]], Image.Image | np.ndarray]] = {
    "Pillow, bicubic": lambda photo, size: photo.resize(size, Image.Resampling.BICUBIC),
    "Pillow, Lanczos": lambda photo, size: photo.resize(size, Image.Resampling.LANCZOS),
    "OpenCV, area": lambda photo, size: cv2.resize(
        np.asarray(photo), size, interpolation=cv2.INTER_AREA
    ),
    "OpenCV's default, which skips pixels": lambda photo, size: cv2.resize(np.asarray(photo), size),
    "nearest neighbour": lambda photo, size: photo.resize(size, Image.Resampling.NEAREST),
}


def resizers(classifier: Classifier, folder: Path) -> dict:
    """How many referrals each resizer changes, against edgeskin's own loader."""
    paths, size = sorted(folder.glob("*.jpg")), (classifier.card.image_size_px,) * 2
    changed = dict.fromkeys(RESIZERS, 0)
    for path in paths:
        ours = classifier.predict(path).refer
        photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        for name, resize in RESIZERS.items():
            changed[name] += classifier.predict(resize(photo, size)).refer != ours
    return {"photos": len(paths), "changed": changed}


def everyday_pictures(folder: Path) -> Iterator[tuple[str, Image.Image]]:
    """Each picture, whole and its middle half, and then blank and noisy frames."""
    for path in sorted(path for path in folder.rglob("*.jpg") if not path.is_symlink()):
        picture = Image.open(path).convert("RGB")
        middle = np.array([1, 1, 3, 3]) * np.tile(picture.size, 2) // 4
        yield path.name, picture
        yield f"the middle of {path.name}", picture.crop(middle.tolist())
    random = np.random.default_rng(1)
    for colour in ("black", "ivory", "silver", "maroon", "teal", "peru", "mistyrose"):
        yield colour, Image.new("RGB", (640, 480), colour)
        noisy = random.normal(Image.new("RGB", (640, 480), colour), random.uniform(3, 60))
        yield f"noise on {colour}", Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def everyday(classifier: Classifier, folder: Path) -> dict:
    answers = [(name, classifier.predict(picture)) for name, picture in everyday_pictures(folder)]
    return {
        "pictures": len(answers),
        "in_scope": [name for name, answer in answers if answer.in_scope],
        "not_referred": [name for name, answer in answers if not answer.refer],
    }


def stock(name: str) -> Path:
    """Keras's own network as TensorFlow converts it. Its weights are random: it is only timed."""
    path = Path("runs", f"stock-{name}.tflite")
    if not path.exists():
        from quantization import stock_int8

        from edgeskin.models.backend import keras

        options = {"include_preprocessing": False} if "V3" in name else {}
        network = getattr(keras.applications, name)((224, 224, 3), weights=None, **options)
        images = np.random.default_rng(0).uniform(-1, 1, (8, 224, 224, 3)).astype(np.float32)
        for layer in network.layers:
            layer.momentum = 0.0
        network(images, training=True)  # Until its batch norms see data, all activations are 0.
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(stock_int8(network, images))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("parts", nargs="*")
    arguments = parser.parse_args()
    data = arguments.data

    def score(part: str, *folders: str, **options: object) -> None:
        settings = replace(
            TIMING, rule=QUICK, data=[data / folder for folder in folders], **options
        )
        results = bench_by_name(BUNDLED_MODELS, settings)
        save_benches(part, [replace(result, timings=[]) for result in results])  # See `speed`.

    def for_each_model(part: str, measure: Callable, folder: Path) -> None:
        for name in BUNDLED_MODELS:
            save_result(part, name, measure(Classifier(name), folder))

    def speed(part: str) -> None:
        peers = {name: stock(name) for name in ("MobileNetV3Large", "MobileNetV2")}
        kind = cpu_kind().lower().replace(" ", "-")
        save_benches(f"{part}-{kind}", bench_by_name(BUNDLED_MODELS | peers, TIMING))

    parts: dict[str, Callable[[str], None]] = {
        "test": lambda part: score(part, "ham10000", "milk10k", labels=MILK10K),
        "other-clinics": lambda part: score(part, "other-clinics"),
        "phone-photos": lambda part: score(part, "phone-photos", labels=PAD_UFES_20),
        "stress": lambda part: score(part, "ham10000", stress=True),
        "resizers": lambda part: for_each_model(part, resizers, data / "full-size"),
        "everyday": lambda part: for_each_model(part, everyday, arguments.pictures),
        "speed": speed,
    }
    for name in arguments.parts or parts:
        parts[name](f"bundled-{name}")


if __name__ == "__main__":
    main()
