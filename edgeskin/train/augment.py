"""Random views of training images: other framings, lights and cameras."""

import numpy as np

from edgeskin.edge_runtime.photo import Pixels
from edgeskin.edge_runtime.runner import Floats
from edgeskin.train.backend import tf
from edgeskin.train.network import PIXEL_SCALE, PIXEL_ZERO
from edgeskin.train.recipes import Recipe

_LUMA = np.array([0.299, 0.587, 0.114])
_TYPICAL_LEVEL = 150  # Contrast changes about it.
_VIGNETTE_RADIUS = (0.9, 1.35)  # 1 touches the middle of each side.
_NO_VIGNETTE = 9.0
_VIGNETTE_SHARPNESS = 12.0
_BLACK, _WHITE = -PIXEL_ZERO * PIXEL_SCALE, (255 - PIXEL_ZERO) * PIXEL_SCALE


def augment(pixels: Pixels, size_px: int, recipe: Recipe, random: np.random.Generator) -> tf.Tensor:
    """A batch of normalised views at `size_px`. All that is random comes from `random`."""
    count = len(pixels)
    stretch = np.exp(random.uniform(-recipe.stretch, recipe.stretch, (count, 1)) * [0.5, -0.5])
    sides = np.minimum(random.uniform(*recipe.crop, (count, 1)) * stretch, max(recipe.crop[1], 1))
    centres = 0.5 + random.uniform(-0.5, 0.5, (count, 2)) * np.maximum(1 - sides, 0)
    sides *= random.choice([-1, 1], (count, 2))  # A negative side is a flip.
    if recipe.rotation_degrees:
        angles = np.radians(random.uniform(-1, 1, count) * recipe.rotation_degrees)
        views = _rotated(pixels, size_px, centres, sides, angles)
    else:  # Several times as fast.
        boxes = np.hstack([centres - sides / 2, centres + sides / 2]).astype(np.float32)
        views = tf.image.crop_and_resize(pixels, boxes, np.arange(count, dtype="i4"), [size_px] * 2)
    if recipe.quarter_turns and random.random() < 0.5:
        views = tf.transpose(views, (0, 2, 1, 3))  # With the flips, this gives all eight.
    vignetted = random.random(count) < recipe.vignette_share
    radii = np.where(vignetted, random.uniform(*_VIGNETTE_RADIUS, count), _NO_VIGNETTE)
    settings = (*_colour_changes(count, recipe, random), radii)
    return _recolour(views, *(values.astype(np.float32) for values in settings))


def _rotated(
    pixels: Pixels, size_px: int, centres: Floats, sides: Floats, angles: Floats
) -> tf.Tensor:
    last = pixels.shape[1] - 1
    cos, sin = np.cos(angles), np.sin(angles)
    turns = np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
    linear = turns * sides[:, None] * last / (size_px - 1)
    shifts = centres * last - linear.sum(axis=2) * (size_px - 1) / 2
    rows = np.concatenate([linear, shifts[..., None]], axis=2).reshape(-1, 6)
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=tf.cast(pixels, tf.float32),
        transforms=np.pad(rows, ((0, 0), (0, 2))).astype(np.float32),
        output_shape=[size_px] * 2,
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="NEAREST",
    )


def _colour_changes(
    count: int, recipe: Recipe, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Brightness, contrast, saturation and white balance, as one matrix and offset an image."""
    brightness, contrast, saturation = 1 + random.uniform(-1, 1, (3, count, 1, 1)) * recipe.lighting
    gains = brightness * (1 + random.uniform(-1, 1, (count, 1, 3)) * recipe.colour_cast)
    mix = saturation * np.eye(3) + (1 - saturation) * _LUMA[:, None]
    return mix * contrast * gains, (1 - contrast) * _TYPICAL_LEVEL * gains


@tf.function(input_signature=[tf.TensorSpec([None] * rank) for rank in (4, 3, 3, 1)])
def _recolour(
    views: tf.Tensor, matrices: tf.Tensor, offsets: tf.Tensor, radii: tf.Tensor
) -> tf.Tensor:
    count, size = tf.shape(views)[0], tf.shape(views)[1]
    mixed = tf.matmul(tf.reshape(views, (count, -1, 3)), matrices * PIXEL_SCALE)
    # Rows of interleaved RGB: broadcasting over a last axis of only 3 is slow.
    offsets = tf.tile((offsets - PIXEL_ZERO) * PIXEL_SCALE, (1, 1, size))
    rows = tf.reshape(mixed, (count, size, -1)) + offsets
    squares = tf.linspace(-1.0, 1.0, size) ** 2
    distance = tf.sqrt(squares[:, None] + tf.repeat(squares, 3)) * _VIGNETTE_SHARPNESS
    brightest = (radii[:, None, None] * _VIGNETTE_SHARPNESS + _BLACK) - distance
    levels = tf.clip_by_value(tf.minimum(rows, brightest), _BLACK, _WHITE)
    return tf.reshape(levels, (count, size, size, 3))
