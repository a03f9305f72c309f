"""`bench --report` and `--figures`: one HTML page that needs no other file, and its charts."""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from edgeskin import __version__
from edgeskin.benchmarks import wording
from edgeskin.benchmarks.comparison import FIGURE_NAMES
from edgeskin.benchmarks.referral import per_thousand
from edgeskin.benchmarks.report.merge import merge
from edgeskin.benchmarks.results import BenchResult
from edgeskin.benchmarks.subgroups import large_gaps
from edgeskin.edge_runtime.card import NOT_A_MEDICAL_DEVICE
from edgeskin.errors import EdgeSkinError, require_extra
from edgeskin.files import check_new_folder, check_writable, write_atomically
from edgeskin.metrics.paired import is_clear

_EXAMPLE_PREVALENCE = 0.05


def check_report(path: Path, *, overwrite: bool = False) -> None:
    """Refuse now what `write_report` would refuse after minutes of measuring."""
    require_extra("bench", "A report")
    if path.suffix.lower() not in (".html", ".htm"):  # A model's name may have been taken for it.
        raise EdgeSkinError(f"{path} is no name for a report. Name a file that ends in .html.")
    check_writable(path, overwrite=overwrite)


def write_report(
    results: Sequence[BenchResult],
    path: Path | str,
    *,
    thumbnails: bool = False,
    overwrite: bool = False,
) -> None:
    """The results may be from several devices. Patients' pictures are shown only on request.

    The page opens at the prevalence that `at_prevalence` put into the results, if any.
    """
    check_report(Path(path), overwrite=overwrite)
    import jinja2

    from edgeskin.benchmarks.report import charts

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.globals.update(
        charts=charts,
        wording=wording,
        figure_names=FIGURE_NAMES,
        is_clear=is_clear,
        large_gaps=large_gaps,
        per_thousand=per_thousand,
    )
    script = resources.files(__name__).joinpath("templates/page.js").read_text(encoding="utf-8")
    given = [x.prevalence for r in results if r.accuracy and (x := r.accuracy.per_1000_patients)]
    page = templates.get_template("page.html").render(
        report=merge(results),
        thumbnails=thumbnails,
        prevalence=given[0] if given else _EXAMPLE_PREVALENCE,
        prevalence_given=bool(given),
        script=script,
        # The page's security policy lets only the script with this digest run.
        script_sha256=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        notice=NOT_A_MEDICAL_DEVICE,
        version=__version__,
    )
    write_atomically(Path(path), page.encode(errors="replace"))


def check_figures(folder: Path, *, overwrite: bool = False) -> None:
    """Refuse now what `write_figures` would refuse after minutes of measuring."""
    require_extra("bench", "Drawing figures")
    if not (overwrite and folder.is_dir()):
        check_new_folder(folder, "Name a new folder for the figures, or pass --force.")


def write_figures(
    results: Sequence[BenchResult], folder: Path | str, *, overwrite: bool = False
) -> list[Path]:
    """Write each of the report's charts as SVG and as PDF, and return the files."""
    check_figures(Path(folder), overwrite=overwrite)
    from edgeskin.benchmarks.report import charts

    report, written = merge(results), []
    if not report.sections:
        raise EdgeSkinError("Every chart is of accuracy, and none was measured. Add --data.")
    for number, section in enumerate(report.sections, start=1):
        rows, start = section.rows, f"{number} {_slug(section.title)}"
        shared = charts.referral_charts(rows) + charts.cost_charts(rows, list(report.devices))
        named = [(start, chart) for chart in shared] + [
            (f"{start} model {row.model.number} {_slug(row.model.name)}", chart)
            for row in rows
            for chart in charts.class_charts(row.accuracy)
        ]
        for prefix, chart in named:
            stem = f"{prefix} {chart.title}".lower().replace(" ", "-")
            for kind in ("svg", "pdf"):
                written.append(Path(folder, f"{stem}.{kind}"))
                write_atomically(written[-1], chart.render(kind))
    return written


def _slug(name: str) -> str:
    """A short form of `name` that any file system takes."""
    return "-".join(re.findall(r"[A-Za-z0-9]+", name.replace(".tflite", "")))[:50]
