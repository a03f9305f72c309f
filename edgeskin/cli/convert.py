from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from edgeskin import EdgeSkinError
from edgeskin.cli import options
from edgeskin.cli.card import print_verification
from edgeskin.cli.terminal import TerminalProgress, printable

if TYPE_CHECKING:
    from edgeskin.convert.start import Conversion


def convert(
    run: Annotated[Path, Argument(help="The folder that `train` wrote.")],
    int8: Annotated[bool, Option("--int8", help="Full-integer quantization.")] = False,
    qat: Annotated[bool, Option("--qat", help="Fine-tune the int8 model, too.")] = False,
    float16: Annotated[bool, Option("--float16", help="Half-size weights, for GPUs.")] = False,
    epochs: Annotated[int | None, Option(help="The budget of --qat.")] = None,
    minutes: Annotated[
        float | None, Option(help="The budget of --qat. Default: 5 at most.")
    ] = None,
    out: Annotated[Path | None, Option(help="Default: RUN/model-PRECISION.tflite.")] = None,
    force: options.Force = False,
    data: Annotated[Path | None, Option(help="The run's dataset, if it has moved.")] = None,
    malignant: options.Malignant = None,
    table: options.Table = None,
    image_column: options.ImageColumn = "",
    label_column: options.LabelColumn = "",
    group_column: options.GroupColumn = "",
) -> None:
    """Write a run as one verified, self-describing .tflite. Without a flag, in float32."""
    from edgeskin.convert import start
    from edgeskin.data.sample import TableOptions
    from edgeskin.train.recipes import Budget

    if int8 and float16:
        raise EdgeSkinError("A file has one precision. Pass --int8 or --float16, not both.")
    settings = start.ConvertOptions(
        precision="int8" if int8 else "float16" if float16 else "float32",
        qat=qat,
        budget=Budget(epochs, minutes),
        out=out,
        overwrite=force,
        data=data,
        table=TableOptions(table, image_column, label_column, group_column),
        malignant=options.names(",".join(malignant or ())),
    )
    conversion = start.convert(run, settings, TerminalProgress())
    print_conversion(conversion)
    print(f"Next: edgeskin bench {shlex.quote(str(conversion.path))} --data DATA")


def print_conversion(conversion: Conversion) -> None:
    print(f"Wrote {printable(conversion.path)} ({conversion.size_mb:.2f} MB).")
    print_verification(conversion.card)
