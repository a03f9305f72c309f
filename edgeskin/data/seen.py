"""What a model has seen, in a form that can travel in its file without naming anyone.

A picture is known by its public ISIC number, if it has one, and by the start of its file's digest.
DermaMNIST is HAM10000 without its ids, so a model that has seen either may have seen any picture
of the other.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import Any, Self

from edgeskin.data.dataset import Dataset, Record
from edgeskin.data.layouts import dermamnist
from edgeskin.data.sample import SUBSETS, Sample, isic_number

SEEN_FILE = "seen.json.gz"
TUNED_FILE = "tuned.json.gz"  # the part of that which was only validated on
_DIGEST_CHARACTERS = 12
HAM10000_NUMBERS = range(24306, 34321)


@dataclass(frozen=True)
class Seen:
    """A set of pictures. `record in seen` asks whether it holds one."""

    isic_numbers: frozenset[int] = frozenset()
    digests: frozenset[str] = frozenset()
    dermamnist_rows: frozenset[int] = frozenset()  # the same in its files of every image size

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        records = list(records)
        numbers = (isic_number(record.sample.image.image_id) for record in records)
        return cls(
            frozenset(number for number in numbers if number is not None),
            frozenset(record.digest[:_DIGEST_CHARACTERS] for record in records if record.digest),
            frozenset(row for r in records if (row := _dermamnist_row(r.sample)) is not None),
        )

    @classmethod
    def of_groups(cls, dataset: Dataset, records: Iterable[Record]) -> Self:
        """The records, and all else that the dataset lists of their lesions and patients."""
        groups = {record.group for record in records}
        return cls.of(r for r in chain(dataset.records, dataset.absent) if r.group in groups)

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(
            self.isic_numbers | other.isic_numbers,
            self.digests | other.digests,
            self.dermamnist_rows | other.dermamnist_rows,
        )

    def __sub__(self, other: "Seen") -> "Seen":
        return Seen(
            self.isic_numbers - other.isic_numbers,
            self.digests - other.digests,
            self.dermamnist_rows - other.dermamnist_rows,
        )

    def __contains__(self, record: Record) -> bool:
        if record.digest[:_DIGEST_CHARACTERS] in self.digests:
            return True
        if (row := _dermamnist_row(record.sample)) is not None:
            return row in self.dermamnist_rows or self._has_ham10000
        number = isic_number(record.sample.image.image_id)
        return number is not None and (
            number in self.isic_numbers
            or (bool(self.dermamnist_rows) and number in HAM10000_NUMBERS)
        )

    @cached_property
    def _has_ham10000(self) -> bool:
        return not self.isic_numbers.isdisjoint(HAM10000_NUMBERS)

    def groups_in(self, dataset: Dataset) -> set[int]:
        """The dataset's groups that hold a seen picture, even one whose file is not there."""
        return {r.group for r in chain(dataset.records, dataset.absent) if r in self}

    def to_json(self) -> str:
        stored = {"isic_steps": _steps(self.isic_numbers), "sha256_starts": sorted(self.digests)}
        rows = {"dermamnist_steps": _steps(self.dermamnist_rows)} if self.dermamnist_rows else {}
        return json.dumps(stored | rows)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        stored: dict[str, Any] = json.loads(text)
        return cls(
            frozenset(accumulate(stored["isic_steps"])),
            frozenset(stored["sha256_starts"]),
            frozenset(accumulate(stored.get("dermamnist_steps", ()))),
        )


def _steps(numbers: Iterable[int]) -> list[int]:
    """The gaps between sorted numbers, which compress far better than the numbers."""
    return [b - a for a, b in pairwise([0, *sorted(numbers)])]


def _dermamnist_row(sample: Sample) -> int | None:
    """One number for a subset and a row in it."""
    if sample.source != dermamnist.SOURCE or not sample.image.key:
        return None
    return sample.image.index * len(SUBSETS) + SUBSETS.index(sample.subset)
