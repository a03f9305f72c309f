"""Running one model from many threads."""

import threading
from collections.abc import Iterable

import numpy as np

from edgeskin.arrays import Floats, Pixels
from edgeskin.edge_runtime.litert import load_interpreter
from edgeskin.parallel import core_count, ordered_map


class Runner:
    """Lends each caller an interpreter of its own: one at first, and at most one for each core."""

    def __init__(self, content: bytes, threads: int = 1, name: object = "The model") -> None:
        self._arguments = content, threads, name
        first = load_interpreter(*self._arguments)
        self._idle = [first]
        self._slots = threading.Semaphore(max(core_count() // threads, 1))
        self._input = first.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in first.get_output_details()]

    def run(self, pixels: Pixels) -> list[Floats]:
        """The model's outputs for one picture."""
        with self._slots:
            try:
                interpreter = self._idle.pop()
            except IndexError:
                # Only the first load prints a banner, and silence would mute other threads too.
                interpreter = load_interpreter(*self._arguments, quiet=False)
            try:
                interpreter.set_tensor(self._input, pixels[np.newaxis])
                interpreter.invoke()
                return [interpreter.get_tensor(index)[0] for index in self._outputs]
            finally:
                self._idle.append(interpreter)

    def run_all(self, batches: Iterable[Pixels]) -> list[Floats]:
        """Each output, with a row for every picture."""
        rows = ordered_map(self.run, (pixels for batch in batches for pixels in batch))
        return [np.stack(output) for output in zip(*rows, strict=True)]
