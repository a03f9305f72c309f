"""What a model has seen, in a form that can travel in its file without naming anyone.

A picture is known by its public ISIC number, if it has one, and by the start of its file's digest.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise
from typing import Any, Self

from edgeskin.data.dataset import Dataset, Record
from edgeskin.data.sample import isic_number

SEEN_FILE = "seen.json.gz"
_DIGEST_CHARACTERS = 12


@dataclass(frozen=True)
class Seen:
    isic_numbers: frozenset[int] = frozenset()
    digests: frozenset[str] = frozenset()

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        records = list(records)
        numbers = (isic_number(record.sample.image.image_id) for record in records)
        return cls(
            frozenset(number for number in numbers if number is not None),
            frozenset(record.digest[:_DIGEST_CHARACTERS] for record in records if record.digest),
        )

    @classmethod
    def of_groups(cls, dataset: Dataset, records: Iterable[Record]) -> Self:
        """The records, and all else that the dataset lists of their lesions and patients."""
        groups = {record.group for record in records}
        return cls.of(r for r in chain(dataset.records, dataset.absent) if r.group in groups)

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(self.isic_numbers | other.isic_numbers, self.digests | other.digests)

    def __contains__(self, record: Record) -> bool:
        return (
            record.digest[:_DIGEST_CHARACTERS] in self.digests
            or isic_number(record.sample.image.image_id) in self.isic_numbers
        )

    def groups_in(self, dataset: Dataset) -> set[int]:
        """The dataset's groups that hold a seen picture, even one whose file is not there."""
        return {r.group for r in chain(dataset.records, dataset.absent) if r in self}

    def to_json(self) -> str:
        steps = [b - a for a, b in pairwise([0, *sorted(self.isic_numbers)])]
        return json.dumps({"isic_steps": steps, "sha256_starts": sorted(self.digests)})

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        stored: dict[str, Any] = json.loads(text)
        return cls(frozenset(accumulate(stored["isic_steps"])), frozenset(stored["sha256_starts"]))
