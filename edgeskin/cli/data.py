from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from edgeskin import EdgeSkinError
from edgeskin.cli import options
from edgeskin.cli.terminal import TerminalProgress, print_json, print_table, printable

if TYPE_CHECKING:
    from edgeskin.data.check import DataReport

app = Typer(help="Check and download datasets.", no_args_is_help=True, rich_markup_mode=None)
_BAR_CELLS = 40
_EXAMPLES = 3


@app.command()
def check(
    data: Annotated[Path, Argument(help="The dataset's folder, as downloaded.")],
    json: options.Json = False,
    table: options.Table = None,
    image_column: options.ImageColumn = "",
    label_column: options.LabelColumn = "",
    group_column: options.GroupColumn = "",
) -> None:
    """Count a dataset's classes, and find missing, unreadable, copied and leaking images."""
    from edgeskin.data.check import check_dataset
    from edgeskin.data.sample import TableOptions

    columns = TableOptions(table, image_column, label_column, group_column)
    report = check_dataset(data, columns, TerminalProgress())
    (print_json if json else _print_report)(report)
    if report.unreadable:
        raise EdgeSkinError(report.unreadable[0])
    if not report.images:
        raise EdgeSkinError(
            f"{data} holds no labelled image. Add the pictures that its table lists."
        )


@app.command()
def download(
    name: Annotated[str, Argument(help="ham10000 or isic2018.")],
    folder: Annotated[Path, Argument(help="Where to put it. It needs about 6 GB at first.")],
) -> None:
    """Download a public dataset. It is for non-commercial use only."""
    from edgeskin.data.download import download_dataset

    download_dataset(name, folder, TerminalProgress(), progress_bar=True)
    print(f"{name} is in {printable(folder)}.")


def _print_report(report: DataReport) -> None:
    counts = {"images": report.images, "lesions": report.lesions, "patients": report.patients}
    for prefix, named in ((f"{report.layout}:", counts), ("Its own split:", report.subsets)):
        if text := ", ".join(f"{n:,} {name}" for name, n in named.items() if n is not None):
            print(prefix, text)
    print()
    rows = []
    for name, listed in report.listed_classes.items():
        count = report.classes.get(name, 0)
        bar = "#" * -(-count * _BAR_CELLS // max(report.classes.values(), default=1))
        rows.append((name, f"{count:>7,}" + f" of {listed:,} listed" * (listed != count), bar))
    print_table(rows, indent="  ")
    print()
    findings: dict[str, list[str] | list[list[str]]] = {
        "Missing images (left out)": report.missing,
        "Unreadable images": report.unreadable,
        "Without a label (left out)": report.unlabelled,
        "Pictures with copies (kept on one side of a split)": report.copies,
        "Pictures with conflicting labels (left out)": report.conflicting_labels,
        "Lesions with two labels (kept on one side of a split)": report.lesions_with_two_labels,
        "Groups that cross the given split (left out of training)": report.groups_crossing_split,
    }
    for title, found in findings.items():
        print(f"{title}: {len(found):,}")
        for item in found[:_EXAMPLES]:
            print(
                "    " + printable(item if isinstance(item, str) else ", ".join(item[:_EXAMPLES]))
            )
    if any(len(found) > _EXAMPLES for found in findings.values()):
        print("\n--json lists them all.")
