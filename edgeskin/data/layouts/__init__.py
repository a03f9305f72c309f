"""The layout registry. To add a layout, write a module with `read(folder)` and list it below."""

from collections.abc import Callable
from pathlib import Path

from edgeskin.data.folder import Folder
from edgeskin.data.layouts import (
    class_folders,
    clinic_table,
    derm7pt,
    dermamnist,
    ham10000,
    isic_archive,
    isic_challenge,
    isic_yearly,
    label_studio,
    milk10k,
    pad_ufes,
    patch_camelyon,
    ph2,
)
from edgeskin.data.sample import NO_OPTIONS, Listing, TableOptions
from edgeskin.data.table_files import UNREAD_SUFFIXES, unread_workbook
from edgeskin.errors import EdgeSkinError

# The first reader that recognises the folder is used; a reader returns None if it does not.
LAYOUTS: dict[str, Callable[[Folder], Listing | None]] = {
    "Label Studio": label_studio.read,
    "PH2": ph2.read,
    "HAM10000": ham10000.read,
    "MILK10k": milk10k.read,
    "PAD-UFES-20": pad_ufes.read,
    "derm7pt": derm7pt.read,
    "ISIC 2016": isic_yearly.read_2016,
    "ISIC 2017": isic_yearly.read_2017,
    "ISIC 2018/2019": isic_challenge.read,
    "ISIC 2020": isic_yearly.read_2020,
    "ISIC 2024": isic_yearly.read_2024,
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
    if sheets := folder.with_suffix(*UNREAD_SUFFIXES):
        raise unread_workbook(sheets[0])
    raise EdgeSkinError(
        f"{path} has images but no labels. Add a table with the header image,label, "
        "or put the images in one folder for each class."
    )
