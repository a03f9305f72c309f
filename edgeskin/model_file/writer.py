"""Writing a graph as a `.tflite`, through LiteRT's own schema classes.

TensorFlow's converter would choose its own scales and fusions. Written directly, the file is
exactly the graph that was calibrated and tuned, and takes a second.
"""

import math
from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeskin.model_file.graph import IMAGE, PIXEL_SCALE, PIXEL_ZERO, UNBOUNDED, Graph, Kind, Op
from edgeskin.model_file.quantized import Grid, Quantized

# kind: operator, options table, and the operator's version with int8 tensors
OPERATORS: dict[Kind, tuple[str, str, int]] = {
    "conv": ("CONV_2D", "Conv2DOptions", 3),
    "depthwise": ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", 3),
    "add": ("ADD", "AddOptions", 2),
    "mul": ("MUL", "MulOptions", 3),
    "sigmoid": ("LOGISTIC", "", 2),
    "hard_swish": ("HARD_SWISH", "", 1),
    "mean": ("MEAN", "ReducerOptions", 2),
    "max_pool": ("MAX_POOL_2D", "Pool2DOptions", 2),
    "pad": ("PAD", "", 2),
    "concat": ("CONCATENATION", "ConcatenationOptions", 2),
    "flatten": ("RESHAPE", "", 1),
    "softmax": ("SOFTMAX", "SoftmaxOptions", 2),
}
_CONSTANT_STEPS = 126  # Its many factors make the usual constants (1, 1.5, 2.25) exact.
_ALIGNMENT = 16


def write_tflite(
    graph: Graph,
    size_px: int,
    outputs: Sequence[str],
    int8: Quantized | None = None,
    metadata: bytes | None = None,
) -> bytes:
    """A model of one uint8 picture. Operations that `int8` has no grid for are float."""
    writer = _Writer(size_px, int8)
    for op in graph:
        writer.add(op)
    return writer.finish(outputs, metadata)


class _Builder(flatbuffers.Builder):
    """Aligns weights as the schema asks, and stores equal vectors (the zero points) once."""

    __slots__ = ("_stored",)

    def __init__(self) -> None:
        super().__init__(1 << 20)
        self._stored: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, x: np.ndarray) -> int:  # noqa: N802
        key = x.dtype.str, x.tobytes()
        if key not in self._stored:
            self.Prep(_ALIGNMENT, x.nbytes)
            self._stored[key] = super().CreateNumpyVector(x)
        return self._stored[key]


class _Writer:
    def __init__(self, size_px: int, int8: Quantized | None) -> None:
        self._int8 = int8
        self._grids = int8.grids if int8 else {}
        self._buffers = [schema.BufferT()]
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._codes: dict[tuple[str, int], int] = {}
        shape = (1, size_px, size_px, 3)
        pixels = self._tensor(IMAGE, shape, "uint8", _scales([PIXEL_SCALE], PIXEL_ZERO))
        self._floats: dict[str, int] = {}
        self._integers = {IMAGE: pixels}
        if int8:
            self._integers[IMAGE] = self._activation("image.int8", shape, self._grids[IMAGE])
            self._operator("QUANTIZE", [pixels], self._integers[IMAGE])

    def add(self, op: Op) -> None:
        grid = self._grids.get(op.name)
        inputs = [self._integers[name] if grid else self._as_float(name) for name in op.inputs]
        # In int8 the ends of the tensor's range do the clamping; in float, an odd ceiling is an op.
        odd_ceiling = grid is None and op.clamp[1] not in (6, math.inf)
        shape = (1, *op.shape)
        output = self._activation(f"{op.name}.raw" if odd_ceiling else op.name, shape, grid)
        name, table, version = OPERATORS[op.kind]
        inputs += self._operands(op, quantized=grid is not None)
        self._operator(name, inputs, output, version if grid else 1, table, _options(op))
        if odd_ceiling:
            ceiling = self._constant(f"{op.name}.ceiling", np.array([op.clamp[1]], np.float32))
            raw, output = output, self._activation(op.name, shape, None)
            self._operator("MINIMUM", [raw, ceiling], output)
        (self._integers if grid else self._floats)[op.name] = output

    def finish(self, outputs: Sequence[str], metadata: bytes | None) -> bytes:
        results = [self._as_float(name) for name in outputs]
        model = schema.ModelT(version=3, description="edgeskin", buffers=self._buffers)
        model.subgraphs = [schema.SubGraphT(self._tensors, [0], results, self._operators, "main")]
        codes = [(getattr(schema.BuiltinOperator, name), version) for name, version in self._codes]
        model.operatorCodes = [
            schema.OperatorCodeT(deprecatedBuiltinCode=code, version=version, builtinCode=code)
            for code, version in codes
        ]
        if metadata is not None:
            model.metadata = [schema.MetadataT("TFLITE_METADATA", len(self._buffers))]
            self._buffers.append(schema.BufferT(np.frombuffer(metadata, np.uint8)))
        builder = _Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _operands(self, op: Op, *, quantized: bool) -> list[int]:
        if op.weighted:
            return self._int8_weights(op) if quantized else self._float_weights(op)
        if op.constant is not None and quantized:
            scale = np.abs(op.constant).max() / _CONSTANT_STEPS
            steps = np.round(op.constant / scale).astype(np.int8)
            return [self._constant(f"{op.name}.constant", steps, _scales([scale]))]
        if op.constant is not None:
            return [self._constant(f"{op.name}.constant", op.constant.astype(np.float32))]
        argument = {"mean": (1, 2), "pad": ((0, 0), *op.margins, (0, 0)), "flatten": (1, *op.shape)}
        if op.kind in argument:
            return [self._constant(f"{op.name}.argument", np.array(argument[op.kind], np.int32))]
        return []

    def _int8_weights(self, op: Op) -> list[int]:
        assert self._int8 is not None
        scales = self._int8.weight_scales[op.name]
        kernel = _file_order(op, self._int8.whole_weights(op).astype(np.int8))
        bias, bias_scales = self._int8.whole_biases(op), self._int8.bias_scales(op)
        axis = 0 if op.kind == "conv" else 3
        return [
            self._constant(f"{op.name}.kernel", kernel, _scales(scales, axis=axis)),
            self._constant(f"{op.name}.bias", bias.astype(np.int32), _scales(bias_scales)),
        ]

    def _float_weights(self, op: Op) -> list[int]:
        halved = op.kernel.dtype == np.float16
        kernel = _file_order(op, op.kernel if halved else op.kernel.astype(np.float32))
        index = self._constant(f"{op.name}.kernel", kernel)
        bias = self._constant(f"{op.name}.bias", op.bias.astype(np.float32))
        return [self._dequantized(index, version=3) if halved else index, bias]

    def _as_float(self, name: str) -> int:
        if name not in self._floats:
            self._floats[name] = self._dequantized(self._integers[name], 2 if self._int8 else 1)
        return self._floats[name]

    def _dequantized(self, index: int, version: int) -> int:
        source = self._tensors[index]
        output = self._activation(f"{source.name}.float", source.shape, None)
        self._operator("DEQUANTIZE", [index], output, version)
        return output

    def _activation(self, name: str, shape: Sequence[int], grid: Grid | None) -> int:
        if grid is None:
            return self._tensor(name, shape, "float32")
        return self._tensor(name, shape, "int8", _scales([grid.scale], grid.zero_point))

    def _constant(self, name: str, values: np.ndarray, scales: Any = None) -> int:
        self._buffers.append(schema.BufferT(np.frombuffer(values.tobytes(), np.uint8)))
        return self._tensor(name, values.shape, values.dtype.name, scales, len(self._buffers) - 1)

    def _tensor(
        self, name: str, shape: Sequence[int], dtype: str, scales: Any = None, buffer: int = 0
    ) -> int:
        kind = getattr(schema.TensorType, dtype.upper())
        self._tensors.append(schema.TensorT(list(shape), kind, buffer, name, scales, hasRank=True))
        return len(self._tensors) - 1

    def _operator(
        self,
        name: str,
        inputs: list[int],
        output: int,
        version: int = 1,
        table: str = "",
        options: dict[str, Any] | None = None,
    ) -> None:
        code = self._codes.setdefault((name, version), len(self._codes))
        operator = schema.OperatorT(code, inputs, [output])
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = getattr(schema, f"{table}T")(**options or {})
        self._operators.append(operator)


def _options(op: Op) -> dict[str, Any]:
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
        "mean": {"keepDims": True},
        "concat": {"axis": 3},
        "softmax": {"beta": 1.0},
    }
    clamping = {} if op.clamp == UNBOUNDED else {"fusedActivationFunction": activation}
    return {**options.get(op.kind, {}), **clamping}


def _file_order(op: Op, kernel: np.ndarray) -> np.ndarray:
    return kernel.transpose((3, 0, 1, 2) if op.kind == "conv" else (2, 0, 1, 3))


def _scales(scales: Any, zero_point: int = 0, axis: int = 0) -> Any:
    return schema.QuantizationParametersT(
        scale=np.asarray(scales, np.float32),
        zeroPoint=np.full(len(scales), zero_point, np.int64),
        quantizedDimension=axis,
    )
