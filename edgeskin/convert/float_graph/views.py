"""Following another file's reshapes, transposes and slices without computing them.

Our tensors are all [height, width, channels]. Another exporter's may be channels-first, flattened
or shuffled. So each of its tensors is held as a `View`: an array of its own shape that says where
each element is in one of ours. A reshape or a transpose is then just that, on the array.
"""

import math
from dataclasses import dataclass

import numpy as np

from edgeskin.arrays import Labels
from edgeskin.convert.float_graph.builder import Builder, UnsupportedError

_REARRANGED = "an input that was rearranged across the picture"


@dataclass(frozen=True, eq=False)
class View:
    source: str  # the name of our tensor
    index: Labels  # positions in the flattened source, in the shape of the other file's tensor


def view_of(builder: Builder, name: str, axis: int = -1, rank: int = 4) -> View:
    """Our tensor as a batch of one, with its channels on `axis`. Rank 2 is [1, channels]."""
    shape = builder.shape(name)
    index = np.arange(math.prod(shape), dtype=np.int32).reshape(1, *shape)
    if rank != 4:
        if shape[:2] != (1, 1):
            raise UnsupportedError(_REARRANGED)
        index = index.reshape(*[1] * (rank - 1), -1)
    return View(name, np.moveaxis(index, -1, axis))


def channel_axis(builder: Builder, view: View) -> int:
    """-1 or 1: the axis along which the view's channel changes and its pixel does not."""
    pixels = view.index // builder.shape(view.source)[-1]
    for axis in (-1, 1):
        if view.index.shape[axis] > 1 and not np.diff(pixels, axis=axis).any():
            return axis
    return 1 if view.index.shape[-1] > 1 else -1  # There is only one channel.


def tensor_of(builder: Builder, view: View, axis: int = -1) -> str:
    """The name of a tensor of ours that equals the view, whose channels are on `axis`.

    A view that crops the picture, or picks or reorders channels, costs a convolution that does so.
    """
    name, (height, width, count) = view.source, builder.shape(view.source)
    index = np.moveaxis(view.index, axis, -1)
    index = index.reshape(index.shape[-3:] if index.ndim == 4 else (1, -1, index.shape[-1]))
    (top, left), channels = divmod(int(index.flat[0]) // count, width), index[0, 0] % count
    rows, columns = len(index), len(index[0])
    whole = view_of(builder, name).index[0]
    if not np.array_equal(index, whole[top : top + rows, left : left + columns, channels]):
        raise UnsupportedError(_REARRANGED)
    if (rows, columns) != (height, width):
        kernel = np.zeros((height - rows + 1, width - columns + 1, 1, count), np.float32)
        kernel[top, left] = 1
        name = builder.convolution(f"crop.{len(builder.ops)}", name, kernel)
    if not np.array_equal(channels, np.arange(count)):
        kernel = np.eye(count, dtype=np.float32)[None, None][..., channels]
        name = builder.convolution(f"channels.{len(builder.ops)}", name, kernel)
    return name
