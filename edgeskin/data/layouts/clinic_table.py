"""A clinic's own table: an image column, a label column, and perhaps a lesion or patient column."""

from collections.abc import Iterator

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.layouts import class_folders
from edgeskin.data.sample import NO_OPTIONS, Listing, TableOptions, subset_in, subset_named
from edgeskin.data.table import IMAGE_COLUMNS, Table, column_name
from edgeskin.errors import EdgeSkinError

_LABEL_COLUMNS = ("label", "labels", "dx", "diagnosis", "diagnostic", "class", "category", "target")
_SUBSET_COLUMNS = ("split", "subset")
_ID_WORDS = frozenset({"id", "no", "nr", "number", "code", "name"})


def read(folder: Folder) -> Listing | None:
    options = folder.options
    labels = {column_name(options.label_column)} if options.label_column else set(_LABEL_COLUMNS)
    labelled = [table for table in folder.tables if labels & set(table.columns)]
    complete = [table for table in labelled if set(IMAGE_COLUMNS) & set(table.columns)]
    if not complete and options == NO_OPTIONS and class_folders.are_diagnoses(folder):
        return None
    tables = complete or labelled or folder.tables
    if not tables or not folder.photos:
        return None
    subsets = [subset_in(table.path.name) for table in tables] if len(tables) > 1 else [""]
    if len(tables) > 1 and (not all(subsets) or len(set(subsets)) < len(subsets)):
        names = ", ".join(str(table.path.relative_to(folder.path)) for table in tables)
        raise EdgeSkinError(
            f"{folder.path} holds several tables: {names}. Choose one with --table."
        )
    return folder.join(
        entry
        for table, subset in zip(tables, subsets, strict=True)
        for entry in _entries(table, options, subset)
    )


def _unclear(table: Table, role: str) -> EdgeSkinError:
    return EdgeSkinError(
        f"{table.path}: cannot tell which column holds the {role}. Name it with --{role}-column, "
        f"one of: {', '.join(filter(None, table.columns))}."
    )


def _entries(table: Table, options: TableOptions, subset: str) -> Iterator[Entry]:
    # A bare `id` is the image only when nothing else is.
    image_columns = [c for c in IMAGE_COLUMNS if c != "id" and table.has(c)] or ["id"]
    image = _column(table, "image", options.image_column, image_columns)
    label = _column(table, "label", options.label_column, list(_LABEL_COLUMNS))
    lesion, patient = _id_column(table, "lesion"), _id_column(table, "patient", "subject")
    if options.group_column or not patient:
        patient = _id_column(table, "group", "case", "wsi")
    if options.group_column:
        patient = _column(table, "group", options.group_column, [])
    given = next(filter(table.has, _SUBSET_COLUMNS), None)
    for row in table.rows():
        if given and row[given] and not subset_named(row[given]):
            raise EdgeSkinError(
                f"{row.place}: '{given}' is '{row[given]}'. Write train, validation or test."
            )
        yield Entry(
            row,
            row[image],
            row[label],
            row[lesion] if lesion else "",
            row[patient] if patient else "",
            subset_named(row[given]) if given else subset,
        )


def _column(table: Table, role: str, chosen: str, usual: list[str]) -> str:
    found = [name for name in ([column_name(chosen)] if chosen else usual) if table.has(name)]
    if len(found) != 1:
        raise _unclear(table, role)
    return found[0]


def _id_column(table: Table, *nouns: str) -> str:
    """A column like `patient`, `patient_id` or `patient_no`, but not `patient_age`."""
    for noun in nouns:
        for column in table.columns:
            if set(column.replace("é", "e").split("_")) - _ID_WORDS in ({noun}, {f"{noun}id"}):
                return column
    return ""
