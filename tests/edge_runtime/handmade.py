"""A model with weights chosen by hand, so that tests know its answers and need no training.

Heat is how much less red a cell is than `SKIN`, and melanoma grows with the mean heat.
A picture is in scope if it is redder than it is blue.
"""

from dataclasses import replace

import numpy as np

from edgeskin.data.seen import Seen
from edgeskin.edge_runtime.card import ModelCard
from edgeskin.model_file.graph import IMAGE, Op, dense
from edgeskin.model_file.model import ModelFile

SKIN = (224, 170, 150)
BLACK = np.zeros((64, 64, 3), np.uint8)
CARD = ModelCard(
    architecture="handmade",
    precision="float32",
    parameters=0,
    image_size_px=64,
    framing="whole",
    outputs=["probabilities", "scope", "heat_map"],
    classes=["mel", "nv"],
    display_names=["melanoma", "nevus"],
    malignant=["mel"],
    refer_threshold=0.3,
    scope_threshold=0.5,
    temperature=1.0,
    leaky_split=False,
    licence="",
    intended_use="",
    limits=[],
    training={},
    verification={},
    model_crc32=0,
    model_bytes=0,
)


def spot(darkness):
    """Skin with a darker top left quarter. Its malignancy is `malignancy_of(darkness)`."""
    pixels = np.full((64, 64, 3), SKIN, np.uint8)
    pixels[:32, :32] -= darkness
    return pixels


def malignancy_of(darkness):
    return 1 / (1 + np.exp(2 - 16 * darkness / 128 / 4))


def handmade_model(path, **card_changes):
    def floats(values):
        return np.array(values, np.float32)

    kernel = np.zeros((16, 16, 3, 1), np.float32)
    kernel[:, :, 0] = -1 / 256
    skin = floats([(SKIN[0] - 128) / 128])
    graph = [
        Op("conv", "cells", (IMAGE,), (4, 4, 1), kernel, skin, stride=16, clamp=(0, 1)),
        Op("flatten", "heat_map", ("cells",), (16,)),
        Op("mean", "features", ("cells",), (1, 1, 1)),
        dense("logits", "features", floats([[16, 0]]), floats([-2, 0])),
        Op("flatten", "flat", ("logits",), (2,)),
        Op("softmax", "probabilities", ("flat",), (2,)),
        Op("mean", "colour", (IMAGE,), (1, 1, 3)),
        dense("redness", "colour", floats([[2], [0], [-2]]), floats([0])),
        Op("flatten", "scope", ("redness",), (1,)),
    ]
    path.write_bytes(ModelFile(graph, None, replace(CARD, **card_changes), Seen()).assemble()[0])
    return path
