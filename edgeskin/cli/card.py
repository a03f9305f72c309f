from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from edgeskin.cli import options
from edgeskin.cli.terminal import print_json, print_table

if TYPE_CHECKING:
    from edgeskin.edge_runtime.card import ModelCard

_FRAMINGS = {"whole": "the whole photo, squashed", "centre": "the photo's centre square"}


def card(model: options.Model = None, json: options.Json = False) -> None:
    """Show what a model is, what it was trained on, and its limits."""
    from edgeskin.edge_runtime.card import require_card
    from edgeskin.edge_runtime.litert import read_model
    from edgeskin.edge_runtime.model_names import resolve_model

    path = resolve_model(model)
    found = require_card(read_model(path), path)
    if json:
        print_json(found)
        return
    size = found.image_size_px
    print_table(
        [
            ("model", f"{found.architecture}, {found.precision}, {found.parameters:,} parameters"),
            ("input", f"{size}x{size} RGB bytes: {_FRAMINGS[found.framing]}"),
            ("outputs", ", ".join(found.outputs)),
            ("classes", ", ".join(found.classes)),
            ("refers at", f"{' + '.join(found.malignant) or 0} >= {found.refer_threshold:.3f}"),
            *(
                (key.replace("_", " "), _in_words(value))
                for key, value in found.training.items()
                if value is not None
            ),
            ("licence", found.licence),
            ("intended use", found.intended_use),
            *(("limit", limit) for limit in found.limits),
        ]
    )
    print_verification(found)


def print_verification(card: ModelCard) -> None:
    figures = card.verification
    pairs = {
        "balanced accuracy": (figures["float_balanced_accuracy"], figures["balanced_accuracy"])
    }
    for name, recall in figures["recall"].items():
        pairs[f"recall of {name}"] = figures["float_recall"][name], recall
    referral = figures.get("referral", {})  # Format 1 has no figures on the referral or the scope.
    for name in ("sensitivity", "specificity"):
        if referral.get(name) is not None:
            pairs[f"referral {name}"] = referral[f"float_{name}"], referral[name]
    whose = "Before it was adapted, on" if "adaptation" in figures else "On"
    print(f"{whose} {figures['images']:,} validation images, against the float network:")
    rows = [(name, f"{a:.3f}", f"{b:.3f}", f"{b - a:+.3f}") for name, (a, b) in pairs.items()]
    print_table([("", "float", card.precision, "gap"), *rows], indent="  ")
    same = f"label on {figures['agreement']:.1%}"
    if referral:
        same += (
            f", `refer` on {figures['refer_agreement']:.1%}"
            f" and `in_scope` on {figures['in_scope_agreement']:.1%}"
        )
    print(
        f"  The same {same}; divergence {figures['divergence_nats']:.4f} nats.\n"
        f"  {xnnpack_line(figures['xnnpack_partitions'], figures['ops_outside_xnnpack'])}"
    )
    if referral:
        print("The referral by source. These images set its threshold, so they are no test of it:")
        header = ("", "malignant", "sensitivity (95% interval)", "benign", "specificity")
        sources = figures["referral_by_source"].items()
        print_table([header, *(_source_row(*source) for source in sources)], indent="  ")


def xnnpack_line(partitions: int, outside: Sequence[str]) -> str:
    kinds = ", ".join(f"{outside.count(kind)} {kind}" for kind in sorted(set(outside)))
    return f"XNNPACK partitions: {partitions}. Operations outside it: {kinds or 'none'}."


def _source_row(name: str, figures: Mapping[str, Any]) -> tuple[object, ...]:
    sensitivity = specificity = "-"
    if figures["malignant_images"]:
        low, high = figures["sensitivity_interval"]
        sensitivity = f"{figures['sensitivity']:.3f} ({low:.3f}-{high:.3f})"
    if figures["benign_images"]:
        specificity = f"{figures['specificity']:.3f}"
    return name, figures["malignant_images"], sensitivity, figures["benign_images"], specificity


def _in_words(value: object) -> object:
    if isinstance(value, dict):
        value = [f"{key} {each}" for key, each in value.items()]
    return ", ".join(map(str, value)) if isinstance(value, list) else value
