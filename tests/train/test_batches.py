import math
from dataclasses import replace

import numpy as np
import pytest
from edgeskin.train.augment import augment

from edgeskin.models.backend import keras, layers, tf
from edgeskin.train.batches import Batches
from edgeskin.train.recipes import RECIPES, Recipe
from edgeskin.train.step import TrainStep, teacher_loss

LABELS = np.array([0] * 6 + [1] * 2)
STILL = Recipe(crop=(1, 1), stretch=0, lighting=0, colour_cast=0, vignette_share=0)


def feed(labels=LABELS, replicas=1, **recipe):
    return Batches(
        lambda indices, *_: np.ones((len(indices), 1), "f"),
        labels,
        2,
        Recipe(mixup=0, **recipe),
        0,
        replicas,
    )


def first_loss(weighting):
    """Of one whole epoch, by a network whose logits are always (log 4, 0)."""
    network = keras.Sequential([layers.Dense(2, use_bias=False, input_shape=(1,))])
    network.set_weights([np.array([[math.log(4), 0]])])
    recipe = Recipe(class_weighting=weighting, label_smoothing=0)
    learner = TrainStep(
        network, feed(class_weighting=weighting), recipe, tf.distribute.get_strategy()
    )
    return learner.step(0, 0, 0.0)[0]


def test_inverse_class_weights_change_the_loss_as_computed_by_hand():
    # The weights are 8 / (2 * 6) and 8 / (2 * 2), and the probabilities 0.8 and 0.2.
    assert feed(class_weighting="inverse").class_weights == pytest.approx([2 / 3, 2])
    by_hand = -(6 * 2 / 3 * math.log(0.8) + 2 * 2 * math.log(0.2)) / 8
    assert first_loss("inverse") == pytest.approx(by_hand)


def test_without_weights_the_class_mix_is_added_to_the_logits():
    # Odds of 4 to 1, times a mix of 3 to 1, are 12 to 1.
    assert first_loss("none") == pytest.approx(-(6 * math.log(12 / 13) + 2 * math.log(1 / 13)) / 8)


def test_the_teacher_loss_by_hand():
    # At temperature 2, odds of 9 become 3: the teachers' mean is 0.625, and the student has 0.5.
    teachers = [tf.constant([[math.log(9), 0.0]]), tf.zeros((1, 2))]
    by_hand = 4 * (0.625 * math.log(0.625 / 0.5) + 0.375 * math.log(0.375 / 0.5))
    assert float(teacher_loss(tf.zeros((1, 2)), teachers)[0]) == pytest.approx(by_hand, rel=1e-5)


def test_resampling_draws_classes_by_their_size_to_the_power_of_0_3():
    labels = np.array([0] * 3100 + [1] * 100)
    drawn = np.concatenate([feed(labels).indices(step, 0) for step in range(100)])
    assert labels[drawn].mean() == pytest.approx(1 / (1 + 31**0.3), abs=0.015)


def test_mixup_blends_pairs_of_images_and_their_labels_alike():
    def inputs(indices, *_):
        return np.eye(32, dtype="f")[indices]

    mixed = Batches(inputs, np.arange(32), 32, Recipe(mixup=1), 0, 1)
    images, targets = (part.numpy() for part in mixed.batch(0, 0, 0))
    assert images == pytest.approx(targets)
    assert targets.sum(axis=1) == pytest.approx(1)
    assert list(targets.argmax(axis=1)) == list(mixed.indices(0, 0))
    assert ((targets > 0).sum(axis=1) == 2).all()


def test_replicas_share_out_each_epoch():
    shared = feed(np.arange(128) % 2, replicas=2)
    drawn = [shared.indices(step, replica) for step in range(2) for replica in range(2)]
    assert sorted(np.concatenate(drawn)) == list(range(128))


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
    assert (views[:, 10:22, 10:22] == 192).all()


def test_the_papers_recipe_turns_by_20_degrees_at_most():
    ramp = np.broadcast_to(np.arange(0, 256, 4, np.uint8)[:, None], (200, 64, 64, 3))
    views = augment(ramp, 64, RECIPES["paper"], np.random.default_rng(0))[..., 0] * 1.0
    down, across = views[:, 52, 32] - views[:, 12, 32], views[:, 32, 52] - views[:, 32, 12]
    assert 19 < np.degrees(np.arctan(np.abs(down / across))).max() <= 20.01


def test_a_vignette_is_centred_on_a_rotated_crop():
    pixels = np.full((20, 64, 64, 3), 192, np.uint8)
    recipe = replace(STILL, crop=(0.4, 0.5), rotation_degrees=45, vignette_share=1)
    views = augment(pixels, 32, recipe, np.random.default_rng(0))
    assert views[:, 10:22, 10:22] == pytest.approx(192)
    assert (views[:, ::31, ::31] == 0).all()


def test_sharpness_both_softens_and_sharpens():
    pixels = np.random.default_rng(0).integers(100, 156, (1, 16, 16, 3), np.uint8).repeat(40, 0)
    views = augment(pixels, 16, replace(STILL, sharpness=1), np.random.default_rng(0))
    contrast = views.std(axis=(1, 2, 3)) / pixels.std()
    assert contrast.min() < 0.8 < 1.2 < contrast.max()
