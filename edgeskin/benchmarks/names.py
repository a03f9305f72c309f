"""Short names for models and datasets. A page is passed around, so none may name its author."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from edgeskin.data.subsets import subset_named

# A home folder, or a user's mounted drives, on Linux, macOS or Windows. A result may come from any.
_PERSONAL = re.compile(
    r"^(.*/)?(home\d*|users|documents and settings|media)/[^/]+/|^/root/|^~[^/]*/",
    re.IGNORECASE,
)
_GENERIC_FOLDERS = ("data", "dataset", "images", "photos")


def public_parts(path: str) -> list[str]:
    """The folders and name of a path from any system, without its owner's home folder."""
    *folders, name = _PERSONAL.sub("", path.replace("\\", "/")).split("/")
    return [*(f for f in folders if f not in ("", ".", "..", Path.home().name)), name]


def dataset_title(folder: Path) -> str:
    """The folder's name, and its parent's if the name alone says nothing, as in clinicA/test."""
    parts = public_parts(str(folder))
    if folder == Path.home() or folder.parent.name in ("home", "Users"):
        return "home folder"
    generic = subset_named(parts[-1]) or parts[-1].lower() in _GENERIC_FOLDERS
    return "/".join(parts[-2:] if generic else parts[-1:])


def distinct(choices: Sequence[Sequence[str]]) -> list[str]:
    """For each thing, the first of its names that sets it apart from those it clashes with.

    Every thing has the same number of names. Things that are alike in all of them are numbered.
    """
    names = [each[0] for each in choices]
    for level in range(1, max(map(len, choices), default=0)):
        for name, count in Counter(names).items():
            clashing = [index for index, other in enumerate(names) if other == name]
            if count > 1 and len({choices[index][level] for index in clashing}) > 1:
                for index in clashing:
                    names[index] = choices[index][level]
    counts, seen = Counter(names), Counter[str]()
    for index, name in enumerate(names):
        seen[name] += 1
        names[index] = f"{name} ({seen[name]})" if counts[name] > 1 else name
    return names
