"""The tables and the chart of docs/results.md."""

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
PI_4_MOBILENETV2_INT8_MS = (17, 20)  # from XNNPACK's README: 64-bit and 32-bit, multi-threaded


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
    int8 = load_benches("bundled") | load_benches("paper-int8")
    for name, result in (load_benches("bundled-float32") | load_benches("paper-float32")).items():
        yield result, int8[name]


def bundled() -> Rows:
    test, averaged, other = (
        load_benches(f"bundled{part}")["bundled"].accuracy
        for part in ("", "-averaged", "-other-clinics")
    )
    (biopsied,) = (g for g in test.subgroups["confirmation"] if g.name == "histopathology")
    columns = test, averaged, biopsied, other
    yield "", "test lesions", "the same, `--average`", "biopsied ones alone", "other clinics"
    yield "images", *(f"{column.images:,}" for column in columns)
    for key in ("balanced_accuracy", "accuracy", "refer_sensitivity", "refer_specificity"):
        name = key.replace("_", " ").replace("refer", "referral")
        yield name, *(interval(getattr(column, key)) for column in columns)
    yield "melanoma AUC", *("" if c is biopsied else f"{c.classes['mel'].auc:.3f}" for c in columns)
    yield "in scope", *("" if c is biopsied else f"{c.in_scope:.1%}" for c in columns)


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
    starts = {"none": "from scratch", "imagenet": "ImageNet", "earlier ones": "a teacher"}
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


def distillation() -> Rows:
    yield "int8 file", "balanced accuracy", "AUC", "referral sensitivity", "specificity"
    third = load_benches("paper-int8")["efficientnetv2b0"]
    for result in (*load_benches("teachers").values(), third, *load_benches("bundled").values()):
        a = result.accuracy
        yield (
            result.model,
            interval(a.balanced_accuracy),
            f"{a.macro_auc:.3f}",
            f"{a.refer_sensitivity.value:.3f}",
            f"{a.refer_specificity.value:.3f}",
        )


def leak() -> Rows:
    yield "`--split`", "images", "balanced accuracy", "accuracy", "melanoma sensitivity", "AUC"
    for name, result in load_benches("leak").items():
        a = result.accuracy
        figures = a.balanced_accuracy, a.accuracy, a.classes["mel"].sensitivity
        yield f"`{name}`", f"{a.images:,}", *map(interval, figures), f"{a.macro_auc:.3f}"


def speed() -> Rows:
    times = {name: latency_ms(result) for name, result in load_benches("stock").items()}
    yield "int8 file", "measured here, ms", "over the bundled model's", "Raspberry Pi 4, ms"
    for name, ms in times.items():
        low, high = (ms / times["MobileNetV2"] * pi for pi in PI_4_MOBILENETV2_INT8_MS)
        kind = {"bundled": "**an estimate**", "MobileNetV2": "published"}.get(name)
        yield (
            name if name == "bundled" else f"stock {name}",
            f"{ms:.2f}",
            f"{ms / times['bundled']:.1f}",
            f"{low:.0f} to {high:.0f}, {kind}" if kind else "",
        )


def chart() -> bytes:
    shown = [replace(int8, model=title(int8)) for _, int8 in pairs()]
    shown += [
        replace(r, model="mobilenetv4 (the default)") for r in load_benches("default").values()
    ]
    return cost_charts(merge(shown).sections[0].rows)[0].render()


TABLES = (bundled, distillation, models, costs, leak, speed)
