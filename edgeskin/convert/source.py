"""What a conversion starts from: a float network, its classes, and labelled images."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edgeskin.arrays import Floats, Pixels
from edgeskin.data.sample import isic_number
from edgeskin.data.seen import Seen
from edgeskin.data.spelling import folded
from edgeskin.edge_runtime.photo import Framing
from edgeskin.model_file.graph import Graph
from edgeskin.train.run import Member, Members


@dataclass(frozen=True)
class FloatNetwork:
    """A network in its own framework, and the graph that it was translated to."""

    logits: Callable[[Iterable[Pixels]], Floats]  # from batches to [images, classes]
    graph: Graph
    parameters: int


@dataclass(frozen=True)
class Origin:
    """What the model card says of where the network came from."""

    architecture: str
    non_commercial: bool
    leaky_split: bool
    training: dict[str, Any]
    source_names: Mapping[str, str]  # each source of images, and its name in the card
    limits: tuple[str, ...] = ()  # besides those of every model


@dataclass(frozen=True)
class Source:
    path: Path
    load: Callable[[], FloatNetwork]  # It may import TensorFlow, which takes seconds.
    size_px: int
    framing: Framing
    classes: list[str]
    # Whether each label is malignant: first the classes, then any that only the images have.
    malignant: list[bool]
    members: Members
    seen: Seen
    origin: Origin
    trained_balanced_accuracy: float | None = None  # on the validation images, if it is known
    tuned: Seen = field(default_factory=Seen)  # the part of `seen` that was only validated on


def public_names(members: Members, folders: Iterable[Path | str], data_name: str) -> dict[str, str]:
    """A name for each source of images that may stand in a card: its own, or "source 2".

    A source keeps its name only if its images are the ISIC Archive's, and the name is not just that
    of the user's folder. `data_name` is in the card anyway, so its words are not private.
    """
    by_source: dict[str, list[Member]] = {}
    for member in (member for subset in members.values() for member in subset):
        by_source.setdefault(member.source, []).append(member)
    private = {folded(Path(folder).resolve().name) for folder in folders}
    private -= set(re.findall(r"\w+", folded(data_name)))

    def is_public(name: str, images: Collection[Member]) -> bool:
        numbered = all(isic_number(each.image.image_id) is not None for each in images)
        return bool(name) and name not in private and numbered

    return {
        name: name if is_public(name, by_source[name]) else f"source {number}"
        for number, name in enumerate(sorted(by_source), start=1)
    }
