"""Deciding whether each class is malignant, benign or undecided. Nothing is benign by default."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping

from edgeskin.data.classes import class_name, usual_spelling
from edgeskin.data.labels import NO_LABEL_OPTIONS, LabelOptions
from edgeskin.data.sample import Sample
from edgeskin.data.vocabulary import BENIGN, MALIGNANT, UNDECIDED, family, look_up
from edgeskin.errors import EdgeSkinError

__all__ = [
    "BENIGN",
    "MALIGNANT",
    "UNDECIDED",
    "classes_that_are",
    "decide",
    "require_decided",
    "stated_by",
]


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
    return {name: given.get(name) or look_up(name) for name in classes}


def classes_that_are(decision: str, diagnoses: Mapping[str, str]) -> list[str]:
    """The classes in `diagnoses` with this decision, in order."""
    return [name for name, value in diagnoses.items() if value == decision]


def require_decided(diagnoses: Mapping[str, str]) -> None:
    """Stop if any class is undecided, and give the flags that decide it."""
    if undecided := [shlex.quote(name) for name in classes_that_are(UNDECIDED, diagnoses)]:
        flags = "; ".join(f"--malignant {name} or --benign {name}" for name in undecided)
        raise EdgeSkinError(
            f"Cannot tell whether to refer {', '.join(undecided)}: no class is benign by default. "
            f"Add {flags}."
        )


def stated_by(samples: Iterable[Sample]) -> dict[str, str]:
    """What the datasets' own columns decide about each class, where they do.

    A class is benign only if every row of it that could say so does. One that has both malignant
    and benign rows is undecided.
    """
    samples = list(samples)
    stating = {sample.dataset for sample in samples if sample.stated}
    said = defaultdict(set)
    for sample in samples:
        if sample.dataset in stating:
            said[sample.label].add(sample.stated)
    return {
        name: UNDECIDED if {MALIGNANT, BENIGN} <= words else max(words)
        for name, words in said.items()
        if MALIGNANT in words or words == {BENIGN}
    }


def _named(names: Iterable[str], classes: list[str], flag: str) -> set[str]:
    """The classes that a flag names. `a,b` is two names, unless it is a class itself."""

    def matches(name: str) -> set[str]:
        found = {c for c in classes if usual_spelling(c) == usual_spelling(name)}
        # One subtype must not make its whole class benign, but it may make it malignant.
        wider = {class_name(name), family(name)}.intersection(classes)
        return found or {c for c in wider if flag == "--malignant" or look_up(c) == BENIGN}

    found = set()
    for text in names:
        parts = [part for part in text.split(",") if part.strip()]
        exact = any(usual_spelling(c) == usual_spelling(text) for c in classes)
        split = not exact and (all(map(matches, parts)) or not matches(text))
        for name in parts if split else [text]:
            if not matches(name):
                raise EdgeSkinError(
                    f"{flag} names '{name.strip()}', which is not a class. "
                    f"Choose from: {', '.join(classes)}."
                )
            found |= matches(name)
    return found
