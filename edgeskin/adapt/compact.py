"""Holding a model's int8 weights as bytes, in a quarter of the memory that floats would take."""

from dataclasses import replace

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.model_file.graph import LOGITS, Op
from edgeskin.model_file.model import ModelFile
from edgeskin.model_file.quantized import Quantized


class _Rounded(Quantized):
    """An int8 kernel here is the whole numbers that go into the file."""

    def whole_weights(self, op: Op) -> Floats:
        return op.kernel if op.kernel.dtype == np.int8 else super().whole_weights(op)


def compacted(model: ModelFile) -> ModelFile:
    """A model that writes the same file. Only the last layer keeps its weights as floats."""
    int8 = model.int8
    if int8 is None:
        return model
    graph = [
        replace(op, kernel=int8.whole_weights(op).astype(np.int8))
        if op.name in int8.weight_scales and op.name != LOGITS
        else op
        for op in model.graph
    ]
    body = [op for op in graph if op.name in int8.grids]
    return replace(model, graph=graph, int8=replace(_Rounded(**vars(int8)), graph=body))
