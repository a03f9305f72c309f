from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edgeskin import EdgeSkinError
from edgeskin.cli import options
from edgeskin.cli.bench_tables import print_accuracy, print_comparisons, print_text, print_timings
from edgeskin.cli.card import xnnpack_line
from edgeskin.cli.terminal import TerminalProgress, print_json, printable, say

if TYPE_CHECKING:
    from edgeskin.benchmarks import BenchResult

_FOREIGN = "For someone else's model"


def bench(
    models: Annotated[
        list[str] | None,
        Argument(help="Any .tflite files, .json results, or bundled models: default, small."),
    ] = None,
    data: Annotated[
        list[Path] | None, Option(help="Also measure accuracy, on unseen images. Repeatable.")
    ] = None,
    stress: Annotated[
        bool, Option("--stress", help="Also score under simulated ink, hair, light and framing.")
    ] = False,
    prevalence: Annotated[
        str, Option(help="Such as 2%: give the referrals and misses for 1,000 such patients.")
    ] = "",
    threads: Annotated[int | None, Option(min=1, help="Default: one, then all.")] = None,
    quick: Annotated[bool, Option("--quick", help="Time for seconds, not minutes.")] = False,
    json: options.Json = False,
    report: Annotated[Path | None, Option(help="Also write the results as one HTML page.")] = None,
    predictions: Annotated[
        Path | None, Option(help="Also write a CSV row for each model and scored image.")
    ] = None,
    figures: Annotated[
        Path | None, Option(help="Also write each chart into this folder, as SVG and PDF.")
    ] = None,
    thumbnails: Annotated[
        bool, Option("--thumbnails", help="Show the worst mistakes. They are patients' images.")
    ] = False,
    force: options.Force = False,
    photo: Annotated[Path | None, Option(help="Time photo to answer on this photo.")] = None,
    average: options.Average = False,
    ensemble: Annotated[
        list[str] | None, Option(help=f"Also score the models as one: {options.RULES_HELP}.")
    ] = None,
    rename: options.Rename = None,
    malignant: options.Malignant = None,
    benign: options.Benign = None,
    labels: Annotated[str, Option(help=f"{_FOREIGN}: its classes in order, such as nv,mel.")] = "",
    mean: Annotated[str, Option(help=f"{_FOREIGN}: its input is (pixel - mean) / std.")] = "",
    std: Annotated[str, Option(help="Like --mean, one value or three, for pixels up to 255.")] = "",
    image_size: Annotated[
        int, Option(min=8, max=2048, help="In pixels, for a model of free height and width.")
    ] = 224,
    skip_unreadable: options.SkipUnreadable = False,
    table: options.Table = None,
    image_column: options.ImageColumn = "",
    label_column: options.LabelColumn = "",
    group_column: options.GroupColumn = "",
) -> None:
    """Measure accuracy, latency, memory and size on this machine."""
    from edgeskin import benchmarks as library
    from edgeskin.benchmarks import wording
    from edgeskin.benchmarks.referral import parse_prevalence
    from edgeskin.benchmarks.report import check_figures, check_report

    stored = [name for name in models or () if name.lower().endswith(".json")]
    models = [name for name in models or () if name not in stored]
    settings = library.BenchOptions(
        data=data,
        table=library.TableOptions(table, image_column, label_column, group_column),
        skip_unreadable=skip_unreadable,
        threads=threads,
        rule=library.QUICK if quick else library.MLPERF_MOBILE,
        photo=photo,
        average=average,
        ensembles=tuple(ensemble or ()),
        thumbnails=thumbnails and (bool(data) or not stored),
        labels=options.label_options(rename, malignant, benign),
        stress=stress,
        predictions=predictions,
        overwrite=force,
        foreign=library.ForeignOptions.parse(labels, mean, std),
        free_side_px=image_size,
    )
    fraction = parse_prevalence(prevalence) if prevalence else None
    if report is not None:
        check_report(report, overwrite=force)
    elif thumbnails and not json:
        raise EdgeSkinError("Thumbnails go into a report. Add --report FILE.html.")
    if figures is not None:
        check_figures(figures, overwrite=force)
    if stored and not models and (data or settings.flags_that_need_data()):
        raise EdgeSkinError(f"{stored[0]} is a result, and cannot be scored again. Name a .tflite.")
    results = [
        each for name in stored for each in library.read_results(name, thumbnails=thumbnails)
    ]
    if (figures or fraction) and not (data or any(result.accuracy for result in results)):
        flag = "--figures" if figures else "--prevalence"
        raise EdgeSkinError(f"{flag} needs labelled images. Name a dataset with --data.")

    if models or not stored:
        results += library.bench(models, settings, TerminalProgress())
    if fraction is not None:
        results = library.at_prevalence(results, fraction)
    try:  # The files come first, so that a closed pipe does not lose them.
        if figures is not None:
            library.write_figures(results, figures, overwrite=force)
        if report is not None:
            library.write_report(results, report, thumbnails=thumbnails, overwrite=force)
    finally:
        if json:
            print_json(results)
        else:
            for result in results:
                print_result(result)
            print_comparisons(results)
            if any(result.accuracy for result in results):
                print()
                print_text(wording.REFERRAL, wording.SCOPE)
    for result in results:
        for warning in result.warnings:
            say(f"Warning: {result.model}: {warning}")
    for path in filter(None, (predictions, figures, report)):
        say(f"Wrote {path}.")


def print_result(result: BenchResult) -> None:
    from edgeskin.benchmarks.wording import how_timed

    pooled = f" and {len(result.members) - 1} more folds, pooled"
    print(f"\n{printable(result.model)}{pooled * (result.kind == 'cross-validation')}")
    kind = f"{result.architecture}, {result.precision}, " if result.architecture else ""
    views = result.inferences_per_photo
    print_text(
        f"{kind}{result.size_mb:.2f} MB, {result.parameters / 1e6:.2f} M parameters, "
        f"{result.multiply_adds / 1e6:.0f} M multiply-adds"
        + f", averaged over {views} views"
        * (views > 1)
    )
    print()
    if result.accuracy:
        print_accuracy(result.accuracy)
    if not result.timings:
        return
    print_timings(result.timings)
    device = result.device
    instructions = ", ".join(device.int8_instructions) or "no int8 instructions"
    board = f"{device.board}: " if device.board else ""
    print_text(f"{board}{device.cpu} ({instructions}), {device.runtime}.", how_timed(result))
    if result.xnnpack:
        print_text(xnnpack_line(result.xnnpack.partitions, result.xnnpack.ops_outside))
