import numpy as np
import pytest

from edgeskin.decision.heat_map import HEAT_MAP, heat_map_ops
from edgeskin.decision.inputs import Evidence, Network, Truth, Validation
from edgeskin.edge_runtime.litert import delegation, load_interpreter
from edgeskin.model_file.graph import FEATURES, IMAGE, LOGITS, Op, dense
from edgeskin.model_file.writer import write_tflite

SIZE = 16


class Images:
    size_px = SIZE

    def __init__(self, pixels):
        self.pixels = pixels

    def __len__(self):
        return len(self.pixels)

    def take(self, indices):
        return self.pixels[list(indices)]


def picture(red=None, blue=None):
    """Grey, with a red and a blue cell at the given (row, column) of a 4x4 grid."""
    cells = np.full((4, 4, 3), 128, np.uint8)
    for channel, cell in ((0, red), (2, blue)):
        if cell is not None:
            cells[(*cell, channel)] = 255
    return cells.repeat(4, axis=0).repeat(4, axis=1)


def network(hidden):
    """Class 0, the malignant one, answers to red, and class 1 to blue."""
    cells = Op("conv", "map", (IMAGE,), (4, 4, 3), np.tile(np.eye(3), (4, 4, 1, 1)), np.zeros(3))
    body = [Op(**vars(cells) | {"stride": 4}), Op("mean", FEATURES, ("map",), (1, 1, 3))]
    if hidden:
        layer = dense("hidden", FEATURES, np.eye(3)[::-1], np.ones(3))
        body.append(Op(**vars(layer) | {"clamp": (0, np.inf)}))
    kernel = np.eye(3)[:, [2, 0] if hidden else [0, 2]]
    body.append(dense(LOGITS, body[-1].name, kernel, np.zeros(2)))
    return Network(body, None, SIZE, np.array([True, False]))


@pytest.mark.parametrize("hidden", [False, True])
def test_the_map_is_hot_where_the_malignant_evidence_is_and_nowhere_else(hidden):
    model = network(hidden)
    images = Images(np.stack([picture((0, 0)), picture(blue=(1, 1)), picture()] * 4))
    malignant = np.arange(12) % 3 == 0
    truth = Truth(1 - malignant, malignant, np.arange(12), [""] * 12)
    validation = Validation(images, truth, model.answer([images.pixels]))
    ops = heat_map_ops(Evidence(model, images, validation, 1.0))
    (heat,) = model.tensors([HEAT_MAP], [picture((1, 3), (2, 0))[None]], ops)
    assert heat[0] == pytest.approx(np.eye(16)[1 * 4 + 3], abs=0.02)
    content = write_tflite([*model.body, *ops], SIZE, [LOGITS, HEAT_MAP])
    assert delegation(load_interpreter(content, 1, "it")).partitions == 1
