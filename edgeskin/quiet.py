"""Silence for native libraries, which write their start-up banners straight to descriptor 2."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.RLock()


@contextmanager
def native_stderr_silenced() -> Iterator[None]:
    """Discard all that the process writes to standard error. Keep the block short."""
    with _lock, open(os.devnull, "wb") as sink:
        sys.stderr.flush()
        saved = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)
