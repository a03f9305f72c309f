"""Chains of elementwise operations, compiled into one pass over memory.

On a CPU, XLA is slow at convolutions and matrix products, but good at this.
"""

from collections.abc import Callable

from edgeskin.models.backend import tf

_compiled = tf.function(jit_compile=True, autograph=False, reduce_retracing=True)


def fused(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    """`function` of some tensors, computed in float32 and returned in the first one's type."""

    def forward(*tensors: tf.Tensor) -> tf.Tensor:
        result = function(*(tf.cast(tensor, tf.float32) for tensor in tensors))
        return tf.cast(result, tensors[0].dtype)

    def backward(upstream: tf.Tensor, *tensors: tf.Tensor) -> list[tf.Tensor]:
        # Computing the values again is quicker than storing them and reading them back.
        with tf.GradientTape() as tape:
            tape.watch(tensors)
            result = forward(*tensors)
        return list(tape.gradient(result, tensors, upstream))

    fast_forward, fast_backward = _compiled(forward), _compiled(backward)

    @tf.custom_gradient
    def call(*tensors: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor]]]:
        return fast_forward(*tensors), lambda upstream: fast_backward(upstream, *tensors)

    return lambda *tensors: call(*map(tf.convert_to_tensor, tensors))
