from dataclasses import replace

import numpy as np
import pytest

from edgeskin import Classifier, EdgeSkinError, Ensemble
from edgeskin.data.synthetic import draw_lesion
from edgeskin.edge_runtime.ensemble import combine, member_weights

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


def test_a_tied_referral_is_referred(model, float_model):
    members, nevus = [Classifier(model), Classifier(float_model)], draw_lesion("nv", 500)
    assert not Ensemble(members, "majority").predict(nevus).refer
    members[0].card = replace(members[0].card, refer_threshold=0)
    answer = Ensemble(members, "majority").predict(nevus)
    assert (answer.label, answer.refer) == ("nv", True)


def test_members_must_share_their_classes(model):
    other = Classifier(model)
    other.classes = other.classes[::-1]
    with pytest.raises(EdgeSkinError, match="differ in their classes"):
        Ensemble([Classifier(model), other])
