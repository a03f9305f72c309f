"""The whole product on generated pictures, with no network and no dataset."""

from dataclasses import dataclass
from pathlib import Path

from edgeskin.benchmarks.bench import BenchOptions, BenchResult, bench
from edgeskin.benchmarks.timing import QUICK
from edgeskin.convert.start import Conversion, ConvertOptions, convert
from edgeskin.data.synthetic import CLASSES, draw_lesion, write_dataset
from edgeskin.errors import require_extra
from edgeskin.files import check_new_folder
from edgeskin.progress import SILENT, Progress
from edgeskin.train.plan import TrainOptions
from edgeskin.train.recipes import Budget
from edgeskin.train.start import train

SYNTHETIC = "These images are synthetic drawings. The figures say nothing about real skin."
_LESIONS_PER_CLASS = 120
_TRAINING = TrainOptions(
    model="fcds-cnn",  # It needs no download.
    image_size_px=96,
    budget=Budget(epochs=15),
    data_name="synthetic drawings",
)


@dataclass(frozen=True)
class Demo:
    conversion: Conversion
    result: BenchResult
    photos: list[Path]  # one new drawing of each class


def run_demo(out: Path, progress: Progress = SILENT) -> Demo:
    require_extra("train", "The demo")
    check_new_folder(out)
    progress.note(SYNTHETIC)
    data = write_dataset(out / "data", _LESIONS_PER_CLASS)
    run = train(data, out / "run", _TRAINING, progress)
    conversion = convert(run, ConvertOptions("int8"), progress)
    (result,) = bench([conversion.path], BenchOptions(data=data, rule=QUICK), progress)
    photos = [out / f"synthetic_{label}.jpg" for label in CLASSES]
    for label, photo in zip(CLASSES, photos, strict=True):
        draw_lesion(label, _LESIONS_PER_CLASS).save(photo, quality=90)
    return Demo(conversion, result, photos)


def unused_folder(name: str) -> Path:
    """`name`, or `name-2` and so on, so that the demo can be run again."""
    folder, number = Path(name), 1
    while folder.exists():
        number += 1
        folder = Path(f"{name}-{number}")
    return folder
