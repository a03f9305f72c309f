"""Deciding whether each class is malignant, benign or undecided. Nothing is benign by default."""

import shlex
from collections.abc import Iterable, Mapping

from edgeskin.data.classes import class_name
from edgeskin.data.labels import NO_LABEL_OPTIONS, LabelOptions
from edgeskin.errors import EdgeSkinError

MALIGNANT, BENIGN, UNDECIDED = "malignant", "benign", "undecided"
_KNOWN = {
    **dict.fromkeys(
        ("mel", "bcc", "akiec", "ak", "scc", "sccka", "mal_oth", "malignant", "tumor"), MALIGNANT
    ),
    **dict.fromkeys(("nv", "bkl", "df", "vasc", "ben_oth", "inf", "benign", "normal"), BENIGN),
}


def decide(
    classes: Iterable[str],
    labels: LabelOptions = NO_LABEL_OPTIONS,
    stated: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Each class, in order, with "malignant", "benign" or "undecided".

    The user's `labels` come first, then what a dataset or a parent run has `stated`, then the
    vocabulary of diagnoses.
    """
    classes = list(classes)
    malignant = _named(labels.malignant, classes, "--malignant")
    benign = _named(labels.benign, classes, "--benign")
    if both := sorted(malignant & benign):
        raise EdgeSkinError(f"'{both[0]}' is in both --malignant and --benign. Keep one.")
    given = {
        **(stated or {}),
        **dict.fromkeys(malignant, MALIGNANT),
        **dict.fromkeys(benign, BENIGN),
    }
    return {name: given.get(name) or _KNOWN.get(class_name(name), UNDECIDED) for name in classes}


def classes_that_are(decision: str, diagnoses: Mapping[str, str]) -> list[str]:
    """The classes in `diagnoses` with this decision, in order."""
    return [name for name, value in diagnoses.items() if value == decision]


def require_decided(diagnoses: Mapping[str, str]) -> None:
    """Stop if any class is undecided, and give the flags that decide it."""
    if undecided := [shlex.quote(name) for name in classes_that_are(UNDECIDED, diagnoses)]:
        flags = "; ".join(f"--malignant {name} or --benign {name}" for name in undecided)
        raise EdgeSkinError(
            f"Cannot tell whether {len(undecided)} class(es) should be referred. Add {flags}."
        )


def _named(names: Iterable[str], classes: list[str], flag: str) -> set[str]:
    """The classes that a flag names. `a,b` is two names, unless it is a class itself."""
    found = set()
    for text in names:
        whole = text in classes or class_name(text) in classes
        for name in [text] if whole else filter(str.strip, text.split(",")):
            if name not in classes and class_name(name) not in classes:
                raise EdgeSkinError(
                    f"{flag} names '{name.strip()}', which is not a class. "
                    f"Choose from: {', '.join(classes)}."
                )
            found.add(name if name in classes else class_name(name))
    return found
