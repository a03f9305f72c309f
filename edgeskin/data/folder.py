"""A dataset's folder: its pictures and its tables. Every layout reads from one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from edgeskin.data.details import joined_rows
from edgeskin.data.entries import Entry, list_entries, with_merged_cells
from edgeskin.data.sample import Listing, TableOptions
from edgeskin.data.subsets import subset_in, subset_named
from edgeskin.data.table import Row, Table, column_name, read_headers
from edgeskin.data.table_files import TEXT_SUFFIXES, UNREAD_SUFFIXES, WORKBOOK_SUFFIXES
from edgeskin.edge_runtime.folders import is_photo, walk_files
from edgeskin.errors import EdgeSkinError

__all__ = ["TRAINED_ON_FILE", "Entry", "Folder"]

TRAINED_ON_FILE = "trained-on.json"  # Every run folder has one.
_TABLE_SUFFIXES = TEXT_SUFFIXES + WORKBOOK_SUFFIXES
_MASK_ENDINGS = ("_segmentation", "_superpixels")


class Folder:
    def __init__(self, path: Path, options: TableOptions) -> None:
        """`path` is a folder, an array file, or a table that lies beside its pictures."""
        if not path.exists():
            raise EdgeSkinError(f"{path} does not exist. Name the dataset's folder.")
        if path.is_file() and path.suffix.lower() in (*_TABLE_SUFFIXES, *UNREAD_SUFFIXES, ".json"):
            path, options = path.parent, replace(options, table=path)
        self.path = path
        self.options = options
        files = list(walk_files(path)) if path.is_dir() else [path]
        # A run that was saved inside the dataset has a picture and a table, and is no class.
        runs = {file.parent for file in files if file.name == TRAINED_ON_FILE}
        # Excel keeps a file named ~$NAME beside a workbook that is open.
        self.files = [f for f in files if f.parent not in runs and not f.name.startswith("~$")]
        self.photos = [
            file
            for file in self.files
            if is_photo(file) and not file.stem.lower().endswith(_MASK_ENDINGS)
        ]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    @property
    def named_table(self) -> Path | None:
        """The table that the user named: from the working folder, or else from the dataset's."""
        if self.options.table is None:
            return None
        path = Path(os.path.expanduser(self.options.table))
        return self.path / path if not path.exists() and (self.path / path).exists() else path

    @cached_property
    def tables(self) -> list[Table]:
        """The tables that may hold labels: the one that the user named, or else all."""
        if self.named_table is None:
            return self.all_tables
        if tables := self._tables_in(self.named_table):
            return tables
        raise EdgeSkinError(f"{self.named_table} has no header row. Add one, such as: image,label")

    @cached_property
    def all_tables(self) -> list[Table]:
        paths = self.with_suffix(*_TABLE_SUFFIXES)
        paths += [file for file in self.files if file.name.lower() == "ham10000_metadata"]
        tables = []
        for path in paths:
            if path.suffix.lower() == ".txt":  # Most are prose, such as a licence.
                with suppress(EdgeSkinError):
                    tables += [
                        table for table in self._tables_in(path) if self._names_images(table)
                    ]
            else:
                tables += self._tables_in(path)
        # What `predict` and `bench` write has images and labels too, but those are a model's.
        return [table for table in tables if not table.has("refer", "in_scope")]

    def rows(self, table: Table, image_column: str) -> Iterator[Row]:
        """A table's rows, with the ids and traits that the other tables give each image."""
        return joined_rows(table, image_column, self.all_tables)

    def subset_of(self, table: Table, among: list[Table]) -> str:
        """The subset that one of several label tables holds, by its name or its folder's."""
        if len(among) < 2:
            return ""
        inside = table.path.is_relative_to(self.path)
        folders = table.path.parent.relative_to(self.path).parts if inside else ()
        named = (subset_in(table.sheet), subset_in(table.path.name), *map(subset_named, folders))
        return next(filter(None, named), "")

    def join(self, entries: Iterable[Entry]) -> Listing:
        """Match rows to pictures, whatever the letter case and with or without an extension."""
        return list_entries(entries, self.path, self.photos)

    def join_typed(self, tables: Iterable[Iterable[Entry]]) -> Listing:
        """As `join`, for tables that people type or edit, which may have merged cells."""
        filled = [with_merged_cells(entries) for entries in tables]
        listing = self.join(entry for entries, _ in filled for entry in entries)
        return replace(listing, notes=tuple(note for _, notes in filled for note in notes))

    def _names_images(self, table: Table) -> bool:
        chosen = self.options.image_column
        return table.has(column_name(chosen)) if chosen else bool(table.image_columns)

    def _tables_in(self, path: Path) -> list[Table]:
        """A table of two columns needs no header if its first cell names a picture."""
        return [
            replace(table, columns=("image", "label"), header_row=table.header_row - 1)
            if len(table.columns) == 2
            and not self._names_images(table)
            and table.columns[0] in self._photo_names
            else table
            for table in read_headers(path, self.options.image_column)
        ]

    @cached_property
    def _photo_names(self) -> set[str]:
        return {column_name(name) for photo in self.photos for name in (photo.stem, photo.name)}
