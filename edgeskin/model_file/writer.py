"""Writing a graph as a `.tflite`.

TensorFlow's converter would choose its own scales and fusions. Written directly, the file is
exactly the graph that was calibrated and tuned, and takes a second.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeskin.model_file.container import Container, quantization
from edgeskin.model_file.graph import IMAGE, PIXEL_SCALE, PIXEL_ZERO, UNBOUNDED, Graph, Kind, Op
from edgeskin.model_file.quantized import Grid, Quantized

# The schema's names for each kind's operator and for its table of options.
OPERATORS: dict[Kind, tuple[str, str]] = {
    "conv": ("CONV_2D", "Conv2DOptions"),
    "depthwise": ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions"),
    "add": ("ADD", "AddOptions"),
    "mul": ("MUL", "MulOptions"),
    "sigmoid": ("LOGISTIC", ""),
    "hard_swish": ("HARD_SWISH", ""),
    "mean": ("MEAN", "ReducerOptions"),
    "max_pool": ("MAX_POOL_2D", "Pool2DOptions"),
    "pad": ("PAD", ""),
    "concat": ("CONCATENATION", "ConcatenationOptions"),
    "flatten": ("RESHAPE", ""),
    "softmax": ("SOFTMAX", "SoftmaxOptions"),
}
_CONSTANT_STEPS = 126  # Its many factors make the usual constants (1, 1.5, 2.25) exact.


def write_tflite(
    graph: Graph,
    size_px: int,
    outputs: Sequence[str],
    int8: Quantized | None = None,
    metadata: bytes | None = None,
) -> bytes:
    """A model from uint8 `[1, size_px, size_px, 3]` to the operations named `outputs`.

    Operations that `int8` has no grid for are float. The outputs are float too, except those on
    16-bit grids, which only an all-integer file has.
    """
    writer = _Writer(size_px, int8 or Quantized([], {}, {}))
    for op in graph:
        writer.add(op)
    return writer.finish(outputs, metadata)


class _Writer:
    def __init__(self, size_px: int, int8: Quantized) -> None:
        self._int8, self._file = int8, Container()
        shape, scale = (1, size_px, size_px, 3), quantization([PIXEL_SCALE], PIXEL_ZERO)
        # Each operation's output: first as it is made, then in any other type that it is read in.
        self._tensors = {IMAGE: {"uint8": self._file.tensor(IMAGE, shape, "uint8", scale)}}

    def add(self, op: Op) -> None:
        grid = self._int8.grids.get(op.name)
        dtype, shape = grid.dtype if grid else "float32", (1, *op.shape)
        if op.kind == "concat" and dtype == "int16":  # Its inputs must have its own scale.
            inputs = [self._converted(self._as_made(name), grid) for name in op.inputs]
        else:
            inputs = [self._as(dtype, name) for name in op.inputs]
        # In integers, the end of the range is the ceiling. In float, only ReLU6's can be fused.
        odd_ceiling = grid is None and op.clamp[1] not in (6, math.inf)
        output = self._activation(f"{op.name}.raw" if odd_ceiling else op.name, shape, grid)
        name, table = OPERATORS[op.kind]
        inputs += self._operands(op, dtype)
        self._file.operator(name, inputs, output, table, _options(op, dtype))
        if odd_ceiling:
            ceiling = self._file.constant(f"{op.name}.ceiling", np.array([op.clamp[1]], np.float32))
            raw, output = output, self._activation(op.name, shape, None)
            self._file.operator("MINIMUM", [raw, ceiling], output)
        self._tensors[op.name] = {dtype: output}

    def finish(self, outputs: Sequence[str], metadata: bytes | None) -> bytes:
        tensors = {
            name: self._as("int16" if "int16" in self._tensors[name] else "float32", name)
            for name in outputs
        }
        return self._file.finish(tensors, metadata)

    def _as(self, dtype: str, name: str) -> int:
        """The tensor of this name in this type, converted if need be."""
        forms = self._tensors[name]
        if dtype not in forms:
            grid = None if dtype == "float32" else self._int8.grids[name]
            grid = grid.widened() if grid and dtype == "int16" else grid
            forms[dtype] = self._converted(self._as_made(name), grid)
        return forms[dtype]

    def _as_made(self, name: str) -> int:
        return next(iter(self._tensors[name].values()))

    def _converted(self, index: int, grid: Grid | None) -> int:
        source = self._file.tensors[index]
        name = f"{source.name}.{grid.dtype if grid else 'float'}"
        output = self._activation(name, source.shape, grid)
        self._file.operator("QUANTIZE" if grid else "DEQUANTIZE", [index], output)
        return output

    def _activation(self, name: str, shape: Sequence[int], grid: Grid | None) -> int:
        if grid is None:
            return self._file.tensor(name, shape, "float32")
        scale = quantization([grid.scale], grid.zero_point)
        return self._file.tensor(name, shape, grid.dtype, scale)

    def _operands(self, op: Op, dtype: str) -> list[int]:
        """The operation's constant inputs."""
        constant = self._file.constant
        if op.weighted:
            return self._float_weights(op) if dtype == "float32" else self._int8_weights(op, dtype)
        if op.constant is not None and dtype != "float32":
            scale = np.abs(op.constant).max() / _CONSTANT_STEPS
            steps = np.round(op.constant / scale).astype(dtype)
            return [constant(f"{op.name}.constant", steps, quantization([scale]))]
        if op.constant is not None:
            return [constant(f"{op.name}.constant", op.constant.astype(np.float32))]
        argument = {"mean": (1, 2), "pad": ((0, 0), *op.margins, (0, 0)), "flatten": (1, *op.shape)}
        if op.kind in argument:
            return [constant(f"{op.name}.argument", np.array(argument[op.kind], np.int32))]
        return []

    def _int8_weights(self, op: Op, dtype: str) -> list[int]:
        kernel = _file_order(op, self._int8.whole_weights(op).astype(np.int8))
        bias = self._int8.whole_biases(op).astype(np.int64 if dtype == "int16" else np.int32)
        scales = quantization(self._int8.weight_scales[op.name], axis=0 if op.kind == "conv" else 3)
        return [
            self._file.constant(f"{op.name}.kernel", kernel, scales),
            self._file.constant(f"{op.name}.bias", bias, quantization(self._int8.bias_scales(op))),
        ]

    def _float_weights(self, op: Op) -> list[int]:
        halved = op.kernel.dtype == np.float16
        kernel = _file_order(op, op.kernel if halved else op.kernel.astype(np.float32))
        index = self._file.constant(f"{op.name}.kernel", kernel)
        bias = self._file.constant(f"{op.name}.bias", op.bias.astype(np.float32))
        return [self._converted(index, None) if halved else index, bias]


def _options(op: Op, dtype: str) -> dict[str, Any]:
    fused = schema.ActivationFunctionType
    activation = (
        fused.RELU6 if op.clamp == (0, 6) else fused.RELU if op.clamp[0] == 0 else fused.NONE
    )
    padding = getattr(schema.Padding, op.padding.upper())
    sliding = {"padding": padding, "strideW": op.stride, "strideH": op.stride}
    options: dict[str, dict[str, Any]] = {
        "conv": sliding,
        "depthwise": {**sliding, "depthMultiplier": 1},
        "max_pool": {**sliding, "filterWidth": op.window, "filterHeight": op.window},
        "add": {"potScaleInt16": dtype != "int16"},  # Our 16-bit scales are not powers of two.
        "mean": {"keepDims": True},
        "concat": {"axis": 3},
        "softmax": {"beta": 1.0},
    }
    clamping = {} if op.clamp == UNBOUNDED else {"fusedActivationFunction": activation}
    return {**options.get(op.kind, {}), **clamping}


def _file_order(op: Op, kernel: np.ndarray) -> np.ndarray:
    return kernel.transpose((3, 0, 1, 2) if op.kind == "conv" else (2, 0, 1, 3))
