"""What `isic image download` writes: flat pictures, and diagnoses in five levels of detail."""

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.sample import Listing


def read(folder: Folder) -> Listing | None:
    tables = [table for table in folder.tables if table.has("isic_id", "diagnosis_1")]
    if not tables:
        return None
    return folder.join(
        Entry(
            row,
            row["isic_id"],
            # The third level names the usual classes, but vascular lesions stop at the second.
            row["diagnosis_3"] or row["diagnosis_2"] or row["diagnosis_1"],
            row["lesion_id"],
            row["patient_id"],
        )
        for table in tables
        for row in folder.rows(table, "isic_id")
    )
