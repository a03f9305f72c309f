"""What every layout yields: samples, and an account of all that did not become one."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from edgeskin.data.traits import Traits

TRAIN, VALIDATION, TEST = SUBSETS = ("train", "validation", "test")
_SUBSET_WORDS = {
    "train": TRAIN,
    "training": TRAIN,
    "val": VALIDATION,
    "valid": VALIDATION,
    "validation": VALIDATION,
    "test": TEST,
    "testing": TEST,
}


@dataclass(frozen=True, slots=True)
class Source:
    """Where a picture is: a file, or row `index` of the array `key` in a file."""

    path: Path
    key: str = ""
    index: int = 0

    def __str__(self) -> str:
        return f"{self.path}[{self.key}][{self.index}]" if self.key else str(self.path)

    @property
    def image_id(self) -> str:
        return f"{self.path.stem}:{self.key}:{self.index}" if self.key else self.path.stem


@dataclass(frozen=True, slots=True)
class Sample:
    image: Source
    label: str
    lesion: str = ""  # "" wherever the dataset does not say
    patient: str = ""
    subset: str = ""  # the dataset's own split
    traits: Traits = field(default=(), repr=False, compare=False)
    source: str = ""  # the clinic or collection that the table names, or else the dataset's name
    kind: str = ""  # "dermoscopy" or "close-up"
    dataset: int = 0  # its dataset's position among those that were opened together


@dataclass(frozen=True)
class Listing:
    """A dataset as its layout describes it, before any picture is opened."""

    samples: tuple[Sample, ...]
    missing: tuple[Sample, ...] = ()  # rows whose picture is not there
    unlabelled: tuple[str, ...] = ()  # pictures without a row, and rows without a label


@dataclass(frozen=True)
class TableOptions:
    """What to read when a folder is ambiguous. Empty: work it out."""

    table: Path | None = None
    image_column: str = ""
    label_column: str = ""
    group_column: str = ""


NO_OPTIONS = TableOptions()


def subset_named(word: str) -> str:
    return _SUBSET_WORDS.get(word.lower(), "")


def subset_in(file_name: str) -> str:
    """The subset in a name like `ISIC2018_Task3_Validation_GroundTruth.csv`, if any."""
    return next(filter(None, map(subset_named, re.findall(r"[A-Za-z]+", file_name))), "")


def isic_number(image_id: str) -> int | None:
    """The number in a public ISIC id. The challenges' reduced copies share their original's."""
    match = re.fullmatch(r"isic_(\d{7})(_downsampled)?", image_id.lower())
    return int(match[1]) if match else None
