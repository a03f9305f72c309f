"""What every layout yields: samples, and an account of all that did not become one."""

import re
from dataclasses import dataclass, field
from pathlib import Path

TRAIN, VALIDATION, TEST = SUBSETS = ("train", "validation", "test")
DERMOSCOPY, CLOSE_UP = "dermoscopy", "close-up"
Traits = tuple[tuple[str, str], ...]  # such as (("sex", "female"), ("age", "40 to 59"))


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
    """One labelled picture. A field is empty wherever the dataset does not say."""

    image: Source
    label: str  # its class
    lesion: str = ""
    patient: str = ""
    subset: str = ""  # the dataset's own split
    traits: Traits = field(default=(), repr=False, compare=False)
    source: str = ""  # the clinic or collection that the table names, or else the dataset's name
    kind: str = ""  # "dermoscopy" or "close-up"
    dataset: int = 0  # its dataset's position among those that were opened together
    written: str = field(default="", compare=False)  # the dataset's own label, in lower case
    stated: str = ""  # "malignant" or "benign", by the dataset's own column


@dataclass(frozen=True)
class Listing:
    """A dataset as its layout describes it, before any picture is opened."""

    samples: tuple[Sample, ...]
    missing: tuple[Sample, ...] = ()  # rows whose picture is not there
    unlabelled: tuple[str, ...] = ()  # pictures without a row, and rows without a label
    notes: tuple[str, ...] = ()  # what the user should know of how it was read


@dataclass(frozen=True)
class TableOptions:
    """What to read when a folder is ambiguous. Whatever is empty is worked out."""

    table: Path | None = None
    image_column: str = ""
    label_column: str = ""
    group_column: str = ""


NO_OPTIONS = TableOptions()


def isic_number(image_id: str) -> int | None:
    """The number of a public ISIC id. Reduced and augmented copies keep it in a longer name."""
    match = re.search(r"(?<![a-z])isic_(\d{7})(?!\d)", image_id.lower())
    return int(match[1]) if match else None
