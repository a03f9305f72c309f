"""Label tables, as spreadsheets and people save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from edgeskin.errors import EdgeSkinError

IMAGE_COLUMNS = (
    *("image_id", "isic_id", "image_name", "image", "img_id", "img", "image_file", "image_path"),
    *("image_filename", "filename", "file_name", "file", "filepath", "file_path", "path"),
    *("photo", "picture", "id"),
)
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_CHARACTERS = 16_384
_HEADER_WITHIN_ROWS = 30
_MAX_BYTES = 1 << 30


def column_name(text: str) -> str:
    """`Image ID`, `image-id` and `ImageId` are all `image_id`."""
    text = re.sub(r"(?<=[a-z]{2})(?=I[dD]\b)", " ", unicodedata.normalize("NFC", text))
    return "_".join(re.findall(r"[^\W_]+", text.lower()))


@dataclass(frozen=True)
class Row:
    place: str  # the file and the line, for messages
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    """A table's header. Its rows are read only when a layout asks for them."""

    path: Path
    columns: tuple[str, ...]
    separator: str
    header_row: int

    def has(self, *columns: str) -> bool:
        return all(column in self.columns for column in columns)

    def rows(self) -> Iterator[Row]:
        named = [column for column in self.columns if column]
        if repeated := sorted({column for column in named if named.count(column) > 1}):
            raise EdgeSkinError(f"{self.path} has two columns '{repeated[0]}'. Rename one.")
        if self.path.stat().st_size > _MAX_BYTES:
            raise EdgeSkinError(f"{self.path} is over 1 GB. Keep only the id and label columns.")
        reader = csv.reader(
            io.StringIO(_text(self.path)), delimiter=self.separator, skipinitialspace=True
        )
        try:
            for number, cells in enumerate(reader):
                cells = [cell.strip() for cell in cells]
                if number > self.header_row and any(cells) and not self._is_header(cells):
                    yield self._row(f"{self.path}, line {reader.line_num}", cells)
        except csv.Error as error:
            raise EdgeSkinError(
                f"{self.path}, line {reader.line_num}: {error}. Look for an unclosed quote above."
            ) from error

    def _is_header(self, cells: list[str]) -> bool:
        """Tables that were joined end to end repeat it."""
        return all(column_name(a) == b for a, b in zip(cells, self.columns, strict=False))

    def _row(self, place: str, cells: list[str]) -> Row:
        if any(cells[len(self.columns) :]):
            raise EdgeSkinError(
                f"{place} has {len(cells)} values for {len(self.columns)} columns. "
                f"Put quotes around a value that holds {self.separator!r}."
            )
        continued = (line for cell in cells for line in cell.split("\n")[1:])
        if any(line.count(self.separator) >= len(self.columns) - 1 for line in continued):
            raise EdgeSkinError(f"{place}: one value spans whole rows. Close the quote above it.")
        return Row(place, dict(zip(self.columns, cells, strict=False)))


def read_header(path: Path, image_column: str = "") -> Table | None:
    """Find the separator and the header, which may lie under a title. None: there is no table."""
    lines = _text(path, _HEADER_WITHIN_CHARACTERS).splitlines(keepends=True)[:_HEADER_WITHIN_ROWS]
    wanted = {column_name(image_column)} if image_column else set(IMAGE_COLUMNS)
    candidates = [
        Table(path, tuple(map(column_name, cells)), separator, number)
        for separator in _SEPARATORS
        for number, cells in enumerate(
            csv.reader(lines, delimiter=separator, skipinitialspace=True)
        )
    ]

    def rank(table: Table) -> tuple[bool, int, int]:
        # The first row that names an image column, or else the first of the widest rows.
        width = max((place for place, name in enumerate(table.columns, 1) if name), default=0)
        names_images = sum(map(bool, table.columns)) > 1 and not wanted.isdisjoint(table.columns)
        return names_images, -table.header_row if names_images else width, width

    best = max(candidates, key=rank, default=None)
    return best if best and rank(best)[2] > 1 else None


def _text(path: Path, characters: int = -1) -> str:
    remedy = 'Save it as "CSV UTF-8".'
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(characters)
    except UnicodeDecodeError as error:
        raise EdgeSkinError(f"{path} is not UTF-8 text. {remedy}") from error
    except OSError as error:
        raise EdgeSkinError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if "\0" in text:
        raise EdgeSkinError(f"{path} is not UTF-8 text. {remedy}")
    return text
