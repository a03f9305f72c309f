"""The report's charts. A model has the same colour and number in all of them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from edgeskin.benchmarks.accuracy import Accuracy
from edgeskin.benchmarks.metrics import roc_rates
from edgeskin.benchmarks.report.canvas import Chart, Legend
from edgeskin.benchmarks.report.merge import Cost, Row
from edgeskin.benchmarks.report.palette import colours

_DEVICE_MARKERS = "osD^vPX"
_CORNERS_PT = ((7, 3), (-7, 3), (7, -10), (-7, -10))
_GREY = "#828a94"


def referral_charts(rows: Sequence[Row]) -> list[Chart]:
    """One chart, or none if no model has a curve."""
    shown = [row for row in rows if row.accuracy.referral_curve]
    note = "Over all thresholds. The dot is the model's own; the top right corner is perfect."
    return [Chart("Sensitivity against specificity", note, partial(_referral, shown))] * bool(shown)


def cost_charts(rows: Sequence[Row], devices: Sequence[str] = ()) -> list[Chart]:
    """Against latency, then memory. `devices` fixes the order of the markers across datasets."""
    devices = list(dict.fromkeys([*devices, *(c.device for row in rows for c in row.costs)]))
    kinds: dict[str, tuple[str, Callable[[Cost], float | None]]] = {
        "latency": ("inference for one photo, median ms", lambda cost: cost.latency_ms),
        "memory": ("peak memory of the process, MB", lambda cost: cost.peak_rss_mb),
    }
    charts = []
    for name, (axis, cost_of) in kinds.items():
        shown = [r for r in rows if r.accuracy.balanced_accuracy and any(map(cost_of, r.costs))]
        note = "With 95% intervals."
        if missing := [row.model.name for row in rows if row not in shown]:
            note += f" Not measured, so not shown: {', '.join(missing)}."
        if shown:
            draw = partial(_against_cost, shown, devices, axis, cost_of)
            charts.append(Chart(f"Accuracy against {name}", note, draw))
    return charts


def class_charts(accuracy: Accuracy) -> list[Chart]:
    charts = []
    if any(each.roc for each in accuracy.classes.values()):
        note = "Each class against the rest, with its AUC."
        charts.append(Chart("ROC curves", note, partial(_roc, accuracy)))
    if accuracy.calibration_error is not None:
        note = (
            "On the dotted line, the model is right as often as it is confident. Classes count "
            f"equally. Calibration error {accuracy.calibration_error:.3f}."
        )
        charts.append(Chart("Reliability", note, partial(_reliability, accuracy)))
    return charts


def _referral(rows: Sequence[Row], axes: Axes) -> Legend:
    axes.plot([0, 1], [1, 0], ":", color=_GREY)
    for row in rows:
        accuracy, curve = row.accuracy, row.accuracy.referral_curve
        axes.plot(
            [point.specificity for point in curve],
            [point.sensitivity for point in curve],
            "--" if row.caveat else "-",
            color=row.model.colour,
            linewidth=1.2,
        )
        if accuracy.refer_specificity and accuracy.refer_sensitivity:
            _mark(
                axes, row, accuracy.refer_specificity.value, accuracy.refer_sensitivity.value, "o"
            )
    axes.set(xlim=(0, 1.01), xlabel="specificity: benign images not referred")
    axes.set(ylim=(0, 1.08), ylabel="sensitivity: cancers referred")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return list(map(_key_for, rows))


def _against_cost(
    rows: Sequence[Row],
    devices: Sequence[str],
    axis: str,
    cost_of: Callable[[Cost], float | None],
    axes: Axes,
) -> Legend:
    markers = dict(zip(devices, cycle(_DEVICE_MARKERS)))
    axes.set(xscale="log", xlabel=axis, ylabel="balanced accuracy")
    used = set()
    for row in rows:
        for cost in row.costs:
            if (x := cost_of(cost)) and (y := row.accuracy.balanced_accuracy):
                axes.vlines(x, y.low, y.high, row.model.colour, alpha=0.5)
                _mark(axes, row, x, y.value, markers[cost.device])
                used.add(cost.device)
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.5, high * 1.5)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    shapes = [
        (f"on {name}", Line2D([], [], ls="", marker=markers[name], color=_GREY))
        for name in devices
        if name in used
    ]
    return [*map(_key_for, rows), *shapes]


def _mark(axes: Axes, row: Row, x: float, y: float, marker: str) -> None:
    """A numbered point, which is hollow if the model's figures may be too good."""
    fill = "none" if row.caveat else row.model.colour
    axes.plot(x, y, marker, color=row.model.colour, markerfacecolor=fill, zorder=3)
    # Models are often close together, so their numbers go to different corners.
    number = row.model.number
    offset = _CORNERS_PT[(number - 1) % len(_CORNERS_PT)]
    axes.annotate(str(number), (x, y), offset, textcoords="offset points", ha="center", fontsize=8)


def _key_for(row: Row) -> tuple[str, Line2D]:
    model = row.model
    fill = "none" if row.caveat else model.colour
    dot = Line2D([], [], ls="", marker="o", color=model.colour, markerfacecolor=fill)
    return f"{model.number}. {model.name}" + f" ({row.caveat})" * bool(row.caveat), dot


def _roc(accuracy: Accuracy, axes: Axes) -> Legend:
    _diagonal(axes, "1 - specificity", "sensitivity")
    return [
        (
            f"{accuracy.class_names.get(name, name)}: {each.auc:.2f}",
            axes.plot(roc_rates(len(each.roc)), each.roc, color=colour)[0],
        )
        for (name, each), colour in zip(
            accuracy.classes.items(), colours(len(accuracy.classes)), strict=True
        )
        if each.auc is not None
    ]


def _reliability(accuracy: Accuracy, axes: Axes) -> Legend:
    _diagonal(axes, "confidence", "fraction that is right")
    bins = accuracy.reliability
    x, y = [each.confidence for each in bins], [each.accuracy for each in bins]
    axes.plot(x, y, alpha=0.4, color=_GREY)
    axes.scatter(x, y, [500 * each.weight for each in bins], color=_GREY, clip_on=False)
    return []


def _diagonal(axes: Axes, x_title: str, y_title: str) -> None:
    axes.plot([0, 1], [0, 1], ":", color=_GREY)
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel=x_title, ylabel=y_title)
