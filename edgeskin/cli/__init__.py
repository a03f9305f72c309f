"""The command line. Each command imports its work when it runs, so that `--help` is instant."""

import io
import sys
import warnings
from typing import Annotated

import typer

from edgeskin import EdgeSkinError, __version__
from edgeskin.cli import adapt, bench, card, convert, data, demo, kit, models, predict, train
from edgeskin.cli.app import app as phone_app
from edgeskin.cli.terminal import complain, discard

app = typer.Typer(
    help="From images of skin lesions to a small int8 classifier. Not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _command in (
    demo.demo,
    models.models,
    train.train,
    convert.convert,
    adapt.adapt,
    bench.bench,
    predict.predict,
    card.card,
    kit.kit,
    phone_app,
):
    app.command()(_command)
app.add_typer(data.app, name="data")


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    warnings.filterwarnings("ignore", module=r"PIL\.")  # Odd tags, and sizes that we refuse anyway.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file name need not be valid text.
    try:
        try:
            app(prog_name="edgeskin")
        finally:
            if sys.stdout:
                sys.stdout.flush()  # Now, while a failure can still be explained.
    except EdgeSkinError as error:
        complain(error)
    except MemoryError:
        complain("This machine ran out of memory. Close other programs, or use a smaller input.")
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            place = f"{error.filename}: " if error.filename else ""
            complain(
                f"{place}{error.strerror or error}. Check the path, and the disk's free space."
            )
    sys.exit(1)
