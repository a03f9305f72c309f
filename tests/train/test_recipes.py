import json
from dataclasses import replace

import pytest

from edgeskin import EdgeSkinError
from edgeskin.train.recipes import RECIPES, choose_recipe


def saved(tmp_path, content):
    path = tmp_path / "recipe.json"
    path.write_text(json.dumps(content))
    return str(path)


@pytest.mark.parametrize(("fields", "base"), [({}, "fast"), ({"base": "paper"}, "paper")])
def test_a_file_changes_its_base_and_options_change_the_file(tmp_path, fields, base):
    path = saved(tmp_path, {**fields, "mixup": 0.9, "batch_size": 8})
    recipe = choose_recipe(path, batch_size=16, optimizer=None)
    assert recipe == replace(RECIPES[base], name="custom", mixup=0.9, batch_size=16)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"base": "slow"}, "its base, 'slow'"),
        ({"mixpu": 1}, "mixpu"),
        ([1], "JSON object"),
        ({"rebalance": "false"}, "'rebalance' must be true or false"),
        ({"batch_size": 8.5}, "'batch_size' must be a whole number"),
        ({"teacher_weight": 7}, "teacher weight must be from 0 to 1"),
        ({"weight_decay": float("nan")}, "weight decay must be 0 or more"),
        ({"validations": 0}, "validations must be above 0"),
        ({"crop": [1, 0.5]}, "crop must be"),
        ({"crop": [1]}, "crop"),
        ({"stages": [[0.5, 1], [0, 0.5]]}, "stages must be"),
        ({"stages": [[0, 2]]}, "stages must be"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(EdgeSkinError, match=rf"recipe\.json.*{cause}"):
        choose_recipe(saved(tmp_path, content))
