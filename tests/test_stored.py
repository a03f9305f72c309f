import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import pytest

from edgeskin import EdgeSkinError
from edgeskin.stored import Format, build


@dataclass(frozen=True)
class Step:
    rate: float
    rebalance: bool = True

    def __post_init__(self):
        if self.rate < 0:
            raise ValueError("'rate' must not be negative")


@dataclass(frozen=True)
class Plan:
    steps: tuple[Step, ...]
    size: tuple[int, int]
    names: tuple[str, ...]
    split: Literal["lesion", "image"]
    parent: Path | None
    counts: dict[str, int]


GOOD = {
    "steps": [{"rate": 1}],
    "size": [3, 4],
    "names": ["a"],
    "split": "image",
    "parent": "run",
    "counts": {"a": 1},
}
PLAN = Plan((Step(1.0),), (3, 4), ("a",), "image", Path("run"), {"a": 1})
FORMAT = Format(Plan, 3, {1: lambda s: s | {"size": s["side"]}, 2: lambda s: s | {"parent": None}})


def test_json_becomes_nested_dataclasses():
    assert build(Plan, GOOD | {"later": 1}, "f") == PLAN == build(Plan, asdict(PLAN), "f")


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"steps": [{"rate": 1, "rebalance": "false"}]}, "'steps.rebalance' must be true or false"),
        ({"steps": [{"rate": True}]}, "'steps.rate' must be a number"),
        ({"steps": [{"rate": -1}]}, "'rate' must not be negative"),
        ({"steps": [{}]}, "'steps.rate' is missing"),
        ({"steps": [3]}, "'steps' must be an object"),
        ({"steps": [{"rate": 1, "rat": 2}]}, "no field 'steps.rat'"),
        ({"size": [1, 2, 3]}, "'size' must be"),
        ({"size": [1.5, 2]}, "'size' must be a whole number"),
        ({"names": "abc"}, "'names' must be"),
        ({"names": None}, "'names' must be"),
        ({"split": "patient"}, "'split' must be"),
        ({"counts": {"a": True}}, "'counts' must be a whole number"),
    ],
)
def test_an_error_names_the_file_and_the_field(change, told):
    with pytest.raises(EdgeSkinError, match=f"^plan.json .*{told}"):
        build(Plan, GOOD | change, "plan.json", unknown="refuse")


def test_a_missing_field_takes_a_default_only_if_allowed():
    with pytest.raises(EdgeSkinError, match=r"'steps\.rebalance' is missing"):
        build(Plan, GOOD, "f", missing="refuse")
    with pytest.raises(EdgeSkinError, match="'parent' is missing"):
        build(Plan, {key: value for key, value in GOOD.items() if key != "parent"}, "f")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_migrations_run_in_order(tmp_path, encoding):
    (tmp_path / "f").write_text(json.dumps(GOOD | {"format_version": 1, "side": [5, 6]}), encoding)
    plan = FORMAT.read(tmp_path / "f")
    assert (plan.size, plan.parent) == ((5, 6), None)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"format_version": 4}', "newer edgeskin"),
        ('{"format_version": 0}', "format_version"),
        ('{"format_version": "3"}', "format_version"),
        ('{"format_version": 1}', "'side' is missing"),
        ("[]", "format_version"),
        ("{", "not JSON"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, told):
    (tmp_path / "f").write_text(text)
    with pytest.raises(EdgeSkinError, match=told):
        FORMAT.read(tmp_path / "f")
