"""The layout registry. To add a layout, write a module with `read(folder)` and list it below."""

from collections.abc import Callable
from pathlib import Path

from edgeskin.data.folder import Folder
from edgeskin.data.layouts import (
    class_folders,
    clinic_table,
    dermamnist,
    ham10000,
    isic_2020,
    isic_archive,
    isic_challenge,
    milk10k,
    patch_camelyon,
)
from edgeskin.data.sample import NO_OPTIONS, Listing, TableOptions
from edgeskin.errors import EdgeSkinError

# The first reader that recognises the folder is used; a reader returns None if it does not.
LAYOUTS: dict[str, Callable[[Folder], Listing | None]] = {
    "HAM10000": ham10000.read,
    "MILK10k": milk10k.read,
    "ISIC 2018/2019": isic_challenge.read,
    "ISIC 2020": isic_2020.read,
    "ISIC Archive": isic_archive.read,
    "DermaMNIST": dermamnist.read,
    "PatchCamelyon": patch_camelyon.read,
    "label table": clinic_table.read,
    "class folders": class_folders.read,
}


def read_layout(path: Path, options: TableOptions = NO_OPTIONS) -> tuple[str, Listing]:
    """The name of the dataset's layout, and what it lists."""
    folder = Folder(path, options)
    names_columns = options.image_column or options.label_column or options.group_column
    for name in ["label table"] if names_columns else LAYOUTS:
        if (listing := LAYOUTS[name](folder)) is not None:
            return name, listing
    if not folder.photos:
        raise EdgeSkinError(f"{path} holds no images. Name the dataset's folder, unpacked.")
    if sheets := folder.with_suffix(".xlsx", ".xls", ".ods"):
        raise EdgeSkinError(f'{sheets[0]} is a workbook. Save its labels as "CSV UTF-8".')
    raise EdgeSkinError(
        f"{path} has images but no labels. Add a CSV table with the header image,label, "
        "or put the images in one folder for each class."
    )
