"""From options to a run's configuration. Bad input is found here, before TensorFlow loads."""

import functools
import operator
import statistics
from dataclasses import dataclass, field, replace
from pathlib import Path

from edgeskin.data.classes import malignant_classes
from edgeskin.data.dataset import Dataset, open_dataset
from edgeskin.data.sample import NO_OPTIONS, TRAIN, VALIDATION, TableOptions
from edgeskin.data.seen import Seen
from edgeskin.data.split import SplitOptions, describe, split_dataset
from edgeskin.edge_runtime.photo import smallest_side_px
from edgeskin.errors import EdgeSkinError
from edgeskin.models import DEFAULT_MODEL, LEARNING_RATE, ModelSpec, model_spec
from edgeskin.progress import Progress
from edgeskin.train.recipes import Budget, Recipe
from edgeskin.train.run import Member, Run, RunConfig, members_of

_MAX_SIZE_PX = 1024
_SIZE_STEP_PX = 32


@dataclass(frozen=True)
class TrainOptions:
    model: str | None = None  # None: the parent run's, or else the default
    weights: str | None = (
        None  # "imagenet", "none", a weights file or a run; None: the best there is
    )
    teachers: tuple[Path, ...] = ()
    frozen: bool = False
    image_size_px: int | None = None  # None: the model's own, or less if the pictures are smaller
    recipe: Recipe = field(default_factory=Recipe)
    budget: Budget = field(default_factory=Budget)
    split: SplitOptions = field(default_factory=SplitOptions)
    seed: int = 0
    malignant: tuple[str, ...] = ()
    table: TableOptions = NO_OPTIONS
    skip_unreadable: bool = False
    data_name: str | None = None  # for the model card; None: the name of the layout
    tensorboard: bool = False


@dataclass(frozen=True)
class Plan:
    config: RunConfig
    members: dict[str, list[Member]]
    trained: Seen
    tuned: Seen


def plan_run(data: Path, options: TrainOptions, progress: Progress) -> Plan:
    spec, weights, parent = _starting_point(options)
    teachers = [Run.open(path) for path in options.teachers]
    if options.frozen and (teachers or weights == "none"):
        raise EdgeSkinError(
            "--frozen needs a trained backbone and no teacher. Leave it out, or give --weights."
        )
    if not 0 <= options.seed < 2**32:
        raise EdgeSkinError(f"--seed must be from 0 to {2**32 - 1}. Received {options.seed}.")
    dataset = open_dataset(data, options.table, progress)
    dataset.require_usable(progress, skip_unreadable=options.skip_unreadable)
    elders = [*teachers, *filter(None, [parent])]
    trained, tuned = (
        functools.reduce(operator.or_, seen)
        for seen in zip((Seen(), Seen()), *(elder.seen() for elder in elders), strict=True)
    )
    split = split_dataset(dataset, options.split, progress, (trained, tuned) if elders else None)
    classes = sorted({record.sample.label for records in split.values() for record in records})
    for teacher in teachers:
        if lacking := sorted(set(classes) - set(teacher.config.classes)):
            raise EdgeSkinError(f"{teacher.path} has no class '{lacking[0]}'. Use another teacher.")
    if options.split.leaky:
        trained, tuned = trained | Seen.of(split[TRAIN]), tuned | Seen.of(split[VALIDATION])
    else:
        trained |= Seen.of_groups(dataset, split[TRAIN])
        tuned |= Seen.of_groups(dataset, split[VALIDATION])
    usual_rate = LEARNING_RATE if options.frozen or weights == "none" else spec.fine_tuning_rate
    config = RunConfig(
        model=spec.name,
        classes=classes,
        malignant=list(malignant_classes(classes, options.malignant)),
        image_size_px=_image_size_px(dataset, spec, options.image_size_px),
        framing="whole",
        weights=weights,
        teachers=[str(teacher.path.absolute()) for teacher in teachers],
        frozen=options.frozen,
        seed=options.seed,
        recipe=replace(options.recipe, learning_rate=options.recipe.learning_rate or usual_rate),
        budget=options.budget.or_that_of(options.recipe),
        split=options.split,
        data=str(data.absolute()),
        data_name=options.data_name or dataset.layout,
        non_commercial=bool(trained.isic_numbers)
        or dataset.layout in ("HAM10000", "DermaMNIST")
        or any(elder.config.non_commercial for elder in elders),
    )
    progress.note(f"Layout: {dataset.layout}. {len(classes)} classes; {describe(split)} images.")
    if not any(record.sample.lesion or record.sample.patient for record in dataset.records):
        progress.note(
            "The dataset names no lesions or patients. If it has several photographs of one "
            "lesion, they may fall on both sides of the split and flatter the scores."
        )
    return Plan(config, members_of(split, classes), trained, tuned)


def _starting_point(options: TrainOptions) -> tuple[ModelSpec, str, Run | None]:
    weights, parent = options.weights, None
    if weights is not None and weights not in ("imagenet", "none"):
        path = Path(weights)
        if not path.exists():
            raise EdgeSkinError(
                f"{path} does not exist. --weights takes imagenet, none, a weights file or a run."
            )
        weights, parent = str(path.absolute()), Run.open(path) if path.is_dir() else None
    spec = model_spec(options.model or (parent.config.model if parent else DEFAULT_MODEL))
    if parent and parent.config.model != spec.name:
        raise EdgeSkinError(
            f"{parent.path} is a {parent.config.model}, not a {spec.name}. "
            "Leave out --model, or pass it as a --teacher."
        )
    return spec, weights or ("imagenet" if spec.pretrained else "none"), parent


def _image_size_px(dataset: Dataset, spec: ModelSpec, chosen: int | None) -> int:
    typical = statistics.median(record.side_px for record in dataset.records)
    fitting = -(-int(max(typical, spec.min_image_size_px)) // _SIZE_STEP_PX) * _SIZE_STEP_PX
    size_px = min(fitting, spec.image_size_px) if chosen is None else chosen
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
