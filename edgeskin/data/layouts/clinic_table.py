"""Any other table: a clinic's register, or an export from Roboflow or Label Studio.

It has an image column, and a label column or a column for each class. The rest is optional.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from edgeskin.data.details import PATIENT_NOUNS
from edgeskin.data.folder import Entry, Folder
from edgeskin.data.layouts import class_folders
from edgeskin.data.one_hot import class_columns, is_set, marked_class
from edgeskin.data.sample import NO_OPTIONS, Listing
from edgeskin.data.table import Row, Table, column_name
from edgeskin.data.traits import STATING_COLUMNS
from edgeskin.data.vocabulary import BENIGN, MALIGNANT, UNDECIDED, look_up
from edgeskin.errors import EdgeSkinError

_LABEL_COLUMNS = ("label", "labels", "dx", "diagnosis", "diagnostic", "class", "category", "target")
_RARER_LABEL_COLUMNS = ("choice", "class_name", "histology", "histopathology", "benign_malignant")
_GROUP_NOUNS = ("group", "case", "wsi")


def read(folder: Folder) -> Listing | None:
    chosen = column_name(folder.options.label_column)
    labelled = [t for t in folder.tables if (t.has(chosen) if chosen else _label_columns(t))]
    complete = [table for table in labelled if table.image_columns]
    if not complete and not chosen:
        complete = [table for table in folder.tables if table.image_columns and _is_one_hot(table)]
    if not complete and folder.options == NO_OPTIONS and class_folders.are_diagnoses(folder):
        return None
    tables = complete or labelled or folder.tables
    if not tables or not (folder.photos or complete):
        return None
    listings = [
        folder.join_typed(_entries(folder, t, folder.subset_of(t, parts)) for t in parts)
        for parts in _versions(folder, tables)
    ]
    if any(set(other.samples) != set(listings[0].samples) for other in listings[1:]):
        raise _several(folder, tables)
    return listings[0]


def _versions(folder: Folder, tables: list[Table]) -> list[list[Table]]:
    """The tables as parts of one whole, or else as versions of a file that must agree."""
    by_file: dict[Path, list[Table]] = defaultdict(list)
    for table in tables:
        by_file[table.path].append(table)
    subsets = {folder.subset_of(sheets[0], tables) for sheets in by_file.values()} - {""}
    folders = {path.parent for path in by_file}
    if len(subsets) == len(by_file) or len(by_file) == 1:
        return [tables]
    if len(folders) == len(by_file) and not any(a in b.parents for a in folders for b in folders):
        return [tables]  # Each folder has its own table.
    if len({path.with_suffix("") for path in by_file}) == 1:
        return list(by_file.values())  # such as register.xlsx and register.csv
    raise _several(folder, tables)


def _entries(folder: Folder, table: Table, subset: str) -> Iterator[Entry]:
    options = folder.options
    image = _column(table, "image", options.image_column, table.image_columns)
    rows = list(folder.rows(table, image))
    label = _label_reader(table, options.label_column, image, rows)
    lesion = table.id_column("lesion") or "lesion_id"
    patient = table.id_column(*PATIENT_NOUNS, *_GROUP_NOUNS) or "patient_id"
    if options.group_column:
        patient = _column(table, "group", options.group_column, [])
    for row in rows:
        yield Entry(row, row[image], label(row), row[lesion], row[patient], subset)


def _label_reader(table: Table, chosen: str, image: str, rows: list[Row]) -> Callable[[Row], str]:
    if chosen or _label_columns(table) or not _is_one_hot(table):
        column = _column(table, "label", chosen, _label_columns(table))
        return lambda row: row[column]
    classes = class_columns((column for column in table.columns if column != image), rows)
    classes = [column for column in classes if column not in STATING_COLUMNS] or classes
    if table.has(BENIGN, MALIGNANT) and classes == [BENIGN]:
        classes.append(MALIGNANT)
    if not classes:
        raise _unclear(table, "label")
    if len(classes) > 1:
        return lambda row: marked_class(row, classes).replace("_", " ")
    # One yes-or-no column. What is not a melanoma may be another cancer, so it is not "benign".
    (column,) = classes
    yes, no = (MALIGNANT, BENIGN) if column in STATING_COLUMNS else (column, f"not {column}")
    return lambda row: row[column] and (yes if is_set(row, column) else no)


def _label_columns(table: Table) -> list[str]:
    return list(filter(table.has, _LABEL_COLUMNS)) or list(filter(table.has, _RARER_LABEL_COLUMNS))


def _is_one_hot(table: Table) -> bool:
    """Whether it is Roboflow's `_classes.csv`, or has a column named for a diagnosis."""
    return table.path.name == "_classes.csv" or any(look_up(c) != UNDECIDED for c in table.columns)


def _column(table: Table, role: str, chosen: str, usual: list[str]) -> str:
    found = [name for name in ([column_name(chosen)] if chosen else usual) if table.has(name)]
    if len(found) != 1:
        raise _unclear(table, role)
    return found[0]


def _unclear(table: Table, role: str) -> EdgeSkinError:
    return EdgeSkinError(
        f"{table.path}: cannot tell which column holds the {role}. Name it with --{role}-column, "
        f"one of: {', '.join(filter(None, table.columns))}."
    )


def _several(folder: Folder, tables: list[Table]) -> EdgeSkinError:
    names = ", ".join(dict.fromkeys(str(table.path.relative_to(folder.path)) for table in tables))
    return EdgeSkinError(f"{folder.path} holds several tables: {names}. Choose one with --table.")
