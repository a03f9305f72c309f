"""Widening a model's scope to a clinic's photos.

The parent's scope stays as it is, so nothing that it accepted is lost. A second one is fitted to
the clinic's photos, against the same decoys, and a picture is in scope if either accepts it. The
second is drawn no wider than those photos need, because all further room would let junk in.
"""

import math
from dataclasses import replace
from itertools import count

import numpy as np

from edgeskin.arrays import Floats
from edgeskin.decision.fit import OUTPUTS
from edgeskin.decision.inputs import Evidence
from edgeskin.decision.scope import SCOPE, SCOPE_THRESHOLD
from edgeskin.model_file.graph import Graph, Op, affine

ENOUGH_IN_SCOPE = 0.97  # A parent that accepts this fraction of the photos keeps its scope.
_REFUSED_FRACTION = 0.01
_SLACK = 0.01  # in score, so that rounding does not lose the photo that set the threshold
_BATCH_SIZE = 16


def widened_scope(parent: Graph, parent_scores: Floats, evidence: Evidence) -> Graph:
    """`parent` is the present scope's operations; its scores are for the validation images."""
    clinic, images = OUTPUTS[SCOPE](evidence), evidence.validation.images
    (scores,) = evidence.network.tensors([SCOPE], images.batches(_BATCH_SIZE), clinic)
    # The photos that only the new scope can let in. If these have none, then all stand for them.
    refused = parent_scores < SCOPE_THRESHOLD
    needing = np.sort(scores[refused | ~refused.any(), 0])
    # On average, k / (n + 1) of new photos score under the k-th lowest of n.
    lowest = needing[min(int(_REFUSED_FRACTION * len(images)), len(needing) - 1)]
    return _either(parent, clinic, max(float(lowest) - _SLACK - SCOPE_THRESHOLD, 0))


def _either(parent: Graph, clinic: Graph, handicap: float) -> Graph:
    """The operations of max(parent, clinic - handicap). Each graph ends by flattening its score."""
    taken = {op.name for op in parent}
    prefixes = (f"{SCOPE}.clinic{number}" for number in count(1))
    prefix = next(each for each in prefixes if f"{each}.either" not in taken)
    names = {op.name: prefix + op.name.removeprefix(SCOPE) for op in clinic}
    clinic = [
        replace(op, name=names[op.name], inputs=tuple(names.get(x, x) for x in op.inputs))
        for op in clinic
    ]
    (old,), (new,), one = parent[-1].inputs, clinic[-1].inputs, (1, 1, 1)
    # max(a, b) is a + relu(b - a).
    return [
        *parent[:-1],
        *clinic[:-1],
        affine(f"{prefix}.negated", old, one, -1, -handicap),
        Op("add", f"{prefix}.lead", (new, f"{prefix}.negated"), one, clamp=(0, math.inf)),
        Op("add", f"{prefix}.either", (old, f"{prefix}.lead"), one),
        replace(parent[-1], inputs=(f"{prefix}.either",)),
    ]
