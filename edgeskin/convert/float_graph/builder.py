"""Building a graph, with what XNNPACK lacks in int8 written in terms of what it has.

Every method computes exactly the operation that it is named for, or raises `UnsupportedError`. It
takes the result's name and the names of its inputs, and returns the name to read the result by.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from edgeskin.arrays import Floats
from edgeskin.model_file.graph import IMAGE, UNBOUNDED, Kind, Op, affine

Pair = Sequence[int]  # down, then across


class UnsupportedError(Exception):
    """An operation cannot be converted. The message completes "it has ..."."""


class Builder:
    def __init__(self, size_px: int) -> None:
        self.ops: dict[str, Op] = {}
        self._size_px = size_px

    def shape(self, name: str) -> tuple[int, ...]:
        """A tensor's height, width and channels."""
        return (self._size_px, self._size_px, 3) if name == IMAGE else self.ops[name].shape

    def add(self, op: Op) -> str:
        kernel, bias = (np.asarray(array, np.float32) for array in (op.kernel, op.bias))
        self.ops[op.name] = replace(op, kernel=kernel, bias=bias)
        return op.name

    def affine(
        self,
        name: str,
        source: str,
        scale: Floats | float = 1.0,
        offset: Floats | float = 0.0,
        clamp: tuple[float, float] = UNBOUNDED,
    ) -> str:
        return self.add(affine(name, source, self.shape(source), scale, offset, clamp))

    def convolution(
        self,
        name: str,
        source: str,
        kernel: Floats,
        bias: Floats | None = None,
        strides: Pair = (1, 1),
        padding: str = "valid",
        dilation: Pair = (1, 1),
    ) -> str:
        """`kernel` is [height, width, input channels of a group, output channels]."""
        channels, (*window, group_size, outputs) = self.shape(source)[-1], kernel.shape
        kind: Kind = "depthwise" if group_size == 1 and outputs == channels else "conv"
        if kind == "conv" and group_size != channels:  # The weights between groups are zeros.
            taps = kernel.reshape(-1, group_size, outputs)
            blocks = [block_diag(*np.hsplit(tap, channels // group_size)) for tap in taps]
            kernel = np.reshape(blocks, (*window, channels, outputs))
        # So are the weights that dilation skips.
        window = [(size - 1) * step + 1 for size, step in zip(window, dilation, strict=True)]
        full = np.zeros((*window, *kernel.shape[2:]), np.float32)
        full[:: dilation[0], :: dilation[1]] = kernel
        bias = np.zeros(outputs, np.float32) if bias is None else bias
        shape = (*self._slid(source, window, strides, padding), outputs)
        return self.add(Op(kind, name, (source,), shape, full, bias, None, strides[0], padding))

    def average_pool(
        self, name: str, source: str, window: Pair, strides: Pair, padding: str
    ) -> str:
        *sizes, channels = self.shape(source)
        if list(window) == sizes and self._slid(source, window, strides, padding) == [1, 1]:
            return self.mean(name, source)
        kernel = np.full((*window, 1, channels), 1 / math.prod(window), np.float32)
        self.convolution(name, source, kernel, None, strides, padding)
        # Pooling leaves the padding out of its mean, and a convolution does not.
        shape, fractions = self.shape(name), []
        for size, span, steps in zip(sizes, window, shape, strict=False):
            starts = np.arange(steps) * strides[0]
            starts -= max(starts[-1] + span - size, 0) // 2
            fractions.append((np.minimum(starts + span, size) - np.maximum(starts, 0)) / span)
        correction = 1 / np.outer(*fractions).astype(np.float32)[None, :, :, None]
        if (correction == 1).all():
            return name
        return self.add(Op("mul", f"{name}.border", (name,), shape, constant=correction))

    def max_pool(self, name: str, source: str, window: Pair, strides: Pair, padding: str) -> str:
        if window[0] != window[1]:
            raise UnsupportedError("a window that is not square")
        if window[0] == 1:  # XNNPACK has no pooling of a single pixel.
            return self.average_pool(name, source, window, strides, padding)
        shape = (*self._slid(source, window, strides, padding), self.shape(source)[-1])
        op = Op("max_pool", name, (source,), shape, stride=strides[0], padding=padding)
        return self.add(replace(op, window=window[0]))

    def mean(self, name: str, source: str) -> str:
        """Global average pooling."""
        return self.add(Op("mean", name, (source,), (1, 1, self.shape(source)[-1])))

    def pad(self, name: str, source: str, margins: Sequence[Pair]) -> str:
        """Zeros around the picture. `margins` is (top, bottom), (left, right)."""
        (top, bottom), (left, right) = margins
        height, width, channels = self.shape(source)
        shape = top + height + bottom, left + width + right, channels
        return self.add(Op("pad", name, (source,), shape, margins=((top, bottom), (left, right))))

    def concat(self, name: str, sources: Sequence[str]) -> str:
        """Along the channels."""
        shape = (*self.shape(sources[0])[:2], sum(self.shape(each)[-1] for each in sources))
        return self.add(Op("concat", name, tuple(sources), shape))

    def combine(self, kind: Kind, name: str, sources: Sequence[str]) -> str:
        """The sum ("add") or the product ("mul") of two or more tensors."""
        if len(sources) > 2:
            sources = [self.combine(kind, f"{name}.{len(sources)}", sources[:-1]), sources[-1]]
        # The quantizer expects the full-size operand first, and a gate second.
        first, second = sorted(
            sources, key=lambda each: (-math.prod(self.shape(each)), self._is_gate(each))
        )
        shape, other = self.shape(first), self.shape(second)
        if np.broadcast_shapes(shape, other) != shape or (kind == "add" and shape[2] != other[2]):
            raise UnsupportedError(f"operands of the shapes {shape} and {other}")
        return self.add(Op(kind, name, (first, second), shape))

    def clip(self, name: str, source: str, low: float, high: float) -> str:
        """A file's only lower bound is ReLU's 0, so any other is shifted there and back."""
        if low == 0:
            return self.affine(name, source, clamp=(0, high))
        sign, bound = (1, low) if low > -math.inf else (-1, high)
        shifted = self.affine(f"{name}.shifted", source, sign, -sign * bound, (0, high - low))
        return self.affine(name, shifted, sign, bound)

    def leaky_relu(self, name: str, source: str, slope: Floats | float) -> str:
        """slope * x + (1 - slope) * relu(x). There may be a slope for each channel."""
        positive = self.clip(f"{name}.relu", source, 0, math.inf)
        parts = [
            self.affine(f"{name}.leak", source, slope),
            self.affine(f"{name}.rest", positive, 1 - slope),
        ]
        return self.combine("add", name, parts)

    def activation(self, name: str, source: str, function: str) -> str:
        match function:
            case "linear":
                return source
            case "relu" | "relu6":
                return self.clip(name, source, 0, 6 if function == "relu6" else math.inf)
            case "hard_gate":
                return self.affine(name, source, 1 / 6, 0.5, (0, 1))
            case "sigmoid" | "hard_swish":
                return self.add(Op(function, name, (source,), self.shape(source)))
            case "swish" | "silu":
                gate = self.activation(f"{name}.gate", source, "sigmoid")
                return self.combine("mul", name, [source, gate])
            case "tanh":
                doubled = self.affine(f"{name}.doubled", source, 2)
                return self.affine(name, self.activation(f"{name}.gate", doubled, "sigmoid"), 2, -1)
        raise UnsupportedError(f"the activation {function}")

    def _is_gate(self, name: str) -> bool:
        """Whether it comes from a sigmoid or a hard sigmoid, perhaps by way of a scaling."""
        op = self.ops.get(name)
        if op is None or not (op.kind == "sigmoid" or op.per_channel):
            return False
        return op.kind == "sigmoid" or op.clamp[1] < math.inf or self._is_gate(op.inputs[0])

    def _slid(self, source: str, window: Pair, strides: Pair, padding: str) -> list[int]:
        """The height and width of what a sliding window gives."""
        if strides[0] != strides[1]:
            raise UnsupportedError("different strides down and across")
        spans = window if padding == "valid" else (1, 1)
        pairs = zip(self.shape(source), spans, strict=False)
        return [(size - span) // strides[0] + 1 for size, span in pairs]
