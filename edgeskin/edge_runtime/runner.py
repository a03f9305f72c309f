"""Running one model from many threads."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from edgeskin.arrays import Floats, Pixels
from edgeskin.edge_runtime.litert import load_interpreter
from edgeskin.parallel import core_count, ordered_map, usable_cores

_MOST_THREADS = 4  # by default. The layers of a network this small give more too little to do.


class Runner:
    """Lends each caller an interpreter of its own: one at first, and at most one for each core.

    `threads` is for each inference. None: the caller's `usable_cores`, up to four.
    """

    def __init__(self, content: bytes, threads: int | None = 1, name: object = "The model") -> None:
        self._content, self._threads, self._name = content, threads, name
        self._pools: dict[tuple[int, int], tuple[threading.Semaphore, list[Any]]] = {}
        with self._borrowed(quiet=True) as first:
            self._input = first.get_input_details()[0]["index"]
            self._outputs = first.get_output_details()

    def run(self, pixels: Pixels) -> list[Floats]:
        """The model's outputs, in order, for one picture of shape `[size, size, 3]`."""
        # Only the first load prints a banner, and silence would mute other threads too.
        with self._borrowed(quiet=False) as interpreter:
            interpreter.set_tensor(self._input, pixels[np.newaxis])
            interpreter.invoke()
            return [_as_floats(interpreter, output) for output in self._outputs]

    def run_all(self, batches: Iterable[Pixels]) -> list[Floats]:
        """Each output, with a row for every picture."""
        rows = ordered_map(self.run, (pixels for batch in batches for pixels in batch))
        return [np.stack(output) for output in zip(*rows, strict=True)]

    @contextmanager
    def _borrowed(self, *, quiet: bool) -> Iterator[Any]:
        threads = min(usable_cores(), _MOST_THREADS) if self._threads is None else self._threads
        # An interpreter's own threads do not survive a fork, so a child process loads its own.
        key = os.getpid(), threads
        if key not in self._pools:
            slots = threading.Semaphore(max(core_count() // max(threads, 1), 1))
            self._pools.setdefault(key, (slots, []))
        slots, idle = self._pools[key]
        with slots:
            try:
                interpreter = idle.pop()
            except IndexError:
                interpreter = load_interpreter(self._content, threads, self._name, quiet=quiet)
            try:
                yield interpreter
            finally:
                idle.append(interpreter)


def _as_floats(interpreter: Any, output: dict[str, Any]) -> Floats:
    """An output's values. An all-integer file stores them with a scale and a zero point."""
    values: Floats = interpreter.get_tensor(output["index"])[0]
    scale, zero_point = output["quantization"]
    return (values.astype(np.float32) - zero_point) * scale if scale else values
