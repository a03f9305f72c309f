"""The output "probabilities": the softmax of the logits, after temperature scaling."""

from edgeskin.decision.inputs import Evidence
from edgeskin.model_file.graph import Graph, Op, affine

PROBABILITIES = "probabilities"


def probability_ops(evidence: Evidence) -> Graph:
    """Always in float: an int8 softmax has steps of 1/256, too coarse for a threshold."""
    logits = evidence.network.body[-1]
    count = logits.shape[-1]
    return [
        affine("logits.tempered", logits.name, logits.shape, 1 / evidence.temperature),
        Op("flatten", "logits.flat", ("logits.tempered",), (count,)),
        Op("softmax", PROBABILITIES, ("logits.flat",), (count,)),
    ]
