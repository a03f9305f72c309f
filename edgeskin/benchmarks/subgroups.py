"""The key figures by source, kind of image, skin tone and so on, where the data records them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from edgeskin.benchmarks.names import distinct
from edgeskin.benchmarks.outcomes import KeyFigures, Outcomes, key_figures
from edgeskin.data.dataset import Record
from edgeskin.data.sample import Sample
from edgeskin.data.traits import COLUMNS

_NOT_GIVEN, _POOLED = "not given", "smaller groups"
_FIRST_TRAITS = ("dataset", "dataset and kind of image", "source", "kind of image", "skin tone")
_MIN_IMAGES = 10  # Fewer would say nothing, and could point to one patient.
_MAX_GROUPS = 20
_LARGE_GAP = 0.15


@dataclass(frozen=True, kw_only=True)
class Subgroup(KeyFigures):
    name: str
    images: int  # of classes that the model has; `counts` has all
    classes: int  # Its balanced accuracy is over this many classes.


def traits_of(records: Sequence[Record], datasets: Sequence[str]) -> list[dict[str, str]]:
    """Each image's value of each trait that it has. `datasets` names those opened together."""
    samples = [record.sample for record in records]
    several_sources = len({sample.source for sample in samples}) > 1
    kinds = {(sample.dataset, sample.kind) for sample in samples}
    mixed_kinds = len(kinds) > len({dataset for dataset, _ in kinds})
    names = distinct([[name] for name in datasets])

    def traits(sample: Sample) -> dict[str, str]:
        dataset = names[sample.dataset] if len(names) > 1 else ""
        own = dict(sample.traits)
        kind = own.pop("kind", sample.kind)
        found = {
            "dataset": dataset,
            "source": sample.source if several_sources else "",
            "kind of image": kind,
            "dataset and kind of image": f"{dataset}, {kind or _NOT_GIVEN}"
            if dataset and mixed_kinds
            else "",
            **own,
        }
        return {trait: value for trait, value in found.items() if value}

    return list(map(traits, samples))


def break_down(
    outcomes: Outcomes, traits: Sequence[Mapping[str, str]]
) -> dict[str, list[Subgroup]]:
    """`traits` has an entry for each image. A trait with no group large enough is left out."""
    found = {}
    present = {trait for each in traits for trait in each}
    for trait in dict.fromkeys([*_FIRST_TRAITS, *COLUMNS, *sorted(present)]):
        values = [each.get(trait, _NOT_GIVEN) for each in traits]
        large = {v for v, n in Counter(values).most_common(_MAX_GROUPS) if n >= _MIN_IMAGES}
        if large - {_NOT_GIVEN}:
            names = np.array([value if value in large else _POOLED for value in values], object)
            enough = (name for name, images in Counter(names).items() if images >= _MIN_IMAGES)
            ordered = sorted(enough, key=lambda name: (name in (_NOT_GIVEN, _POOLED), name))
            found[trait] = [_subgroup(name, outcomes.where(names == name)) for name in ordered]
    return found


def _subgroup(name: str, outcomes: Outcomes) -> Subgroup:
    truth = outcomes.of_known_classes().truth
    figures = vars(key_figures(outcomes))
    return Subgroup(**figures, name=name, images=len(truth), classes=len(np.unique(truth)))


def large_gaps(subgroups: Mapping[str, Sequence[Subgroup]]) -> list[str]:
    """A sentence for each trait whose groups differ in cancers missed, or in benign referrals.

    A gap is large if it is 15 points or more and the two intervals do not overlap.
    """
    sentences = []
    for figure, what in (
        ("refer_sensitivity", "malignant images are not referred"),
        ("refer_specificity", "benign images are referred"),
    ):
        for trait, groups in subgroups.items():
            rates = {g.name: getattr(g, figure) for g in groups if getattr(g, figure)}
            gaps = [
                (rates[better].value - rates[worse].value, worse, better)
                for worse, better in permutations(rates, 2)
                if rates[worse].high < rates[better].low
            ]
            if gaps and max(gaps)[0] >= _LARGE_GAP:
                _, worse, better = max(gaps)
                sentences.append(
                    f"By {trait}: {1 - rates[worse].value:.0%} of {what} for '{worse}', "
                    f"against {1 - rates[better].value:.0%} for '{better}'."
                )
    return sentences
