from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from edgeskin import EdgeSkinError
from edgeskin.cli import options
from edgeskin.cli.card import print_verification
from edgeskin.cli.terminal import TerminalProgress, printable

if TYPE_CHECKING:
    from edgeskin.convert.start import Conversion
    from edgeskin.edge_runtime.photo import Framing


def convert(
    run: Annotated[
        Path, Argument(help="The folder that `train` wrote, or a float .tflite from elsewhere.")
    ],
    int8: Annotated[bool, Option("--int8", help="Quantize the network to int8.")] = False,
    qat: Annotated[bool, Option("--qat", help="Fine-tune the int8 model, too.")] = False,
    all_integer: Annotated[
        bool, Option("--all-integer", help="int8 with no float at all, for microcontrollers.")
    ] = False,
    float16: Annotated[bool, Option("--float16", help="Half-size weights, for GPUs.")] = False,
    epochs: Annotated[int | None, Option(help="The budget of --qat.")] = None,
    minutes: Annotated[
        float | None, Option(help="The budget of --qat. Default: 5 at most.")
    ] = None,
    out: Annotated[Path | None, Option(help="Default: RUN/model-PRECISION.tflite.")] = None,
    force: options.Force = False,
    data: Annotated[
        list[Path] | None,
        Option(help="Labelled images for a .tflite, or a run's if they have moved. Repeatable."),
    ] = None,
    labels: Annotated[str, Option(help="A .tflite's classes in order, such as nv,mel.")] = "",
    mean: Annotated[str, Option(help="Its input is (pixel - mean) / std. 1 or 3 values.")] = "",
    std: Annotated[str, Option(help="As --mean, for pixels from 0 to 255.")] = "",
    framing: Annotated[
        str | None, Option(help="What it takes: the whole photo (default), or the centre square.")
    ] = None,
    rename: options.Rename = None,
    malignant: options.Malignant = None,
    benign: options.Benign = None,
    skip_unreadable: options.SkipUnreadable = False,
    table: options.Table = None,
    image_column: options.ImageColumn = "",
    label_column: options.LabelColumn = "",
    group_column: options.GroupColumn = "",
) -> None:
    """Write a network as one verified, self-describing .tflite. Without a flag, in float32."""
    from edgeskin.convert import Budget, ForeignOptions, TableOptions, start

    if float16 and (int8 or all_integer):
        raise EdgeSkinError("A file has one precision. Pass --int8 or --float16, not both.")
    precision = "int8" if int8 else "float16" if float16 else "float32"
    named = options.label_options(rename, malignant, benign)
    settings = start.ConvertOptions(
        precision="all-integer" if all_integer else precision,
        qat=qat,
        budget=Budget(epochs, minutes),
        out=out,
        overwrite=force,
        data=data,
        table=TableOptions(table, image_column, label_column, group_column),
        malignant=named.malignant,
        benign=named.benign,
        rename=named.rename,
        skip_unreadable=skip_unreadable,
        foreign=ForeignOptions.parse(labels, mean, std),
        framing=cast("Framing | None", framing),
    )
    conversion = start.convert(run, settings, TerminalProgress())
    print_conversion(conversion)
    print(f"Next: edgeskin bench {shlex.quote(str(conversion.path))} --data DATA")


def print_conversion(conversion: Conversion) -> None:
    print(f"Wrote {printable(conversion.path)} ({conversion.size_mb:.2f} MB).")
    print_verification(conversion.card)
