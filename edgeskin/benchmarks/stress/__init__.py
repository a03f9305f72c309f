"""`bench --stress`: the same images again, under simulated conditions that occur in clinics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from edgeskin.arrays import Flags
from edgeskin.benchmarks.entries import Entry, answers, members_of
from edgeskin.benchmarks.foreign import Member, input_of
from edgeskin.benchmarks.outcomes import Counts, Outcomes, count_referrals, referral_rates
from edgeskin.benchmarks.stress.conditions import CONDITIONS, Alteration, Resizer
from edgeskin.benchmarks.stress.scene import Scene
from edgeskin.data.dataset import Record
from edgeskin.data.pictures import photo_of
from edgeskin.edge_runtime.classifier import Prediction
from edgeskin.edge_runtime.photo import load_upright
from edgeskin.metrics.intervals import Estimate
from edgeskin.metrics.paired import proportion_difference
from edgeskin.parallel import ordered_map
from edgeskin.progress import Progress

_MIN_DRAWING_PX = 224


@dataclass(frozen=True)
class StressResult:
    """One condition, against the same model's answers on the unaltered images."""

    condition: str
    description: str
    cancers_lost: int  # referred before, and not now
    benign_referrals_gained: int  # not referred before, and referred now
    became_cannot_assess: int  # in scope before, and not now
    referrals_changed: int  # in either direction
    counts: Counts  # under the condition, as are the next two
    refer_sensitivity: Estimate | None
    refer_specificity: Estimate | None
    sensitivity_change: Estimate | None  # with a paired interval
    specificity_change: Estimate | None
    simulated: bool = True  # The images were altered by a program: this is no clinical evidence.


def stress(
    entries: Sequence[Entry],
    records: Sequence[Record],
    unaltered: Sequence[Outcomes],
    progress: Progress,
) -> list[list[StressResult]]:
    """For each entry, a result for each condition. `unaltered` is each entry's on `records`."""
    sides_px = [input_of(member)[0] for entry in entries for member in members_of(entry)]
    work = partial(_under_every_condition, entries, max(_MIN_DRAWING_PX, *sides_px))
    flags = np.array(list(progress.track("Stress", ordered_map(work, records), len(records))))
    return [
        [_result(each, before, *flags[:, row, column].T) for row, each in enumerate(CONDITIONS)]
        for column, before in enumerate(unaltered)
    ]


def _under_every_condition(entries: Sequence[Entry], side_px: int, record: Record) -> Flags:
    """`[conditions, entries, 2]`: referred, and in scope. The photo is decoded once."""
    scene = Scene.of(load_upright(photo_of(record.sample.image)), side_px, int(record.digest, 16))
    rows = []
    for condition in CONDITIONS:
        if isinstance(condition, Alteration):
            predict = partial(_predict_altered, condition.apply(scene))
        else:
            predict = partial(_predict_resized, condition, scene)
        rows.append([(each.refer, each.in_scope) for each in answers(entries, record, predict)])
    return np.array(rows, bool)


def _predict_altered(photo: Image.Image, member: Member) -> Prediction:
    return member.predict(photo)


def _predict_resized(resizer: Resizer, scene: Scene, member: Member) -> Prediction:
    return member.predict(resizer.apply(scene, *input_of(member)))


def _result(
    condition: Alteration | Resizer, before: Outcomes, referred: Flags, in_scope: Flags
) -> StressResult:
    malignant, benign = before.malignant, ~before.malignant
    return StressResult(
        condition.name,
        condition.description,
        int((malignant & before.referred & ~referred).sum()),
        int((benign & ~before.referred & referred).sum()),
        int((before.in_scope & ~in_scope).sum()),
        int((before.referred != referred).sum()),
        count_referrals(malignant, referred, in_scope),
        *referral_rates(before, referred),
        sensitivity_change=proportion_difference(
            referred[malignant], before.referred[malignant], before.groups[malignant]
        ),
        specificity_change=proportion_difference(
            ~referred[benign], ~before.referred[benign], before.groups[benign]
        ),
    )
