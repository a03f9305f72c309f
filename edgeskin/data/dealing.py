"""Dealing records into subsets so that each gets its fraction of every class.

A stratum is a class, or with `by_source` one source's images of a class.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from edgeskin.data.dataset import Record
from edgeskin.data.sample import SUBSETS, TRAIN

Split = dict[str, list[Record]]
Group = list[Record]
Stratum = tuple[str, str]  # a class and a source


def class_counts(records: Iterable[Record]) -> Counter[str]:
    return Counter(record.sample.label for record in records)


def deal(groups: list[Group], sizes: dict[str, float], split: Split, *, by_source: bool) -> None:
    """Add whole groups to `split`: to each subset its fraction in `sizes`, the rest to training."""
    totals = _strata((record for group in groups for record in group), by_source)
    by_stratum = _by_rarest_stratum(groups, by_source)
    groups_left = Counter(label for (label, _), members in by_stratum.items() for _ in members)
    dealt: dict[str, Counter[Stratum]] = {subset: Counter() for subset in SUBSETS}
    reached: set[tuple[str, str]] = set()
    # What rounding leaves over in one source is owed to the same class in the next.
    owed: dict[tuple[str, str], float] = defaultdict(float)
    for stratum in by_stratum:
        label = stratum[0]
        due = {name: size * totals[stratum] + owed[name, label] for name, size in sizes.items()}
        for group in by_stratum[stratum]:
            counts = _strata(group, by_source)
            # A class reaches every subset that it can, and training first of all.
            empty = [subset for subset in (TRAIN, *sizes) if (subset, label) not in reached]
            short = [s for s in sizes if dealt[s][stratum] + counts[stratum] / 2 < due[s]]
            subset = empty[0] if groups_left[label] <= len(empty) else next(iter(short), TRAIN)
            groups_left[label] -= 1
            reached.update((subset, name) for name, _ in counts)
            dealt[subset].update(counts)
            split[subset] += group
        owed.update({(subset, label): due[subset] - dealt[subset][stratum] for subset in sizes})


def deal_folds(groups: list[Group], count: int) -> list[list[Group]]:
    """Whole groups in `count` folds that are alike in their classes and sources."""
    folds: list[list[Group]] = [[] for _ in range(count)]
    strata: list[Counter[Stratum]] = [Counter() for _ in range(count)]
    classes: list[Counter[str]] = [Counter() for _ in range(count)]
    for stratum, members in _by_rarest_stratum(groups, by_source=True).items():
        for group in sorted(members, key=len, reverse=True):  # Small groups even out large ones.
            loads = [
                (strata[fold][stratum], classes[fold][stratum[0]], len(folds[fold]))
                for fold in range(count)
            ]
            emptiest = loads.index(min(loads))
            folds[emptiest].append(group)
            strata[emptiest].update(_strata(group, by_source=True))
            classes[emptiest].update(class_counts(group))
    return folds


def capped(split: Split, cap: int) -> Split:
    """At most `cap` images of each class, with every subset thinned in proportion.

    No image changes sides. Sources take turns, so that the largest gives up its images first.
    """
    counts = {subset: class_counts(records) for subset, records in split.items()}
    quota = {}
    for label in {label for count in counts.values() for label in count}:
        spare = Counter({s: count[label] - 1 for s, count in counts.items() if count[label]})
        parts = apportion(min(cap - len(spare), spare.total()), spare)
        quota.update({(subset, label): 1 + parts[subset] for subset in spare})
    thinned: Split = {}
    for subset, records in split.items():
        seen: Counter[Stratum] = Counter()
        turns = []
        for position, record in enumerate(records):
            seen[record.sample.label, record.sample.source] += 1
            turns.append((seen[record.sample.label, record.sample.source], position))
        kept = []
        for _, position in sorted(turns):
            label = records[position].sample.label
            quota[subset, label] -= 1
            if quota[subset, label] >= 0:
                kept.append(position)
        thinned[subset] = [records[position] for position in sorted(kept)]
    return thinned


def apportion(total: int, weights: Counter[str]) -> Counter[str]:
    """Whole numbers in proportion to `weights` that add up to `total`, by largest remainder."""
    exact = {key: divmod(total * weight, weights.total() or 1) for key, weight in weights.items()}
    parts = Counter({key: whole for key, (whole, _) in exact.items()})
    parts.update(sorted(exact, key=lambda key: (-exact[key][1], key))[: total - parts.total()])
    return parts


def _strata(records: Iterable[Record], by_source: bool) -> Counter[Stratum]:
    return Counter((r.sample.label, r.sample.source if by_source else "") for r in records)


def _by_rarest_stratum(groups: list[Group], by_source: bool) -> dict[Stratum, list[Group]]:
    """Each group under the rarest stratum that it holds, with the rarest strata first."""
    totals = _strata((record for group in groups for record in group), by_source)
    order = {key: rank for rank, key in enumerate(sorted(totals, key=lambda k: (totals[k], k)))}
    found = defaultdict(list)
    for group in groups:
        found[min(_strata(group, by_source), key=order.__getitem__)].append(group)
    return {stratum: found[stratum] for stratum in order if stratum in found}
