import random
from collections import Counter
from dataclasses import replace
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
    return Dataset((Path("made-up"),), ("made up",), records, (), (), (), ())


def singles(**counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    return made_up([(label, group, "") for group, label in enumerate(labels)])


def from_sources(**sources):
    """Several datasets, each given as its list of (label, group) rows."""
    rows = [
        (number, name, *row) for number, (name, own) in enumerate(sources.items()) for row in own
    ]
    plain = made_up([(label, group, "") for _, _, label, group in rows])
    records = tuple(
        replace(record, sample=replace(record.sample, source=name, dataset=number))
        for record, (number, name, _, _) in zip(plain.records, rows, strict=True)
    )
    return replace(plain, paths=tuple(map(Path, sources)), records=records)


def two_clinics():
    return from_sources(
        large=[("ab"[i % 2], i) for i in range(1000)],
        small_clinic=[("ab"[i % 2], 5000 + i) for i in range(40)],
    )


def by_source(records):
    return Counter((r.sample.source, r.sample.label) for r in records)


def counts(split):
    return [dict(Counter(r.sample.label for r in records)) for records in split.values()]


def names(split):
    return [sorted(r.sample.image.image_id for r in records) for records in split.values()]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=8)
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


def test_each_source_has_its_fraction_of_each_class():
    split = split_dataset(two_clinics(), SplitOptions())
    expected = {(s, c): n for s, n in (("large", 50), ("small_clinic", 2)) for c in "ab"}
    assert by_source(split["test"]) == by_source(split["validation"]) == expected


def test_many_tiny_sources_still_fill_the_held_out_subsets():
    data = from_sources(**{f"s{i}": [("a", 2 * i), ("b", 2 * i + 1)] for i in range(50)})
    assert counts(split_dataset(data, SplitOptions()))[1:] == [{"a": 5, "b": 5}] * 2


def test_a_cap_takes_from_the_large_source():
    split = split_dataset(two_clinics(), SplitOptions(max_per_class=60))
    kept = by_source(record for records in split.values() for record in records)
    assert kept == {(s, c): n for s, n in (("large", 40), ("small_clinic", 20)) for c in "ab"}


def test_a_held_out_source_is_the_whole_test_and_its_lesions_are_nowhere_else(notes):
    data = from_sources(
        large=[("ab"[i % 2], i) for i in range(100)],
        small_clinic=[("ab"[i % 2], 98 + i) for i in range(40)],
    )
    split = split_dataset(data, SplitOptions(hold_out="Small Clinic", max_per_class=10), notes)
    assert by_source(split["test"]) == {("small_clinic", "a"): 20, ("small_clinic", "b"): 20}
    assert max(r.group for r in split["train"] + split["validation"]) < 98
    assert "Left out 2 images of other sources that show a held-out" in notes.text
    with pytest.raises(EdgeSkinError, match="Choose from: large, small_clinic"):
        split_dataset(data, SplitOptions(hold_out="other"))
    inherited = Seen.of(data.records[-1:]), Seen()
    with pytest.raises(EdgeSkinError, match="would be no test"):
        split_dataset(data, SplitOptions(hold_out="small_clinic"), inherited=inherited)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(2, 6))
def test_folds_test_every_image_once_and_keep_groups_whole(seed, folds):
    chance = random.Random(seed)
    groups = [chance.randrange(90) for _ in range(120)]
    data = made_up([("ab"[g % 3 > 0], g, chance.choice(["train", "test"])) for g in groups])
    splits = [split_dataset(data, SplitOptions(fold=f"{k + 1}/{folds}")) for k in range(folds)]
    assert Counter(r for split in splits for r in split["test"]) == Counter(data.records)
    for split in splits:
        assert sum(map(len, split.values())) == 120
        assert sum(len({r.group for r in part}) for part in split.values()) == len(set(groups))
    rare = [counts(split)[2]["a"] for split in splits]
    assert max(rare) - min(rare) <= 2


@pytest.mark.parametrize("fold", ["0/5", "6/5", "1/1", "3", "a/b", "1/1000"])
def test_a_bad_fold_is_refused(fold):
    with pytest.raises(EdgeSkinError, match="--fold must be K/N"):
        SplitOptions(fold=fold)
