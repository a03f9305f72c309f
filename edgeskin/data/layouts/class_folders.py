"""One folder for each class, perhaps below `train`, `val` and `test` folders."""

import os
from pathlib import Path

from edgeskin.data.classes import class_name, is_known_class
from edgeskin.data.folder import Folder
from edgeskin.data.sample import Listing, Sample, Source, subset_named
from edgeskin.errors import EdgeSkinError


def are_diagnoses(folder: Folder) -> bool:
    """Whether the pictures' folders are plainly classes, and not such as `2023` and `2024`."""
    names = {class_name(photo.parent.name) for photo in folder.photos}
    return len(names) > 1 and any(map(is_known_class, names))


def read(folder: Folder) -> Listing | None:
    places = {
        photo: photo.parent.relative_to(folder.path).parts
        for photo in folder.photos
        if photo != folder.path
    }
    nested = {parts for parts in places.values() if parts}
    if not nested:
        return None
    # An archive often unpacks into a folder of its own, above the classes.
    wrappers = min(
        len(Path(os.path.commonpath([Path(*p) for p in nested])).parts), max(map(len, nested)) - 1
    )
    samples, unlabelled = [], []
    for photo, parts in places.items():
        subset = next(filter(None, map(subset_named, parts[wrappers : wrappers + 2])), "")
        names = [part for part in parts[wrappers:] if not subset_named(part)]
        if names:
            samples.append(Sample(Source(photo), class_name(names[0]), subset=subset))
        else:
            unlabelled.append(str(photo))
    labels = {sample.label for sample in samples}
    if any(label.startswith("ham10000_images") for label in labels):
        raise EdgeSkinError(
            f"{folder.path} has HAM10000's images but not its labels. Add HAM10000_metadata.csv."
        )
    return Listing(tuple(samples), unlabelled=tuple(unlabelled)) if samples else None
