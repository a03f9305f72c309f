"""The ISIC 2018 (task 3) and 2019 challenges: one-hot labels, and all else in a second table."""

from collections import defaultdict
from contextlib import suppress

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.sample import Listing, subset_in
from edgeskin.data.table import Row
from edgeskin.errors import EdgeSkinError

# UNK is not a class, and neither are the test file's weight columns.
_CLASSES = ("mel", "nv", "bcc", "akiec", "ak", "bkl", "df", "vasc", "scc")
_WORDS = {"true": "1", "false": "0", "": "0"}


def read(folder: Folder) -> Listing | None:
    tables = [table for table in folder.tables if table.has("image", "mel", "nv")]
    if not tables:
        return None
    if len({table.has("akiec") for table in tables}) > 1:
        names = ", ".join(table.path.name for table in tables)
        raise EdgeSkinError(
            f"{folder.path} holds the labels of both ISIC 2018 and 2019 ({names}). "
            "Choose one with --table."
        )
    details: dict[str, dict[str, str]] = defaultdict(dict)
    for table in folder.all_tables:
        if table.has("image", "lesion_id"):
            for row in table.rows():
                details[row["image"].lower()].update(item for item in row.cells.items() if item[1])
    return folder.join(
        _entry(row, details[row["image"].lower()], subset_in(table.path.name) * (len(tables) > 1))
        for table in tables
        for row in table.rows()
    )


def _entry(row: Row, details: dict[str, str], subset: str) -> Entry:
    whole = Row(row.place, {**row.cells, **details})
    return Entry(whole, row["image"], _label(row), whole["lesion_id"], row["patient_id"], subset)


def is_set(row: Row, column: str) -> bool:
    """Read a 0-or-1 cell, however a spreadsheet has spelled it."""
    text = row[column].lower().replace(",", ".")
    with suppress(ValueError):
        if (number := float(_WORDS.get(text, text))) in (0, 1):
            return bool(number)
    raise EdgeSkinError(f"{row.place}: '{column}' is '{row[column]}'. It must be 0 or 1.")


def _label(row: Row) -> str:
    labels = [name for name in _CLASSES if is_set(row, name)]
    if len(labels) > 1:
        raise EdgeSkinError(f"{row.place} is marked {' and '.join(labels)}. Mark one class.")
    return labels[0] if labels else ""
