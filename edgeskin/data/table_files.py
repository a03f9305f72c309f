"""Reading the cells of a text table or a workbook, however it was saved."""

import codecs
import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from edgeskin.errors import EdgeSkinError

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN_CHARACTERS = 16_384
_HEADER_WITHIN_ROWS = 30
_MAX_BYTES = 1 << 30


def first_rows(path: Path) -> dict[tuple[str, str], list[list[str]]]:
    """The rows in which a header may lie, for each (sheet, separator) that the file may have."""
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise unread_workbook(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return {(name, ""): rows for name, rows in _sheets(path, _HEADER_WITHIN_ROWS).items()}
    text = _text(path)[:_HEADER_WITHIN_CHARACTERS]
    return {
        ("", separator): list(islice(_reader(text, separator), _HEADER_WITHIN_ROWS))
        for separator in _SEPARATORS
    }


def all_rows(path: Path, sheet: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    """Every row's cells, with its place in the file for messages."""
    if sheet:
        for number, cells in enumerate(_sheets(path)[sheet], 1):
            yield f"{path}, sheet {sheet}, row {number}", cells
        return
    number = 0
    try:
        for number, cells in enumerate(_reader(_text(path), separator), 1):
            yield f"{path}, line {number}", cells
    except csv.Error as error:
        raise EdgeSkinError(
            f"{path}, line {number + 1}: {error}. Look for an unclosed quote."
        ) from error


def unread_workbook(path: Path) -> EdgeSkinError:
    return EdgeSkinError(f"{path} is a kind of workbook that is not read. Save it as .xlsx.")


def _reader(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _text(path: Path) -> str:
    from bs4.dammit import UnicodeDammit

    content = _content(path)
    if not content.strip(codecs.BOM_UTF8 + codecs.BOM_UTF16):
        return ""
    # A byte order mark decides. Without one it is UTF-8, or else Excel's "CSV" on Windows.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or decoded.contains_replacement_characters or "\0" in text:
        raise EdgeSkinError(f'{path} is not text in a known encoding. Save it as "CSV UTF-8".')
    return text


def _sheets(path: Path, max_rows: int | None = None) -> dict[str, list[list[str]]]:
    import openpyxl

    file = io.BytesIO(_content(path))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > _MAX_BYTES:
            raise _too_large(path)
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not used
            sheets = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs store a wrong size, which would hide rows.
                rows = islice(sheet.iter_rows(values_only=True), max_rows)
                sheets[sheet.title] = [["" if c is None else str(c) for c in row] for row in rows]
            return sheets
    except EdgeSkinError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its zip or XML parser does.
        cause = re.sub(r"\s+", " ", str(error))[:100]
        raise EdgeSkinError(
            f"{path} is damaged or has a password ({cause}). Save it again without one."
        ) from error


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise _too_large(path)
        return path.read_bytes()
    except OSError as error:
        raise EdgeSkinError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _too_large(path: Path) -> EdgeSkinError:
    return EdgeSkinError(f"{path} is over 1 GB. Keep only the id and label columns.")
