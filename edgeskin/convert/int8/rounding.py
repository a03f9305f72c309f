"""Rounding a layer's weights so that its outputs, and not the weights, stay closest to float's.

Neighbouring pixels and channels of a skin image are much alike, so one weight can make up for
another's rounding. This is the method of GPTQ (Frantar et al., 2022), after a least-squares refit.
"""

import math
from collections.abc import Sequence

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.model_file.graph import Op

_SAMPLES = 8_000
_MIN_SAMPLES_PER_WEIGHT = 4
_DAMPING = 0.01


class LayerFit:
    """A convolution as least squares: one problem, or for a depthwise one, one for each channel."""

    def __init__(self, op: Op, inputs: Sequence[Floats], targets: Sequence[Floats]) -> None:
        """Batches of what the int8 layer will get, and of what the float one gave."""
        self._op = op
        images, random = sum(map(len, inputs)), np.random.default_rng(0)
        patches, outputs = [], []
        for given, wanted in zip(map(np.asarray, inputs), map(np.asarray, targets), strict=True):
            count = math.prod(wanted.shape[:3])
            chosen = random.choice(
                count, min(count, -(-_SAMPLES * len(given) // images)), replace=False
            )
            places = np.unravel_index(np.sort(chosen), wanted.shape[:3])
            patches.append(_patches(op, given, places))
            outputs.append(wanted[places][:, None])
        x, y = (self._grouped(np.concatenate(each)) for each in (patches, outputs))
        x, y = x - x.mean(axis=1, keepdims=True), y - y.mean(axis=1, keepdims=True)
        covariance = (x.mT @ x).astype(float)
        energy = covariance.diagonal(axis1=1, axis2=2).mean(axis=1)[:, None, None]
        self._covariance = covariance + (_DAMPING * energy + 1e-9) * np.eye(x.shape[2])
        self._residual = x.mT @ (y - x @ self._matrices(op.kernel).astype(np.float32))

    @staticmethod
    def is_possible(op: Op, images: int) -> bool:
        samples = min(images * op.shape[0] * op.shape[1], _SAMPLES)
        return 1 < op.kernel[..., 0].size <= samples / _MIN_SAMPLES_PER_WEIGHT

    def refitted(self) -> Floats:
        """The kernel that best makes up for the errors already in its inputs."""
        return self._op.kernel + self._kernel(np.linalg.solve(self._covariance, self._residual))

    def nudged(self, kernel: Floats, scales: Floats, limit: int) -> Floats:
        """The kernel with each weight moved to offset the rounding of those before it."""
        weights = self._matrices(kernel / scales).astype(np.float32)
        lower = np.linalg.cholesky(self._covariance)
        pulls = np.ascontiguousarray(lower.mT / lower.diagonal(axis1=1, axis2=2)[..., None], "f4")
        errors = np.zeros_like(weights)
        for i in reversed(range(weights.shape[1])):
            moved = weights[:, i] - (pulls[:, i : i + 1, i + 1 :] @ errors[:, i + 1 :])[:, 0]
            moved = moved.clip(-limit, limit)
            errors[:, i], weights[:, i] = np.round(moved) - weights[:, i], moved
        return self._kernel(weights) * scales

    def _grouped(self, samples: Floats) -> Floats:
        """From [samples, taps, channels] to [problems, samples, unknowns]."""
        if self._op.kind == "conv":
            return samples.reshape(1, len(samples), -1)
        return np.ascontiguousarray(samples.transpose(2, 0, 1))

    def _matrices(self, kernel: Floats) -> Floats:
        """From a kernel to [problems, unknowns, outputs]."""
        rows = kernel.reshape(-1, kernel.shape[-1])
        return rows[None] if self._op.kind == "conv" else rows.T[..., None]

    def _kernel(self, matrices: Floats) -> Floats:
        rows = matrices[0] if self._op.kind == "conv" else matrices[..., 0].T
        return rows.reshape(self._op.kernel.shape).astype(np.float32)


def _patches(op: Op, inputs: Floats, places: tuple[np.ndarray, ...]) -> Floats:
    """What the kernel sees at these (image, row, column) outputs: [samples, taps, channels]."""
    taps = np.indices(op.kernel.shape[:2]).reshape(2, -1)
    indices, inside = [], True
    for axis in range(2):
        size = inputs.shape[1 + axis]
        padding = max((op.shape[axis] - 1) * op.stride + op.kernel.shape[axis] - size, 0)
        index = places[1 + axis][:, None] * op.stride + taps[axis] - padding // 2
        indices.append(index.clip(0, size - 1))
        inside = inside & (index == indices[-1])
    patches: Floats = inputs[places[0][:, None], *indices] * np.asarray(inside)[..., None]
    return patches
