"""What `bench` is asked to measure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edgeskin.benchmarks.timing import FREE_SIDE_PX, MLPERF_MOBILE, Rule
from edgeskin.data.labels import NO_LABEL_OPTIONS, LabelOptions
from edgeskin.data.sample import NO_OPTIONS, TableOptions
from edgeskin.errors import EdgeSkinError
from edgeskin.files import check_writable
from edgeskin.model_file.foreign import ForeignOptions


@dataclass(frozen=True)
class BenchOptions:
    data: Path | str | Sequence[Path | str] | None = None  # Several are scored as one.
    table: TableOptions = NO_OPTIONS
    skip_unreadable: bool = False
    threads: int | None = None  # None: one thread, then all
    rule: Rule = MLPERF_MOBILE
    photo: Path | None = None  # for photo to answer; None: a generated 600x450 JPEG
    average: bool = False  # over flips and quarter turns
    ensembles: tuple[str, ...] = ()  # rules by which to also score all the models as one
    thumbnails: bool = False  # Keep the worst mistakes, which are patients' pictures.
    labels: LabelOptions = NO_LABEL_OPTIONS
    stress: bool = False  # Also score the images under simulated clinic conditions.
    predictions: Path | None = None  # a CSV file to write, with a row for each model and image
    overwrite: bool = False  # that file
    foreign: ForeignOptions = field(default_factory=ForeignOptions)  # for someone else's models
    free_side_px: int = FREE_SIDE_PX  # for a model that takes pictures of any size

    def flags_that_need_data(self) -> list[str]:
        given = {
            "--ensemble": self.ensembles,
            "--stress": self.stress,
            "--predictions": self.predictions,
            "--thumbnails": self.thumbnails,
            "--rename": self.labels.rename,
            "--malignant": self.labels.malignant,
            "--benign": self.labels.benign,
            "--labels": self.foreign.labels,
        }
        return [flag for flag, value in given.items() if value]

    def check(self) -> None:
        """Refuse now what would otherwise fail, or be ignored, after minutes of measuring."""
        if not self.data and (flags := self.flags_that_need_data()):
            raise EdgeSkinError(f"{flags[0]} needs labelled images. Name a dataset with --data.")
        if self.predictions is not None:
            path = Path(self.predictions)
            if path.suffix.lower() != ".csv":  # A model's name may have been taken for it.
                raise EdgeSkinError(f"{path} is no name for predictions. End it in .csv.")
            check_writable(path, overwrite=self.overwrite)
