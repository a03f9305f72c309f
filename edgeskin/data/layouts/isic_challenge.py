"""The ISIC 2018 (task 3) and 2019 challenges: one-hot labels, and all else in a second table."""

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.one_hot import class_columns, marked_class
from edgeskin.data.sample import DERMOSCOPY, Listing
from edgeskin.errors import EdgeSkinError

_CLASSES = ("mel", "nv", "bcc", "akiec", "ak", "bkl", "df", "vasc", "scc")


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
    entries = []
    for table in tables:
        rows, subset = list(folder.rows(table, "image")), folder.subset_of(table, tables)
        # A clinic that copies this layout may add classes. The test file's weights are none.
        columns = [c for c in table.columns if "weight" not in c and not c.endswith("_id")]
        classes = list(dict.fromkeys([*filter(table.has, _CLASSES), *class_columns(columns, rows)]))
        patient = table.id_column("patient") or "patient_id"
        for row in rows:
            label, ids = marked_class(row, classes), (row["lesion_id"], row[patient])
            entries.append(Entry(row, row["image"], label, *ids, subset, DERMOSCOPY))
    return folder.join(entries)
