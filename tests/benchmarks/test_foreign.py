import numpy as np
import pytest

from edgeskin import EdgeSkinError
from edgeskin.benchmarks import BenchOptions, ForeignOptions, bench
from edgeskin.benchmarks.foreign import ForeignClassifier
from edgeskin.models.backend import tf
from tests.benchmarks.clinic import BRIEF, CALLED_MELANOMA, PASSED, score, write_clinic, write_model
from tests.edge_runtime.handmade import spot

FLAGS = ForeignOptions.parse("Naevus, Melanoma", "210, 0, 0", "5")


def exported(path, shape, ending=tf.identity, *, integers=False):
    """Its logits are 0 and minus the mean of the scaled red channel."""

    @tf.function(input_signature=[tf.TensorSpec(shape)])
    def network(image):
        image = tf.transpose(image, (0, 2, 3, 1)) if shape[1] == 3 else image
        kernel = np.zeros((2, 2, 3, 2), np.float32)
        kernel[:, :, 0, 1] = -1 / 4
        return ending(tf.reduce_mean(tf.nn.conv2d(image, kernel, 2, "VALID"), (1, 2)))

    converter = tf.lite.TFLiteConverter.from_concrete_functions([network.get_concrete_function()])
    if integers:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [[np.full(shape, x, "f")] for x in (-16, 16)]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    path.write_bytes(converter.convert())
    return path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rows = [("mel", CALLED_MELANOMA), ("mel", PASSED), ("nv", PASSED)]
    return write_clinic(tmp_path_factory.mktemp("foreign") / "d", rows)


@pytest.mark.parametrize(
    ("shape", "ending", "integers"),
    [
        ((1, 64, 64, 3), tf.nn.softmax, True),
        ((1, 3, 32, 48), tf.identity, False),
        ((1, 64, 64, 3), lambda logits: tf.exp(logits) / tf.reduce_sum(tf.exp(logits)), False),
        ((1, 64, 64, 3), lambda logits: tf.sigmoid(logits[:, 1:]), False),
        ((1, 64, 64, 3), lambda logits: logits[:, 1:], False),
    ],
    ids=["int8", "channels first", "softmax in parts", "sigmoid", "one logit"],
)
def test_every_kind_of_input_and_output_gives_the_same_answer(tmp_path, shape, ending, integers):
    path = exported(tmp_path / "m.tflite", shape, ending, integers=integers)
    answer = ForeignClassifier(path, FLAGS, {"mel"}, 224).predict(spot(76))
    # The mean red is 224 - 76 / 4 = 205, so the logit is (210 - 205) / 5 = 1.
    assert answer.probabilities["mel"] == pytest.approx(1 / (1 + np.exp(-1)), abs=0.02)
    assert (answer.label, answer.refer) == ("mel", True)


def test_a_model_of_free_size_is_scored_and_timed_on_a_real_picture(tmp_path, data):
    path = exported(tmp_path / "m.tflite", (1, None, None, 3))
    options = BenchOptions(data, threads=2, rule=BRIEF, foreign=FLAGS, free_side_px=96)
    (result,) = bench([path], options)
    assert (result.image_size_px, result.multiply_adds) == (96, 48 * 48 * 2 * 12)
    assert (result.timings[0].threads, result.timings[0].photo_to_answer.queries >= 5) == (2, True)
    assert result.accuracy.summary == "1 of 2 melanoma images not referred; 0 of 1 benign referred"
    assert "96x96" in result.warnings[0]
    assert "cannot know what this model has seen" in result.warnings[1]

    unscored, ours = score([path, write_model(tmp_path / "ours.tflite")], data)
    assert (unscored.accuracy, ours.accuracy.images) == (None, 3)
    assert "--labels" in unscored.warnings[-1]
    for flags, cause in (
        (("nv,mel",), "Give both --mean and --std"),
        (("nv,mel,bcc", "0", "255"), "2 output.*3 label"),
        (("nv,type b", "0", "255"), "--malignant 'type b'"),
    ):
        with pytest.raises(EdgeSkinError, match=cause):
            score([path], data, foreign=ForeignOptions.parse(*flags))


def test_standard_metadata_takes_the_place_of_the_flags(tmp_path, data):
    ours = write_model(tmp_path / "ours.tflite")
    content = ours.read_bytes().replace(b"card.json", b"note.json")
    assert ForeignOptions(std=(64,)).with_metadata(content, "m") == ForeignOptions(
        ("mel", "nv"), (128,), (64,)
    )
    (tmp_path / "m.tflite").write_bytes(content)
    theirs, same = score([tmp_path / "m.tflite", ours], data)
    assert (theirs.architecture, theirs.accuracy.seen_unknown) == (None, True)
    assert theirs.accuracy.calibration_error == pytest.approx(
        same.accuracy.calibration_error, abs=1e-5
    )
    with pytest.raises(EdgeSkinError, match="for someone else's model"):
        score([ours], data, foreign=FLAGS)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("a,,b",), "empty name"),
        (("", "1,2", "3"), "one number or three"),
        (("", "x"), "one number or three"),
        (("", "0", "0"), "above 0"),
        (("", "0.485,0.456,0.406", "0.229,0.224,0.225"), "Multiply both by 255"),
    ],
)
def test_bad_flags_are_explained(flags, cause):
    with pytest.raises(EdgeSkinError, match=cause):
        ForeignOptions.parse(*flags)
