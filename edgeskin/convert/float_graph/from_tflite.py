"""Anyone's float `.tflite` classifier as a graph. What has no exact translation is refused."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeskin.convert.float_graph.builder import Builder, UnsupportedError
from edgeskin.convert.float_graph.fuse import fuse
from edgeskin.convert.float_graph.operators import SUPPORTED, Value, translate
from edgeskin.convert.float_graph.rearranging import ON_CONSTANTS, REARRANGING
from edgeskin.convert.float_graph.views import View, tensor_of, view_of
from edgeskin.errors import EdgeSkinError
from edgeskin.model_file.graph import (
    FEATURES,
    IMAGE,
    LOGITS,
    PIXEL_SCALE,
    PIXEL_ZERO,
    UNBOUNDED,
    Graph,
    needed_for,
    renamed,
)
from edgeskin.model_file.parsed import Operator, Parsed, Tensor

_REMEDY = "docs/quantization.md lists what can be."


def channels_first(model: Parsed) -> bool:
    return model.inputs[0].shape[-1] != 3


def input_size_px(model: Parsed, name: object) -> int:
    """The side of the model's input, which must be one square float32 RGB picture."""
    tensors = [*model.inputs, *(each for op in model.operators for each in op.inputs)]
    if any(len(tensor.scales) for tensor in tensors):
        raise EdgeSkinError(f"{name} is already quantized. Convert its float export instead.")
    if len(model.inputs) == len(model.outputs) == 1 and model.inputs[0].dtype == "float32":
        shape = model.inputs[0].shape
        side = shape[2] if len(shape) == 4 else 0
        if side > 3 and shape in ((1, side, side, 3), (1, 3, side, side)):
            return side
    found = " and ".join(f"{each.dtype} {list(each.shape)}" for each in model.inputs)
    raise EdgeSkinError(
        f"{name} must have one float32 input of a fixed size, [1, side, side, 3] or "
        f"[1, 3, side, side], and one output. It takes {found}, and has {len(model.outputs)} "
        "output(s). Export it again."
    )


def scores_tensor(model: Parsed) -> tuple[Tensor, Operator | None]:
    """The output before any closing softmax or sigmoid, and that operator."""
    makers = {tensor: op for op in model.operators for tensor in op.outputs}
    last = makers.get(model.outputs[0])
    while last and last.name in ("RESHAPE", "SQUEEZE"):
        last = makers.get(last.inputs[0])
    if last and last.name in ("SOFTMAX", "LOG_SOFTMAX", "LOGISTIC"):
        return last.inputs[0], last
    return model.outputs[0], None


def logits_matrix(shape: Sequence[int], closing: Operator | None, name: object) -> np.ndarray:
    """[scores, classes]: from the scores of this shape to the logits.

    A single score is for the second of two classes, so the first class's logit is 0.
    """
    count = math.prod(shape)
    if closing and ((closing.name == "LOGISTIC") != (count == 1) or shape[-1] != count):
        raise EdgeSkinError(
            f"{name} ends in a {closing.name} of the shape {list(shape)}, which does not choose "
            "one class. It must end in logits, a softmax, or one sigmoid for two classes."
        )
    beta = getattr(closing and closing.options, "beta", 1.0)
    return np.asarray(beta * (np.eye(count) if count > 1 else np.array([[0, 1]])), np.float32)


def from_tflite(model: Parsed, mean: Sequence[float], std: Sequence[float], name: object) -> Graph:
    """The fused graph from our pixels to the logits, of a model of `(pixel - mean) / std`."""
    builder = Builder(input_size_px(model, name))
    output, closing = scores_tensor(model)
    operators = _needed_for(model, output)
    if unknown := {op.name for op in operators} - {*SUPPORTED, *ON_CONSTANTS, "SHAPE"}:
        raise EdgeSkinError(
            f"{name} uses {', '.join(sorted(unknown))}, which cannot be converted. {_REMEDY}"
        )
    scale, offset = 1 / (PIXEL_SCALE * np.array(std)), (PIXEL_ZERO - np.array(mean)) / std
    normalised = builder.affine("normalised", IMAGE, scale, offset)
    values: dict[Tensor, Value] = {
        model.inputs[0]: view_of(builder, normalised, 1 if channels_first(model) else -1)
    }
    for position, operator in enumerate(operators):
        try:
            inputs = [values[x] if x.data is None else x.values for x in operator.inputs]
            results = _outputs(builder, f"{operator.name.lower()}.{position}", operator, inputs)
        except UnsupportedError as error:
            raise EdgeSkinError(
                f"The {operator.name} that gives '{operator.outputs[0].name[:80]}' in {name} "
                f"cannot be converted: it has {error}. {_REMEDY}"
            ) from error
        values.update(zip(operator.outputs, results, strict=True))
    scores = values.get(output)
    if not isinstance(scores, View) or builder.shape(scores.source)[:2] != (1, 1):
        raise EdgeSkinError(f"{name} is no classifier: its output has the shape {output.shape}.")
    source = tensor_of(builder, View(scores.source, scores.index.reshape(1, -1)))
    return _ending_in_logits(builder, source, logits_matrix(scores.index.shape, closing, name))


def _needed_for(model: Parsed, output: Tensor) -> list[Operator]:
    needed, operators = {output}, []
    for operator in reversed(model.operators):
        if needed.intersection(operator.outputs):
            needed.update(operator.inputs)
            operators.append(operator)
    return operators[::-1]


def _outputs(
    builder: Builder, name: str, operator: Operator, inputs: list[Value]
) -> Sequence[Value]:
    views = [each for each in inputs if isinstance(each, View)]
    arrays = [each.index if isinstance(each, View) else each for each in inputs]
    if operator.name == "SHAPE":
        return [np.array(arrays[0].shape)]
    if not views and operator.name in ON_CONSTANTS:
        return [np.asarray(x) for x in ON_CONSTANTS[operator.name](operator.options, *arrays)]
    if len(views) == 1 and operator.name in REARRANGING:
        indices = REARRANGING[operator.name](operator.options, *arrays)
        return [View(views[0].source, index) for index in indices]
    if operator.name not in SUPPORTED:
        raise UnsupportedError("inputs that are not constant")
    return [translate(builder, name, operator, inputs)]


def _ending_in_logits(builder: Builder, source: str, matrix: np.ndarray) -> Graph:
    """The fused graph, ending in a dense layer `LOGITS`, with its last pooling named `FEATURES`."""
    graph = fuse(needed_for(list(builder.ops.values()), [source]))
    last = graph[-1]
    if last.kind == "conv" and last.clamp == UNBOUNDED:
        last = replace(graph.pop(), kernel=last.kernel @ matrix, bias=last.bias @ matrix)
    else:
        last = builder.ops[builder.convolution(LOGITS, last.name, matrix[None, None])]
    graph.append(replace(last, name=LOGITS, shape=(1, 1, matrix.shape[1])))
    pooling = [op for op in graph if op.kind == "mean"][-1:]
    # A squeeze-and-excite's pooling is not the network's own: larger maps come after it.
    if not pooling or any(op.shape[:2] != (1, 1) for op in graph[graph.index(pooling[0]) :]):
        return graph
    return renamed(graph, {pooling[0].name: FEATURES})
