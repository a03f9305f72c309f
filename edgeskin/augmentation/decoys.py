"""Decoys: generated pictures that a model must not judge.

Training teaches the network to be unsure of them, and the scope score learns to tell them from
lesions. Each kind is a function from a real picture, for its size and colours, to a decoy.
"""

import string

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from edgeskin.arrays import Floats, Pixels
from edgeskin.augmentation.framing import plain_skin

Random = np.random.Generator
Colour = tuple[int, ...]
_PLAIN_SKIN_FRACTION = 0.4
_HOPELESS_BLUR = (0.02, 0.08)  # its radius, over the picture's side


def _colour(random: Random) -> Colour:
    """Mostly dull, as everyday colours are."""
    level, tint = random.uniform(0, 255), random.normal(0, random.uniform(0, 70), 3)
    return tuple((level + tint).clip(0, 255).astype(int).tolist())


def _noise(size: int, cells: tuple[int, int], random: Random) -> Image.Image:
    grain = random.integers(0, 256, (*cells, random.choice([1, 3])), np.uint8)
    coarse = Image.fromarray(grain.repeat(3 // grain.shape[2], axis=2))
    return coarse.resize((size, size), Image.Resampling.BICUBIC)


def _blurred(like: Image.Image, random: Random) -> Image.Image:
    radius = np.exp(random.uniform(*np.log(_HOPELESS_BLUR))) * like.width
    return like.filter(ImageFilter.GaussianBlur(float(radius)))


def _blank(like: Image.Image, random: Random) -> Image.Image:
    usual = like.resize((1, 1)).resize(like.size)
    flat = Image.new("RGB", like.size, _colour(random)) if random.random() < 0.7 else usual
    cells = int(random.choice([2, like.width]))
    return Image.blend(flat, _noise(like.width, (cells, cells), random), random.uniform(0, 0.06))


def _black(like: Image.Image, random: Random) -> Image.Image:
    """A covered lens: nothing, or nothing but the sensor's noise."""
    noise = random.normal(random.uniform(-4, 14), random.uniform(0, 5), (*like.size, 3))
    return Image.fromarray(noise.clip(0, 255).astype(np.uint8))


def _clouds(size: int, random: Random) -> Floats:
    """Noise from 0 to 1 with detail at every scale, as in natural pictures."""
    roughness, total = random.uniform(0.35, 0.75), np.zeros((size, size), np.float32)
    for octave in range(max(size.bit_length() - 1, 1)):
        cells = random.standard_normal((2 + 2**octave,) * 2, np.float32)
        total += roughness**octave * cv2.resize(cells, (size, size), interpolation=cv2.INTER_CUBIC)
    return np.asarray((total - total.min()) / (np.ptp(total) + 1e-6))


def _organic(like: Image.Image, random: Random) -> Image.Image:
    """Petals, fruit, foliage or fur: vivid, shaded shapes with curved edges."""
    size = like.width
    hues = random.uniform(0, 180) + random.normal(0, random.uniform(5, 60), (1, 5))
    hsv = np.dstack([hues % 180, random.uniform(60, 255, (1, 5)), random.uniform(20, 255, (1, 5))])
    palette = cv2.cvtColor(hsv.astype(np.uint8), cv2.COLOR_HSV2RGB)[0]
    bands = _clouds(size, random) * random.uniform(2, 12)
    shading = 1 - random.uniform(0.2, 0.8) * (bands % 1) - 0.4 * (_clouds(size, random) - 0.5)
    if random.random() < 0.5:  # Fibres: stretched noise, bent by a smooth field.
        fibres = cv2.resize(random.random((size // 2, 2 + size // 16), np.float32), (size, size))
        bent = np.indices((size, size), np.float32) + cv2.blur(bands, (9, 9)) * size / 20
        fibres = np.asarray(
            cv2.remap(fibres, bent[0], bent[1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        )
        shading *= 1 + random.uniform(0.3, 1.2) * (fibres - 0.5)
    pixels = palette[bands.astype(int) % len(palette)] * shading[..., None]
    picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    return picture.filter(ImageFilter.GaussianBlur(random.uniform(0.002, 0.012) * size))


def _texture(like: Image.Image, random: Random) -> Image.Image:
    """Static, grain, fur or planks."""
    cells = np.exp(random.uniform(np.log(6), np.log(2 * like.width), 2)).astype(int)
    grain = _noise(like.width, (cells.max(), random.choice(cells)), random)
    flat = Image.new("RGB", like.size, _colour(random))
    return Image.blend(flat, grain, min(random.uniform(0.3, 1.3), 1))


def _document(like: Image.Image, random: Random) -> Image.Image:
    size = int(random.integers(80, 500))
    paper = "white" if random.random() < 0.5 else _colour(random)
    page = Image.new("RGB", (size, size), paper)
    letters = random.choice(list(string.ascii_letters + " " * 12), (size // 14, size // 6))
    lines = map("".join, letters[: random.integers(3, len(letters))])
    ImageDraw.Draw(page).text((size // 20, size // 20), "\n".join(lines), "black")
    return page.resize(like.size, Image.Resampling.BILINEAR)


def _scene(like: Image.Image, random: Random) -> Image.Image:
    """Shapes of all sizes that hide one another, which is how everyday photos are made up."""
    size = 2 * like.width
    palette = [_colour(random) for _ in range(random.integers(2, 8))]
    scene = Image.new("RGB", (size, size), palette[0])
    pen = ImageDraw.Draw(scene)
    for reach in np.sort(size * 0.6 * random.random(int(10 ** random.uniform(1, 2.5))) ** 3)[::-1]:
        corners = random.uniform(0, size, 2) + random.uniform(-reach, reach, (3, 2))
        box = [*corners.min(axis=0), *corners.max(axis=0)]
        draw, points = ((pen.ellipse, box), (pen.rectangle, box), (pen.polygon, [*corners.flat]))[
            random.integers(3)
        ]
        shade = random.choice(palette) + random.normal(0, 20)
        draw(points, tuple(shade.clip(0, 255).astype(int).tolist()))
    scene = scene.reduce(2).filter(ImageFilter.GaussianBlur(random.uniform(0, 0.006) * like.width))
    return Image.blend(scene, _texture(like, random), random.uniform(0, 0.5))


def _discoloured(like: Image.Image, random: Random) -> Image.Image:
    """The right shapes in the wrong colours: grey, or of quite another hue."""
    if random.random() < 0.5:
        picture = like.convert("L").convert("RGB")
    else:
        hsv = np.array(like.convert("HSV"))
        hsv[..., 0] += np.uint8(random.integers(50, 150))
        picture = Image.frombytes("HSV", like.size, hsv.tobytes()).convert("RGB")
    return ImageEnhance.Brightness(picture).enhance(random.uniform(0.3, 1.2))


def _plain_skin(like: Image.Image, random: Random) -> Image.Image:
    return Image.fromarray(plain_skin(np.asarray(like), like.width, random))


DECOY_KINDS = {
    "plain skin": _plain_skin,
    "blurred": _blurred,
    "blank": _blank,
    "black": _black,
    "organic": _organic,
    "texture": _texture,
    "document": _document,
    "scene": _scene,
    "discoloured": _discoloured,
}


def decoy(kind: str, like: Pixels, random: Random) -> Pixels:
    """A decoy of the same size as the square picture `like`."""
    return np.asarray(DECOY_KINDS[kind](Image.fromarray(like), random))


def random_decoy(like: Pixels, random: Random) -> Pixels:
    """A decoy for training. None is discoloured, since a dataset may itself be grey or stained."""
    if random.random() < _PLAIN_SKIN_FRACTION:
        return decoy("plain skin", like, random)
    return decoy(str(random.choice(["blurred", "texture", "scene", "organic"])), like, random)
