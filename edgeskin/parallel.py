"""Work on threads: Pillow, NumPy, LiteRT and hashlib all release the GIL.

One photo is split over all the cores. Many photos take a core each, and are then not split, so
that there are never more busy threads than cores. `usable_cores` tells the two cases apart.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_core_limit: ContextVar[int | None] = ContextVar("core_limit", default=None)


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def usable_cores() -> int:
    """The cores that the calling thread may spread its work over."""
    return _core_limit.get() or core_count()


@contextmanager
def limited_cores(count: int | None) -> Iterator[None]:
    """Within the block, `usable_cores` is `count` on this thread. None changes nothing."""
    token = _core_limit.set(count or _core_limit.get())
    try:
        yield
    finally:
        _core_limit.reset(token)


def map_at_once(function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """Run `function` on each part of one job, with a thread for each. The caller does the first."""
    if len(parts) == 1:
        return [function(parts[0])]
    from concurrent.futures import ThreadPoolExecutor  # One small photo need not wait for it.

    with ThreadPoolExecutor(len(parts)) as pool:
        others = [pool.submit(function, part) for part in parts[1:]]
        return [function(parts[0]), *(other.result() for other in others)]


def ordered_map(
    function: Callable[[T], R], items: Iterable[T], workers: int | None = None
) -> Iterator[R]:
    """Like `map`, on `workers` threads (by default one a core), each of which keeps to one core.

    It is never more than a few items ahead of its reader, so memory does not grow with `items`.
    """

    def on_one_core(item: T) -> R:
        with limited_cores(1):
            return function(item)

    workers = workers or core_count()
    if workers == 1:
        yield from map(on_one_core, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(on_one_core, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
