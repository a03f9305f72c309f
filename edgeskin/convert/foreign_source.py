"""Anyone's float `.tflite`, with a dataset, as the source of a conversion."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeskin.arrays import Floats, Pixels
from edgeskin.convert.float_graph.from_tflite import (
    channels_first,
    from_tflite,
    input_size_px,
    logits_matrix,
    scores_tensor,
)
from edgeskin.convert.source import FloatNetwork, Origin, Source, public_names
from edgeskin.data.classes import class_name
from edgeskin.data.dataset import Dataset
from edgeskin.data.diagnoses import MALIGNANT, decide, require_decided
from edgeskin.data.labels import LabelOptions
from edgeskin.data.sample import TRAIN, VALIDATION
from edgeskin.data.seen import Seen
from edgeskin.data.split import describe, split_dataset
from edgeskin.data.split_options import SplitOptions
from edgeskin.edge_runtime.card import read_card
from edgeskin.edge_runtime.litert import load_interpreter, read_model
from edgeskin.edge_runtime.photo import Framing
from edgeskin.errors import EdgeSkinError
from edgeskin.model_file.foreign import ForeignOptions
from edgeskin.model_file.parsed import Parsed, parse
from edgeskin.parallel import core_count
from edgeskin.progress import Progress
from edgeskin.train.plan import is_non_commercial
from edgeskin.train.run import members_of

# Nothing is trained, so a small dataset can spare more images for setting the threshold.
_VALIDATION_IMAGES, _MAX_VALIDATION_SIZE = 500, 0.4
_UNKNOWN_TRAINING = (
    "edgeskin did not train this network, and cannot know which images it has seen. If it saw the "
    "ones that it was converted with, its referral threshold is too high and its figures too good."
)


def foreign_source(
    path: Path,
    given: ForeignOptions,
    framing: Framing,
    open_dataset: Callable[[list[str]], Dataset],
    labels: LabelOptions,
    progress: Progress,
) -> Source:
    """The dataset, which may take minutes to check, is opened only once the file has passed."""
    content = read_model(path)
    network, size_px, classes = read_float_network(content, given, path)

    dataset = open_dataset(classes)
    size = min(_VALIDATION_IMAGES / len(dataset.records), _MAX_VALIDATION_SIZE)
    usual = SplitOptions()
    split = split_dataset(
        dataset, replace(usual, validation_size=max(size, usual.validation_size)), progress
    )
    lacking = _lacking_classes(dataset, classes, path, progress)
    diagnoses = decide([*classes, *lacking], labels, dataset.stated)
    require_decided(diagnoses)
    progress.note(f"Layout: {dataset.layout}; {describe(split)} images. {_UNKNOWN_TRAINING}")
    members = members_of(split, list(diagnoses))
    seen = Seen.of_groups(dataset, [*split[TRAIN], *split[VALIDATION]])
    training = {
        "data": "unknown",
        "converted_with": dataset.layout,
        "images": {subset: len(each) for subset, each in members.items()},
    }
    names = public_names(members, dataset.paths, dataset.layout)
    non_commercial = is_non_commercial(dataset, seen)
    return Source(
        path=path,
        load=lambda: network,
        size_px=size_px,
        framing=framing,
        classes=classes,
        malignant=[decision == MALIGNANT for decision in diagnoses.values()],
        members=members,
        seen=seen,
        origin=Origin("imported", non_commercial, False, training, names, (_UNKNOWN_TRAINING,)),
    )


def read_float_network(
    content: bytes, given: ForeignOptions, path: object
) -> tuple[FloatNetwork, int, list[str]]:
    """A float file's network, the side of its input, and its classes."""
    if read_card(content, path):
        raise EdgeSkinError(
            f"{path} is already an edgeskin model. Convert its run, or use `edgeskin adapt`."
        )
    model, options = parse(content, path), given.with_metadata(content, path)
    size_px = input_size_px(model, path)
    if missing := [f"--{name}" for name, value in vars(options).items() if not value]:
        raise EdgeSkinError(
            f"{path} has no metadata on its classes or its input. Add {' and '.join(missing)}. "
            "Its input is (pixel - mean) / std, for pixels from 0 to 255."
        )
    network = _float_network(content, model, options, path)
    return network, size_px, _classes(options.labels, network.graph[-1].shape[-1], path)


def _classes(labels: tuple[str, ...], count: int, path: object) -> list[str]:
    classes = list(map(class_name, labels))
    if len(classes) != count:
        raise EdgeSkinError(
            f"{path} scores {count} classes, but --labels names {len(classes)}. "
            "Name each one, in the model's order."
        )
    if twice := [label for label, c in zip(labels, classes, strict=True) if classes.count(c) > 1]:
        raise EdgeSkinError(
            f"--labels names one class twice: {' and '.join(twice)}. Give each its own name."
        )
    return classes


def _lacking_classes(
    dataset: Dataset, classes: list[str], path: Path, progress: Progress
) -> list[str]:
    """The dataset's classes that the model has no output for."""
    lacking = [name for name in dataset.classes if name not in classes]
    if len(dataset.classes) - len(lacking) < 2:
        raise EdgeSkinError(
            f"{dataset.path} must have two of the classes of {path} ({', '.join(classes)}). "
            f"It has {', '.join(dataset.classes)}. Match them with --rename 'OLD=NEW'."
        )
    if lacking:
        progress.note(
            f"The model has no class for {', '.join(lacking)}. Those images count only for the "
            "referral and the scope. --rename 'OLD=NEW' would give them a class."
        )
    return lacking


def _float_network(
    content: bytes, model: Parsed, options: ForeignOptions, path: object
) -> FloatNetwork:
    load_interpreter(content, 1, path)  # What LiteRT accepts is consistent enough to translate.
    graph = from_tflite(model, options.mean, options.std, path)
    # A softmax hides logits that are far apart, so the file is made to give the tensor before it.
    tensor, closing = scores_tensor(model)
    patched = bytearray(content)
    schema.Model.GetRootAs(patched).Subgraphs(0).OutputsAsNumpy()[0] = tensor.index
    interpreter = load_interpreter(bytes(patched), core_count(), path)

    def logits(batches: Iterable[Pixels]) -> Floats:
        rows = []
        for pixels in (pixels for batch in batches for pixels in batch):
            x = ((pixels - np.array(options.mean)) / options.std).astype(np.float32)[None]
            x = x.transpose(0, 3, 1, 2) if channels_first(model) else x
            interpreter.set_tensor(model.inputs[0].index, x)
            interpreter.invoke()
            scores = interpreter.get_tensor(tensor.index)
            rows.append(scores.ravel() @ logits_matrix(scores.shape, closing, path))
        return np.array(rows)

    return FloatNetwork(logits, graph, sum(op.kernel.size + op.bias.size for op in graph))
