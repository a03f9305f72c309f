import io
import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest

from edgeskin import Classifier, EdgeSkinError
from edgeskin.edge_runtime.card import read_attachment, read_card
from tests.edge_runtime.handmade import CARD, handmade_model

FORMAT_1 = Path(__file__).parents[1] / "stored/format-1/model-int8.tflite"


def with_card(**changes):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("card.json", json.dumps(asdict(CARD) | changes))
    return content.getvalue()


def test_format_1_is_migrated():
    card = Classifier(FORMAT_1).card
    assert (card.framing, card.outputs) == ("centre", ["probabilities", "scope"])


def test_a_field_from_a_later_release_is_ignored():
    assert read_card(with_card(added_later=1), "m") == CARD


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"format_version": 99}, "newer edgeskin"),
        ({"refer_threshold": "0.3"}, "'refer_threshold' must be a number"),
        ({"framing": "left"}, "'framing' must be"),
        ({"malignant": ["bcc"]}, "'malignant' must hold"),
        ({"outputs": ["probabilities"]}, "'outputs' must include"),
    ],
)
def test_a_wrong_card_is_refused(changes, told):
    with pytest.raises(EdgeSkinError, match=told):
        read_card(with_card(**changes), "m")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: b"", "not a .tflite"),
        (lambda content: content[: len(content) // 2], "cut short"),
        (lambda content: content[:-9], "cut short"),
        (lambda content: content[:99999] + bytes(9) + content[100008:], "damaged"),
    ],
)
def test_a_spoilt_model_is_refused(tmp_path, spoil, cause):
    (tmp_path / "m.tflite").write_bytes(spoil(FORMAT_1.read_bytes()))
    with pytest.raises(EdgeSkinError, match=cause):
        Classifier(tmp_path / "m.tflite")


def test_a_flipped_bit_near_the_end_is_harmless_or_reported(tmp_path):
    content = handmade_model(tmp_path / "m.tflite").read_bytes()
    whole = read_card(content, "m"), read_attachment(content, "seen.json.gz")
    errors = set()
    for at in range(len(content) - 420, len(content)):
        for bit in (0, 3, 6, 7):
            spoilt = content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :]
            try:
                read = read_card(spoilt, "m"), read_attachment(spoilt, "seen.json.gz", "m")
            except EdgeSkinError as error:
                errors.add(str(error)[:12])
            else:
                assert read == whole
    assert errors == {"m is damaged"}
