"""Tables, progress and errors as text."""

import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from edgeskin.progress import Progress

_TERMINAL_EVERY_S = 0.2
_LOG_EVERY_S = 30.0
_BAR_CELLS = 24
_CLEAR_LINE = "\r\x1b[K"


def printable(text: object) -> str:
    """A file name must not be able to move the cursor or start a line of its own."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def say(message: object) -> None:
    print(_CLEAR_LINE * sys.stderr.isatty() + printable(message), file=sys.stderr, flush=True)


def complain(error: Exception) -> None:
    say(f"Error: {error}")


def print_json(value: Any) -> None:
    print(json.dumps(value, default=asdict, indent=2))


def print_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


class TerminalProgress(Progress):
    """On standard error: a bar in a terminal, and a line every half minute in a log."""

    def __init__(self) -> None:
        self._task: str | None = None
        self._start = self._shown = self._first_fraction = 0.0

    def note(self, message: str) -> None:
        say(message)

    def update(self, task: str, fraction: float) -> None:
        now, terminal = time.monotonic(), sys.stderr.isatty()
        if fraction >= 1:
            self._task = None
            print(_CLEAR_LINE * terminal, end="", file=sys.stderr, flush=True)
        elif task != self._task:
            self._task, self._first_fraction = task, fraction
            self._start = self._shown = now
        elif now - self._shown >= (_TERMINAL_EVERY_S if terminal else _LOG_EVERY_S):
            self._shown = now
            left_s = (
                (now - self._start) * (1 - fraction) / max(fraction - self._first_fraction, 1e-6)
            )
            bar = ("#" * int(fraction * _BAR_CELLS)).ljust(_BAR_CELLS, ".")
            line = f"{task} [{bar}] {fraction:.0%}, {left_s // 60:.0f}:{int(left_s % 60):02} left"
            print(
                _CLEAR_LINE * terminal + line,
                end="" if terminal else "\n",
                file=sys.stderr,
                flush=True,
            )
