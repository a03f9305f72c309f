"""PAD-UFES-20: smartphone photos, grouped by patient."""

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.sample import CLOSE_UP, Listing


def read(folder: Folder) -> Listing | None:
    tables = [t for t in folder.tables if t.has("img_id", "diagnostic", "patient_id", "lesion_id")]
    if not tables:
        return None
    return folder.join(
        Entry(
            row,
            row["img_id"],
            row["diagnostic"],
            row["lesion_id"],
            row["patient_id"],
            folder.subset_of(table, tables),
            CLOSE_UP,
        )
        for table in tables
        for row in table.rows()
    )
