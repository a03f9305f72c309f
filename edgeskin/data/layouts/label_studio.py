"""Label Studio's JSON and JSON-MIN exports. Its CSV export is a label table like any other."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgeskin.data.folder import Entry, Folder
from edgeskin.data.sample import Listing
from edgeskin.data.table import Row, column_name
from edgeskin.errors import EdgeSkinError
from edgeskin.stored import read_json

_REMEDY = "Export it from Label Studio again, as JSON or CSV."
_MAX_BYTES = 1 << 28


def read(folder: Folder) -> Listing | None:
    named = folder.named_table
    if named and named.suffix.lower() == ".json":
        return folder.join(_entries(named))
    if named or any(table.image_columns for table in folder.tables):
        return None
    exports = {}
    for path in folder.with_suffix(".json"):
        with suppress(EdgeSkinError):  # JSON of any other kind may lie in the folder.
            exports[path] = _entries(path)
    if len(exports) > 1:
        names = ", ".join(path.name for path in exports)
        raise EdgeSkinError(
            f"{folder.path} holds several exports: {names}. Choose one with --table."
        )
    return folder.join(*exports.values()) if exports else None


def _entries(path: Path) -> list[Entry]:
    tasks = read_json(path, _REMEDY, _MAX_BYTES)
    entries = []
    with suppress(AttributeError, KeyError, TypeError):
        entries = [
            entry
            for number, task in enumerate(tasks, 1)
            for entry in _task(task, f"{path}, task {number}", path.parent)
        ]
    if not any(entry.label for entry in entries):
        raise EdgeSkinError(f"{path} has no tasks with an image and a choice. {_REMEDY}")
    return entries


def _task(task: dict[str, Any], place: str, folder: Path) -> Iterator[Entry]:
    """An entry for each choice. Where annotators disagree, the labels then conflict."""
    data = task.get("data", task)
    row = Row(place, {column_name(k): str(v) for k, v in data.items() if v is not None}, folder)
    if "annotations" in task:
        choices = [
            choice
            for annotation in task["annotations"]
            if not annotation.get("was_cancelled")
            for result in annotation["result"]
            for choice in result.get("value", {}).get("choices", ())
        ]
    else:
        chosen = task.get("choice") or ""
        choices = chosen["choices"] if isinstance(chosen, dict) else [chosen]
    for choice in choices or [""]:
        yield Entry(row, str(data["image"]), str(choice), row["lesion_id"], row["patient_id"])
