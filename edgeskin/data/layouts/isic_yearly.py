"""The ISIC challenges whose labels are one or two yes-or-no columns: 2016, 2017, 2020 and 2024."""

from collections.abc import Callable

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.one_hot import flag, is_set, marked_class
from edgeskin.data.sample import CLOSE_UP, DERMOSCOPY, Listing
from edgeskin.data.table import Row, Table
from edgeskin.data.vocabulary import BENIGN, MALIGNANT


def read_2016(folder: Folder) -> Listing | None:
    """No header. The training table has the words, and the test table 0.0 and 1.0."""

    def label(row: Row) -> str:
        cell = row["label"]
        return cell if flag(cell) is None else _either(row, "label", MALIGNANT)

    tables = [t for t in folder.tables if "isbi2016" in t.path.name.lower() and t.has("label")]
    return _read(folder, tables, "image", label, DERMOSCOPY)


def read_2017(folder: Folder) -> Listing | None:
    """A lesion that is neither a melanoma nor a seborrheic keratosis is a nevus."""
    classes = ("melanoma", "seborrheic_keratosis")

    def label(row: Row) -> str:
        return marked_class(row, classes) or ("nevus" if all(row[c] for c in classes) else "")

    tables = [t for t in folder.tables if set(t.columns) - {""} == {"image_id", *classes}]
    return _read(folder, tables, "image_id", label, DERMOSCOPY)


def read_2020(folder: Folder) -> Listing | None:
    """Melanoma or benign. Most of its `diagnosis` column is unknown."""
    tables = [table for table in folder.tables if table.has("image_name", "patient_id", "target")]
    # The second edition of the table adds lesion ids to the same rows.
    tables = [table for table in tables if table.has("lesion_id")] or tables
    return _read(folder, tables, "image_name", lambda r: _either(r, "target", "mel"), DERMOSCOPY)


def read_2024(folder: Folder) -> Listing | None:
    """Crops of total-body photos. The patients are in a second table, or on Kaggle in the same."""
    tables = [t for t in folder.tables if set(t.columns) - {""} == {"isic_id", "malignant"}]
    column = "malignant" if tables else "target"
    tables = tables or [t for t in folder.tables if t.has("isic_id", "target", "patient_id")]
    return _read(folder, tables, "isic_id", lambda row: _either(row, column, MALIGNANT), CLOSE_UP)


def _either(row: Row, column: str, if_set: str) -> str:
    return row[column] and (if_set if is_set(row, column) else BENIGN)


def _read(
    folder: Folder, tables: list[Table], image: str, label: Callable[[Row], str], kind: str
) -> Listing | None:
    if not tables:
        return None
    return folder.join(
        Entry(row, row[image], label(row), row["lesion_id"], row["patient_id"], subset, kind)
        for table in tables
        for subset in [folder.subset_of(table, tables)]
        for row in folder.rows(table, image)
    )
