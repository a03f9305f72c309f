"""The stages of a conversion, in order."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from edgeskin.arrays import Floats, Pixels
from edgeskin.convert.describe import make_card
from edgeskin.convert.fuse import prepare
from edgeskin.convert.int8.quantize import balance, quantize
from edgeskin.convert.verify import layer_errors, verify
from edgeskin.data.cache import CachedImages
from edgeskin.data.sample import TRAIN, VALIDATION
from edgeskin.decision.referral import PROBABILITIES, probability_ops, refer_threshold
from edgeskin.decision.scope import SCOPE, TEXTURE, fit_scope, texture_op
from edgeskin.edge_runtime.card import ModelCard
from edgeskin.edge_runtime.litert import delegation, load_interpreter
from edgeskin.edge_runtime.runner import Runner
from edgeskin.errors import EdgeSkinError
from edgeskin.metrics.temperature import fit_temperature
from edgeskin.model_file.graph import LOGITS, Graph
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
        logits = self._float_logits  # A float file gives the network's own.
        if int8:
            probe = write_tflite(body, self._size_px, (LOGITS,), int8)
            (logits,) = self._outputs("Fitting the temperature", probe, self._validation)
        temperature = fit_temperature(logits, self._truth)
        graph = [*body, *probability_ops(body[-1], temperature), *self._scope(body, int8)]
        model = write_tflite(graph, self._size_px, (PROBABILITIES, SCOPE), int8)

        probabilities, _ = self._outputs("Verifying", model, self._validation)
        float_probabilities = softmax(self._float_logits / temperature, axis=1)
        verification = verify(
            classes,
            probabilities,
            float_probabilities,
            self._truth,
            np.array([member.group for member in self._members[VALIDATION]]),
            delegation(load_interpreter(model, 1, "The converted model")),
        )
        if damage := verification.damage():
            raise EdgeSkinError(
                f"The {precision} model of {run.path} is damaged, and was not written: {damage}. "
                + self._remedy(int8, qat=qat)
            )
        is_malignant = np.isin(classes, malignant)
        threshold = refer_threshold(
            probabilities @ is_malignant,
            float_probabilities @ is_malignant,
            is_malignant[self._truth],
        )
        parameters = self.network.count_params()
        card = make_card(
            run, model, precision, parameters, malignant, temperature, threshold, qat, verification
        )
        trained, tuned = run.seen()
        seen = trained if card.leaky_split else trained | tuned
        return ModelFile(graph, int8, card, seen).assemble()

    def _scope(self, body: Graph, int8: Quantized | None) -> Graph:
        self._progress.note("Fitting the scope score.")
        texture = texture_op(self.graph, self._size_px)
        early = body[: [op.name for op in body].index(texture.inputs[0]) + 1]
        probe = Runner(write_tflite([*early, texture], self._size_px, (TEXTURE,), int8))

        def textures(batches: Iterable[Pixels]) -> Floats:
            return self._finite(probe.run_all(batches)[0]).reshape(-1, texture.shape[-1])

        with threadpool_limits(1, "blas"):
            return [texture, *fit_scope(textures, self._sample, self._validation)]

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
                f"Images of {self._run.path} are no longer in {self._run.config.data}. "
                "Name the dataset's new place with --data."
            ) from error

    def _tracked(self, task: str, images: CachedImages) -> Iterator[Pixels]:
        return self._progress.track(task, images.batches(BATCH_SIZE), -(-len(images) // BATCH_SIZE))

    def _outputs(self, task: str, model: bytes, images: CachedImages) -> list[Floats]:
        outputs = Runner(model).run_all(self._tracked(task, images))
        return [output.reshape(len(images), -1) for output in outputs]


def _halved(graph: Graph) -> Graph:
    return [replace(op, kernel=op.kernel.astype(np.float16)) if op.weighted else op for op in graph]
