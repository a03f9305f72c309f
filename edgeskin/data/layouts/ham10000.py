"""HAM10000, from Harvard Dataverse or Kaggle."""

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.sample import DERMOSCOPY, Listing


def read(folder: Folder) -> Listing | None:
    tables = [table for table in folder.tables if table.has("lesion_id", "image_id", "dx")]
    # Dataverse also offers the ISIC 2018 test set, with the same columns. It is another dataset.
    tables = [table for table in tables if "task3_test" not in table.path.name.lower()] or tables
    if not tables or not any("ham10000" in t.path.name.lower() or t.has("dx_type") for t in tables):
        return None
    return folder.join_typed(
        (
            Entry(
                row,
                row["image_id"],
                row["dx"],
                row["lesion_id"],
                row[table.id_column("patient") or "patient_id"],
                folder.subset_of(table, tables),
                DERMOSCOPY,
            )
            for row in folder.rows(table, "image_id")
        )
        for table in tables
    )
