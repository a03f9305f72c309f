"""MILK10k: one-hot labels for each lesion, and its two images in a second table."""

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.layouts.isic_challenge import is_set
from edgeskin.data.sample import Listing
from edgeskin.data.table import Row


def read(folder: Folder) -> Listing | None:
    truths = [table for table in folder.tables if table.has("lesion_id", "sccka", "mel")]
    images = [table for table in folder.all_tables if table.has("lesion_id", "isic_id")]
    if not truths or not images:
        return None
    labels = {
        row["lesion_id"]: next((c for c in table.columns[1:] if is_set(row, c)), "")
        for table in truths
        for row in table.rows()
    }
    return folder.join(
        Entry(
            Row(row.place, {**row.cells, "dataset": "milk10k"}),
            row["isic_id"],
            labels.get(row["lesion_id"], ""),
            row["lesion_id"],
        )
        for table in images
        for row in table.rows()
    )
