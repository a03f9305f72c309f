"""One folder for each class, perhaps above or below `train`, `val` and `test` folders."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from edgeskin.data.classes import class_name
from edgeskin.data.folder import Folder
from edgeskin.data.photo_index import identical
from edgeskin.data.sample import Listing, Sample, Source
from edgeskin.data.spelling import folded
from edgeskin.data.subsets import subset_in, subset_named
from edgeskin.data.table_files import UNREAD_SUFFIXES, unread_workbook
from edgeskin.data.vocabulary import BENIGN, MALIGNANT, UNDECIDED, look_up
from edgeskin.errors import EdgeSkinError

Place = tuple[str, ...]  # a folder's names, from the dataset's folder down

# Names that people give to a heap of pictures, and never to a class.
_HEAP = re.compile(
    r"(all|raw|new|old|original|augmented|resized)?[ _-]*"
    r"(data|dataset|images?|imgs?|photos?|pictures?|masks?|files?|copy|backup|dcim)[ _-]*\d*"
    r"|.*(?<!\d)(19|20)\d\d([ _.-]?\d\d){0,2}(?!\d).*"  # a year or a date
    r"|.*(?<![a-z])(part|batch|fold|folder|patient|pat|case|lesion|visit|imd|isic)[ _-]*\d+"
)
_MANY_CLASSES, _FEW_IMAGES = 8, 6


def are_diagnoses(folder: Folder) -> bool:
    """Whether the pictures' folders are plainly classes, and not such as `2023` and `2024`."""
    labels = {label for label, _ in _labels(_places(folder)).values() if label}
    return len(labels) > 1 and any(map(_is_diagnosis, labels))


def read(folder: Folder) -> Listing | None:
    places = _places(folder)
    labels = _labels(places)
    counts = Counter(labels[place][0] for place in places.values())
    del counts[""]
    if not counts:
        return None
    heaps = {name for name in counts if _HEAP.fullmatch(name) and not _is_diagnosis(name)}
    if not any(map(_is_diagnosis, counts)):
        _require_classes(folder, counts, heaps)
    samples, unlabelled = [], []
    namesakes: dict[tuple[str, str, str], list[Path]] = defaultdict(list)
    for photo, place in places.items():
        written, subset = labels[place]
        if not written or written in heaps:
            unlabelled.append(str(photo))
            continue
        # A second copy of the whole tree adds nothing. The first few files suffice to tell.
        earlier = namesakes[class_name(written), subset, photo.name]
        if not any(identical(photo, other) for other in earlier[:4]):
            earlier.append(photo)
            label = class_name(written)
            samples.append(Sample(Source(photo), label, subset=subset, written=written))
    for place in set(places.values()):
        _require_consistent(folder, place, labels[place][0])
    return Listing(tuple(samples), unlabelled=tuple(unlabelled))


def _places(folder: Folder) -> dict[Path, Place]:
    photos = (photo for photo in folder.photos if photo != folder.path)
    return {photo: photo.parent.relative_to(folder.path).parts for photo in photos}


def _is_diagnosis(name: str) -> bool:
    return look_up(name) != UNDECIDED


def _labels(places: dict[Path, Place]) -> dict[Place, tuple[str, str]]:
    """Each place's label and subset. The label is its first folder that holds no classes."""
    children: dict[Place, set[str]] = defaultdict(set)
    above_diagnoses: set[Place] = set()
    for place in set(places.values()):
        for depth, name in enumerate(place):
            children[place[:depth]].add(name)
            if _is_diagnosis(name):
                above_diagnoses.update(place[:above] for above in range(depth + 1))
    classes_in = {place: set(map(class_name, names)) for place, names in children.items()}

    def holds_classes(place: Place) -> bool:
        inside, beside = children.get(place), classes_in[place[:-1]]
        if not inside:
            return False
        if any(subset_named(name) and (*place, name) in children for name in inside):
            return True
        # An archive often unpacks into a folder of its own, or holds a second copy of itself.
        if len(children[place[:-1]]) == 1 or len(classes_in[place] & beside) > 1:
            return True
        return place in above_diagnoses and not _is_diagnosis(place[-1])

    def label_and_subset(place: Place) -> tuple[str, str]:
        label = subset = ""
        for depth, name in enumerate(place, 1):
            here = place[:depth]
            alone = len(children[here[:-1]]) == 1  # A lone wrapper's name is no split.
            if subset_named(name) or (subset_in(name) and here in children and not alone):
                subset = subset or subset_named(name) or subset_in(name)
            elif not label and not holds_classes(here):
                label = folded(name)
                if subset_in(name) and _is_diagnosis(rest := _without_subset(label)):
                    label, subset = rest, subset_in(name)  # as in `mel_train`
        return label, subset

    return {place: label_and_subset(place) for place in set(places.values())}


def _without_subset(name: str) -> str:
    return " ".join(word for word in re.split(r"[ _-]+", name) if not subset_named(word))


def _require_classes(folder: Folder, counts: Counter[str], heaps: set[str]) -> None:
    """Stop if the folders, of which none is named for a diagnosis, are not classes."""
    if any(name.startswith("ham10000_images") for name in counts):
        raise EdgeSkinError(
            f"{folder.path} has HAM10000's images but not its labels. Add HAM10000_metadata.csv."
        )
    if sheets := folder.with_suffix(*UNREAD_SUFFIXES):
        raise unread_workbook(sheets[0])
    tiny = len(counts) >= _MANY_CLASSES and counts.total() < _FEW_IMAGES * len(counts)
    if heaps or tiny:
        examples = ", ".join(f"'{name}'" for name in sorted(heaps or counts)[:3])
        raise EdgeSkinError(
            f"{folder.path} has images but no labels: its folders, such as {examples}, look like "
            "lesions, patients or batches, not classes. Add a table with the header image,label."
        )


def _require_consistent(folder: Folder, place: Place, label: str) -> None:
    names = [folded(name) for name in place]
    below = names[names.index(label) + 1 :] if label in names else []
    if look_up(label) == BENIGN and MALIGNANT in map(look_up, below):
        raise EdgeSkinError(
            f"{folder.path.joinpath(*place)} is named for a cancer, but lies in the benign class "
            f"'{label}'. Move it."
        )
