"""A dataset's folder: its files by kind, and the joining of a table's rows to its pictures."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from edgeskin.data.classes import class_name
from edgeskin.data.sample import Listing, Sample, Source, TableOptions
from edgeskin.data.table import Row, Table, read_header
from edgeskin.data.traits import NO_VALUE, kind_in, source_in, traits_in
from edgeskin.edge_runtime.folders import PHOTO_SUFFIXES, is_photo, walk_files
from edgeskin.errors import EdgeSkinError

TRAINED_ON_FILE = "trained-on.json"  # Every run folder has one.
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")


@dataclass(frozen=True)
class Entry:
    """What one row says, in the table's own words."""

    row: Row
    image: str
    label: str
    lesion: str = ""
    patient: str = ""
    subset: str = ""


class Folder:
    def __init__(self, path: Path, options: TableOptions) -> None:
        """`path` is a folder, an array file, or a table that lies beside its pictures."""
        if not path.exists():
            raise EdgeSkinError(f"{path} does not exist. Name the dataset's folder.")
        if path.is_file() and path.suffix.lower() in _TABLE_SUFFIXES:
            path, options = path.parent, replace(options, table=path)
        self.path = path
        self.options = options
        self.files = list(walk_files(path)) if path.is_dir() else [path]
        # A run that was saved inside the dataset has a picture and a table, and is no class.
        runs = {file.parent for file in self.files if file.name == TRAINED_ON_FILE}
        self.files = [file for file in self.files if file.parent not in runs]
        self.photos = [
            file
            for file in self.files
            if is_photo(file) and not file.stem.endswith("_segmentation")
        ]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    @cached_property
    def tables(self) -> list[Table]:
        """The tables that may hold labels: the one that the user named, or else all."""
        named = self.options.table
        if named is None:
            return self.all_tables
        path = named if named.exists() else self.path / named
        table = read_header(path, self.options.image_column)
        if table is None:
            raise EdgeSkinError(f"{path} has no header row. Add one, such as: image,label")
        return [table]

    @cached_property
    def all_tables(self) -> list[Table]:
        paths = self.with_suffix(*_TABLE_SUFFIXES)
        paths += [file for file in self.files if file.name.lower() == "ham10000_metadata"]
        tables = filter(None, (read_header(path, self.options.image_column) for path in paths))
        # What `predict --csv` writes has images and labels too, but they are a model's guesses.
        return [table for table in tables if not table.has("refer", "in_scope")]

    def join(self, entries: Iterable[Entry]) -> Listing:
        """Match rows to pictures, whatever the letter case and with or without an extension."""
        by_id = defaultdict(list)
        for photo in self.photos:
            by_id[_fold(photo.stem)].append(photo)
        samples: dict[Sample, None] = {}
        missing: dict[Sample, None] = {}
        unlabelled, used = [], set()
        for entry in entries:
            written = PurePosixPath(_fold(entry.image).replace("\\", "/"))
            image_id = written.stem if written.suffix in PHOTO_SUFFIXES else written.name
            matches = _closest(by_id.get(image_id, []), written, entry.row)
            used.update(matches)
            label = class_name(_value(entry.label))
            if not label or not image_id:
                unlabelled.append(str(matches[0]) if matches else entry.row.place)
                continue
            path = matches[0] if matches else self.path / entry.image
            groups = _group_id(entry.lesion), _group_id(entry.patient)
            details = traits_in(entry.row), source_in(entry.row), kind_in(entry.row)
            sample = Sample(Source(path), label, *groups, entry.subset, *details)
            (samples if matches else missing)[sample] = None
        unlabelled += [str(photo) for photo in self.photos if photo not in used]
        return Listing(tuple(samples), tuple(missing), tuple(unlabelled))


def _closest(photos: list[Path], written: PurePosixPath, row: Row) -> list[Path]:
    """Among pictures of one name, those that the row means. Several must be one file, copied."""
    if len(photos) < 2:
        return photos

    def likeness(photo: Path) -> tuple[int, bool]:
        pairs = zip(reversed(photo.parent.parts), reversed(written.parent.parts), strict=False)
        return sum(_fold(a) == b for a, b in pairs), photo.suffix.lower() == written.suffix

    best = max(map(likeness, photos))
    first, *others = closest = [photo for photo in photos if likeness(photo) == best]
    for other in others:
        if not (first.is_file() and other.is_file() and first.read_bytes() == other.read_bytes()):
            raise EdgeSkinError(
                f"{row.place} could mean {first} or {other}, which differ. "
                "Write the folder and extension in the table, or remove one."
            )
    return closest


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def _value(cell: str) -> str:
    """A column with gaps often comes back from pandas or a spreadsheet with 17 as 17.0."""
    return "" if cell.lower() in NO_VALUE else re.sub(r"^(\d+)[.,]0$", r"\1", cell)


def _group_id(cell: str) -> str:
    name = " ".join(_fold(_value(cell)).split())
    return "" if name in ("unknown", "none") else name
