"""Label tables: finding the header, and reading rows by column name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgeskin.data.table_files import all_rows, first_rows
from edgeskin.errors import EdgeSkinError

IMAGE_COLUMNS = (
    *("image_id", "isic_id", "image_name", "image", "img_id", "img", "image_file", "image_path"),
    *("image_filename", "filename", "file_name", "file", "filepath", "file_path", "path"),
    *("photo", "picture"),
)
_ID_WORDS = frozenset({"id", "no", "nr", "num", "number", "code", "name", "identifier", "ref"})
_FILE_WORDS = frozenset({"file", "filename", "path", "url"})


def column_name(text: str) -> str:
    """`Image ID`, `image-id` and `ImageId` are all `image_id`."""
    text = re.sub(r"(?<=[a-z]{2})(?=I[dD]\b)", " ", unicodedata.normalize("NFKC", text))
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


@dataclass(frozen=True)
class Row:
    place: str  # the file and the line, for messages
    cells: dict[str, str]
    folder: Path = Path()  # the table's, from which relative paths start

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    """A text table's header, or a sheet's. Its rows are read only when a layout asks for them."""

    path: Path
    columns: tuple[str, ...]
    separator: str  # "" in a workbook
    header_row: int  # -1 if the file has none
    sheet: str = ""

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)

    @property
    def image_columns(self) -> list[str]:
        """The columns that may name the images. A bare `id` does only when nothing else can."""
        return (
            list(filter(self.has, IMAGE_COLUMNS))
            or self._named(("image", "img", "photo", "picture"), _ID_WORDS | _FILE_WORDS)
            or list(filter(self.has, ["id"]))
        )

    def id_column(self, *nouns: str) -> str:
        """A column like `patient`, `patient_id` or `patient_no`, but not `patient_age`, or ""."""
        return next(iter(self._named(nouns, _ID_WORDS)), "")

    def rows(self) -> Iterator[Row]:
        """The rows below the header, without blank ones and stray spaces."""
        named = [column for column in self.columns if column]
        if repeated := sorted({column for column in named if named.count(column) > 1}):
            raise EdgeSkinError(f"{self.path} has two columns '{repeated[0]}'. Rename one.")
        folder = self.path.parent
        for number, (place, cells) in enumerate(all_rows(self.path, self.sheet, self.separator)):
            cells = [cell.strip() for cell in cells]
            if number > self.header_row and any(cells) and not self._is_header(cells):
                if self.separator:
                    self._check_quotes(place, cells)
                yield Row(place, dict(zip(self.columns, cells, strict=False)), folder)

    def _named(self, nouns: tuple[str, ...], fillers: frozenset[str]) -> list[str]:
        return [
            column
            for noun in nouns
            for column in self.columns
            if set(column.replace("é", "e").split("_")) - fillers in ({noun}, {f"{noun}id"})
        ]

    def _is_header(self, cells: list[str]) -> bool:
        """Tables that were joined end to end repeat it."""
        return all(column_name(a) == b for a, b in zip(cells, self.columns, strict=False))

    def _check_quotes(self, place: str, cells: list[str]) -> None:
        if any(cells[len(self.columns) :]):
            raise EdgeSkinError(
                f"{place} has {len(cells)} values for {len(self.columns)} columns. "
                f"Put quotes around a value that holds {self.separator!r}."
            )
        continued = (line for cell in cells for line in cell.split("\n")[1:])
        if any(line.count(self.separator) >= len(self.columns) - 1 for line in continued):
            raise EdgeSkinError(f"{place}: one value spans whole rows. Close its quote.")


def read_headers(path: Path, image_column: str = "") -> list[Table]:
    """The table in a text file, or in each sheet. A header may lie under a title."""
    candidates = defaultdict(list)
    for (sheet, separator), rows in first_rows(path).items():
        for number, cells in enumerate(rows):
            columns = tuple(map(column_name, cells))
            candidates[sheet].append(Table(path, columns, separator, number, sheet))

    def rank(table: Table) -> tuple[bool, int, int]:
        # The first row that names an image column, or else the first of the widest rows.
        width = max((place for place, name in enumerate(table.columns, 1) if name), default=0)
        named = table.has(column_name(image_column)) if image_column else table.image_columns
        names_images = sum(map(bool, table.columns)) > 1 and bool(named)
        return names_images, -table.header_row if names_images else width, width

    best = [max(tables, key=rank) for tables in candidates.values()]
    return [table for table in best if rank(table)[2] > 1]
