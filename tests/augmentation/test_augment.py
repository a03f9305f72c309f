from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeskin.augmentation.augment import augment
from edgeskin.augmentation.decoys import DECOY_KINDS, decoy
from edgeskin.augmentation.settings import Augmentation
from edgeskin.train.recipes import RECIPES

STILL = replace(RECIPES["paper"], crop=(1, 1), rotation_degrees=0, quarter_turns=True)
EVERYTHING = Augmentation(wide_frames=1, marks=1, vignette_share=1, dim_light=1, grain=1)


def dark_spot(side=64):
    distance = np.hypot(*np.indices((side, side)) - side / 2)
    return np.where(distance[..., None] < side / 5, (40, 30, 30), (220, 180, 160)).astype(np.uint8)


@given(st.integers(8, 70), st.integers(8, 70), st.integers(0, 2**32 - 1))
def test_any_size_works_and_a_seed_repeats_the_views(source_px, size_px, seed):
    pixels = dark_spot(source_px)[None]
    first, again = (augment(pixels, size_px, EVERYTHING, np.random.default_rng(seed)) for _ in "ab")
    assert first.shape == (1, size_px, size_px, 3)
    assert np.array_equal(first, again)
    assert np.array_equal(pixels[0], dark_spot(source_px))


def test_a_wide_frame_keeps_the_lesion_and_takes_it_to_the_ends():
    pixels, settings = dark_spot()[None].repeat(200, 0), replace(STILL, wide_frames=1)
    spots = augment(pixels, 64, settings, np.random.default_rng(0))[..., 0] < 100
    assert spots.mean(axis=(1, 2)).min() > 0.02
    columns = (spots.sum(axis=1) @ np.arange(64)) / spots.sum(axis=(1, 2)) / 63
    assert columns.min() < 0.25 < 0.75 < columns.max()


def test_dim_light_reaches_a_quarter_of_the_brightness_and_a_brown_tint():
    pixels, settings = np.full((300, 8, 8, 3), 200, np.uint8), replace(STILL, dim_light=1)
    red, _, blue = augment(pixels, 8, settings, np.random.default_rng(0))[:, 0, 0].T / 200
    assert red.min() < 0.27
    assert (blue / red).min() < 0.55


@pytest.mark.parametrize("kind", DECOY_KINDS)
def test_a_decoy_is_another_picture_of_the_same_size(kind):
    made = decoy(kind, dark_spot(), np.random.default_rng(0))
    assert made.shape == (64, 64, 3)
    assert np.abs(made - dark_spot().astype(float)).mean() > 2


@pytest.mark.parametrize("seed", range(5))
def test_plain_skin_has_neither_the_lesion_nor_a_black_corner(seed):
    picture = dark_spot()
    picture[:20, :20] = 0
    assert (decoy("plain skin", picture, np.random.default_rng(seed)) == (220, 180, 160)).all()


@pytest.mark.parametrize("degrees", [0, 1e-6])
def test_with_no_jitter_the_views_are_the_eight_flips_and_turns(degrees):
    pixels = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 3), np.uint8)
    expected = {np.rot90(p, k).tobytes() for p in (pixels[0], pixels[0, ::-1]) for k in range(4)}
    recipe, random = replace(STILL, rotation_degrees=degrees), np.random.default_rng(0)
    views = (augment(pixels, 8, recipe, random) for _ in range(80))
    assert {view.tobytes() for view in views} == expected


def test_a_vignette_blackens_the_corners_only():
    pixels, recipe = np.full((20, 32, 32, 3), 192, np.uint8), replace(STILL, vignette_share=1)
    views = augment(pixels, 32, recipe, np.random.default_rng(0))
    assert (views[:, ::31, ::31] == 0).all()
    assert (views[:, 11:21, 11:21] == 192).all()


def test_the_papers_recipe_turns_by_20_degrees_at_most():
    ramp = np.broadcast_to(np.arange(0, 256, 4, np.uint8)[:, None], (200, 64, 64, 3))
    views = augment(ramp, 64, RECIPES["paper"], np.random.default_rng(0))[..., 0] * 1.0
    middle = views[:, 16:48, 16:48]  # Slopes over an area, since single pixels are rounded.
    down, across = (np.diff(middle, axis=axis).mean(axis=(1, 2)) for axis in (1, 2))
    assert 19 < np.degrees(np.arctan(np.abs(down / across))).max() <= 20.01


def test_a_vignette_is_centred_on_a_rotated_crop():
    pixels = np.full((20, 64, 64, 3), 192, np.uint8)
    recipe = replace(STILL, crop=(0.4, 0.5), rotation_degrees=45, vignette_share=1)
    views = augment(pixels, 32, recipe, np.random.default_rng(0))
    assert views[:, 11:21, 11:21] == pytest.approx(192)
    assert (views[:, ::31, ::31] == 0).all()


def test_sharpness_both_softens_and_sharpens():
    pixels = np.random.default_rng(0).integers(100, 156, (1, 16, 16, 3), np.uint8).repeat(40, 0)
    views = augment(pixels, 16, replace(STILL, sharpness=1), np.random.default_rng(0))
    contrast = views.std(axis=(1, 2, 3)) / pixels.std()
    assert contrast.min() < 0.8 < 1.2 < contrast.max()
