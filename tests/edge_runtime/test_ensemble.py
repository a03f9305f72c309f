from dataclasses import replace

import numpy as np
import pytest

from edgeskin import Classifier, EdgeSkinError, Ensemble
from edgeskin.edge_runtime.ensemble import combine, member_weights
from tests.edge_runtime.handmade import BLACK, handmade_model, spot

# Two members vote for class 0 and one for class 1, and all give class 2 a close second.
ROWS = np.array([[0.55, 0.0, 0.45], [0.55, 0.0, 0.45], [0.0, 0.55, 0.45]])
WEIGHTS = np.array([0.2, 0.2, 0.6])


@pytest.mark.parametrize(
    ("rule", "weights", "expected"),
    [
        ("majority", np.full(3, 1 / 3), [2 / 3, 1 / 3, 0]),
        ("weighted-majority", WEIGHTS, [0.4, 0.6, 0]),
        ("weighted-average", WEIGHTS, [0.22, 0.33, 0.45]),
    ],
)
def test_rules_by_hand(rule, weights, expected):
    assert combine(rule, ROWS, weights) == pytest.approx(expected, abs=1e-5)


def test_a_tied_vote_goes_to_the_surer_member():
    assert combine("majority", np.array([[0.6, 0.4], [0.1, 0.9]]), np.full(2, 0.5)).argmax() == 1


def test_weights_by_hand():
    # With 3 classes the odds over chance are 2, 8 and 1, whose logs are as 1 to 3 to 0.
    assert member_weights([0.5, 0.8, 1 / 3], 3) == pytest.approx([0.25, 0.75, 0], abs=1e-3)


@pytest.fixture
def members(tmp_path):
    return [Classifier(handmade_model(tmp_path / f, framing=f)) for f in ("whole", "centre")]


def test_a_tied_referral_is_referred(members):
    assert not Ensemble(members, "majority").predict(spot(10)).refer
    members[0].card = replace(members[0].card, refer_threshold=0)
    answer = Ensemble(members, "majority").predict(spot(10))
    assert (answer.label, answer.refer) == ("nv", True)


def test_each_member_sees_its_own_framing(members):
    wide = np.hstack([spot(120), spot(0), spot(120)])
    whole, centre = (member.predict(wide) for member in members)
    assert (whole.refer, centre.refer) == (True, False)
    for answer in (Ensemble(members).predict(wide), Ensemble(members).predict_lesion([wide] * 2)):
        assert answer.malignancy == pytest.approx((whole.malignancy + centre.malignancy) / 2)
        assert answer.refer


def test_an_ensemble_says_why_it_cannot_assess(members):
    answer = Ensemble(members).predict(BLACK)
    assert (answer.refer, answer.in_scope, answer.reason) == (True, False, "too_dark")


def test_members_must_have_the_same_classes(members):
    members[1].classes = members[1].classes[::-1]
    with pytest.raises(EdgeSkinError, match="differ in their classes"):
        Ensemble(members)
