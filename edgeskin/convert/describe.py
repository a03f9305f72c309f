"""The words and figures of a converted model's card."""

import zlib
from dataclasses import asdict

from edgeskin.convert.verify import Verification
from edgeskin.data.classes import display_name
from edgeskin.decision.scope import SCOPE_THRESHOLD
from edgeskin.edge_runtime.card import NOT_A_MEDICAL_DEVICE, ModelCard
from edgeskin.train.run import Run

INTENDED_USE = (
    f"Research on classifying dermoscopy images on cheap hardware. {NOT_A_MEDICAL_DEVICE}"
)
_LIMITS = [
    "For pictures like its training images only: no ordinary photographs of skin.",
    "Public dermoscopy data is mostly of light skin. Measure it on your own patients.",
    "Accuracy falls on other clinics' cameras.",
    "It answers with one of its classes, whatever the lesion is.",
    "Its probabilities assume that all classes are equally common.",
]


def licence_of(run: Run) -> str:
    if run.config.non_commercial:
        return "Non-commercial use only: trained on HAM10000 or ISIC images (CC BY-NC 4.0)."
    return "That of its training data and starting weights, which edgeskin does not know."


def make_card(
    run: Run,
    model: bytes,
    precision: str,
    parameters: int,
    malignant: tuple[str, ...],
    temperature: float,
    refer_threshold: float,
    qat: bool,
    verification: Verification,
) -> ModelCard:
    """Nothing here may name a file, a folder, a lesion or a patient."""
    config, summary = run.config, run.summary()
    return ModelCard(
        architecture=config.model,
        precision=precision,
        parameters=parameters,
        image_size_px=config.image_size_px,
        framing=config.framing,
        outputs=["probabilities", "scope"],
        classes=config.classes,
        display_names=[display_name(name) for name in config.classes],
        malignant=list(malignant),
        refer_threshold=refer_threshold,
        scope_threshold=SCOPE_THRESHOLD,
        temperature=temperature,
        leaky_split=config.split.leaky,
        licence=licence_of(run),
        intended_use=INTENDED_USE,
        limits=_LIMITS,
        training={
            "data": config.data_name,
            "split": config.split.by,
            "split_seed": config.split.seed,
            "images": {subset: len(members) for subset, members in run.members.items()},
            "weights": config.weights if config.weights in ("imagenet", "none") else "earlier ones",
            "teachers": len(config.teachers),
            "frozen_backbone": config.frozen,
            "recipe": config.recipe.name,
            "epochs": summary and round(summary.epochs, 1),
            "minutes": summary and round(summary.minutes, 1),
            "quantization_aware": qat,
        },
        verification=asdict(verification),
        model_crc32=zlib.crc32(model),
        model_bytes=len(model),
    )
