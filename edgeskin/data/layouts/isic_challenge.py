"""The ISIC 2018 (task 3) and 2019 challenges: one-hot labels, and lesion ids in a second table."""

from contextlib import suppress

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.sample import Listing, subset_in
from edgeskin.data.table import Row
from edgeskin.edge_runtime.errors import EdgeSkinError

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
    lesions = {
        row["image"].lower(): row["lesion_id"]
        for table in folder.all_tables
        if table.has("image", "lesion_id")
        for row in table.rows()
        if row["lesion_id"]
    }
    return folder.join(
        Entry(
            row,
            row["image"],
            _label(row),
            lesions.get(row["image"].lower(), ""),
            row["patient_id"],
            subset=subset_in(table.path.name) if len(tables) > 1 else "",
        )
        for table in tables
        for row in table.rows()
    )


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
