"""ISIC 2020: melanoma or benign, grouped by patient. Most of its `diagnosis` column is unknown."""

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.layouts.isic_challenge import is_set
from edgeskin.data.sample import Listing


def read(folder: Folder) -> Listing | None:
    tables = [table for table in folder.tables if table.has("image_name", "patient_id", "target")]
    if not tables:
        return None
    # The second edition of the table adds lesion ids to the same rows.
    tables = [table for table in tables if table.has("lesion_id")] or tables
    return folder.join(
        Entry(
            row,
            row["image_name"],
            row["target"] and ("mel" if is_set(row, "target") else "benign"),
            row["lesion_id"],
            row["patient_id"],
        )
        for table in tables
        for row in table.rows()
    )
