"""The operations after the logits in integers too, for devices that have no float arithmetic.

They are 16-bit, with int8 weights. Probabilities in int8 would have steps of 1/256, too coarse for
a threshold, and the scope score is the small difference of two large sums.
"""

from collections.abc import Iterable

import numpy as np

from edgeskin.arrays import Pixels
from edgeskin.convert.int8.quantize import weight_scales
from edgeskin.decision.inputs import Network
from edgeskin.model_file.graph import Graph, consumers
from edgeskin.model_file.quantized import INT16_LIMIT, Grid, Quantized

_HEADROOM = 2.0  # over the largest value seen
_SIGMOID_REACH = 11.0  # Beyond this, a 16-bit sigmoid is 0 or at its top.
_MAX_SCALE_RATIO = 4096  # of an addition's inputs to its output. The kernels fail at 16,384.


def with_integer_outputs(network: Network, ops: Graph, batches: Iterable[Pixels]) -> Quantized:
    """The int8 network's scales, with scales for the float `ops` that follow it.

    `batches` must hold pictures that are out of scope as well, since those reach furthest.
    """
    assert network.int8 is not None
    model = Quantized(
        [*network.body, *ops], dict(network.int8.grids), dict(network.int8.weight_scales)
    )
    readers = consumers(ops)
    outputs = network.tensors([op.name for op in ops], batches, ops)
    for op, values in zip(ops, outputs, strict=True):
        inputs = [model.grids[name].widened() for name in op.inputs]
        reach = _HEADROOM * max(float(np.abs(values).max()), 1e-3)
        if [reader.kind for reader in readers[op.name]] == ["sigmoid"]:
            reach = _SIGMOID_REACH
        scale = min(reach, op.clamp[1]) / INT16_LIMIT
        if op.kind in ("sigmoid", "softmax"):
            scale = 1 / (INT16_LIMIT + 1)  # The format allows no other.
        elif op.kind in ("flatten", "mean"):
            scale = inputs[0].scale
        elif op.kind == "add":
            scale = max(scale, *(grid.scale / _MAX_SCALE_RATIO for grid in inputs))
        model.grids[op.name] = Grid(scale, 0, "int16")
        if op.weighted:
            model.weight_scales[op.name] = weight_scales(op, inputs[0].scale, scale)
    return model
