"""Standard TFLite metadata, which MediaPipe and Android Studio read, and its label files.

No maintained package writes it. Each table below is keyed by the position of its fields in
`metadata_schema.fbs`, with the field's name in a comment.
"""

from typing import Any

import flatbuffers
import numpy as np

from edgeskin.data.seen import SEEN_FILE
from edgeskin.edge_runtime.card import CARD_FILE, FORMAT_VERSION, ModelCard
from edgeskin.model_file.graph import PIXEL_SCALE, PIXEL_ZERO

Table = dict[int, Any]

_LABELS, _DISPLAY_NAMES, _SCOPE_LABEL = "labels.txt", "labels_en.txt", "scope.txt"
_DESCRIPTIONS, _AXIS_LABELS = 1, 2  # AssociatedFileType
_FEATURES, _IMAGE = 1, 2  # ContentProperties
_RGB = 1
_NORMALISATION = 1  # ProcessUnitOptions

_INPUTS = {
    "whole": "The whole of an upright sRGB photo, squashed to a square, as bytes from 0 to 255.",
    "centre": "The centre square of an upright sRGB photo, as bytes from 0 to 255.",
}
# Each output's description and label files. One that is not listed here gets just its name.
_OUTPUTS: dict[str, tuple[str, list[Table]]] = {
    "probabilities": (
        "The probability of each class, if all classes were equally common.",
        [{0: _LABELS, 2: _AXIS_LABELS}, {0: _DISPLAY_NAMES, 2: _AXIS_LABELS, 3: "en"}],
    ),
    "scope": (
        "Below 0.5, the picture is unlike the training images and cannot be assessed.",
        [{0: _SCOPE_LABEL, 2: _AXIS_LABELS}],
    ),
    "heat_map": (
        "How strongly each cell of the input suggests a malignant class, from 0 to 1, row by row.",
        [],
    ),
}


def describe_model(card: ModelCard) -> bytes:
    """The `TFLITE_METADATA` flatbuffer of a model with this card."""
    normalisation = {0: _floats(PIXEL_ZERO), 1: _floats(1 / PIXEL_SCALE)}  # mean, std
    image = {
        0: "image",  # name
        1: _INPUTS[card.framing],  # description
        3: {0: _IMAGE, 1: {0: _RGB}},  # content
        4: [{0: _NORMALISATION, 1: normalisation}],  # process_units
        5: {0: _floats(255), 1: _floats(0)},  # stats: max, min
    }
    outputs = [_output(name, *_OUTPUTS.get(name, (name, []))) for name in card.outputs]
    model = {
        0: f"edgeskin {card.architecture}",  # name
        1: card.intended_use,  # description
        2: str(FORMAT_VERSION),  # version
        3: [{2: [image], 3: outputs}],  # subgraph_metadata: inputs, outputs
        4: "edgeskin",  # author
        5: card.licence,
        6: [{0: CARD_FILE, 2: _DESCRIPTIONS}, {0: SEEN_FILE, 2: _DESCRIPTIONS}],  # associated_files
        7: "1.0.0",  # min_parser_version
    }
    builder = flatbuffers.Builder()
    builder.Finish(_write(builder, model), b"M001")
    return bytes(builder.Output())


def label_files(card: ModelCard) -> dict[str, bytes]:
    """The text files that the metadata refers to, by their names in the model's archive."""
    return {
        _LABELS: "".join(f"{name}\n" for name in card.classes).encode(),
        _DISPLAY_NAMES: "".join(f"{name}\n" for name in card.display_names).encode(),
        _SCOPE_LABEL: b"in_scope\n",
    }


def _floats(value: float) -> np.ndarray:
    return np.array([value], np.float32)


def _output(name: str, description: str, files: list[Table]) -> Table:
    stats = {0: _floats(1), 1: _floats(0)}
    return {0: name, 1: description, 3: {0: _FEATURES, 1: {}}, 5: stats, 6: files}


def _write(builder: flatbuffers.Builder, value: str | np.ndarray | list[Table] | Table) -> Any:
    """Write a value and return its offset. In a table, an int is a one-byte enum."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [_write(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = {slot: _write(builder, v) for slot, v in value.items() if not isinstance(v, int)}
    builder.StartObject(max(value, default=-1) + 1)
    for slot, field in value.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            builder.PrependUint8Slot(slot, field, 0)
    return builder.EndObject()
