"""Tables, progress and errors as text."""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import asdict
from typing import Any, TextIO, cast

from edgeskin.progress import Progress

_TERMINAL_EVERY_S = 0.2
_LOG_EVERY_S = 30.0
_CLEAR_LINE = "\r\x1b[K"


def printable(text: object) -> str:
    """A file name must not be able to move the cursor or start a line of its own."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def say(message: object) -> None:
    print(_CLEAR_LINE * sys.stderr.isatty() + printable(message), file=sys.stderr, flush=True)


def complain(error: Exception | str) -> None:
    say(f"Error: {error}")


def print_json(value: Any) -> None:
    print(json.dumps(value, default=asdict, indent=2))


def print_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


@contextmanager
def output_optional() -> Iterator[None]:
    """Let a block that writes files finish, even if its output is closed (`| head`) or full.

    A closed pipe is then no error. Any other failure to print is raised when the block ends.
    """
    out, err = _Forgiving(sys.stdout), _Forgiving(sys.stderr)
    with redirect_stdout(cast(TextIO, out)), redirect_stderr(cast(TextIO, err)):
        yield
        out.flush()
    if out.error and not isinstance(out.error, BrokenPipeError):
        raise out.error


def discard(stream: TextIO) -> None:
    """Send a failed stream to the null device, or Python would fail again to flush it on exit."""
    with open(os.devnull, "wb") as sink:
        os.dup2(sink.fileno(), stream.fileno())


class _Forgiving:
    """A stream that notes its first failure, and discards what is written after it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self.isatty = stream, stream.isatty
        self.error: OSError | None = None

    def write(self, text: str) -> None:
        self._attempt(lambda: self._stream.write(text))

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.error = error
            discard(self._stream)


class TerminalProgress(Progress):
    """On standard error: a bar in a terminal, and a line every half minute in a log."""

    def __init__(self) -> None:
        self._task: str | None = None
        self._bar: Any = None

    def note(self, message: str) -> None:
        say(message)

    def update(self, task: str, fraction: float) -> None:
        if self._task is not None and (task != self._task or fraction >= 1):
            self._bar.close()
            self._task = None
        if fraction >= 1:
            return
        if self._task is None:
            self._task, self._bar = task, _progress_bar(task, fraction)
        self._bar.update(fraction - self._bar.n)


class _Lines:
    """Turns tqdm's redrawing of one line into a log's separate lines."""

    def write(self, text: str) -> None:
        if text.strip():
            say(text.strip())


def _progress_bar(task: str, done: float) -> Any:
    from tqdm import tqdm  # Here, so that commands without a bar do not wait for it.

    terminal = sys.stderr.isatty()
    every_s = _TERMINAL_EVERY_S if terminal else _LOG_EVERY_S
    return tqdm(
        desc=task,
        total=1,
        initial=done,
        file=sys.stderr if terminal else _Lines(),
        bar_format="{desc} |{bar:24}| {percentage:.0f}%, {remaining} left",
        leave=False,
        delay=every_s,
        mininterval=every_s,
        miniters=0,
        smoothing=0,
    )
