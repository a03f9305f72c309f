"""DermaMNIST: HAM10000 reduced to arrays in one `.npz`, with a split of its own and no ids."""

import numpy as np

from edgeskin.data.array_files import open_array
from edgeskin.data.folder import Folder
from edgeskin.data.sample import DERMOSCOPY, Listing, Sample, Source
from edgeskin.data.subsets import subset_named
from edgeskin.errors import EdgeSkinError

SOURCE = "dermamnist"
_CLASSES = ("akiec", "bcc", "bkl", "df", "mel", "nv", "vasc")


def read(folder: Folder) -> Listing | None:
    files = folder.with_suffix(".npz")
    if not files or folder.photos:
        return None
    path, *others = files
    if others:
        raise EdgeSkinError(f"{folder.path} holds {path.name} and {others[0].name}. Name one file.")
    if "mnist" in path.name.lower() and "derma" not in path.name.lower():
        raise EdgeSkinError(f"{path} is another MedMNIST set, with other classes. Use DermaMNIST.")
    samples = []
    for part in ("train", "val", "test"):
        labels = np.ravel(open_array(path, f"{part}_labels"))
        images = open_array(path, f"{part}_images")
        if len(labels) != len(images) or not np.isin(labels, range(len(_CLASSES))).all():
            raise EdgeSkinError(
                f"{path} must have one label from 0 to 6 for each of its {part}_images. "
                "Download DermaMNIST again."
            )
        subset = subset_named(part)
        samples += [
            Sample(
                Source(path, f"{part}_images", row),
                _CLASSES[int(label)],
                subset=subset,
                source=SOURCE,
                kind=DERMOSCOPY,
            )
            for row, label in enumerate(labels)
        ]
    return Listing(tuple(samples))
