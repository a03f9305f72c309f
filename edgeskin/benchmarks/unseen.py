"""Which images a model may be scored on: those that it has never seen."""

import gzip
from collections import Counter
from collections.abc import Sequence

from edgeskin.benchmarks.foreign import ForeignClassifier, Member, input_of
from edgeskin.data.dataset import Dataset, Record
from edgeskin.data.seen import SEEN_FILE, Seen
from edgeskin.edge_runtime.card import read_attachment
from edgeskin.edge_runtime.litert import read_model
from edgeskin.edge_runtime.photo import smallest_side_px
from edgeskin.errors import EdgeSkinError

# If several reasons apply to an image, the first is counted.
REASONS = {
    "seen": "trained or tuned on",
    "same_lesion": "of the same lesion or patient as those",
    "unknown_class": "of classes that the model lacks",
    "conflicting_labels": "with conflicting labels",
    "too_small": "too small for the model",
    "other_models": "on which another of the compared models may not be scored",
}


def explain_left_out(left_out: dict[str, int]) -> str:
    return ", ".join(
        f"{left_out[key]:,} {why}" for key, why in REASONS.items() if left_out.get(key)
    )


def is_leaky(member: Member) -> bool:
    """Whether it was split by image, so that other photos of its test lesions were trained on."""
    return not isinstance(member, ForeignClassifier) and member.card.leaky_split


def exclusions(dataset: Dataset, members: Sequence[Member]) -> list[str]:
    """For each of the dataset's records, why one of `members` may not be scored on it, or ""."""
    seen, groups = Seen(), set()
    for member in members:
        seen |= (own := _seen(member))
        if not is_leaky(member):  # A leaky model is run to show that very leak.
            groups |= own.groups_in(dataset)
    conflicting = {record.picture for copies in dataset.conflicts for record in copies}
    min_side_px = smallest_side_px(max(input_of(member)[0] for member in members))

    def reason(record: Record) -> str:
        applies = {
            "seen": record in seen,
            "same_lesion": record.group in groups,
            "conflicting_labels": record.picture in conflicting,
            "too_small": record.side_px < min_side_px,
        }
        return next(filter(applies.get, applies), "")

    return list(map(reason, dataset.records))


def unseen_records(
    dataset: Dataset, members: Sequence[Member]
) -> tuple[list[Record], dict[str, int]]:
    """The records that all of `members` may be scored on, and why the others are left out."""
    return usable_records(dataset, exclusions(dataset, members), members[0].path)


def usable_records(
    dataset: Dataset, reasons: Sequence[str], model: object
) -> tuple[list[Record], dict[str, int]]:
    """The records with no reason against them, and a count of each reason."""
    counts = Counter(reasons)
    left_out = {key: counts[key] for key in REASONS}
    if not counts[""]:
        remedy = "Use other images" + ", or bench each model alone" * bool(counts["other_models"])
        raise EdgeSkinError(
            f"{dataset.path} has no image to score {model} on: {explain_left_out(left_out)}. "
            f"{remedy}."
        )
    pairs = zip(dataset.records, reasons, strict=True)
    return [record for record, reason in pairs if not reason], left_out


def _seen(member: Member) -> Seen:
    if isinstance(member, ForeignClassifier):
        return Seen()
    text = read_attachment(read_model(member.path), SEEN_FILE, member.path)
    if text is None:
        raise EdgeSkinError(f"{member.path} has lost its {SEEN_FILE}. Copy or convert it again.")
    return Seen.from_json(gzip.decompress(text))
