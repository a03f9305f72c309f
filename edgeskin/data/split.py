"""Splitting a dataset into train, validation and test, the same way on every machine."""

import hashlib
import math
from collections import defaultdict

from edgeskin.data.dataset import Dataset, Record
from edgeskin.data.dealing import Group, Split, apportion, capped, class_counts, deal, deal_folds
from edgeskin.data.sample import SUBSETS, TEST, TRAIN, VALIDATION
from edgeskin.data.seen import Seen
from edgeskin.data.split_options import SplitOptions
from edgeskin.errors import EdgeSkinError
from edgeskin.progress import SILENT, Progress

__all__ = ["Split", "SplitOptions", "describe", "split_dataset"]


def split_dataset(
    dataset: Dataset,
    options: SplitOptions,
    progress: Progress = SILENT,
    inherited: tuple[Seen, Seen] | None = None,
) -> Split:
    """Each subset's records. Split by image, the test subset is the validation subset too.

    `inherited` is what a parent or teacher run was trained on, and what it was validated on.
    """
    _refuse_ham10000_twice(dataset)
    records = _without_conflicts(dataset, progress)
    records.sort(key=lambda record: _shuffle_key(record, options.seed))
    if options.leaky:
        split = _by_image(records, options)
    elif options.hold_out:
        split = _holding_out(dataset, records, options, progress)
    elif options.fold_numbers:
        split = _by_fold(records, options, *options.fold_numbers)
    else:
        split = _by_group(records, options, progress, test=True)
    if inherited is not None:
        split = _move_seen_images(split, dataset, *inherited, options, progress)
    if options.max_per_class is not None:
        before = sum(map(len, split.values()))
        whole = {TEST: split.pop(TEST)} if options.hold_out or options.fold else {}
        split = capped(split, options.max_per_class) | whole
        dropped = before - sum(map(len, split.values()))
        progress.note(f"Left out {dropped:,} images to keep to {options.max_per_class:,} a class.")
    if options.leaky:
        split[VALIDATION] = split[TEST]
    _check_classes(dataset, split, options, progress)
    if options.leaky:
        progress.note(_leak(split))
    return split


def _refuse_ham10000_twice(dataset: Dataset) -> None:
    if len(dataset.paths) > 1 and "DermaMNIST" in dataset.layouts:
        number = dataset.layouts.index("DermaMNIST")
        others = Seen.of(record for record in dataset.records if record.sample.dataset != number)
        if any(r in others for r in dataset.records if r.sample.dataset == number):
            raise EdgeSkinError(
                f"{dataset.paths[number]} is HAM10000 without its ids, so no split can keep it "
                "apart from the other copy. Leave it out."
            )


def _without_conflicts(dataset: Dataset, progress: Progress) -> list[Record]:
    conflicting = {record.picture for copies in dataset.conflicts for record in copies}
    records = [record for record in dataset.records if record.picture not in conflicting]
    if conflicting:
        first = " and ".join(
            f"{r.sample.image} ({r.sample.label})" for r in dataset.conflicts[0][:2]
        )
        progress.note(
            f"Left out {len(dataset.records) - len(records):,} copies of pictures with "
            f"conflicting labels. The first: {first}"
        )
    if len({record.sample.label for record in records}) < 2:
        found = ", ".join(sorted({record.sample.label for record in records})) or "none"
        raise EdgeSkinError(
            f"{dataset.path} must have two classes or more. Found: {found}. Add another class."
        )
    return records


def _shuffle_key(record: Record, seed: int) -> tuple[bytes, str]:
    name = record.sample.image.image_id.lower()
    return hashlib.sha256(f"{seed}:{name}".encode(errors="replace")).digest(), record.digest


def _groups(records: list[Record]) -> list[Group]:
    groups = defaultdict(list)
    for record in records:
        groups[record.group].append(record)
    return list(groups.values())


def _shuffled(groups: list[Group], seed: int) -> list[Group]:
    # Ranked by one fixed member: by its lowest key, a large group would come early more often.
    return sorted(
        groups, key=lambda g: _shuffle_key(min(g, key=lambda r: r.sample.image.image_id), seed)
    )


def _by_group(
    records: list[Record], options: SplitOptions, progress: Progress, *, test: bool
) -> Split:
    """Keep the datasets' own subsets, and deal the rest. `test`: deal into the test subset too."""
    split: Split = {subset: [] for subset in SUBSETS}
    free, crossing = [], []
    for members in _groups(records):
        # A group that crosses the dataset's own split stays only on its most held-out side.
        subset = max((record.sample.subset or TRAIN for record in members), key=SUBSETS.index)
        kept = [record for record in members if record.sample.subset in (subset, "")]
        crossing += [record for record in members if record.sample.subset not in (subset, "")]
        if subset == TRAIN:
            free.append(kept)
        else:
            split[subset] += kept
    if not free:  # The folder is one held-out part of something else: its name is no split.
        split, free, crossing = {subset: [] for subset in SUBSETS}, _groups(records), []
    if crossing:
        progress.note(
            f"The dataset's own split leaks: left out {len(crossing):,} images whose patient, "
            f"lesion or picture is also in a held-out subset. The first: {crossing[0].sample.image}"
        )
    sizes = {VALIDATION: options.validation_size} | ({TEST: options.test_size} if test else {})
    # A dataset that brings a subset of its own is dealt only into those that it lacks.
    given = {(record.sample.dataset, subset) for subset in sizes for record in split[subset]}
    pools = defaultdict(list)
    for group in _shuffled(free, options.seed):
        origins = {record.sample.dataset for record in group}
        pools[tuple(s for s in sizes if all((d, s) not in given for d in origins))].append(group)
    several = len({record.sample.dataset for record in records}) > 1
    for lacking, pool in pools.items():
        deal(pool, {subset: sizes[subset] for subset in lacking}, split, by_source=several)
    return split


def _holding_out(
    dataset: Dataset, records: list[Record], options: SplitOptions, progress: Progress
) -> Split:
    held = set(dataset.from_source(options.hold_out))
    groups = {record.group for record in held}
    rest = [record for record in records if record.group not in groups]
    if not rest:
        raise EdgeSkinError(
            f"--hold-out {options.hold_out} leaves nothing to train on. Add another dataset."
        )
    split = _by_group(rest, options, progress, test=False)
    test = [record for record in records if record in held]
    for count, what in (
        (len(records) - len(rest) - len(test), "that show a held-out patient or lesion"),
        (len(split[TEST]), "that are in their own dataset's test subset"),
    ):
        if count:
            progress.note(f"Left out {count:,} images of other sources {what}.")
    return split | {TEST: test}


def _by_fold(records: list[Record], options: SplitOptions, fold: int, count: int) -> Split:
    """The dataset's own subsets are not used, since every image is to be tested once."""
    groups = _shuffled(_groups(records), options.seed)
    if len(groups) < count:
        raise EdgeSkinError(
            f"--fold {options.fold} needs {count} lesions or patients, and there are "
            f"{len(groups)}. Use fewer folds."
        )
    test = [record for group in deal_folds(groups, count)[fold - 1] for record in group]
    tested = {record.group for record in test}
    rest = [group for group in groups if group[0].group not in tested]
    split: Split = {TRAIN: [], VALIDATION: [], TEST: test}
    deal(rest, {VALIDATION: options.validation_size}, split, by_source=True)
    return split


def _by_image(records: list[Record], options: SplitOptions) -> Split:
    totals = class_counts(records)
    quota = apportion(math.ceil(round(options.test_size * len(records), 6)), totals)
    split: Split = {subset: [] for subset in SUBSETS}
    for record in records:
        quota[record.sample.label] -= 1
        split[TEST if quota[record.sample.label] >= 0 else TRAIN].append(record)
    return split


def _move_seen_images(
    split: Split,
    dataset: Dataset,
    trained: Seen,
    validated: Seen,
    options: SplitOptions,
    progress: Progress,
) -> Split:
    """Move what another run has seen out of the subsets whose scores it would flatter."""
    trained_groups, validated_groups = trained.groups_in(dataset), validated.groups_in(dataset)
    result: Split = {subset: [] for subset in SUBSETS}
    moved = 0
    for subset, records in split.items():
        for record in records:
            place = subset
            if record in trained if options.leaky else record.group in trained_groups:
                place = TRAIN
            elif subset == TEST and not options.leaky and record.group in validated_groups:
                place = VALIDATION
            if subset == TEST != place and options.hold_out:
                raise EdgeSkinError(
                    f"--hold-out {options.hold_out} would be no test: the parent run or a teacher "
                    f"has seen it, as {record.sample.image}. Start from other weights."
                )
            result[place].append(record)
            moved += place != subset
    if moved and not result[TEST if options.leaky else VALIDATION]:
        raise EdgeSkinError(
            f"{dataset.path} has nothing left to validate on: the parent run or a teacher was "
            "trained on these lesions. Add other images, or start from other weights."
        )
    if moved:
        progress.note(
            f"Moved {moved:,} held-out images that the parent or a teacher has seen. "
            "To keep them, use that run's --split and --split-seed."
        )
    return result


def _leak(split: Split) -> str:
    trained = {record.group for record in split[TRAIN]}
    leaked = sum(record.group in trained for record in split[TEST])
    return (
        f"This split leaks: {leaked / len(split[TEST]):.1%} of the test images ({leaked:,}) are "
        "known to share a lesion with a training image, and the test images also choose the "
        "best epoch. Its scores are too good."
    )


def _check_classes(
    dataset: Dataset, split: Split, options: SplitOptions, progress: Progress
) -> None:
    counts = {subset: class_counts(records) for subset, records in split.items()}
    if len(counts[TRAIN]) < 2 or not counts[VALIDATION]:
        raise EdgeSkinError(
            f"{dataset.path} is too small to split: it must have two classes to train on and an "
            "image to validate on. Add images, of at least 3 lesions or patients a class."
        )
    expected = (TRAIN, VALIDATION) if options.hold_out else SUBSETS
    for label in dataset.classes:
        if lacking := [subset for subset in expected if not counts[subset][label]]:
            progress.note(
                f"Class '{label}' is too small to appear in every subset: {' and '.join(lacking)} "
                "will have none of it. Add images of other lesions or patients."
            )


def describe(split: Split) -> str:
    """Such as "80 train, 10 validation, 10 test"."""
    return ", ".join(f"{len(records):,} {subset}" for subset, records in split.items())
