import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeskin.edge_runtime.classifier import Classifier
from edgeskin.edge_runtime.runner import Runner
from edgeskin.errors import EdgeSkinError
from edgeskin.model_file.graph import IMAGE, LOGITS, Op, affine
from edgeskin.model_file.model import ModelFile
from edgeskin.model_file.reader import read_tflite
from edgeskin.model_file.writer import write_tflite

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1" / "model-int8.tflite"


def pictures(size_px, count=4):
    coarse = np.random.default_rng(0).normal((190, 140, 130), 25, (count, 4, 4, 3))
    rows = np.arange(size_px) * 4 // size_px
    return coarse[:, rows][:, :, rows].clip(0, 255).astype(np.uint8)


def answers(content, size_px):
    return Runner(content).run_all([pictures(size_px)])


@pytest.mark.parametrize("path", [FORMAT_1, Classifier().path], ids=["format-1", "bundled"])
def test_a_file_written_again_gives_the_same_answers(path):
    model = ModelFile.open(path)
    content, card = model.assemble()
    size_px = card.image_size_px
    pairs = zip(answers(path.read_bytes(), size_px), answers(content, size_px), strict=True)
    for before, after in pairs:
        np.testing.assert_array_equal(before, after)
    again = ModelFile.from_bytes(content)
    assert (again.card, again.seen) == (card, model.seen)

    # In float it is the same network, up to int8's rounding.
    (exact,) = answers(write_tflite(model.network(), size_px, [LOGITS]), size_px)
    (rounded,) = answers(write_tflite(model.graph, size_px, [LOGITS], model.int8), size_px)
    assert np.corrcoef(exact.ravel(), rounded.ravel())[0, 1] > 0.95


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_float_graph_comes_back_as_it_was_written(dtype):
    random = np.random.default_rng(0)
    kernel, bias = random.normal(size=(3, 3, 3, 4)).astype(dtype), np.ones(4, np.float32)
    graph = [
        Op("pad", "pad", (IMAGE,), (9, 9, 3), margins=((0, 1), (1, 0))),
        Op("conv", "conv", ("pad",), (4, 4, 4), kernel, bias, stride=2, clamp=(0, 6)),
        affine("gate", "conv", (4, 4, 4), 0.25, 0.5, (0, 1)),
        Op("mul", "gated", ("conv", "gate"), (4, 4, 4)),
        Op("add", "add", ("gated",), (4, 4, 4), constant=-bias, clamp=(0, math.inf)),
        Op("concat", "both", ("add", "conv"), (4, 4, 8)),
        Op("max_pool", "pool", ("both",), (2, 2, 8), stride=2, padding="same", window=3),
        Op("mean", "mean", ("pool",), (1, 1, 8)),
    ]
    found, int8 = read_tflite(write_tflite(graph, 8, ["mean"]))
    assert int8 is None
    assert found[1].kernel.dtype == dtype
    np.testing.assert_equal([vars(op) for op in found], [vars(op) for op in graph])


def test_a_further_output_and_attachment_need_only_a_name():
    model = ModelFile.open(FORMAT_1)
    count = len(model.card.classes)
    extended = replace(
        model,
        graph=[*model.graph, Op("flatten", "raw", (LOGITS,), (count,))],
        card=replace(model.card, outputs=[*model.card.outputs, "raw"]),
        attachments={"notes.bin": b"123"},
    )
    content, card = extended.assemble()
    assert [x.shape[1] for x in answers(content, card.image_size_px)] == [count, 1, count]
    assert ModelFile.from_bytes(content).attachments == {"notes.bin": b"123"}


def test_a_damaged_archive_is_named():
    content = bytearray(FORMAT_1.read_bytes())
    content[content.rindex(b"\x1f\x8b\x08") + 20] ^= 1
    with pytest.raises(EdgeSkinError, match=r"old\.tflite is damaged"):
        ModelFile.from_bytes(bytes(content), "old.tflite")
