"""A result's opening fields: what the model is, before anything is measured."""

import datetime
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edgeskin.benchmarks.cost import count_arithmetic
from edgeskin.benchmarks.options import BenchOptions
from edgeskin.benchmarks.results import BenchResult
from edgeskin.edge_runtime.card import read_card
from edgeskin.edge_runtime.device import describe_device
from edgeskin.edge_runtime.litert import delegation, load_interpreter, read_model

_VIEWS = 8  # flips and quarter turns


def describe_file(path: Path, options: BenchOptions) -> BenchResult:
    content = read_model(path)
    card = read_card(content, path)
    side_px = options.free_side_px
    interpreter = load_interpreter(content, options.threads or 1, path, free_side_px=side_px)
    shapes = [tensor["shape_signature"][1:] for tensor in interpreter.get_input_details()]
    free = any(len(shape) == 3 and -1 in shape for shape in shapes)
    warnings, counted = [], interpreter
    if free:
        # XNNPACK keeps the inner tensors' new shapes to itself.
        counted = load_interpreter(content, 1, path, free_side_px=side_px, xnnpack=False)
        warnings.append(
            f"It takes pictures of any size, and was given {side_px}x{side_px} pixels. "
            "Choose another size with --image-size."
        )
    elif any(-1 in shape for shape in shapes):
        warnings.append("Its input is not a picture and has a free length, so it was timed on 1.")
    parameters, multiply_adds = count_arithmetic(counted)
    return BenchResult(
        model=str(path),
        sha256=hashlib.sha256(content).hexdigest(),
        architecture=card.architecture if card else None,
        precision=card.precision if card else None,
        size_mb=len(content) / 1e6,
        parameters=card.parameters if card else parameters,
        multiply_adds=multiply_adds,
        xnnpack=delegation(interpreter),
        device=describe_device(),
        image_size_px=card.image_size_px if card else side_px if free else None,
        training=card.training if card else {},
        warnings=warnings,
        inferences_per_photo=_VIEWS if card and options.average else 1,
        date=datetime.date.today().isoformat(),
    )


def describe_ensemble(rule: str, members: Sequence[BenchResult]) -> BenchResult:
    return replace(
        _joined(rule, members),
        model=f"ensemble ({rule})",
        kind="ensemble",
        architecture="+".join(str(member.architecture) for member in members),
        precision="+".join(sorted({str(member.precision) for member in members})),
        size_mb=sum(member.size_mb for member in members),
        parameters=sum(member.parameters for member in members),
        multiply_adds=sum(member.multiply_adds for member in members),
        xnnpack=None,
        image_size_px=None,
        training={},
    )


def describe_folds(folds: Sequence[BenchResult], missing: int) -> BenchResult:
    """It keeps the first fold's path, size and arithmetic."""
    return replace(
        _joined("folds", folds),
        kind="cross-validation",
        training={key: value for key, value in folds[0].training.items() if key != "fold"},
        warnings=[f"{missing} of its folds were not named, so their test images are left out."]
        * (missing > 0),
    )


def _joined(how: str, members: Sequence[BenchResult]) -> BenchResult:
    digests = [member.sha256 for member in members]
    digest = hashlib.sha256(" ".join([how, *digests]).encode()).hexdigest()
    return replace(members[0], sha256=digest, members=digests)
