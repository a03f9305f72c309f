"""From a table's rows to samples."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edgeskin.data.classes import class_name
from edgeskin.data.ids import lesions_filled_down, patients_filled_down, unified
from edgeskin.data.photo_index import PhotoIndex, image_key
from edgeskin.data.sample import Listing, Sample, Source
from edgeskin.data.spelling import NO_VALUE, folded, whole_number
from edgeskin.data.subsets import subset_of
from edgeskin.data.table import Row
from edgeskin.data.traits import kind_in, source_in, stated_in, traits_in


@dataclass(frozen=True)
class Entry:
    """What one row says, in the table's own words. What is left empty here is read from `row`."""

    row: Row
    image: str
    label: str
    lesion: str = ""
    patient: str = ""
    subset: str = ""
    kind: str = ""
    stated: str = ""  # "malignant" or "benign"
    counts_as: str = ""  # the class, where the dataset's authors merge several labels


def with_merged_cells(entries: Iterable[Entry]) -> tuple[list[Entry], tuple[str, ...]]:
    """One table's entries with blank ids filled in from above, and a note if any were."""
    old = list(entries)
    lesions = [entry.lesion for entry in old]
    patients = patients_filled_down([e.patient for e in old], lesions, [e.row.place for e in old])
    lesions = lesions_filled_down(lesions, patients, [entry.label for entry in old])
    new = [
        entry if (p, n) == (entry.patient, entry.lesion) else replace(entry, patient=p, lesion=n)
        for entry, p, n in zip(old, patients, lesions, strict=True)
    ]
    changed = [a.row.place for a, b in zip(old, new, strict=True) if a is not b]
    if not changed:
        return new, ()
    return new, (
        f"{len(changed):,} rows have a blank patient or lesion, and take the id above them, as "
        f"merged cells do. If there is no id, write 'unknown'. The first: {changed[0]}",
    )


def list_entries(entries: Iterable[Entry], root: Path, photos: Sequence[Path]) -> Listing:
    """Match the entries to `photos`, the pictures in the folder `root`."""
    entries = list(entries)
    matches = PhotoIndex(photos).find([(entry.image, entry.row) for entry in entries])
    lesions = unified([entry.lesion for entry in entries])
    patients = unified([entry.patient for entry in entries])
    samples: dict[Sample, None] = {}
    missing: dict[Sample, None] = {}
    unlabelled = []
    for entry, files, lesion, patient in zip(entries, matches, lesions, patients, strict=True):
        written = whole_number(folded(entry.label))
        if written in NO_VALUE or not image_key(entry.image):
            unlabelled.append(str(files[0]) if files else entry.row.place)
            continue
        sample = Sample(
            Source(files[0] if files else root / entry.image),
            entry.counts_as or class_name(written),
            lesion,
            patient,
            subset=subset_of(entry.row) or entry.subset,
            traits=traits_in(entry.row),
            source=source_in(entry.row),
            kind=kind_in(entry.row) or entry.kind,
            written=written,
            stated=entry.stated or stated_in(entry.row),
        )
        (samples if files else missing)[sample] = None
    used = {file for files in matches for file in files}
    unlabelled += [str(photo) for photo in photos if photo not in used]
    return Listing(tuple(samples), tuple(missing), tuple(unlabelled))
