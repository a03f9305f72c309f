"""Checks on the float network and its graph, before anything is built on them."""

import numpy as np

from edgeskin.arrays import Floats, Pixels
from edgeskin.convert.source import Source
from edgeskin.decision.inputs import NO_CLASS, Truth
from edgeskin.edge_runtime.runner import Runner
from edgeskin.errors import EdgeSkinError
from edgeskin.metrics import confusion as cm
from edgeskin.model_file.graph import Graph
from edgeskin.model_file.writer import write_tflite
from edgeskin.progress import Progress

PROOF_IMAGES = 16
# Float32's own rounding, through a few hundred layers, stays far below these.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 2e-3, 1e-4
_MAX_ACCURACY_GAP, _FLIPPED_IMAGES = 0.1, 4
_NEAR_CHANCE = 0.1


def prove_equal(graph: Graph, pixels: Pixels, logits: Floats, name: object) -> None:
    """Stop unless the graph, written as a float file and run by LiteRT, gives these logits."""
    file = write_tflite(graph, pixels.shape[1], [graph[-1].name])
    ours = Runner(file).run_all([pixels])[0].reshape(logits.shape)
    # Softmax ignores what all of an image's logits have in common.
    ours, theirs = (each - each.mean(axis=1, keepdims=True) for each in (ours, logits))
    error = float(np.abs(ours - theirs).max())
    if not error <= _RELATIVE_TOLERANCE * np.abs(theirs).max() + _ABSOLUTE_TOLERANCE:
        raise EdgeSkinError(
            f"The graph that edgeskin made of {name} is not the same network: their logits differ "
            f"by up to {error:.3g}. Nothing was written. Use other layers, and report this fault."
        )


def require_finite(logits: Floats, name: object) -> None:
    if not np.isfinite(logits).all():
        raise EdgeSkinError(f"{name} gives outputs that are not numbers. Train it again.")


def check_accuracy(source: Source, logits: Floats, truth: Truth, progress: Progress) -> None:
    """Damaged weights, or a wrong account of a float file, show as a network that scores badly."""
    known = truth.labels != NO_CLASS
    matrix = cm.confusion(truth.labels[known], logits[known].argmax(axis=1), logits.shape[1])
    score, earlier = cm.balanced_accuracy(matrix), source.trained_balanced_accuracy
    if earlier is not None and earlier - score > _MAX_ACCURACY_GAP + _FLIPPED_IMAGES / len(logits):
        raise EdgeSkinError(
            f"{source.path} is damaged: its balanced accuracy on the validation images was "
            f"{earlier:.2f} and is now {score:.2f}. Restore it from a copy, or train again."
        )
    if score < 1 / len(set(truth.labels[known])) + _NEAR_CHANCE:
        remedy = "Train it for longer."
        if source.path.is_file():
            remedy = "Check --mean, --std and the order of --labels."
        progress.note(
            f"{source.path} is little better than chance on these images: its balanced accuracy "
            f"is {score:.2f}. {remedy}"
        )
