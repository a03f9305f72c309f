"""The stages of a conversion, in order."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from edgeskin.arrays import Floats, Pixels
from edgeskin.convert.describe import make_card
from edgeskin.convert.float_graph.from_keras import from_keras as prepare
from edgeskin.convert.int8.quantize import balance, quantize
from edgeskin.convert.verify import layer_errors, verify
from edgeskin.data.cache import CachedImages
from edgeskin.data.sample import TRAIN, VALIDATION
from edgeskin.decision.fit import fit_decision
from edgeskin.decision.inputs import Network, Truth, Validation
from edgeskin.edge_runtime.card import ModelCard
from edgeskin.edge_runtime.litert import delegation, load_interpreter
from edgeskin.edge_runtime.runner import Runner
from edgeskin.errors import EdgeSkinError
from edgeskin.model_file.graph import Graph
from edgeskin.model_file.model import ModelFile
from edgeskin.model_file.quantized import Quantized
from edgeskin.model_file.writer import write_tflite
from edgeskin.models.backend import tf
from edgeskin.models.network import normalise
from edgeskin.progress import Progress
from edgeskin.train.batches import cached, labels_of
from edgeskin.train.recipes import Budget
from edgeskin.train.run import Member, Run
from edgeskin.train.validation import BATCH_SIZE, forward
from edgeskin.train.weights import load_network

_CALIBRATION_PIXELS = 140 * 224 * 224  # All of their activations are in memory at once.
_MAX_CALIBRATION_IMAGES = 280
_SCOPE_IMAGES = 700
_WORST_LAYERS = 3


def class_balanced(members: list[Member], count: int) -> list[Member]:
    """`count` members, taking from each class in turn, in an order fixed by their content."""
    turns: Counter[int] = Counter()
    ranked = []
    for member in sorted(members, key=lambda member: member.digest):
        ranked.append((turns[member.label], member))
        turns[member.label] += 1
    return [member for _, member in sorted(ranked, key=lambda pair: pair[0])[:count]]


class Converter:
    def __init__(self, run: Run, members: dict[str, list[Member]], progress: Progress) -> None:
        self._run, self._members, self._progress = run, members, progress
        self._size_px = run.config.image_size_px
        self._validation = self._images(members[VALIDATION])
        self._sample = self._images(class_balanced(members[TRAIN], _SCOPE_IMAGES))
        self._truth = labels_of(members[VALIDATION])
        self.network = load_network(run)
        self.graph = prepare(self.network)
        batches = self._tracked("Running the float network", self._validation)
        self._float_logits = self._finite(forward(self.network)(map(normalise, batches)))

    def calibration_images(self, part: int = 0) -> tf.Tensor:
        """Each part holds other images, if there are enough."""
        count = min(_CALIBRATION_PIXELS // self._size_px**2, _MAX_CALIBRATION_IMAGES)
        count = min(max(count, len(self._run.config.classes)), len(self._sample))
        return normalise(
            self._sample.take(np.arange(part * count, (part + 1) * count) % len(self._sample))
        )

    def quantized(self) -> Quantized:
        # Equalised channels all just fit on their own images, so the ranges are set on others.
        images, others = self.calibration_images(), self.calibration_images(1)
        self._progress.note("Calibrating int8 on a class-balanced sample of training images.")
        # NumPy's idle threads would spin on the cores that TensorFlow needs next.
        with threadpool_limits(1, "blas"):
            return quantize(balance(self.graph, others), images)

    def fine_tuned(self, model: Quantized, budget: Budget) -> Quantized:
        from edgeskin.convert.int8.qat import fine_tune

        training = self._images(self._members[TRAIN]), labels_of(self._members[TRAIN])
        validation = self._validation, self._truth, self._float_logits
        return fine_tune(model, self.network, training, validation, budget, self._progress)

    def export(
        self, precision: str, malignant: tuple[str, ...], int8: Quantized | None, *, qat: bool
    ) -> tuple[bytes, ModelCard]:
        """The whole file and its card. A damaged file is an error."""
        run, classes = self._run, self._run.config.classes
        body = int8.graph if int8 else _halved(self.graph) if precision == "float16" else self.graph
        is_malignant, validation = np.isin(classes, malignant), self._members[VALIDATION]
        network = Network(body, int8, self._size_px, is_malignant)
        answers = network.answer(self._tracked(f"Running the {precision} model", self._validation))
        self._finite(answers.logits)
        truth = Truth(
            self._truth,
            is_malignant[self._truth],
            np.array([member.group for member in validation]),
            [f"{member.source} {member.kind}".strip() for member in validation],
        )
        self._progress.note("Fitting the temperature, referral threshold, scope and heat map.")
        decision = fit_decision(
            network, self._sample, Validation(self._validation, truth, answers, self._float_logits)
        )
        temperature, graph = decision.temperature, [*body, *decision.ops]
        model = write_tflite(graph, self._size_px, decision.outputs, int8)

        probabilities, *_ = self._outputs("Verifying", model, self._validation)
        float_probabilities = softmax(self._float_logits / temperature, axis=1)
        verification = verify(
            classes,
            probabilities,
            float_probabilities,
            self._truth,
            truth.lesions,
            delegation(load_interpreter(model, 1, "The converted model")),
        )
        if damage := verification.damage():
            raise EdgeSkinError(
                f"The {precision} model of {run.path} is damaged, and was not written: {damage}. "
                + self._remedy(int8, qat=qat)
            )
        threshold = decision.referral.threshold
        parameters = self.network.count_params()
        card = make_card(
            run, model, precision, parameters, malignant, temperature, threshold, qat, verification
        )
        trained, tuned = run.seen()
        seen = trained if card.leaky_split else trained | tuned
        card = replace(card, outputs=decision.outputs)
        return ModelFile(graph, int8, card, seen, decision.attachments).assemble()

    def _finite(self, outputs: Floats) -> Floats:
        if not np.isfinite(outputs).all():
            raise EdgeSkinError(
                f"{self._run.path} gives outputs that are not numbers. Train it again."
            )
        return outputs

    def _remedy(self, int8: Quantized | None, *, qat: bool) -> str:
        if int8 is None:
            return "Convert it without --float16, or train it again."
        errors = layer_errors(int8, self.calibration_images()[:BATCH_SIZE])
        worst = ", ".join(
            f"{name} ({errors[name]:.0%} noise)" for name in list(errors)[:_WORST_LAYERS]
        )
        remedy = "Give --qat more --minutes" if qat else "Add --qat"
        return f"The worst layers are {worst}. {remedy}, or use --float16."

    def _images(self, members: list[Member]) -> CachedImages:
        try:
            return cached(members, self._run.config, self._progress)
        except EdgeSkinError as error:
            if all(member.image.path.exists() for member in members):
                raise
            raise EdgeSkinError(
                f"Images of {self._run.path} are no longer in {', '.join(self._run.config.data)}. "
                "Name the dataset's new place with --data."
            ) from error

    def _tracked(self, task: str, images: CachedImages) -> Iterator[Pixels]:
        return self._progress.track(task, images.batches(BATCH_SIZE), -(-len(images) // BATCH_SIZE))

    def _outputs(self, task: str, model: bytes, images: CachedImages) -> list[Floats]:
        outputs = Runner(model).run_all(self._tracked(task, images))
        return [output.reshape(len(images), -1) for output in outputs]


def _halved(graph: Graph) -> Graph:
    return [replace(op, kernel=op.kernel.astype(np.float16)) if op.weighted else op for op in graph]
