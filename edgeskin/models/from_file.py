"""A model file's graph as a Keras network, to fine-tune it or to let it teach.

The file has no batch norm left, and the quantizer has rescaled each channel by its own factor. So
each filter is trained in units of its own size, and one learning rate then suits them all.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from edgeskin.errors import EdgeSkinError
from edgeskin.model_file.graph import FEATURES, LOGITS, Graph, Op, needed_for
from edgeskin.models.backend import keras, layers, tf
from edgeskin.models.execute import apply, run
from edgeskin.models.network import logits_layer

# A filter of n weights is stored with a root mean square of this times sqrt(n). An Adam step moves
# every weight by the learning rate, and so the filter's output by at most that rate over this.
_STORED_SIZE = 0.02


class GraphLayer(layers.Layer):
    """One operation of a graph. Its kernel and bias are trained, unless it only rescales."""

    def __init__(self, op: Op, **options: Any) -> None:
        # A new name, or the quantizer would take the operation for one that it had just added.
        super().__init__(**{"name": f"{op.name}.tuned", **options})
        self._op = op
        self._is_trained = op.weighted and op.kernel[..., 0].size > 1
        if self._is_trained:
            fan_in = op.kernel[..., 0].size
            sizes = np.sqrt(np.mean(op.kernel.astype(float) ** 2, axis=(0, 1, 2))) + 1e-12
            self._kernel_units = (sizes / (_STORED_SIZE * np.sqrt(fan_in))).astype(np.float32)
            self._bias_unit = np.float32(np.median(np.abs(op.bias)) + 1e-12)
            self.kernel = tf.Variable(op.kernel / self._kernel_units, name="kernel")
            self.bias = tf.Variable(op.bias / self._bias_unit, name="bias")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "op": self._op}

    def call(self, inputs: tf.Tensor | list[tf.Tensor]) -> tf.Tensor:
        return apply(self._scaled(), tf.nest.flatten(inputs))  # Keras unwraps a list of one.

    def operation(self) -> Op:
        """The operation with its present weights."""
        op = self._scaled()
        return replace(op, kernel=np.asarray(op.kernel), bias=np.asarray(op.bias))

    def _scaled(self) -> Op:
        if not self._is_trained:
            return self._op
        kernel, bias = self.kernel * self._kernel_units, self.bias * self._bias_unit
        return replace(self._op, kernel=kernel, bias=bias)


def network_of_graph(
    graph: Graph, size_px: int, file_classes: list[str], classes: list[str]
) -> keras.Model:
    """A network from normalised pixels to the logits of `classes`.

    `graph` ends at the logits of `file_classes`. A class that it lacks starts with random weights.
    """
    backbone = needed_for(graph, [FEATURES])
    head = [op for op in graph if op not in backbone]
    if not backbone or backbone[-1].kind != "mean" or any(op.kind != "conv" for op in head):
        raise EdgeSkinError(
            "Only a network that ends in global pooling and dense layers can be trained further. "
            "Use `edgeskin adapt` on this one."
        )
    image = keras.Input((size_px, size_px, 3), name="image")
    x = run(backbone[:-1], image, lambda op, inputs: GraphLayer(op)(inputs))
    x = layers.GlobalAveragePooling2D(name=FEATURES)(x)
    for op in head[:-1]:
        dense = layers.Dense(len(op.bias), name=f"{op.name}.dense")
        x = dense(x)
        dense.set_weights([op.kernel[0, 0], op.bias])
        if op.clamp[0] == 0:
            x = layers.ReLU(None if np.isinf(op.clamp[1]) else op.clamp[1], name=op.name)(x)
    network = keras.Model(image, logits_layer(len(classes))(x))
    kernel, bias = network.get_layer(LOGITS).get_weights()
    for column, name in enumerate(classes):
        if name in file_classes:
            old = file_classes.index(name)
            kernel[:, column], bias[column] = head[-1].kernel[0, 0, :, old], head[-1].bias[old]
    network.get_layer(LOGITS).set_weights([kernel, bias])
    return network
