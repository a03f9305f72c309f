"""What a new run builds on: its parent and its teachers. Each is a run folder or a model file."""

from dataclasses import dataclass
from pathlib import Path

from edgeskin.data.seen import Seen
from edgeskin.edge_runtime.model_names import resolve_model
from edgeskin.model_file.model import ModelFile
from edgeskin.train.run import PARENT_FILE, Run


@dataclass(frozen=True)
class Parent:
    """What planning needs to know of a parent or a teacher."""

    path: Path
    model: str
    classes: list[str]
    malignant: list[str]
    benign: list[str]
    image_size_px: int
    trained: Seen
    tuned: Seen
    non_commercial: bool
    graph_file: Path | None  # the `.tflite` that gives its architecture; None: the registry does


def is_model_file(name: str | Path) -> bool:
    return resolve_model(name).suffix.lower() == ".tflite"


def open_parent(name: str | Path) -> Parent:
    """`name` is a run folder, a `.tflite` that edgeskin wrote, or a bundled model's name."""
    if is_model_file(name):
        return _of_file(resolve_model(name).absolute())
    run = Run.open(Path(name).absolute())
    config = run.config
    return Parent(
        run.path,
        config.model,
        config.classes,
        config.malignant,
        config.benign,
        config.image_size_px,
        *run.seen(),
        config.non_commercial,
        run.path / PARENT_FILE if config.from_file else None,
    )


def _of_file(path: Path) -> Parent:
    model = ModelFile.open(path)
    card = model.card
    # A format-1 file took every other class for benign, without knowing.
    benign = [name for name in card.classes if name not in card.malignant]
    return Parent(
        path,
        card.architecture,
        card.classes,
        card.malignant,
        benign if card.format_version > 1 else [],
        card.image_size_px,
        model.seen - model.tuned,
        model.tuned,
        card.licence.startswith("Non-commercial"),
        path,
    )
