"""The tables and the chart of docs/paper.md."""

from collections.abc import Iterator
from dataclasses import replace

from store import load_benches

from edgeskin.benchmarks.bench import BenchResult
from edgeskin.benchmarks.report.charts import cost_charts
from edgeskin.benchmarks.report.merge import merge
from edgeskin.metrics.intervals import Estimate

Rows = Iterator[tuple[object, ...]]
CLAIMS = {
    "fcds-cnn": 0.96,
    "mobilenetv3": 0.90,
    "efficientnetv2b0": 0.88,
    "inceptionresnetv2": 0.93,
    "resnet152v2": 0.91,
}


def interval(figure: Estimate) -> str:
    return f"{figure.value:.3f} ({figure.low:.2f} to {figure.high:.2f})"


def latency_ms(result: BenchResult) -> float:
    return result.timings[0].inference.p50_ms


def is_comparable(result: BenchResult) -> bool:
    return result.training.get("weights") != "none" or result.model == "fcds-cnn"


def title(result: BenchResult) -> str:
    return result.model + " (not comparable)" * (not is_comparable(result))


def pairs() -> Iterator[tuple[BenchResult, BenchResult]]:
    """Each model's float and int8 result."""
    int8 = load_benches("paper-int8")
    for name, result in load_benches("paper-float32").items():
        yield result, int8[name]


def models() -> Rows:
    yield (
        "model",
        "file",
        "balanced accuracy (recall)",
        "accuracy",
        "claimed",
        "precision",
        "F1",
        "AUC",
    )
    ensembles = [result for result in load_benches("paper-int8").values() if not result.timings]
    for first, *others in [*pairs(), *zip(ensembles)]:
        for result in (first, *others):
            a, claim = result.accuracy, CLAIMS.get(result.model)
            yield (
                title(result) * (result is first),
                result.precision,
                interval(a.balanced_accuracy),
                interval(a.accuracy),
                f"{claim:.2f}" if claim and result is first else "",
                *(f"{x:.3f}" for x in (a.macro_precision.value, a.macro_f1.value, a.macro_auc)),
            )


def costs() -> Rows:
    yield (
        *("model", "start", "pixels", "epochs", "minutes", "parameters, M", "multiply-adds, M"),
        *("file, MB", "inference, ms", "memory, MB"),
    )
    starts = {"none": "from scratch", "imagenet": "ImageNet"}
    for both in pairs():
        result, training = both[1], both[1].training
        yield (
            title(result),
            starts[training["weights"]] + ", frozen" * training["frozen_backbone"],
            *(result.image_size_px, training["epochs"], f"{training['minutes']:.0f}"),
            *(f"{result.parameters / 1e6:.2f}", f"{result.multiply_adds / 1e6:,.0f}"),
            " / ".join(f"{each.size_mb:.2f}" for each in both),
            " / ".join(f"{latency_ms(each):.2f}" for each in both),
            " / ".join(f"{each.timings[0].peak_rss_mb:.0f}" for each in both),
        )


def leak() -> Rows:
    yield "`--split`", "images", "balanced accuracy", "accuracy", "melanoma sensitivity", "AUC"
    for name, result in load_benches("leak").items():
        a = result.accuracy
        figures = a.balanced_accuracy, a.accuracy, a.classes["mel"].sensitivity
        yield f"`{name}`", f"{a.images:,}", *map(interval, figures), f"{a.macro_auc:.3f}"


def chart() -> bytes:
    shown = [replace(int8, model=title(int8)) for _, int8 in pairs()]
    return cost_charts(merge(shown).sections[0].rows)[0].render()


TABLES = (models, costs, leak)
