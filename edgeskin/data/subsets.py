"""Recognising a dataset's own split in the names of its columns, files and folders."""

import re

from edgeskin.data.sample import TEST, TRAIN, VALIDATION
from edgeskin.data.spelling import NO_VALUE
from edgeskin.data.table import Row
from edgeskin.errors import EdgeSkinError

_SUBSET_WORDS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), VALIDATION),
    **dict.fromkeys(("test", "testing", "tests", "eval", "evaluation", "holdout"), TEST),
}
_FILLERS = "set|data|dataset|dir|folder|split|subset|images?|imgs?|photos?|input"
SUBSET_COLUMNS = ("split", "subset", "data_split")
# These may hold something else, so they count only where a cell names a subset.
POSSIBLE_SUBSET_COLUMNS = ("set", "partition", "phase", "usage", "dataset", "train_test")


def subset_named(name: str) -> str:
    """The subset that a whole name stands for, such as `val`, `train_dir` or `Test Set 2`."""
    letters = re.sub(r"[\W\d_]", "", name.lower())
    match = re.fullmatch(f"(?:{_FILLERS})*?({'|'.join(_SUBSET_WORDS)})(?:{_FILLERS})*", letters)
    return _SUBSET_WORDS[match[1]] if match else ""


def subset_in(name: str) -> str:
    """The subset in a longer name, such as `ISIC2018_Task3_Validation_GroundTruth.csv`."""
    return next(filter(None, map(subset_named, re.findall(r"[A-Za-z]+", name))), "")


def subset_of(row: Row) -> str:
    """The subset that a table's row names, or ""."""
    for column in (*SUBSET_COLUMNS, *POSSIBLE_SUBSET_COLUMNS):
        if (cell := row[column]).lower() in NO_VALUE:
            continue
        if subset := subset_named(cell):
            return subset
        if column in SUBSET_COLUMNS:
            raise EdgeSkinError(
                f"{row.place}: '{column}' is '{cell}'. Write train, validation or test."
            )
    return ""
