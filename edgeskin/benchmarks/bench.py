"""What `edgeskin bench` measures, for any number of model files."""

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from edgeskin.benchmarks.cost import count_arithmetic
from edgeskin.benchmarks.scoring import Accuracy, Scorer
from edgeskin.benchmarks.timing import MLPERF_MOBILE, Rule, Timing, time_model
from edgeskin.data.dataset import open_dataset
from edgeskin.data.sample import NO_OPTIONS, TableOptions
from edgeskin.data.synthetic import draw_lesion
from edgeskin.edge_runtime.card import read_card
from edgeskin.edge_runtime.classifier import BUNDLED_MODEL, Classifier
from edgeskin.edge_runtime.device import (
    Device,
    PiState,
    describe_device,
    pi_state,
    throttle_warning,
)
from edgeskin.edge_runtime.ensemble import Ensemble
from edgeskin.edge_runtime.litert import Delegation, delegation, load_interpreter, read_model
from edgeskin.edge_runtime.photo import load_pixels
from edgeskin.errors import EdgeSkinError, require_extra
from edgeskin.parallel import core_count
from edgeskin.progress import SILENT, Progress

FORMAT_VERSION = 1
_GENERATED_PHOTO_PX = (600, 450)


@dataclass(frozen=True)
class BenchOptions:
    data: Path | None = None
    table: TableOptions = NO_OPTIONS
    skip_unreadable: bool = False
    threads: int | None = None  # None: one thread, then all
    rule: Rule = MLPERF_MOBILE
    photo: Path | None = None  # for photo to answer; None: a generated 600x450 JPEG
    average: bool = False  # over flips and turns, in the accuracy figures
    ensembles: tuple[str, ...] = ()  # rules by which to also score all the models as one
    thumbnails: bool = False  # Keep the worst mistakes, which are patients' pictures.


@dataclass(frozen=True)
class BenchResult:
    model: str
    sha256: str  # of the file: it tells one model's results from several devices
    architecture: str | None  # None: not an edgeskin model
    precision: str | None
    size_mb: float
    parameters: int
    multiply_adds: int
    xnnpack: Delegation | None  # None for an ensemble
    device: Device
    image_size_px: int | None = None
    training: dict[str, Any] = field(default_factory=dict)  # from the card
    accuracy: Accuracy | None = None
    timings: list[Timing] = field(default_factory=list)
    pi: PiState | None = None
    warnings: list[str] = field(default_factory=list)
    format_version: int = FORMAT_VERSION


def bench(
    models: Sequence[Path | str] = (),
    options: BenchOptions | None = None,
    progress: Progress = SILENT,
) -> list[BenchResult]:
    """A result for each model, or for the bundled one; then one for each ensemble rule."""
    options = options or BenchOptions()
    paths = [Path(model) for model in models] or [BUNDLED_MODEL]
    results = [_describe(path, options.threads or 1) for path in paths]
    if options.photo is not None:
        load_pixels(options.photo, 224)  # A bad photo is refused before the long work.
    if options.data is not None:
        results = _scored(paths, results, options.data, options, progress)
    elif options.thumbnails:
        raise EdgeSkinError("Thumbnails are of a dataset's images. Name one with --data.")
    elif options.ensembles:
        raise EdgeSkinError("An ensemble is scored, not timed. Name a dataset with --data.")
    with tempfile.TemporaryDirectory() as scratch:
        photo = options.photo or Path(scratch, "generated.jpg")
        if options.photo is None:
            draw_lesion("nv", 0, _GENERATED_PHOTO_PX).save(photo, quality=95)
        for index, path in enumerate(paths):
            results[index] = _timed(results[index], path, photo, options, progress)
    return results


def _describe(path: Path, threads: int) -> BenchResult:
    content = read_model(path)
    card = read_card(content, path)
    interpreter = load_interpreter(content, threads, path)
    parameters, multiply_adds = count_arithmetic(interpreter)
    return BenchResult(
        model=str(path),
        sha256=hashlib.sha256(content).hexdigest(),
        architecture=card.architecture if card else None,
        precision=card.precision if card else None,
        size_mb=len(content) / 1e6,
        parameters=card.parameters if card else parameters,
        multiply_adds=multiply_adds,
        xnnpack=delegation(interpreter),
        device=describe_device(),
        image_size_px=card.image_size_px if card else None,
        training=card.training if card else {},
    )


def _scored(
    paths: list[Path],
    results: list[BenchResult],
    data: Path,
    options: BenchOptions,
    progress: Progress,
) -> list[BenchResult]:
    require_extra("bench", "Measuring accuracy")
    classifiers = {
        path: Classifier(path, average=options.average)
        for path, result in zip(paths, results, strict=True)
        if result.architecture or options.ensembles
    }
    ensembles = [Ensemble(list(classifiers.values()), rule) for rule in options.ensembles]
    dataset = open_dataset(data, options.table, progress)
    dataset.require_usable(progress, skip_unreadable=options.skip_unreadable)
    scorer = Scorer(dataset, progress, thumbnails=options.thumbnails)
    unscored = ["Not scored: the file has no edgeskin card, to tell its classes and what it saw."]
    return [
        replace(result, accuracy=scorer.score(classifiers[path]))
        if path in classifiers
        else replace(result, warnings=unscored)
        for path, result in zip(paths, results, strict=True)
    ] + [_ensemble_result(ensemble, results, scorer) for ensemble in ensembles]


def _ensemble_result(ensemble: Ensemble, members: list[BenchResult], scorer: Scorer) -> BenchResult:
    parts = " ".join([ensemble.rule, *(member.sha256 for member in members)])
    return BenchResult(
        model=f"ensemble ({ensemble.rule})",
        sha256=hashlib.sha256(parts.encode()).hexdigest(),
        architecture="+".join(str(member.architecture) for member in members),
        precision="+".join(sorted({str(member.precision) for member in members})),
        size_mb=sum(member.size_mb for member in members),
        parameters=sum(member.parameters for member in members),
        multiply_adds=sum(member.multiply_adds for member in members),
        xnnpack=None,
        device=members[0].device,
        accuracy=scorer.score(ensemble),
    )


def _timed(
    result: BenchResult, path: Path, photo: Path, options: BenchOptions, progress: Progress
) -> BenchResult:
    counts = [options.threads] if options.threads else sorted({1, core_count()})
    if options.rule == MLPERF_MOBILE:
        minutes = 2 * len(counts) * options.rule.min_seconds / 60
        progress.note(f"Timing {path} takes {minutes:.0f} minutes or more; --quick takes seconds.")
    before = pi_state()
    runs = (time_model(path, photo, threads, options.rule) for threads in counts)
    timings = list(progress.track("Timing", runs, len(counts)))
    after = pi_state()
    warnings = [*result.warnings, *filter(None, [throttle_warning(before, after)])]
    return replace(result, timings=timings, pi=after, warnings=warnings)
