import math

import numpy as np
import pytest

from edgeskin.models.backend import keras, layers, tf
from edgeskin.train.batches import Batches
from edgeskin.train.recipes import Recipe
from edgeskin.train.step import TrainStep, label_loss, teacher_loss

LABELS = np.array([0] * 6 + [1] * 2)


def batches_of(labels=LABELS, replicas=1, **recipe):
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
    step = TrainStep(
        network, batches_of(class_weighting=weighting), recipe, tf.distribute.get_strategy()
    )
    return step.step(0, 0, 0.0)[0]


def test_inverse_class_weights_change_the_loss_as_computed_by_hand():
    # The weights are 8 / (2 * 6) and 8 / (2 * 2), and the probabilities 0.8 and 0.2.
    assert batches_of(class_weighting="inverse").sampling.class_weights == pytest.approx([2 / 3, 2])
    by_hand = -(6 * 2 / 3 * math.log(0.8) + 2 * 2 * math.log(0.2)) / 8
    assert first_loss("inverse") == pytest.approx(by_hand)


def test_without_weights_the_class_mix_is_added_to_the_logits():
    # Odds of 4 to 1, times a mix of 3 to 1, are 12 to 1.
    assert first_loss("none") == pytest.approx(-(6 * math.log(12 / 13) + 2 * math.log(1 / 13)) / 8)


def test_the_teacher_loss_by_hand():
    # At temperature 2, the teacher's odds of 9 become 3, and the student's stay at 1.
    teacher = tf.constant([[math.log(9), 0.0]])
    by_hand = 4 * (0.75 * math.log(0.75 / 0.5) + 0.25 * math.log(0.25 / 0.5))
    assert float(teacher_loss(tf.zeros((1, 2)), teacher)[0]) == pytest.approx(by_hand, rel=1e-5)


def test_teachers_take_turns_and_the_student_learns_their_mean_probabilities():
    recipe = Recipe(batch_size=4, mixup=0, teacher_weight=1, averaging=False)
    network = keras.Sequential([layers.Dense(2, input_shape=(1,))])
    batches = Batches(lambda *_: np.zeros((4, 1), np.float32), np.arange(4) % 2, 2, recipe, 0, 1)
    teachers = tuple(lambda _, odds=odds: tf.math.log([[odds, 1.0]] * 4) for odds in (9, 1))
    trainer = TrainStep(network, batches, recipe, tf.distribute.get_strategy(), teachers)
    for step in range(300):
        trainer.step(step, 0.5, 0.01)
    # At temperature 2 they give 0.75 and 0.5.
    learnt = tf.nn.softmax(network(np.zeros((1, 1))) / 2).numpy()
    assert learnt[0, 0] == pytest.approx(0.625, abs=0.005)


def test_resampling_draws_classes_by_their_size_to_the_power_of_0_3():
    labels = np.array([0] * 3100 + [1] * 100)
    drawn = np.concatenate([batches_of(labels).indices(step, 0) for step in range(100)])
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
    shared = batches_of(np.arange(128) % 2, replicas=2)
    drawn = [shared.indices(step, replica) for step in range(2) for replica in range(2)]
    assert sorted(np.concatenate(drawn)) == list(range(128))


def test_a_decoy_asks_for_equal_logits_and_never_enters_batch_norms_statistics():
    def inputs(indices, *_):
        return np.full((len(indices), 32, 32, 3), 200, np.uint8)

    batches = Batches(inputs, LABELS, 2, Recipe(mixup=0, decoys=1), 0, 1)
    targets = batches.batch(0, 0, 0).targets
    with tf.GradientTape() as tape:
        logits = tf.Variable(np.zeros((8, 2), "f"))
        loss = label_loss(logits, targets, np.ones(2), batches.sampling.class_prior, 0)
    assert tape.gradient(loss, logits).numpy() == pytest.approx(0, abs=1e-6)
    assert set(batches.batch(0, 0, 0, mixed=False).targets.numpy().ravel()) == {0, 1}
