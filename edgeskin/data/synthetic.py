"""Drawings that look a little like lesions, for the demo, tests and timings. They prove nothing."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

# colour, ragged outline, mottling
_LOOKS = {
    "bcc": ((205, 130, 135), 0.10, 0.25),
    "mel": ((70, 45, 45), 0.22, 0.55),
    "nv": ((130, 85, 55), 0.03, 0.10),
    "vasc": ((150, 35, 70), 0.04, 0.20),
}
CLASSES = tuple(_LOOKS)


def draw_lesion(
    label: str, seed: int, size_px: tuple[int, int] = (160, 120), view: int = 0
) -> Image.Image:
    """One made-up lesion. Another `view` is another photograph of it."""
    colour, ragged, mottling = _LOOKS[label]
    lesion = np.random.default_rng([CLASSES.index(label), seed])
    camera = np.random.default_rng([CLASSES.index(label), seed, view + 1])

    def clouds(cells: int) -> np.ndarray:
        coarse = Image.fromarray(camera.standard_normal((cells, cells)).astype(np.float32))
        return np.asarray(coarse.resize(size_px, Image.Resampling.BICUBIC))

    rows, columns = np.indices(size_px[::-1], dtype=np.float32)
    shift = camera.uniform(-0.07, 0.07, 2)
    place = ((columns - size_px[0] / 2) + 1j * (rows - size_px[1] / 2)) / min(size_px)
    place = (place + complex(*shift)) * np.exp(1j * camera.uniform(0, 2 * np.pi))
    lobes = sum(np.cos(n * np.angle(place) + lesion.uniform(0, 7)) for n in (2, 3, 5, 7)) / 2
    radius = lesion.uniform(0.2, 0.33) * (1 + ragged * lobes)
    inside = np.clip((radius - np.abs(place)) / 0.04 + 0.5, 0, 1)[..., None]
    skin = np.array([225, 180, 160]) * lesion.uniform(0.8, 1.05) + 5 * clouds(12)[..., None]
    spot = (colour + lesion.normal(0, 10, 3)) * (1 + mottling * clouds(14)[..., None] / 2)
    pixels = skin + inside * (spot - skin) + camera.normal(0, 3, skin.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def write_dataset(folder: Path, lesions_per_class: int) -> Path:
    """A table and its pictures. Every third lesion has two, as many real ones do."""
    (folder / "images").mkdir(parents=True)
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["image", "label", "lesion"])
        for label in CLASSES:
            for seed in range(lesions_per_class):
                for view in range(2 if seed % 3 == 0 else 1):
                    name = f"synthetic_{label}_{seed}_{view}.jpg"
                    draw_lesion(label, seed, view=view).save(folder / "images" / name, quality=90)
                    table.writerow([name, label, f"{label}_{seed}"])
    return folder
