"""What `edgeskin bench` measures, for any number of model files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edgeskin.benchmarks.describe import describe_file
from edgeskin.benchmarks.evaluation import evaluate
from edgeskin.benchmarks.options import BenchOptions
from edgeskin.benchmarks.results import BenchResult
from edgeskin.benchmarks.timed_photo import photo_to_time
from edgeskin.benchmarks.timing import MLPERF_MOBILE, time_model
from edgeskin.edge_runtime.device import pi_state, throttle_warning
from edgeskin.edge_runtime.model_names import resolve_model
from edgeskin.parallel import core_count
from edgeskin.progress import SILENT, Progress

__all__ = ["BenchOptions", "BenchResult", "bench"]


def bench(
    models: Sequence[Path | str] = (),
    options: BenchOptions | None = None,
    progress: Progress = SILENT,
) -> list[BenchResult]:
    """A result for each model, or for the default one; then one for each ensemble rule.

    A model is a path or a bundled model's name. The folds of a cross-validation give one result.
    """
    options = options or BenchOptions()
    options.check()
    results = [describe_file(resolve_model(model), options) for model in models or ["default"]]
    with photo_to_time(options.photo) as (photo, about_photo):
        if options.data:
            results = evaluate(results, options.data, options, progress)
        return [
            result
            if result.kind == "ensemble"
            else replace(_timed(result, photo, options, progress), photo=about_photo)
            for result in results
        ]


def _timed(
    result: BenchResult, photo: Path, options: BenchOptions, progress: Progress
) -> BenchResult:
    path, rule = Path(result.model), options.rule
    counts = [options.threads] if options.threads else sorted({1, core_count()})
    if rule == MLPERF_MOBILE:
        minutes = 2 * len(counts) * rule.min_seconds / 60
        progress.note(f"Timing {path} takes {minutes:.0f} minutes or more; --quick takes seconds.")
    before = pi_state()
    runs = (
        time_model(path, photo, n, rule, average=options.average, free_side_px=options.free_side_px)
        for n in counts
    )
    timings = list(progress.track("Timing", runs, len(counts)))
    after = pi_state()
    warnings = [*result.warnings, *filter(None, [throttle_warning(before, after)])]
    quick = rule.min_seconds < MLPERF_MOBILE.min_seconds
    return replace(result, timings=timings, pi=after, warnings=warnings, quick=quick)
