"""Which classes count as cancers when models are scored: the decision that `train` makes."""

from collections.abc import Iterable, Mapping, Sequence

from edgeskin.benchmarks.foreign import Member
from edgeskin.data.classes import class_name
from edgeskin.data.dataset import Dataset
from edgeskin.data.diagnoses import BENIGN, MALIGNANT, UNDECIDED, decide, require_decided
from edgeskin.edge_runtime.classifier import Classifier
from edgeskin.errors import EdgeSkinError


def malignant_labels(
    dataset: Dataset, members: Sequence[Member], foreign_classes: Iterable[str] = ()
) -> set[str]:
    """The malignant ones among the dataset's classes and `foreign_classes`. None may be undecided.

    The user's flags come first. Then a class is malignant if the dataset's table, the vocabulary
    or a model's card says so. A card makes a class benign only where those two are silent.
    """
    cards = [member.card for member in members if isinstance(member, Classifier)]
    needed = list(dict.fromkeys([*dataset.classes, *foreign_classes]))
    known = [*needed, *(class_name(name) for card in cards for name in card.classes)]
    stated = decide(known, stated=dataset.stated)
    for card in cards:
        for name in card.classes:
            if name in card.malignant:
                stated[class_name(name)] = MALIGNANT
            # Format 1 took every class that it did not recognise for benign.
            elif stated[class_name(name)] == UNDECIDED and card.format_version > 1:
                stated[class_name(name)] = BENIGN
    decisions = decide(stated, dataset.labels, {k: v for k, v in stated.items() if v != UNDECIDED})
    try:
        require_decided({name: decisions[name] for name in needed})
    except EdgeSkinError as error:
        counts = {k: n for k, n in dataset.classes.items() if decisions[k] == UNDECIDED}
        if not counts:
            raise
        raise EdgeSkinError(
            f"{error} Or map {describe_labels(counts)} to a class of the model: --rename 'OLD=NEW'."
        ) from error
    return {name for name in needed if decisions[name] == MALIGNANT}


def class_indices(classes: Sequence[str]) -> dict[str, int]:
    """The model's class for each label. An older model may spell a class as the dataset did."""
    respelled = {class_name(name): index for index, name in enumerate(classes)}
    return respelled | {name: index for index, name in enumerate(classes)}


def describe_labels(images: Mapping[str, int]) -> str:
    return ", ".join(f"'{name}' ({n:,} image{'s' * (n != 1)})" for name, n in images.items())
