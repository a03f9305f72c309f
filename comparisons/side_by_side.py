"""Timing several model files in one run."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np


def medians_ms(
    interpreters: dict[str, Any], set_input: Callable[[Any], None], seconds: float = 4
) -> dict[str, float]:
    """Each one's median inference time. They take turns, so that all meet the same disturbances."""
    times, end = {kind: [] for kind in interpreters}, time.monotonic() + seconds
    while time.monotonic() < end:
        for kind, interpreter in interpreters.items():
            set_input(interpreter)
            for turn in range(10):
                start = time.perf_counter()
                interpreter.invoke()
                times[kind] += [1000 * (time.perf_counter() - start)] * (turn >= 2)
    return {kind: float(np.median(each)) for kind, each in times.items()}
