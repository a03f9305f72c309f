"""From options to a run's configuration. Bad input is found here, before TensorFlow loads."""

import functools
import operator
import statistics
from dataclasses import dataclass, field, replace
from pathlib import Path

from edgeskin.data.dataset import Dataset, Paths, open_dataset
from edgeskin.data.diagnoses import BENIGN, MALIGNANT, classes_that_are, decide, require_decided
from edgeskin.data.labels import LabelOptions
from edgeskin.data.sample import NO_OPTIONS, TRAIN, VALIDATION, TableOptions
from edgeskin.data.seen import Seen
from edgeskin.data.split import Split, SplitOptions, describe, split_dataset
from edgeskin.edge_runtime.photo import smallest_side_px
from edgeskin.errors import EdgeSkinError
from edgeskin.models import DEFAULT_MODEL, LEARNING_RATE, ModelSpec, file_spec, model_spec
from edgeskin.progress import Progress
from edgeskin.train.config import RunConfig
from edgeskin.train.parents import Parent, is_model_file, open_parent
from edgeskin.train.recipes import Budget, Recipe
from edgeskin.train.run import Members, members_of

_MAX_SIZE_PX = 1024
_SIZE_STEP_PX = 32
_NON_COMMERCIAL_LAYOUTS = frozenset({"HAM10000", "DermaMNIST", "MILK10k"})


@dataclass(frozen=True)
class TrainOptions:
    """The options of `edgeskin train`. docs/training.md has a table of them."""

    model: str | None = None  # None: the parent's, or else the default
    # "imagenet", "none", a weights file, or a parent: a run, a .tflite, "bundled" or "small".
    weights: str | None = None  # None: ImageNet's, if the model has them
    teachers: tuple[Path | str, ...] = ()  # each as a parent is named
    frozen: bool = False
    image_size_px: int | None = None  # None: the parent's, or else one that suits model and data
    recipe: Recipe = field(default_factory=Recipe)
    budget: Budget = field(default_factory=Budget)
    split: SplitOptions = field(default_factory=SplitOptions)
    seed: int = 0
    malignant: tuple[str, ...] = ()
    table: TableOptions = NO_OPTIONS
    skip_unreadable: bool = False
    data_name: str | None = None  # for the model card; None: the names of the layouts
    tensorboard: bool = False
    benign: tuple[str, ...] = ()
    rename: tuple[tuple[str, str], ...] = ()  # (old, new); a new name of "" leaves the class out
    drop_parent_classes: bool = False  # those that the data lacks


@dataclass(frozen=True)
class Plan:
    config: RunConfig
    members: Members
    trained: Seen
    tuned: Seen
    graph_file: Path | None  # the parent `.tflite` to keep in the run folder, if there is one


def plan_run(data: Paths, options: TrainOptions, progress: Progress) -> Plan:
    """Check the options and the datasets, decide the classes, and split the images."""
    spec, weights, parent = _starting_point(options)
    teachers = list(map(open_parent, options.teachers))
    if options.frozen and (teachers or weights == "none"):
        raise EdgeSkinError(
            "--frozen needs a trained backbone and no teacher. Leave it out, or give --weights."
        )
    if not 0 <= options.seed < 2**32:
        raise EdgeSkinError(f"--seed must be from 0 to {2**32 - 1}. Received {options.seed}.")
    labels = LabelOptions(options.rename, options.malignant, options.benign)
    earlier = [*teachers, *filter(None, [parent])]
    known = [name for each in earlier for name in each.classes]
    dataset = open_dataset(data, options.table, progress, labels, known)
    dataset.require_usable(progress, skip_unreadable=options.skip_unreadable)
    trained = functools.reduce(operator.or_, (each.trained for each in earlier), Seen())
    tuned = functools.reduce(operator.or_, (each.tuned for each in earlier), Seen())
    split = split_dataset(dataset, options.split, progress, (trained, tuned) if earlier else None)
    classes = _classes(split, None if options.drop_parent_classes else parent, teachers, progress)
    diagnoses = decide(classes, labels, _stated(dataset, earlier))
    require_decided(diagnoses)
    if options.split.leaky:
        trained, tuned = trained | Seen.of(split[TRAIN]), tuned | Seen.of(split[VALIDATION])
    else:
        trained |= Seen.of_groups(dataset, split[TRAIN])
        tuned |= Seen.of_groups(dataset, split[VALIDATION])
    usual_rate = LEARNING_RATE if options.frozen or weights == "none" else spec.fine_tuning_rate
    graph_file = parent.graph_file if parent else None
    config = RunConfig(
        model=spec.name,
        from_file=graph_file is not None,
        classes=classes,
        malignant=classes_that_are(MALIGNANT, diagnoses),
        benign=classes_that_are(BENIGN, diagnoses),
        image_size_px=_image_size_px(dataset, spec, parent, options.image_size_px),
        framing="whole",
        weights=weights,
        teachers=[str(teacher.path) for teacher in teachers],
        frozen=options.frozen,
        seed=options.seed,
        recipe=replace(options.recipe, learning_rate=options.recipe.learning_rate or usual_rate),
        budget=options.budget.or_that_of(options.recipe),
        split=options.split,
        data=[str(path.absolute()) for path in dataset.paths],
        data_name=options.data_name or dataset.layout,
        non_commercial=is_non_commercial(dataset, trained)
        or any(each.non_commercial for each in earlier),
    )
    progress.note(f"Layout: {dataset.layout}. {len(classes)} classes; {describe(split)} images.")
    progress.note(f"Referred as malignant: {', '.join(config.malignant) or 'no class'}.")
    if not any(record.sample.lesion or record.sample.patient for record in dataset.records):
        progress.note(
            "The dataset names no lesions or patients. If it has several photographs of one "
            "lesion, they may fall on both sides of the split and flatter the scores."
        )
    return Plan(config, members_of(split, classes), trained, tuned, graph_file)


def is_non_commercial(dataset: Dataset, seen: Seen) -> bool:
    """Whether a model that has seen these images is bound by their non-commercial licence."""
    return bool(seen.isic_numbers) or not _NON_COMMERCIAL_LAYOUTS.isdisjoint(dataset.layouts)


def _starting_point(options: TrainOptions) -> tuple[ModelSpec, str, Parent | None]:
    """The architecture, the starting weights as the run records them, and the parent if any."""
    weights = options.weights
    if weights is None or weights in ("imagenet", "none"):
        spec = model_spec(options.model or DEFAULT_MODEL)
        return spec, weights or ("imagenet" if spec.pretrained else "none"), None
    if not (is_model_file(weights) or Path(weights).is_dir()):
        if not Path(weights).exists():
            raise EdgeSkinError(
                f"{weights} does not exist. --weights takes imagenet, none, bundled, small, "
                "a run, a .tflite or a weights file."
            )
        return model_spec(options.model or DEFAULT_MODEL), str(Path(weights).absolute()), None
    parent = open_parent(weights)
    if options.model and options.model.lower() != parent.model:
        raise EdgeSkinError(
            f"{parent.path} is a {parent.model}, not a {options.model}. "
            "Leave out --model, or pass it as a --teacher."
        )
    if parent.graph_file:
        return file_spec(parent.model, parent.image_size_px), str(parent.path), parent
    return model_spec(parent.model), str(parent.path), parent


def _classes(
    split: Split, parent: Parent | None, teachers: list[Parent], progress: Progress
) -> list[str]:
    """The data's classes and the parent's: a clinic without a melanoma yet must still refer one."""
    present = {record.sample.label for records in split.values() for record in records}
    kept = sorted(set(parent.classes) - present) if parent else []
    if kept:
        progress.note(
            f"Keeping the parent's classes that the data lacks: {', '.join(kept)}. "
            "--drop-parent-classes would drop them."
        )
    classes = sorted([*present, *kept])
    for teacher in teachers:
        if lacking := sorted(set(classes) - set(teacher.classes)):
            raise EdgeSkinError(f"{teacher.path} has no class '{lacking[0]}'. Use another teacher.")
    return classes


def _stated(dataset: Dataset, earlier: list[Parent]) -> dict[str, str]:
    """What the tables, the parent and the teachers say of each class. Malignant wins a conflict."""
    benign = {name: BENIGN for each in earlier for name in each.benign}
    malignant = {name: MALIGNANT for each in earlier for name in each.malignant}
    return benign | dataset.stated | malignant


def _image_size_px(
    dataset: Dataset, spec: ModelSpec, parent: Parent | None, chosen: int | None
) -> int:
    typical = statistics.median(record.side_px for record in dataset.records)
    fitting = -(-int(max(typical, spec.min_image_size_px)) // _SIZE_STEP_PX) * _SIZE_STEP_PX
    usual = parent.image_size_px if parent else min(fitting, spec.image_size_px)
    size_px = usual if chosen is None else chosen
    if parent and parent.graph_file and size_px != usual:
        raise EdgeSkinError(f"{parent.path} is fixed at {usual} pixels. Leave out --image-size.")
    if not spec.min_image_size_px <= size_px <= _MAX_SIZE_PX:
        raise EdgeSkinError(
            f"--image-size must be from {spec.min_image_size_px} to {_MAX_SIZE_PX} for "
            f"{spec.name}. Received {size_px}."
        )
    smallest = min(dataset.records, key=lambda record: record.side_px)
    if smallest.side_px < smallest_side_px(size_px):
        raise EdgeSkinError(
            f"{smallest.sample.image} is too small for training at {size_px} pixels: its shorter "
            f"side is {smallest.side_px}. Remove it, or lower --image-size."
        )
    return size_px
