"""How a clinic's classes line up with a model's. The model keeps all of its own, and gains none."""

from dataclasses import dataclass

from edgeskin.data.dataset import Dataset
from edgeskin.data.diagnoses import BENIGN, MALIGNANT, decide, require_decided
from edgeskin.edge_runtime.card import ModelCard

# HAM10000's `akiec` holds the actinic keratoses and the squamous cell carcinomas.
_PART_OF = {"ak": "akiec", "scc": "akiec", "sccka": "akiec"}


@dataclass(frozen=True)
class ClassUse:
    """What is done with the photos of one of the clinic's classes."""

    name: str
    malignant: bool
    used_as: str | None  # the model's class; None: they teach only whether to refer


def match_classes(dataset: Dataset, card: ModelCard) -> tuple[dict[str, ClassUse], list[str]]:
    """The use of each of the dataset's classes, and the model's malignant classes from now on.

    Only the user's flags can make one of the model's malignant classes benign.
    """
    stated = dict.fromkeys(card.classes, BENIGN) | dataset.stated
    stated |= dict.fromkeys(card.malignant, MALIGNANT)
    diagnoses = decide(dict.fromkeys([*card.classes, *dataset.classes]), dataset.labels, stated)
    require_decided(diagnoses)

    def use(name: str) -> ClassUse:
        alike = (each for each in card.classes if diagnoses[each] == diagnoses[name])
        matches = {name, _PART_OF.get(name)}.intersection(alike)
        used_as = name if name in matches else next(iter(matches), None)
        return ClassUse(name, diagnoses[name] == MALIGNANT, used_as)

    malignant = [name for name in card.classes if diagnoses[name] == MALIGNANT]
    return {name: use(name) for name in dataset.classes}, malignant
