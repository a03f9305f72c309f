"""MILK10k: one-hot labels for each lesion, and its two images in a second table."""

from dataclasses import replace

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.one_hot import marked_class
from edgeskin.data.sample import Listing
from edgeskin.data.vocabulary import BENIGN
from edgeskin.errors import EdgeSkinError

_CLASSES = (
    *("akiec", "bcc", "ben_oth", "bkl", "df", "inf"),
    *("mal_oth", "mel", "nv", "sccka", "vasc"),
)


def read(folder: Folder) -> Listing | None:
    truths = [table for table in folder.tables if table.has("lesion_id", "sccka", "mel")]
    if not truths:
        return None
    tables = [table for table in folder.all_tables if table.has("lesion_id", "isic_id")]
    # The archive of images may hold the ISIC Archive's own table of the same rows.
    tables = [table for table in tables if table.has("skin_tone_class")] or tables
    if not tables:
        raise EdgeSkinError(
            f"{truths[0].path} labels lesions, but no table names their images. "
            "Add MILK10k_Training_Metadata.csv."
        )
    labels = {
        row["lesion_id"].lower(): marked_class(row, _CLASSES)
        for table in truths
        for row in table.rows()
    }
    entries = []
    for table in tables:
        for row in folder.rows(table, "isic_id"):
            label = labels.get(row["lesion_id"].lower(), "")
            own = replace(row, cells=row.cells | {"dataset": "milk10k"})
            stated = BENIGN if label == "inf" else ""  # inflammatory and infectious diseases
            entries.append(Entry(own, row["isic_id"], label, row["lesion_id"], stated=stated))
    return folder.join(entries)
