"""`convert`: the library's side of `edgeskin convert`."""

from dataclasses import dataclass, field
from pathlib import Path

from edgeskin.data.classes import malignant_classes
from edgeskin.data.dataset import open_dataset
from edgeskin.data.sample import NO_OPTIONS, TableOptions
from edgeskin.edge_runtime.card import ModelCard
from edgeskin.errors import EdgeSkinError, require_extra
from edgeskin.files import check_writable, write_atomically
from edgeskin.progress import SILENT, Progress
from edgeskin.train.recipes import Budget
from edgeskin.train.run import Run

PRECISIONS = ("float32", "float16", "int8")


@dataclass(frozen=True)
class ConvertOptions:
    precision: str = "float32"
    qat: bool = False
    budget: Budget = field(default_factory=Budget)  # of the quantization-aware fine-tuning
    out: Path | None = None  # None: model-PRECISION.tflite in the run folder
    overwrite: bool = False
    data: Path | None = None  # the dataset, if it has moved
    table: TableOptions = NO_OPTIONS
    malignant: tuple[str, ...] = ()  # Empty: as the run has it.

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise EdgeSkinError(
                f"The precision must be one of {PRECISIONS}. Received {self.precision}."
            )
        if self.qat and self.precision != "int8":
            raise EdgeSkinError("--qat tunes an int8 model. Add --int8.")
        if self.budget != Budget() and not self.qat:
            raise EdgeSkinError("--epochs and --minutes are the budget of --qat. Add --qat.")


@dataclass(frozen=True)
class Conversion:
    path: Path
    size_mb: float
    card: ModelCard


def convert(
    run: Run | Path | str, options: ConvertOptions | None = None, progress: Progress = SILENT
) -> Conversion:
    """Write a run's best weights as one verified `.tflite`, or fail and write nothing."""
    require_extra("train", "Converting")
    run, options = run if isinstance(run, Run) else Run.open(run), options or ConvertOptions()
    out = options.out or run.path / f"model-{options.precision}{'-qat' * options.qat}.tflite"
    check_writable(out, overwrite=options.overwrite)
    malignant = malignant_classes(run.config.classes, options.malignant or run.config.malignant)
    if run.summary() is None:
        progress.note(f"{run.path} has not finished: converting its best weights so far.")
    members = run.members
    if options.data is not None:
        members = run.members_in(open_dataset(options.data, options.table, progress))

    from edgeskin.convert.converter import Converter

    converter = Converter(run, members, progress)
    int8 = converter.quantized() if options.precision == "int8" else None
    if int8 and options.qat:
        int8 = converter.fine_tuned(int8, options.budget)
    content, card = converter.export(options.precision, malignant, int8, qat=options.qat)
    if card.refer_threshold == 0:
        progress.note(
            "No validation image is of a class known to be malignant, so this model refers every "
            "picture. Name the malignant classes with --malignant."
        )
    check_writable(out, overwrite=options.overwrite)
    write_atomically(out, content)
    return Conversion(out, len(content) / 1e6, card)
