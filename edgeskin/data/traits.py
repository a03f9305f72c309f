"""What a label table says of an image besides its class, for breaking accuracy down."""

import functools
import re

from edgeskin.data.classes import folded
from edgeskin.data.table import Row

Traits = tuple[tuple[str, str], ...]  # such as (("sex", "female"), ("age", "40 to 59"))
COLUMNS = {
    "source": ("dataset", "source", "attribution", "clinic"),
    "sex": ("sex", "gender"),
    "age": ("age", "age_approx", "age_years", "patient_age"),
    "body site": (
        *("localization", "localisation", "anatom_site_general", "anatom_site_general_challenge"),
        *("body_site", "site", "location"),
    ),
    "confirmation": ("dx_type", "diagnosis_confirm_type"),
}
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "?"})
_SPELLINGS = {
    ("sex", "f"): "female",
    ("sex", "m"): "male",
    ("confirmation", "histo"): "histopathology",
}
_AGE_BAND, _OLDEST_BAND = 20, 80


def source_in(row: Row) -> str:
    cells = (folded(row[column]) for column in COLUMNS["source"])
    return next((cell for cell in cells if cell not in NO_VALUE), "")


def kind_in(row: Row) -> str:
    text = row["image_type"].lower()
    return "dermoscopy" if "dermosc" in text else "close-up" if "close" in text else ""


def traits_in(row: Row) -> Traits:
    cells = (next(filter(None, map(row.__getitem__, names)), "") for names in COLUMNS.values())
    return _traits(*cells)


@functools.lru_cache(maxsize=65_536)  # Rows that say the same share one tuple.
def _traits(*cells: str) -> Traits:
    values = map(_tidied, COLUMNS, cells)
    return tuple((trait, value) for trait, value in zip(COLUMNS, values, strict=True) if value)


def _tidied(trait: str, cell: str) -> str:
    value = folded(cell.replace("_", " "))
    if value in NO_VALUE or value == "unknown":
        return ""
    if trait != "age":
        return _SPELLINGS.get((trait, value), value)
    years = re.fullmatch(r"(\d{1,3}([.,]\d*)?(e[+-]?0?\d)?)( ?y[a-z]*)?", value)
    if years is None:
        return value  # The table's own band, such as "30-39".
    start = min(int(float(years[1].replace(",", "."))) // _AGE_BAND * _AGE_BAND, _OLDEST_BAND)
    return f"{start} or more" if start == _OLDEST_BAND else f"{start} to {start + _AGE_BAND - 1}"
