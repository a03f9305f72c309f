"""Counting the weights and the arithmetic of any `.tflite`."""

from math import prod
from typing import Any

from edgeskin.edge_runtime.litert import operations

_CHANNEL_AXIS = {"CONV_2D": 0, "FULLY_CONNECTED": 0, "DEPTHWISE_CONV_2D": -1}


def count_arithmetic(interpreter: Any) -> tuple[int, int]:
    """The parameters, and the multiply-adds of one inference, in convolutions and dense layers."""
    shapes: dict[int, list[int]] = {
        t["index"]: t["shape"].tolist() for t in interpreter.get_tensor_details()
    }
    weights: set[int] = set()
    multiply_adds = 0
    for op in operations(interpreter):
        if op["op_name"] in _CHANNEL_AXIS:
            weights.update(index for index in op["inputs"][1:] if index >= 0)
            kernel = shapes[op["inputs"][1]]
            per_output = prod(kernel) // kernel[_CHANNEL_AXIS[op["op_name"]]]
            multiply_adds += per_output * prod(shapes[op["outputs"][0]])
    return sum(prod(shapes[index]) for index in weights), multiply_adds
