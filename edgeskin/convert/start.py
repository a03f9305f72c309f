"""`convert`: the library's side of `edgeskin convert`."""

from dataclasses import dataclass, field
from pathlib import Path

from edgeskin.convert.foreign_source import foreign_source
from edgeskin.convert.run_source import run_source
from edgeskin.convert.source import Source
from edgeskin.data.dataset import Dataset, Paths, open_dataset
from edgeskin.data.labels import LabelOptions
from edgeskin.data.sample import NO_OPTIONS, TableOptions
from edgeskin.edge_runtime.card import ModelCard
from edgeskin.edge_runtime.photo import Framing
from edgeskin.errors import EdgeSkinError
from edgeskin.files import check_writable, write_atomically
from edgeskin.model_file.foreign import ForeignOptions
from edgeskin.model_file.model import ALL_INTEGER
from edgeskin.progress import SILENT, Progress
from edgeskin.train.recipes import Budget
from edgeskin.train.run import Run

PRECISIONS = ("float32", "float16", "int8", ALL_INTEGER)


@dataclass(frozen=True)
class ConvertOptions:
    """The options of `edgeskin convert`. docs/quantization.md has a table of them."""

    precision: str = "float32"  # one of PRECISIONS
    qat: bool = False  # quantization-aware fine-tuning
    budget: Budget = field(default_factory=Budget)  # of that fine-tuning
    out: Path | None = None  # None: model-PRECISION.tflite in the run, or beside the float file
    overwrite: bool = False
    data: Paths | None = None  # the run's datasets, if they have moved; a float file needs some
    table: TableOptions = NO_OPTIONS
    malignant: tuple[str, ...] = ()  # classes to refer, besides those known to be malignant
    benign: tuple[str, ...] = ()
    rename: tuple[tuple[str, str], ...] = ()  # (old, new), for the labels in `data`
    skip_unreadable: bool = False
    foreign: ForeignOptions = field(default_factory=ForeignOptions)  # for a float file
    framing: Framing | None = None  # what a float file was trained on. None: "whole".

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise EdgeSkinError(
                f"The precision must be one of {PRECISIONS}. Received {self.precision}."
            )
        if self.qat and self.precision.startswith("float"):
            raise EdgeSkinError("--qat tunes an int8 model. Add --int8.")
        if self.budget != Budget() and not self.qat:
            raise EdgeSkinError("--epochs and --minutes are the budget of --qat. Add --qat.")
        if self.framing not in (None, "whole", "centre"):
            raise EdgeSkinError(f"--framing must be whole or centre. Received '{self.framing}'.")
        if self.rename and not self.data:
            raise EdgeSkinError("--rename is for the labels in --data. Add --data.")


@dataclass(frozen=True)
class Conversion:
    """A model file that was written, and how it was made."""

    path: Path
    size_mb: float
    card: ModelCard
    source: Path  # the run folder or the float file
    options: ConvertOptions


def convert(
    run: Run | Path | str, options: ConvertOptions | None = None, progress: Progress = SILENT
) -> Conversion:
    """Write one verified `.tflite`, or fail and write nothing.

    `run` is a run folder, whose best weights are converted, or a float `.tflite` from elsewhere.
    """
    options = options or ConvertOptions()
    if not isinstance(run, Run):
        run = Path(run)
        run = run if run.is_file() or run.suffix == ".tflite" else Run.open(run)
    ending = f"-{options.precision}{'-qat' * options.qat}.tflite"
    usual = (
        run.path / f"model{ending}" if isinstance(run, Run) else run.parent / (run.stem + ending)
    )
    out = Path(options.out or usual)
    if isinstance(run, Path) and out.resolve() == run.resolve():
        raise EdgeSkinError(f"{out} is the file being converted. Choose another --out.")
    check_writable(out, overwrite=options.overwrite)
    source = _source(run, options, progress)

    from edgeskin.convert.pipeline import make_model

    qat_budget = options.budget if options.qat else None
    content, card = make_model(source, options.precision, qat_budget, progress).assemble()
    check_writable(out, overwrite=options.overwrite)
    write_atomically(out, content)
    return Conversion(out, len(content) / 1e6, card, source.path, options)


def _source(run: Run | Path, options: ConvertOptions, progress: Progress) -> Source:
    def dataset(classes: list[str]) -> Dataset:
        if not options.data:
            raise EdgeSkinError(
                f"{run} needs labelled images, to set its ranges, threshold and scope. Add --data."
            )
        found = open_dataset(
            options.data, options.table, progress, LabelOptions(options.rename), classes
        )
        if isinstance(run, Path):  # A run needs only its own images to be there.
            found.require_usable(progress, skip_unreadable=options.skip_unreadable)
        return found

    labels = LabelOptions(malignant=options.malignant, benign=options.benign)
    if isinstance(run, Path):
        framing = options.framing or "whole"
        return foreign_source(run, options.foreign, framing, dataset, labels, progress)
    if options.foreign != ForeignOptions() or options.framing:
        raise EdgeSkinError(
            f"--labels, --mean, --std and --framing describe a float .tflite, and {run.path} is a "
            "run, which has its own. Leave them out."
        )
    return run_source(run, dataset(run.config.classes) if options.data else None, labels, progress)
