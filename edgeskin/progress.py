"""Progress reports, from a long job to whoever called it."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class Progress:
    """Says nothing. Subclass it to show or log the work."""

    def note(self, message: str) -> None:
        """Something that the user should read."""

    def update(self, task: str, fraction: float) -> None:
        """This fraction of `task` is done. At 1, the task has ended."""

    def track(self, task: str, items: Iterable[T], total: int) -> Iterator[T]:
        """Yield the `total` items, reporting progress on `task` for each."""
        self.update(task, 0.0 if total else 1.0)
        for done, item in enumerate(items, start=1):
            self.update(task, done / total)
            yield item


SILENT = Progress()
