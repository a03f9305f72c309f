"""What gets a result: one model file, an ensemble, or the folds of a cross-validation."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from edgeskin.benchmarks.foreign import Member
from edgeskin.benchmarks.unseen import exclusions
from edgeskin.data.dataset import Dataset, Record
from edgeskin.data.sample import Source
from edgeskin.edge_runtime.classifier import Classifier, Prediction
from edgeskin.edge_runtime.ensemble import Ensemble

_SHARED_BY_FOLDS = ("data", "recipe", "split", "split_seed", "weights")


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each image is answered by the fold that has not seen it."""

    members: tuple[Classifier, ...]
    fold_of: dict[Source, Classifier]  # for each image that some fold may be scored on

    @property
    def missing_folds(self) -> int:
        total = _fold(self.members[0]).partition("/")[2]
        return int(total) - len(self.members) if total.isdecimal() else 0


Entry: TypeAlias = Member | Ensemble | CrossValidation


def members_of(entry: Entry) -> tuple[Member, ...]:
    return entry.members if isinstance(entry, Ensemble | CrossValidation) else (entry,)


def exclusions_of(entry: Entry, dataset: Dataset) -> list[str]:
    """As `unseen.exclusions`, for any entry."""
    reasons = exclusions(dataset, members_of(entry))
    if isinstance(entry, CrossValidation):
        pairs = zip(dataset.records, reasons, strict=True)
        return ["" if record.sample.image in entry.fold_of else why for record, why in pairs]
    return reasons


def answers(
    entries: Sequence[Entry], record: Record, predict: Callable[[Member], Prediction]
) -> list[Prediction]:
    """Each entry's answer for one image. A file runs once, however many entries it is part of."""
    once = functools.cache(predict)
    return [
        entry.vote([once(member) for member in entry.members])
        if isinstance(entry, Ensemble)
        else once(
            entry.fold_of[record.sample.image] if isinstance(entry, CrossValidation) else entry
        )
        for entry in entries
    ]


def pool_folds(members: Sequence[Member], dataset: Dataset) -> list[Entry]:
    """The members in their order, with the folds of each cross-validation joined into one entry.

    Folds are alike but for the images that they held out. On a dataset that none of them has
    seen, they stay separate models.
    """
    if len(members) < 2:
        return list(members)
    usable = {member: np.array(exclusions(dataset, [member])) == "" for member in members}

    def are_folds(first: Member, second: Member) -> bool:
        if not (isinstance(first, Classifier) and isinstance(second, Classifier)):
            return False
        if _design(first) != _design(second) or not (usable[first].any() and usable[second].any()):
            return False
        if _fold(first):
            return _fold(first) != _fold(second) and (usable[first] != usable[second]).any().item()
        return not (usable[first] & usable[second]).any()  # Folds that the user split by hand.

    sets: list[list[Member]] = []
    for member in members:
        home = next((s for s in sets if all(are_folds(member, other) for other in s)), None)
        if home is None:
            sets.append([member])
        else:
            home.append(member)

    def pooled(folds: list[Classifier]) -> CrossValidation:
        fold_of = {}
        for index, record in enumerate(dataset.records):
            # Several folds can be free to answer, as when --max-per-class left the image out.
            if free := [fold for fold in folds if usable[fold][index]]:
                fold_of[record.sample.image] = free[record.group % len(free)]
        return CrossValidation(tuple(folds), fold_of)

    return [
        pooled([each for each in folds if isinstance(each, Classifier)]) if folds[1:] else folds[0]
        for folds in sets
    ]


def _fold(member: Classifier) -> str:
    """Such as "2/5", or "" if the model was not trained with `--fold`."""
    return str(member.card.training.get("fold") or "")


def _design(member: Classifier) -> tuple[object, ...]:
    card = member.card
    return (
        *(card.architecture, card.precision, card.image_size_px, card.classes, card.malignant),
        *map(card.training.get, _SHARED_BY_FOLDS),
        _fold(member).partition("/")[2],
    )
