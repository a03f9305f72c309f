"""What a label table says of an image besides its class."""

import functools
import re

from edgeskin.data.one_hot import flag
from edgeskin.data.sample import CLOSE_UP, DERMOSCOPY, Traits
from edgeskin.data.spelling import NO_VALUE, folded
from edgeskin.data.subsets import subset_named
from edgeskin.data.table import Row
from edgeskin.data.vocabulary import BENIGN, MALIGNANT

__all__ = ["COLUMNS", "STATING_COLUMNS", "Traits", "kind_in", "source_in", "stated_in", "traits_in"]

# Each trait by which accuracy is broken down, and the columns that may hold it.
COLUMNS = {
    "source": ("dataset", "source", "attribution", "clinic", "hospital", "centre", "center"),
    "kind": ("image_type", "kind", "modality", "image_kind", "photo_type"),
    "sex": ("sex", "gender"),
    "age": ("age", "age_approx", "age_approximate", "age_years", "patient_age"),
    "skin type": (
        *("skin_type", "skintype", "fitzpatrick", "fitzpatrick_skin_type", "fitzpatrick_type"),
        *("fitzpatrick_scale", "fitzpatrick_phototype", "skin_type_fitzpatrick", "phototype"),
        *("skin_phototype", "fst", "fitspatrick"),  # The last is PAD-UFES-20's spelling.
    ),
    "skin tone": ("skin_tone_class", "skin_tone"),
    "body site": (
        *("localization", "localisation", "anatom_site_general", "anatom_site_general_challenge"),
        *("anatom_site_1", "body_site", "site", "location", "region"),
    ),
    "confirmation": ("dx_type", "diagnosis_confirm_type"),
}
_YES_IF_MALIGNANT = ("malignant", "is_malignant", "malignancy", "cancer", "is_cancer")
STATING_COLUMNS = (
    *("diagnosis_1", "iddx_1", "benign_malignant", "benign_or_malignant", "malignant_benign"),
    *("behaviour", "behavior", "three_partition_label", *_YES_IF_MALIGNANT),
)
_SPELLINGS = {
    ("sex", "f"): "female",
    ("sex", "m"): "male",
    ("confirmation", "histo"): "histopathology",
}
_SKIN_TYPES = ("i", "ii", "iii", "iv", "v", "vi")
_AGE_BAND, _OLDEST_BAND = 20, 80


def traits_in(row: Row) -> Traits:
    return _traits(*(_cell(row, trait) for trait in COLUMNS))


def source_in(row: Row) -> str:
    """The clinic or collection that the row names, or ""."""
    source = folded(_cell(row, "source"))
    return source if _tidied("source", source) else ""


def kind_in(row: Row) -> str:
    """The kind of image: "dermoscopy", "close-up" or ""."""
    return _tidied("kind", _cell(row, "kind"))


def stated_in(row: Row) -> str:
    """Whether the row itself says "malignant" or "benign". If it says neither, ""."""
    for column in STATING_COLUMNS:
        cell = row[column].lower()
        if cell in (MALIGNANT, BENIGN):
            return cell
        if cell and column in _YES_IF_MALIGNANT and (value := flag(cell)) is not None:
            return MALIGNANT if value else BENIGN
    return ""


def _cell(row: Row, trait: str) -> str:
    return next(filter(None, map(row.cells.get, COLUMNS[trait])), "")


@functools.lru_cache(maxsize=65_536)  # Rows that say the same get one tuple, which saves memory.
def _traits(*cells: str) -> Traits:
    values = map(_tidied, COLUMNS, cells)
    return tuple((trait, value) for trait, value in zip(COLUMNS, values, strict=True) if value)


@functools.lru_cache(maxsize=4096)
def _tidied(trait: str, cell: str) -> str:
    value = folded(cell.replace("_", " "))
    if value in NO_VALUE or value == "unknown" or (trait == "source" and subset_named(value)):
        return ""
    if trait == "age":
        return _age_band(value)
    if trait == "kind":
        if re.search("derm(at)?osc|^derm$", value):
            return DERMOSCOPY
        return CLOSE_UP if re.search("close|macro|phone|^clinical$", value) else ""
    value = re.sub(r"(?<=\d)[.,]0+$", "", value)
    if trait == "skin type" and (match := re.search(r"^\D*?\b([1-6]|i{1,3}|iv|vi?)$", value)):
        return (_SKIN_TYPES[int(match[1]) - 1] if match[1].isdigit() else match[1]).upper()
    return _SPELLINGS.get((trait, value), value)


def _age_band(value: str) -> str:
    years = re.fullmatch(r"(\d{1,3}([.,]\d*)?(e[+-]?0?\d)?)( ?y[a-z]*)?", value)
    if years is None:
        return value  # The table's own band, such as "30-39".
    start = min(int(float(years[1].replace(",", "."))) // _AGE_BAND * _AGE_BAND, _OLDEST_BAND)
    return f"{start} or more" if start == _OLDEST_BAND else f"{start} to {start + _AGE_BAND - 1}"
