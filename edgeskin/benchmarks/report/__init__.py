"""`bench --report`: one HTML page that needs no network, no script and no other file."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from edgeskin import __version__
from edgeskin.benchmarks.bench import BenchResult
from edgeskin.benchmarks.report.merge import merge
from edgeskin.benchmarks.scoring import explain_left_out
from edgeskin.edge_runtime.card import NOT_A_MEDICAL_DEVICE
from edgeskin.errors import EdgeSkinError, require_extra
from edgeskin.files import check_writable, write_atomically


def check_report(path: Path, *, overwrite: bool = False) -> None:
    """Refuse now what `write_report` would refuse after minutes of measuring."""
    require_extra("bench", "A report")
    if path.suffix.lower() not in (".html", ".htm"):  # It may be a model, taken for the option's.
        raise EdgeSkinError(f"{path} is no name for a report. Name a file that ends in .html.")
    check_writable(path, overwrite=overwrite)


def write_report(
    results: Sequence[BenchResult],
    path: Path | str,
    *,
    thumbnails: bool = False,
    overwrite: bool = False,
) -> None:
    """The results may be from several devices. Patients' pictures are shown only on request."""
    check_report(Path(path), overwrite=overwrite)
    import jinja2

    from edgeskin.benchmarks.report import charts

    source = resources.files(__name__).joinpath("page.html").read_text(encoding="utf-8")
    page = jinja2.Template(
        source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    ).render(
        report=merge(results),
        charts=charts,
        thumbnails=thumbnails,
        explain_left_out=explain_left_out,
        notice=NOT_A_MEDICAL_DEVICE,
        version=__version__,
    )
    write_atomically(Path(path), page.encode(errors="replace"))
