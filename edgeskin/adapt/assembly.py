"""The adapted model's graph: the parent's body, the new last layer, and the outputs."""

from dataclasses import replace

import numpy as np

from edgeskin.adapt.clinic import Clinic
from edgeskin.adapt.clinic_fit import ClinicFit, patient_folds
from edgeskin.adapt.parent import Parent
from edgeskin.adapt.scope import ENOUGH_IN_SCOPE, widened_scope
from edgeskin.arrays import Flags, Floats
from edgeskin.data.cache import CachedImages
from edgeskin.decision.fit import OUTPUTS, Given, fit_decision
from edgeskin.decision.inputs import Answers, Evidence, Validation
from edgeskin.decision.scope import SCOPE
from edgeskin.edge_runtime.card import ModelCard
from edgeskin.model_file.graph import Graph, needed_for
from edgeskin.model_file.model import ModelFile
from edgeskin.progress import SILENT, Progress

_MAX_SCOPE_IMAGES = 300  # for fitting the scope, and as many again for its threshold


def images_of(
    clinic: Clinic, card: ModelCard, chosen: Flags | None = None, progress: Progress = SILENT
) -> CachedImages:
    """The clinic's photos, or the `chosen` ones, as the model's input."""
    records = clinic.records if chosen is None else np.array(clinic.records, object)[chosen]
    pictures = [(record.sample.image, record.digest) for record in records]
    return CachedImages(pictures, card.image_size_px, progress, framing=card.framing)


def scope_ops(model: ModelFile, parent: Parent) -> Graph:
    """The operations that the model's scope adds to its body."""
    body = {op.name for op in parent.network.body}
    return [op for op in needed_for(model.graph, [SCOPE]) if op.name not in body]


def adapted_file(
    model: ModelFile,
    parent: Parent,
    clinic: Clinic,
    answers: Answers,
    fit: ClinicFit,
    scope_scores: Floats,
) -> ModelFile:
    """`model` with the fit applied. `answers` and `scope_scores` are its own, for the clinic."""
    network = parent.with_layer(fit.layer) if fit.layer else parent.network
    halves = patient_folds(clinic.truth, clinic.groups, 2)
    training, held_out = (_thinned(halves == half) for half in range(2))

    def scope(evidence: Evidence) -> Graph:
        own = scope_ops(model, parent)
        if np.mean(scope_scores >= model.card.scope_threshold) >= ENOUGH_IN_SCOPE:
            return own
        return widened_scope(own, scope_scores[held_out], evidence)

    validation = Validation(
        images_of(clinic, model.card, held_out),
        clinic.truth.subset(held_out),
        answers.subset(held_out),
    )
    decision = fit_decision(
        network,
        images_of(clinic, model.card, training),
        validation,
        outputs={**OUTPUTS, SCOPE: scope},
        # The parent's feature statistics still hold, since only the last layer changes.
        given=Given(fit.temperature, fit.referral, model.attachments),
    )
    card = replace(
        model.card,
        outputs=decision.outputs,
        temperature=decision.temperature,
        refer_threshold=decision.referral.threshold,
    )
    graph = [*network.body, *decision.ops]
    return ModelFile(graph, network.int8, card, model.seen, decision.attachments)


def _thinned(chosen: Flags) -> Flags:
    step = -(-int(chosen.sum()) // _MAX_SCOPE_IMAGES)
    return np.asarray(chosen & (chosen.cumsum() % step == 0))
