"""PatchCamelyon: histology patches, grouped by slide. As HDF5 files, or as Kaggle's TIFFs."""

from pathlib import Path

import numpy as np

from edgeskin.data.array_files import open_array
from edgeskin.data.folder import Entry, Folder
from edgeskin.data.one_hot import is_set
from edgeskin.data.sample import Listing, Sample, Source
from edgeskin.data.subsets import subset_in
from edgeskin.errors import EdgeSkinError

_CLASSES = ("normal", "tumor")


def read(folder: Folder) -> Listing | None:
    patches = [path for path in folder.with_suffix(".h5") if path.stem.endswith("_x")]
    if patches:
        return Listing(tuple(sample for path in patches for sample in _part(folder, path)))
    if not folder.with_suffix(".tif"):
        return None
    for table in folder.tables:
        # Kaggle's sample_submission.csv has the same columns, and no true labels.
        if table.path.name.lower() == "train_labels.csv" and table.has("id", "label"):
            return folder.join(
                Entry(row, row["id"], row["label"] and _CLASSES[is_set(row, "label")])
                for row in table.rows()
            )
    return None


def _part(folder: Folder, patches: Path) -> list[Sample]:
    prefix = patches.stem.removesuffix("_x")
    labels = np.ravel(open_array(patches.with_name(f"{prefix}_y.h5"), "y"))
    meta = [table for table in folder.all_tables if table.path.stem == f"{prefix}_meta"]
    slides = [row["wsi"] for row in meta[0].rows()] if meta else [""] * len(labels)
    if not len(open_array(patches, "x")) == len(labels) == len(slides):
        raise EdgeSkinError(
            f"{patches} differs in length from its _y.h5 or _meta.csv. Download them again."
        )
    subset = subset_in(prefix)
    return [
        Sample(Source(patches, "x", index), _CLASSES[bool(label)], patient=slide, subset=subset)
        for index, (label, slide) in enumerate(zip(labels, slides, strict=True))
    ]
