"""The tensors and operators of any `.tflite`, as plain Python values."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edgeskin.arrays import Floats
from edgeskin.errors import EdgeSkinError


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if name.isupper()}


_OPERATORS, _TYPES = _names(schema.BuiltinOperator), _names(schema.TensorType)
_ACTIVATIONS, _PADDINGS = _names(schema.ActivationFunctionType), _names(schema.Padding)


@dataclass(frozen=True, eq=False)
class Tensor:
    index: int
    name: str
    shape: tuple[int, ...]  # with the batch
    dtype: str  # such as "float32"
    data: np.ndarray | None  # a constant's bytes. None: it is computed.
    scales: Floats  # one, or one for each channel. Empty unless it is quantized.
    zero_point: int

    @property
    def values(self) -> np.ndarray:
        """A constant's values, as they are stored."""
        assert self.data is not None
        return self.data.view(self.dtype).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Operator:
    name: str  # as the schema spells it, such as "CONV_2D"
    version: int
    inputs: tuple[Tensor, ...]  # without the optional ones that are left out
    outputs: tuple[Tensor, ...]
    options: Any  # the schema's options table, or None

    @property
    def activation(self) -> str:
        """The fused activation function, such as "RELU6" or "NONE"."""
        return _ACTIVATIONS[getattr(self.options, "fusedActivationFunction", 0)]

    @property
    def padding(self) -> str:
        """Of a convolution or a pooling: "same" or "valid"."""
        return _PADDINGS[self.options.padding].lower()


@dataclass(frozen=True)
class Parsed:
    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]  # in the order that they run


def parse(content: bytes, name: object) -> Parsed:
    """The main subgraph of a model file. `name` is for messages."""
    try:
        model = schema.ModelT.InitFromPackedBuf(content)
        main = model.subgraphs[0]
        tensors = [
            _tensor(index, each, model.buffers[each.buffer], content)
            for index, each in enumerate(main.tensors)
        ]

        def at(indices: list[int]) -> list[Tensor]:
            return [tensors[index] for index in indices if index >= 0]

        operators = [
            Operator(
                _operator_name(code := model.operatorCodes[each.opcodeIndex]),
                code.version,
                tuple(at(each.inputs)),
                tuple(at(each.outputs)),
                each.builtinOptions,
            )
            for each in main.operators or []
        ]
        return Parsed(at(main.inputs), at(main.outputs), operators)
    except (struct.error, LookupError, TypeError, ValueError) as error:
        raise EdgeSkinError(f"{name} is damaged. Copy or export it again.") from error


def _operator_name(code: Any) -> str:
    # Older files have only the first, one-byte field.
    number = max(code.deprecatedBuiltinCode, code.builtinCode)
    if code.customCode:
        return f"custom {code.customCode.decode(errors='replace')}"
    return _OPERATORS.get(number, f"number {number}")


def _tensor(index: int, tensor: Any, buffer: Any, content: bytes) -> Tensor:
    data = buffer.data
    if buffer.offset > 1:  # Some exporters put the weights after the flatbuffer.
        data = np.frombuffer(content, np.uint8, buffer.size, buffer.offset)
    scales = getattr(tensor.quantization, "scale", None)
    quantized = scales is not None and len(scales) > 0
    return Tensor(
        index=index,
        name=(tensor.name or b"").decode(errors="replace"),
        shape=() if tensor.shape is None else tuple(map(int, tensor.shape)),
        dtype=_TYPES[tensor.type].lower(),
        data=None if data is None or len(data) == 0 else np.asarray(data, np.uint8),
        scales=np.array(scales if quantized else [], np.float32),
        zero_point=int(tensor.quantization.zeroPoint[0]) if quantized else 0,
    )
