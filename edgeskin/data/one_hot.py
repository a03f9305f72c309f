"""Tables that have a column for each class, and mark one of them in each row."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from edgeskin.data.spelling import folded
from edgeskin.data.table import Row
from edgeskin.data.vocabulary import UNDECIDED, look_up
from edgeskin.errors import EdgeSkinError

_WORDS = {
    **dict.fromkeys(("1", "1.0", "true", "x", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "false", "", "no", "n"), False),
}
_NOT_CLASSES = ("", "unk", "unlabeled", "unlabelled")


def flag(cell: str) -> bool | None:
    """A yes-or-no cell, however a spreadsheet has spelled it. None if it is something else."""
    text = folded(cell).replace(",", ".")
    if text not in _WORDS:
        with suppress(ValueError):
            return {0.0: False, 1.0: True}.get(float(text))
    return _WORDS.get(text)


def is_set(row: Row, column: str) -> bool:
    value = flag(row[column])
    if value is None:
        raise EdgeSkinError(f"{row.place}: '{column}' is '{row[column]}'. It must be 0 or 1.")
    return value


def marked_class(row: Row, columns: Iterable[str]) -> str:
    """The one column that is set, or "" if none is."""
    labels = [name for name in columns if is_set(row, name)]
    if len(labels) > 1:
        raise EdgeSkinError(f"{row.place} is marked {' and '.join(labels)}. Mark one class.")
    return labels[0] if labels else ""


def class_columns(columns: Iterable[str], rows: Sequence[Row]) -> list[str]:
    """The yes-or-no columns that are classes.

    Those named for a diagnosis are. Any other is if no row sets it along with one of those, which
    tells a class from such a column as `biopsied`.
    """
    flags = [
        column
        for column in columns
        if column not in _NOT_CLASSES
        and all(flag(row[column]) is not None for row in rows)
        and any(row[column] for row in rows)
    ]
    known = [column for column in flags if look_up(column) != UNDECIDED]
    if not known:
        return flags if all(sum(is_set(row, c) for c in flags) <= 1 for row in rows) else []
    marked = [row for row in rows if any(is_set(row, column) for column in known)]
    return [
        column
        for column in flags
        if column in known
        or (any(is_set(r, column) for r in rows) and not any(is_set(r, column) for r in marked))
    ]
