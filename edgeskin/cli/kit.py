"""`edgeskin kit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from edgeskin.cli import options
from edgeskin.cli.terminal import print_table, printable, say


def kit(
    model: options.Model = None,
    out: Annotated[Path, Option(help="A new folder.")] = Path("edgeskin-kit"),
) -> None:
    """Write generated pictures and the model's answers to them, for an app's own tests."""
    from edgeskin.kit import EXPECTED_FILE, write_kit

    cases = write_kit(out, model)
    print_table([(case.picture, f"checks {case.checks}") for case in cases])
    if not any(case.expected.in_scope for case in cases):
        say("This model takes none of the pictures as in scope. Test with a real photo too.")
    print(f"The answers and tolerances are in {printable(out / EXPECTED_FILE)}.")
