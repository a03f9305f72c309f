"""A benchmark result as text: the counts first, then the figures behind them."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from edgeskin.cli.terminal import print_table, printable

if TYPE_CHECKING:
    from edgeskin.benchmarks.accuracy import Accuracy
    from edgeskin.benchmarks.results import BenchResult
    from edgeskin.benchmarks.timing import Latency, Timing
    from edgeskin.metrics.intervals import Estimate

_INDENT = "  "
_WIDTH = 100


def print_text(*sentences: str) -> None:
    wrapper = textwrap.TextWrapper(_WIDTH, _INDENT, _INDENT, break_on_hyphens=False)
    for sentence in sentences:
        print(wrapper.fill(printable(sentence)))


def print_accuracy(accuracy: Accuracy) -> None:
    from edgeskin.benchmarks import wording
    from edgeskin.benchmarks.subgroups import large_gaps

    if accuracy.leaky:
        print_text(f"LEAKY: {wording.LEAKY}")
    if accuracy.summary:
        print_text(f"{accuracy.summary}.")
    if len(cancers := [each for each in accuracy.diagnoses if each.malignant]) > 1:
        for each in cancers:
            missed = each.images - each.referred
            print_text(f"{_INDENT}{missed:,} of {each.images:,} {each.name} images not referred")
    if expected := accuracy.per_1000_patients:
        print_text(
            f"Of 1,000 patients, if {100 * expected.prevalence:g}% have a cancer: "
            f"{_figure(expected.referred, 0)} referred, "
            f"{_figure(expected.cancers_missed, 1)} cancers missed."
        )
    print_text(*(f"A large gap. {gap}" for gap in large_gaps(accuracy.subgroups)))
    print()
    print_text(f"On {accuracy.data_title}: {wording.scored_on(accuracy)} Intervals are 95%.")
    summary = {
        "referral sensitivity": accuracy.refer_sensitivity,
        "referral specificity": accuracy.refer_specificity,
        "in scope": accuracy.in_scope_fraction or accuracy.in_scope,
        "malignancy AUC": accuracy.malignancy_auc,
        "melanoma AUC": accuracy.melanoma_auc,
    }
    _print_rows([(name, _figure(value)) for name, value in summary.items()])
    if accuracy.images:
        covered = wording.classes_covered(accuracy)
        print_text(f"Naming the class, on {accuracy.images:,} images of {covered}:")
        _print_classes(accuracy)
    if accuracy.stress:
        print_text(wording.SIMULATED)
        _print_stress(accuracy)


def _print_classes(accuracy: Accuracy) -> None:
    summary = {
        "balanced accuracy": accuracy.balanced_accuracy,
        "accuracy": accuracy.accuracy,
        "precision, macro": accuracy.macro_precision,
        "F1, macro": accuracy.macro_f1,
        "F1, micro": accuracy.micro_f1,
        "F1, weighted": accuracy.weighted_f1,
        "Fowlkes-Mallows": accuracy.fowlkes_mallows,
        "AUC, macro": accuracy.macro_auc,
        "calibration error": accuracy.calibration_error,
    }
    _print_rows([(name, _figure(value)) for name, value in summary.items()])
    classes, confusion = [], []
    for (name, c), row in zip(accuracy.classes.items(), accuracy.confusion, strict=True):
        full = accuracy.class_names.get(name, name)
        if c.images:
            figures = c.sensitivity, c.specificity, c.precision, c.f1, c.auc
            classes.append((full, c.images, *map(_figure, figures)))
            confusion.append((name if full == name else f"{full} ({name})", *row))
    header = "class", "images", "sensitivity", "specificity", "precision", "F1", "AUC"
    _print_rows([header, *classes])
    _print_rows([("true \\ most probable (not the referral)", *accuracy.classes), *confusion])


def _print_stress(accuracy: Accuracy) -> None:
    header = "simulated", "cancers lost", "benign referrals gained", 'became "cannot assess"'
    rows = [
        (s.description, s.cancers_lost, s.benign_referrals_gained, s.became_cannot_assess)
        for s in accuracy.stress
    ]
    if c := accuracy.counts:
        before = c.malignant - c.malignant_missed, c.benign - c.benign_referred
        rows.append(("out of", *before, c.images - c.out_of_scope))
    _print_rows([header, *rows])


def print_comparisons(results: Sequence[BenchResult]) -> None:
    """Each pair of models that were scored together, once."""
    from edgeskin.benchmarks.comparison import FIGURE_NAMES
    from edgeskin.benchmarks.report.merge import merge

    sections = merge(results).sections
    for first, second, comparison in (pair for each in sections for pair in each.pairs()):
        if comparison:
            print()
            print(
                printable(f"{first.model.name} against {second.model.name}: {comparison.verdict}.")
            )
            differences = {name: getattr(comparison, key) for key, name in FIGURE_NAMES.items()}
            rows = [
                (name, f"{x.value:+.3f} ({x.low:+.3f} to {x.high:+.3f})")
                for name, x in differences.items()
                if x
            ]
            print_table(rows, _INDENT)
    if len(sections) > 1:
        print("\nThese results are not all on the same images, so they cannot all be compared.")


def print_timings(timings: list[Timing]) -> None:
    def percentiles(latency: Latency | None) -> str:
        if latency is None:
            return "-"
        return f"{latency.p50_ms:.2f} / {latency.p90_ms:.2f} / {latency.p99_ms:.2f}"

    rows: dict[str, list[object]] = {
        "threads": [timing.threads for timing in timings],
        "inference p50 / p90 / p99, ms": [percentiles(t.inference) for t in timings],
        "photo to answer, ms": [percentiles(t.photo_to_answer) for t in timings],
        "load, ms": [_figure(t.load_ms, 1) for t in timings],
        "first inference, ms": [_figure(t.first_inference_ms, 1) for t in timings],
        "peak memory, MB": [_figure(t.peak_rss_mb, 1) for t in timings],
        "of it the model, MB": [_figure(t.model_rss_mb, 1) for t in timings],
    }
    _print_rows([(name, *cells) for name, cells in rows.items()])


def _print_rows(rows: Sequence[Sequence[object]]) -> None:
    print_table(rows, _INDENT)
    print()


def _figure(value: Estimate | float | None, digits: int = 3) -> str:
    if value is None:
        return "-"
    if isinstance(value, float | int):
        return f"{value:.{digits}f}"
    return f"{value.value:.{digits}f} ({value.low:.{digits}f}-{value.high:.{digits}f})"
