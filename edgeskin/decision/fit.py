"""`fit_decision`: everything that follows the logits in a model file, for convert and adapt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from scipy.special import softmax
from threadpoolctl import threadpool_limits

from edgeskin.arrays import Flags, Floats
from edgeskin.decision.feature_statistics import STATISTICS_FILE, FeatureStatistics
from edgeskin.decision.heat_map import HEAT_MAP, heat_map_ops
from edgeskin.decision.inputs import NO_CLASS, Evidence, Images, Network, Validation
from edgeskin.decision.probabilities import PROBABILITIES, probability_ops
from edgeskin.decision.referral import REFER_SENSITIVITY, Referral, fit_referral
from edgeskin.decision.scope import SCOPE, fit_scope
from edgeskin.metrics.temperature import fit_temperature
from edgeskin.model_file.graph import Graph


def _scope_ops(evidence: Evidence) -> Graph:
    return fit_scope(evidence.network, evidence.training, evidence.validation.images)


# Each output's name, and what fits its float operations. The last of them has the output's name
# and the shape [1, N]. Apps read the first two outputs by position, so add a new one at the end.
Outputs = Mapping[str, Callable[[Evidence], Graph]]
OUTPUTS: Outputs = {PROBABILITIES: probability_ops, SCOPE: _scope_ops, HEAT_MAP: heat_map_ops}


@dataclass(frozen=True)
class Given:
    """The parts of a decision that `adapt` brings, because they must respect the parent model."""

    temperature: float
    referral: Referral
    attachments: Mapping[str, bytes]


@dataclass(frozen=True)
class Decision:
    temperature: float  # already applied in `ops`
    referral: Referral
    ops: Graph  # float operations, to be written after the network's body
    outputs: list[str]  # their names, in the file's order
    attachments: dict[str, bytes]  # further files for the model's archive, by name


def fit_decision(
    network: Network,
    training: Images,
    validation: Validation,
    sensitivity: float = REFER_SENSITIVITY,
    outputs: Outputs = OUTPUTS,
    given: Given | None = None,
) -> Decision:
    """Fit the temperature, the referral threshold and the outputs. `training` may be a sample."""
    # NumPy's idle threads would spin on the cores that run the network.
    with threadpool_limits(1, "blas"):
        given = given or _from_validation(network.malignant, validation, sensitivity)
        evidence = Evidence(network, training, validation, given.temperature)
        ops = [op for fit in outputs.values() for op in fit(evidence)]
    return Decision(given.temperature, given.referral, ops, list(outputs), dict(given.attachments))


def _from_validation(malignant: Flags, validation: Validation, sensitivity: float) -> Given:
    truth, answers = validation.truth, validation.answers
    known = truth.labels != NO_CLASS
    temperature = fit_temperature(answers.logits[known], truth.labels[known])
    scores, float_scores = malignancy(answers.logits / temperature, malignant), None
    if validation.float_logits is not None:
        float_scores = malignancy(validation.float_logits / temperature, malignant)
    statistics = FeatureStatistics.of(answers.features, truth)
    return Given(
        temperature,
        fit_referral(scores, truth, sensitivity, float_scores),
        {STATISTICS_FILE: statistics.to_bytes()} if statistics else {},
    )


def malignancy(logits: Floats, malignant: Flags) -> Floats:
    """The summed probability of the malignant classes, from tempered `[images, classes]`."""
    scores: Floats = softmax(logits.astype(float), axis=1) @ malignant
    return scores
