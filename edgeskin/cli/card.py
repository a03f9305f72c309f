from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from edgeskin.cli import options
from edgeskin.cli.terminal import print_json, print_table

if TYPE_CHECKING:
    from edgeskin.edge_runtime.card import ModelCard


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
            ("input", f"{size}x{size} RGB bytes: the photo's centre square"),
            ("classes", ", ".join(found.classes)),
            ("refers at", f"{' + '.join(found.malignant) or 0} >= {found.refer_threshold:.3f}"),
            *((key.replace("_", " "), value) for key, value in found.training.items()),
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
    print(f"On {figures['images']:,} validation images, against the float network:")
    rows = [(name, f"{a:.3f}", f"{b:.3f}", f"{b - a:+.3f}") for name, (a, b) in pairs.items()]
    print_table([("", "float", card.precision, "gap"), *rows], indent="  ")
    print(
        f"  The same label on {figures['agreement']:.1%}; "
        f"divergence {figures['divergence_nats']:.4f} nats.\n"
        f"  {xnnpack_line(figures['xnnpack_partitions'], figures['ops_outside_xnnpack'])}"
    )


def xnnpack_line(partitions: int, outside: Sequence[str]) -> str:
    kinds = ", ".join(f"{outside.count(kind)} {kind}" for kind in sorted(set(outside)))
    return f"XNNPACK partitions: {partitions}. Operations outside it: {kinds or 'none'}."
