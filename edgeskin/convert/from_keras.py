"""Keras layers as graph operations, one layer at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edgeskin.errors import EdgeSkinError
from edgeskin.model_file.graph import IMAGE, Graph, Kind, Op, affine, dense
from edgeskin.models.backend import keras, layers, tf
from edgeskin.models.from_file import GraphLayer

_PLAIN: dict[type, Kind] = {
    layers.Add: "add",
    layers.Multiply: "mul",
    layers.Concatenate: "concat",
    layers.GlobalAveragePooling2D: "mean",
}


def lower(network: keras.Model) -> Graph:
    """The network's operations, unfused. It must have been built for one image size."""
    graph: Graph = []
    names = {network.input.ref(): IMAGE}
    for layer in network.layers[1:]:
        inputs = tuple(names[tensor.ref()] for tensor in tf.nest.flatten(layer.input))
        shape = (1, 1, *layer.output_shape[1:])[-3:]
        ops = list(_operations(layer, inputs, shape))
        if getattr(layer, "activation", None) is not None:
            ops += _activation(layer, ops[-1].name if ops else inputs[0], shape)
        graph += ops
        names[layer.output.ref()] = ops[-1].name if ops else inputs[0]
    return graph


def _operations(
    layer: layers.Layer, inputs: tuple[str, ...], shape: tuple[int, ...]
) -> Iterator[Op]:
    name, weights = layer.name, layer.get_weights()
    if type(layer) in _PLAIN:
        yield Op(_PLAIN[type(layer)], name, inputs, shape)
    elif isinstance(layer, GraphLayer):
        yield replace(layer.operation(), name=name, inputs=inputs)
    elif isinstance(layer, layers.Dense):
        yield dense(name, inputs[0], *weights)
    elif isinstance(layer, layers.Conv2D | layers.DepthwiseConv2D):
        bias = weights[1] if layer.use_bias else np.zeros(shape[-1], np.float32)
        op = Op(
            "conv", name, inputs, shape, weights[0], bias, None, layer.strides[0], layer.padding
        )
        depthwise = isinstance(layer, layers.DepthwiseConv2D)
        yield replace(op, kind="depthwise", kernel=op.kernel.swapaxes(2, 3)) if depthwise else op
    elif isinstance(layer, layers.BatchNormalization):
        gamma, beta, mean, variance = weights
        scale = gamma / np.sqrt(variance + layer.epsilon)
        yield affine(name, inputs[0], shape, scale, beta - mean * scale)
    elif isinstance(layer, layers.Rescaling):
        yield affine(name, inputs[0], shape, layer.scale, layer.offset)
    elif isinstance(layer, layers.ReLU):
        ceiling = math.inf if layer.max_value is None else float(layer.max_value)
        yield affine(name, inputs[0], shape, clamp=(0, ceiling))
    elif isinstance(layer, layers.ZeroPadding2D):
        yield Op("pad", name, inputs, shape, margins=layer.padding)
    elif isinstance(layer, layers.MaxPooling2D | layers.AveragePooling2D):
        yield from _pooling(layer, inputs[0], shape)
    elif not isinstance(layer, layers.Activation | layers.Dropout | layers.Reshape):
        raise EdgeSkinError(
            f"The layer {name} is a {type(layer).__name__}, which cannot be converted. "
            "Build the model from the layers that docs/development.md lists."
        )


def _pooling(layer: layers.Layer, source: str, shape: tuple[int, ...]) -> Iterator[Op]:
    window, stride, name = layer.pool_size[0], layer.strides[0], layer.name
    if isinstance(layer, layers.MaxPooling2D) and window > 1:
        yield Op(
            "max_pool", name, (source,), shape, stride=stride, padding=layer.padding, window=window
        )
        return
    # XNNPACK has no int8 average pooling, and no strided pooling of a single pixel.
    kernel = np.full((window, window, 1, shape[-1]), 1 / window**2, np.float32)
    yield replace(affine(name, source, shape), kernel=kernel, stride=stride, padding=layer.padding)
    if layer.padding == "same" and window > 1:
        # Pooling leaves the padding out of its mean, and a convolution does not.
        ones = np.ones((1, *layer.input_shape[1:3], 1), np.float32)
        filled = tf.nn.conv2d(ones, kernel[..., :1], stride, "SAME").numpy()
        yield Op("mul", f"{name}.border", (name,), shape, constant=1 / filled)


def _activation(layer: layers.Layer, source: str, shape: tuple[int, ...]) -> list[Op]:
    function = layer.activation.__name__
    name = f"{layer.name}.{function}"
    sigmoid = Op("sigmoid", f"{layer.name}.sigmoid", (source,), shape)
    return {
        "linear": [],
        "relu": [affine(name, source, shape, clamp=(0, math.inf))],
        "hard_gate": [affine(name, source, shape, 1 / 6, 0.5, (0, 1))],
        "sigmoid": [sigmoid],
        "swish": [sigmoid, Op("mul", name, (source, sigmoid.name), shape)],
    }[function]
