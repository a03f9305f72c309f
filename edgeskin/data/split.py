"""Splitting a dataset into train, validation and test, the same way on every machine."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from edgeskin.data.dataset import Dataset, Record
from edgeskin.data.sample import SUBSETS, TEST, TRAIN, VALIDATION
from edgeskin.data.seen import Seen
from edgeskin.errors import EdgeSkinError
from edgeskin.progress import SILENT, Progress

Split = dict[str, list[Record]]


@dataclass(frozen=True)
class SplitOptions:
    by: str = "lesion"  # or "image": the paper's protocol, which leaks
    seed: int = 0
    validation_size: float = 0.1
    test_size: float = 0.1
    max_per_class: int | None = None

    def __post_init__(self) -> None:
        if self.by not in ("lesion", "image"):
            raise EdgeSkinError(f"--split must be lesion or image. Received '{self.by}'.")
        sizes = self.validation_size, self.test_size
        if not (min(sizes) > 0 and sum(sizes) < 1):
            raise EdgeSkinError(
                "--validation-size and --test-size must be fractions above 0 with a sum under 1. "
                f"Received {sizes[0]} and {sizes[1]}."
            )
        if self.max_per_class is not None and self.max_per_class < len(SUBSETS):
            raise EdgeSkinError(
                f"--max-per-class must be 3 or more. Received {self.max_per_class}."
            )

    @property
    def leaky(self) -> bool:
        return self.by == "image"


def split_dataset(
    dataset: Dataset,
    options: SplitOptions,
    progress: Progress = SILENT,
    inherited: tuple[Seen, Seen] | None = None,
) -> Split:
    """Each subset's records. Split by image, the test subset is the validation subset too.

    `inherited` is what a parent or teacher run was trained on, and what it was tuned on.
    """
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
    records.sort(key=lambda record: _shuffle_key(record, options.seed))
    split = _by_image(records, options) if options.leaky else _by_group(records, options, progress)
    if inherited is not None:
        split = _honouring(split, dataset, *inherited, options.leaky, progress)
    if options.max_per_class is not None:
        split = _capped(split, options.max_per_class, progress)
    if options.leaky:
        split[VALIDATION] = split[TEST]
        progress.note(_leak(split))
    _check_classes(dataset, split, progress)
    return split


def _shuffle_key(record: Record, seed: int) -> tuple[bytes, str]:
    name = record.sample.image.image_id.lower()
    return hashlib.sha256(f"{seed}:{name}".encode(errors="replace")).digest(), record.digest


def _by_group(records: list[Record], options: SplitOptions, progress: Progress) -> Split:
    groups = defaultdict(list)
    for record in records:
        groups[record.group].append(record)
    split: Split = {subset: [] for subset in SUBSETS}
    free, crossing = [], []
    for members in groups.values():
        # A group that crosses the dataset's own split stays only on its most held-out side.
        subset = max((record.sample.subset or TRAIN for record in members), key=SUBSETS.index)
        kept = [record for record in members if record.sample.subset in (subset, "")]
        crossing += [record for record in members if record.sample.subset not in (subset, "")]
        if subset == TRAIN:
            free.append(kept)
        else:
            split[subset] += kept
    if not free:  # The folder is one held-out part of something else: its name is no split.
        split, free, crossing = {subset: [] for subset in SUBSETS}, list(groups.values()), []
    if crossing:
        progress.note(
            f"The dataset's own split leaks: left out {len(crossing):,} images whose patient, "
            f"lesion or picture is also in a held-out subset. The first: {crossing[0].sample.image}"
        )
    # Ranked by one fixed member: by its luckiest, a large group would come early more often.
    free.sort(
        key=lambda g: _shuffle_key(min(g, key=lambda r: r.sample.image.image_id), options.seed)
    )
    sizes = {VALIDATION: options.validation_size, TEST: options.test_size}
    # A dataset that brings a subset of its own is dealt only into those that it lacks.
    given = {(record.sample.dataset, subset) for subset in sizes for record in split[subset]}
    pools = defaultdict(list)
    for group in free:
        origins = {record.sample.dataset for record in group}
        pools[tuple(s for s in sizes if all((d, s) not in given for d in origins))].append(group)
    several = len({record.sample.dataset for record in records}) > 1
    for lacking, pool in pools.items():
        _deal(pool, {subset: sizes[subset] for subset in lacking}, split, by_source=several)
    return split


def _deal(
    groups: list[list[Record]], sizes: dict[str, float], split: Split, *, by_source: bool
) -> None:
    """Deal whole groups until each subset has its fraction of each stratum, the rarest first.

    A stratum is a class, or with `by_source` one source's images of a class.
    """

    def strata(records: Iterable[Record]) -> Counter[tuple[str, str]]:
        return Counter((r.sample.label, r.sample.source if by_source else "") for r in records)

    totals = strata(record for group in groups for record in group)
    by_stratum = defaultdict(list)
    for group in groups:
        by_stratum[min(strata(group), key=lambda key: (totals[key], key))].append(group)
    groups_left = Counter(label for (label, _), members in by_stratum.items() for _ in members)
    dealt: dict[str, Counter[tuple[str, str]]] = {subset: Counter() for subset in SUBSETS}
    reached: set[tuple[str, str]] = set()
    # What rounding leaves over in one source is owed to the same class in the next.
    owed: dict[tuple[str, str], float] = defaultdict(float)
    for stratum in sorted(by_stratum, key=lambda key: (totals[key], key)):
        label = stratum[0]
        due = {name: size * totals[stratum] + owed[name, label] for name, size in sizes.items()}
        for group in by_stratum[stratum]:
            counts = strata(group)
            # A class reaches every subset that it can, and training first of all.
            empty = [subset for subset in (TRAIN, *sizes) if (subset, label) not in reached]
            short = [s for s in sizes if dealt[s][stratum] + counts[stratum] / 2 < due[s]]
            subset = empty[0] if groups_left[label] <= len(empty) else next(iter(short), TRAIN)
            groups_left[label] -= 1
            reached.update((subset, name) for name, _ in counts)
            dealt[subset].update(counts)
            split[subset] += group
        owed.update({(subset, label): due[subset] - dealt[subset][stratum] for subset in sizes})


def _by_image(records: list[Record], options: SplitOptions) -> Split:
    totals = _counts(records)
    quota = _apportion(math.ceil(round(options.test_size * len(records), 6)), totals)
    split: Split = {subset: [] for subset in SUBSETS}
    for record in records:
        quota[record.sample.label] -= 1
        split[TEST if quota[record.sample.label] >= 0 else TRAIN].append(record)
    return split


def _honouring(
    split: Split, dataset: Dataset, trained: Seen, tuned: Seen, leaky: bool, progress: Progress
) -> Split:
    """Move what another run has seen out of the subsets whose scores it would flatter."""
    trained_groups, tuned_groups = trained.groups_in(dataset), tuned.groups_in(dataset)
    honoured: Split = {subset: [] for subset in SUBSETS}
    moved = 0
    for subset, records in split.items():
        for record in records:
            place = subset
            if record in trained if leaky else record.group in trained_groups:
                place = TRAIN
            elif subset == TEST and not leaky and record.group in tuned_groups:
                place = VALIDATION
            honoured[place].append(record)
            moved += place != subset
    if moved:
        progress.note(
            f"Moved {moved:,} held-out images that the parent or a teacher has seen. "
            "To keep them, use that run's --split and --split-seed."
        )
    return honoured


def _capped(split: Split, cap: int, progress: Progress) -> Split:
    """Thin each subset in proportion. No image changes sides, so capped runs share a test set."""
    counts = {subset: _counts(records) for subset, records in split.items()}
    quota = {}
    for label in {label for count in counts.values() for label in count}:
        spare = Counter({s: count[label] - 1 for s, count in counts.items() if count[label]})
        shares = _apportion(min(cap - len(spare), spare.total()), spare)
        quota.update({(subset, label): 1 + shares[subset] for subset in spare})
    capped: Split = {subset: [] for subset in split}
    for subset, records in split.items():
        for record in records:
            quota[subset, record.sample.label] -= 1
            if quota[subset, record.sample.label] >= 0:
                capped[subset].append(record)
    dropped = sum(map(len, split.values())) - sum(map(len, capped.values()))
    progress.note(f"Left out {dropped:,} images to keep to {cap:,} a class.")
    return capped


def _apportion(seats: int, weights: Counter[str]) -> Counter[str]:
    """Whole shares of `seats`, by the largest-remainder rule."""
    exact = {key: divmod(seats * weight, weights.total() or 1) for key, weight in weights.items()}
    shares = Counter({key: whole for key, (whole, _) in exact.items()})
    shares.update(sorted(exact, key=lambda key: (-exact[key][1], key))[: seats - shares.total()])
    return shares


def _leak(split: Split) -> str:
    trained = {record.group for record in split[TRAIN]}
    leaked = sum(record.group in trained for record in split[TEST])
    return (
        f"This split leaks: {leaked / len(split[TEST]):.1%} of the test images ({leaked:,}) are "
        "known to share a lesion with a training image, and the test images also choose the "
        "best epoch. Its scores are too good."
    )


def _check_classes(dataset: Dataset, split: Split, progress: Progress) -> None:
    counts = {subset: _counts(records) for subset, records in split.items()}
    if len(counts[TRAIN]) < 2 or not counts[VALIDATION]:
        raise EdgeSkinError(
            f"{dataset.path} is too small to split: it must have two classes to train on and an "
            "image to validate on. Add images, of at least 3 lesions or patients a class."
        )
    for label in dataset.classes:
        if lacking := [subset for subset in SUBSETS if not counts[subset][label]]:
            progress.note(
                f"Class '{label}' is too small to appear in every subset: {' and '.join(lacking)} "
                "will have none of it. Add images of other lesions or patients."
            )


def _counts(records: Iterable[Record]) -> Counter[str]:
    return Counter(record.sample.label for record in records)


def describe(split: Split) -> str:
    return ", ".join(f"{len(records):,} {subset}" for subset, records in split.items())
