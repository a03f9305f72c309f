"""PH2: a folder for each lesion, with its masks, and the labels as text and as a workbook."""

import re
from collections.abc import Iterator
from pathlib import Path

from edgeskin.data.entries import list_entries
from edgeskin.data.folder import Entry, Folder
from edgeskin.data.one_hot import marked_class
from edgeskin.data.sample import DERMOSCOPY, Listing
from edgeskin.data.table import Row
from edgeskin.data.table_files import all_rows

# In the order of the text file's codes 0, 1 and 2, each with the class that it counts as.
_CLASSES = {"common_nevus": "nv", "atypical_nevus": "nv", "melanoma": "mel", "": ""}
_MASK = re.compile(r"imd\d+_(lesion|r\d+_label\d+)")


def read(folder: Folder) -> Listing | None:
    named = folder.named_table
    texts = [f for f in ([named] if named else folder.files) if f.name.lower() == "ph2_dataset.txt"]
    if texts:
        labelled = list(_text_rows(texts[0]))
    else:
        columns = [column for column in _CLASSES if column]
        tables = [table for table in folder.tables if table.has("image_name", *columns)]
        labelled = [(row, marked_class(row, columns)) for t in tables for row in t.rows()]
    if not labelled:
        return None
    entries = (
        Entry(row, name, label.replace("_", " "), name, kind=DERMOSCOPY, counts_as=_CLASSES[label])
        for row, label in labelled
        if (name := row["image_name"])
    )
    photos = [photo for photo in folder.photos if not _MASK.fullmatch(photo.stem.lower())]
    return list_entries(entries, folder.path, photos)


def _text_rows(path: Path) -> Iterator[tuple[Row, str]]:
    """Lines like `|| IMD003 || histology || 0 || ...`. A legend follows them."""
    labels = {str(code): label for code, label in enumerate(_CLASSES)}
    for place, cells in all_rows(path, "", "|"):
        if len(cells) > 6 and cells[2].lower().startswith("imd"):
            yield Row(place, {"image_name": cells[2].strip()}), labels.get(cells[6].strip(), "")
