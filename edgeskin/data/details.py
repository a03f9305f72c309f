"""Adding to a table's rows what the folder's other tables say of the same images."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from edgeskin.data.photo_index import image_key
from edgeskin.data.subsets import SUBSET_COLUMNS
from edgeskin.data.table import Row, Table
from edgeskin.data.traits import COLUMNS, STATING_COLUMNS

PATIENT_NOUNS = ("patient", "subject", "participant", "mrn", "pid")
_USEFUL = frozenset(STATING_COLUMNS).union(SUBSET_COLUMNS, *COLUMNS.values())


def joined_rows(table: Table, image_column: str, others: Iterable[Table]) -> Iterator[Row]:
    """The rows of `table`, each with the ids, traits and subset that `others` give its image.

    A table's own cell wins. Ids from another table come as `patient_id` and `lesion_id`.
    """
    details: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for other in others:
        names = _new_columns(other, table)
        if names and (keys := other.image_columns) and (keys != ["id"] or image_column == "id"):
            key = image_column if other.has(image_column) else keys[0]
            for row in other.rows():
                cells = details[image_key(row[key])]
                for column, name in names.items():
                    if row[column]:
                        cells.setdefault(name, set()).add(row[column])
    for row in table.rows():
        # Where other tables disagree about an image, neither value is taken.
        found = details.get(image_key(row[image_column]), {}) if details else {}
        added = {name: next(iter(values)) for name, values in found.items() if len(values) == 1}
        yield replace(row, cells=added | row.cells) if added else row


def _new_columns(other: Table, table: Table) -> dict[str, str]:
    """The useful columns of `other` that `table` lacks, and the name that each takes."""
    names = {c: c for c in other.columns if c in _USEFUL and not table.has(c)}
    for name, nouns in (("patient_id", PATIENT_NOUNS), ("lesion_id", ("lesion",))):
        if other.id_column(*nouns) and not table.id_column(*nouns):
            names[other.id_column(*nouns)] = name
    return names
