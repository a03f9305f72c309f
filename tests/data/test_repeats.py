import csv

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from edgeskin.data import SplitOptions, check_dataset, open_dataset, repeats, split_dataset
from edgeskin.data.neighbours import similar_pairs
from edgeskin.data.synthetic import CLASSES, draw_lesion


def skin(seed):
    """A drawn lesion with a fine texture of its own, under the same ruler as every other."""
    grain = np.random.default_rng(seed).normal(0, 14, (60, 80)).astype(np.float32)
    texture = np.asarray(Image.fromarray(grain).resize((320, 240), Image.Resampling.BICUBIC))
    pixels = np.asarray(draw_lesion(CLASSES[seed % 4], seed, (320, 240))) + texture[..., None]
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    ImageDraw.Draw(image).text((30, 170), "0|1|2|3 mm Clinic", "black", font_size=30)
    return image


def test_repeats_are_found_across_datasets_and_cached(tmp_path, monkeypatch):
    again = {
        0: skin(0).crop((30, 10, 300, 230)).resize((300, 300)),
        1: ImageEnhance.Color(skin(1).crop((20, 20, 300, 220))).enhance(1.4),
        2: skin(2).transpose(Image.Transpose.FLIP_LEFT_RIGHT).rotate(12).crop((30, 25, 290, 215)),
    }
    for name, images in (("a", {i: skin(i) for i in range(8)}), ("b", again)):
        for seed, image in images.items():
            (folder := tmp_path / name / CLASSES[seed % 4]).mkdir(parents=True, exist_ok=True)
            image.save(folder / f"{seed}.jpg", quality=90)
    for _ in range(2):
        found = open_dataset([tmp_path / "a", tmp_path / "b"])
        ids = [[record.sample.image.image_id for record in members] for members in found.repeats]
        assert ids == [["0", "0"], ["1", "1"], ["2", "2"]]
        assert len({record.group for record in found.records}) == 8
        monkeypatch.setattr(repeats, "_search", None)


def test_flipped_and_turned_copies_are_copies(tmp_path):
    (tmp_path / "mel").mkdir()
    for seed in range(4):
        image = draw_lesion("mel", seed, (96, 72))
        for number, view in enumerate([image, *map(image.transpose, Image.Transpose)]):
            view.save(tmp_path / "mel" / f"{seed}-{number}.jpg", quality=90)
    report = check_dataset(tmp_path)
    assert (report.images, report.groups) == (32, 4)


def test_a_light_install_says_that_it_did_not_look(lay_out, monkeypatch):
    folder = lay_out({"mel/a.jpg": 1, "nv/b.jpg": 2})
    assert check_dataset(folder).repeats_checked
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    assert not check_dataset(folder).repeats_checked


@pytest.mark.parametrize("max_exact_rows", [10_000, 0])
def test_near_embeddings_are_proposed_with_and_without_cells(max_exact_rows):
    generator = np.random.default_rng(0)
    points = generator.standard_normal((2000, 32), np.float32)
    twins = points + 0.3 * generator.standard_normal(points.shape, np.float32)
    pairs = similar_pairs(np.concatenate([points, twins]), max_exact_rows)
    assert np.sum(pairs[:, 1] - pairs[:, 0] == 2000) >= 1980
    assert len(pairs) <= 4 * 4000


@pytest.mark.slow
def test_milk10k_repeats_of_ham10000_stay_on_one_side(real_data):
    with (real_data / "labels/milk10k_repeats_of_ham10000.csv").open() as file:
        known = [(row["milk10k_image"], row["ham10000_image"]) for row in csv.DictReader(file)]
    found = open_dataset([real_data / "ham10000", real_data / "milk10k"])
    group = {record.sample.image.image_id: record.group for record in found.records}
    linked = {milk for milk, ham in known if group[milk] == group[ham]}
    assert len(linked) >= 0.9 * len({milk for milk, _ in known})
    assert np.bincount(list(group.values())).max() <= 20  # Wrong links would chain groups.
    sides = [{r.group for r in part} for part in split_dataset(found, SplitOptions()).values()]
    assert sum(map(len, sides)) == len(set().union(*sides))
