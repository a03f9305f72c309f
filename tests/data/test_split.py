import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgeskin import EdgeSkinError
from edgeskin.data.dataset import Dataset, Record, open_dataset
from edgeskin.data.sample import Sample, Source
from edgeskin.data.seen import Seen
from edgeskin.data.split import SplitOptions, split_dataset


def made_up(rows):
    """A dataset of (label, group, given subset) rows, with no files behind it."""
    records = tuple(
        Record(Sample(Source(Path(f"{i}.jpg")), label, subset=subset), f"{i:012}", 99, i, group)
        for i, (label, group, subset) in enumerate(rows)
    )
    return Dataset(Path("made-up"), "made up", records, (), (), (), ())


def singles(**counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    return made_up([(label, group, "") for group, label in enumerate(labels)])


def counts(split):
    return [dict(Counter(r.sample.label for r in records)) for records in split.values()]


def names(split):
    return [sorted(r.sample.image.image_id for r in records) for records in split.values()]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=30)
@given(st.integers(0, 10**6), st.integers(0, 9))
def test_no_group_crosses_and_order_does_not_matter(lay_out, shuffle_seed, split_seed):
    chance = random.Random(shuffle_seed)
    # The last ten pictures repeat the first ten, and patients are known only for some rows.
    files = {f"{i}.png": i % 50 for i in range(60)}
    rows = [
        (
            str(i),
            "ab"[i % 2],
            f"L{chance.randrange(150)}",
            chance.choice(["", "", f"P{chance.randrange(40)}"]),
        )
        for i in range(60)
    ]
    splits = []
    for order in (rows, chance.sample(rows, len(rows))):
        table = "image,label,lesion,patient\n" + "".join(",".join(row) + "\n" for row in order)
        folder = lay_out({"t.csv": table, **({} if splits else files)})
        splits.append(names(split_dataset(open_dataset(folder), SplitOptions(seed=split_seed))))
    assert splits[0] == splits[1]
    side = {name: index for index, subset in enumerate(splits[0]) for name in subset}
    assert len(side) == sum(map(len, splits[0])) == 60
    sides_of = {}
    for name, _, lesion, patient in rows:
        for key in filter(None, (lesion, patient, f"picture {int(name) % 50}")):
            assert sides_of.setdefault(key, side[name]) == side[name]


def test_sizes_are_stratified_and_settable():
    data = singles(a=200, b=20)
    assert counts(split_dataset(data, SplitOptions())) == [
        {"a": 160, "b": 16},
        *[{"a": 20, "b": 2}] * 2,
    ]
    assert counts(split_dataset(data, SplitOptions(test_size=0.25)))[2] == {"a": 50, "b": 5}


def test_the_split_is_fixed_by_its_seed_on_every_machine():
    data = singles(a=10, b=10)
    assert names(split_dataset(data, SplitOptions()))[1:] == [["15", "7"], ["18", "4"]]
    assert (
        names(split_dataset(data, SplitOptions(seed=1)))[1:]
        != names(split_dataset(data, SplitOptions()))[1:]
    )


def test_a_cap_thins_each_subset_and_moves_nothing(notes):
    data = singles(a=1000, b=20)
    capped = split_dataset(data, SplitOptions(max_per_class=100), notes)
    assert [count["b"] for count in counts(capped)] == [16, 2, 2]
    assert sum(count["a"] for count in counts(capped)) == 100
    for part, whole in zip(names(capped), names(split_dataset(data, SplitOptions())), strict=True):
        assert set(part) <= set(whole)
    assert "Left out 900" in notes.text


def test_a_small_class_reaches_every_subset_or_says_so(notes):
    split = counts(split_dataset(singles(a=50, three=3, two=2), SplitOptions(), notes))
    assert [count.get("three") for count in split] == [1, 1, 1]
    assert [count.get("two") for count in split] == [1, 1, None]
    assert notes.text.count("too small") == notes.text.count("Class 'two' is too small") == 1


def test_a_given_split_is_kept_but_for_its_leaks(notes):
    rows = [("ab"[i % 2], i, "train") for i in range(40)] + [("a", 0, "test"), ("b", 99, "test")]
    train, validation, test = names(split_dataset(made_up(rows), SplitOptions(), notes))
    assert test == ["40", "41"]
    assert (len(train), len(validation), "0" in train + validation) == (35, 4, False)
    assert "own split leaks: left out 1 " in notes.text


def test_the_papers_split_ignores_lesions_and_says_how_much_it_leaks(notes):
    data = made_up([("ab"[i >= 75], i // 25, "") for i in range(100)] + [("a", 0, "")] * 5)
    split = split_dataset(data, SplitOptions("image"), notes)
    assert counts(split) == [{"a": 72, "b": 22}, *[{"a": 8, "b": 3}] * 2]
    assert split["validation"] == split["test"]
    assert "100.0% of the test images" in notes.text


def test_what_another_run_saw_stays_out_of_the_test_subset():
    data = singles(a=100, b=100)
    parent = split_dataset(data, SplitOptions(seed=1, test_size=0.5))
    inherited = Seen.of(parent["train"]), Seen.of(parent["validation"])
    child = split_dataset(data, SplitOptions(seed=2), inherited=inherited)
    assert child["test"]
    assert set(child["test"]) <= set(parent["test"])
    assert not set(child["validation"]) & set(parent["train"])


def test_one_class_is_refused():
    with pytest.raises(EdgeSkinError, match="Found: a"):
        split_dataset(singles(a=30), SplitOptions())
