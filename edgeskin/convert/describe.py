"""The words and figures of a converted model's card."""

from dataclasses import asdict
from itertools import compress

from edgeskin.convert.source import Source
from edgeskin.convert.verify import Verification
from edgeskin.data.classes import display_name
from edgeskin.data.sample import TRAIN
from edgeskin.decision.fit import Decision
from edgeskin.decision.inputs import NO_CLASS
from edgeskin.decision.scope import SCOPE_THRESHOLD
from edgeskin.edge_runtime.card import NOT_A_MEDICAL_DEVICE, ModelCard

_NON_COMMERCIAL = "Non-commercial use only: made with HAM10000 or ISIC images (CC BY-NC 4.0)."
_UNKNOWN_LICENCE = "That of its training data and starting weights, which edgeskin does not know."
# For the kinds of image that a model was made with: what it is for, and what it is not for.
_SUBJECTS = {
    ("dermoscopy",): ("dermoscopy images", ": no ordinary photographs of skin"),
    ("close-up",): ("close-up photos of skin lesions", ": no dermoscopy, and no distant views"),
    ("close-up", "dermoscopy"): (
        "dermoscopy images and close-up photos of skin lesions",
        ": one lesion, near and in focus, and no distant views",
    ),
}
_UNKNOWN_SUBJECT = "images like its training images", ""
_LEAST_KIND_FRACTION = 0.02  # A stray image of a kind does not make a model fit for that kind.
_LIMITS = [
    "Public images of skin lesions are mostly of light skin. Measure it on your own patients.",
    "Accuracy falls on other clinics' cameras.",
    "It answers with one of its classes, whatever the lesion is.",
    "Its probabilities assume that all classes are equally common.",
]


def make_card(
    source: Source,
    precision: str,
    parameters: int,
    decision: Decision,
    verification: Verification,
    *,
    qat: bool,
) -> ModelCard:
    """`qat`: the fine-tuned weights were kept. `ModelFile.assemble` fills in the checksum."""
    origin, referral = source.origin, decision.referral
    kinds = image_kinds([member.kind for member in source.members[TRAIN]])
    subject, excluded = _SUBJECTS.get(kinds, _UNKNOWN_SUBJECT)
    return ModelCard(
        architecture=origin.architecture,
        precision=precision,
        parameters=parameters,
        image_size_px=source.size_px,
        framing=source.framing,
        outputs=decision.outputs,
        classes=source.classes,
        display_names=[display_name(name) for name in source.classes],
        malignant=list(compress(source.classes, source.malignant)),
        refer_threshold=referral.threshold,
        scope_threshold=SCOPE_THRESHOLD,
        temperature=decision.temperature,
        leaky_split=origin.leaky_split,
        licence=_NON_COMMERCIAL if origin.non_commercial else _UNKNOWN_LICENCE,
        intended_use=f"Research on classifying {subject} on cheap hardware. {NOT_A_MEDICAL_DEVICE}",
        limits=[
            f"For pictures like its training images only{excluded}.",
            *_LIMITS,
            *origin.limits,
            *filter(None, [referral.caution]),
        ],
        training={**origin.training, "image_kinds": list(kinds), "quantization_aware": qat},
        verification={
            **asdict(verification),
            "threshold": {
                "target_sensitivity": referral.sensitivity,
                "cancers": referral.cancers,
                "set_by": _name_of(referral.set_by, source.classes),
            },
        },
        model_crc32=0,
        model_bytes=0,
    )


def _name_of(group: str | int, classes: list[str]) -> str:
    """A source's name as it is, or the name of the class with this index."""
    if isinstance(group, str):
        return group
    return "cancers of other classes" if group == NO_CLASS else classes[group]


def image_kinds(kinds: list[str]) -> tuple[str, ...]:
    """The kinds that these images are of. "unknown" is for a dataset that does not say."""
    common = (kind for kind in set(kinds) if kinds.count(kind) >= _LEAST_KIND_FRACTION * len(kinds))
    return tuple(sorted(kind or "unknown" for kind in common))
