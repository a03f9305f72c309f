"""What a decision is fitted on: a network, and its answers for labelled images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Protocol

from edgeskin.arrays import Flags, Floats, Labels, Pixels
from edgeskin.edge_runtime.runner import Runner
from edgeskin.model_file.graph import Graph, Op, needed_for
from edgeskin.model_file.quantized import Quantized
from edgeskin.model_file.writer import write_tflite

NO_CLASS = -1  # the label of an image whose class the network does not have


class Images(Protocol):
    """Square images of one size, as `CachedImages` holds them."""

    size_px: int

    def __len__(self) -> int: ...
    def take(self, indices: Iterable[int]) -> Pixels: ...
    def batches(self, size: int) -> Iterable[Pixels]: ...


@dataclass(frozen=True)
class Answers:
    """A network's outputs, with a row for each image."""

    logits: Floats  # [images, classes], before the temperature
    features: Floats  # [images, width]: what the last layer reads

    def subset(self, chosen: Flags) -> "Answers":
        return Answers(self.logits[chosen], self.features[chosen])


@dataclass(frozen=True)
class Network:
    """A graph whose last operation gives the logits."""

    body: Graph
    int8: Quantized | None  # None: a float network
    size_px: int
    malignant: Flags  # [classes]

    def answer(self, batches: Iterable[Pixels]) -> Answers:
        """Run the network, exactly as its file will, on batches of `[count, size, size, 3]`."""
        last = self.body[-1]
        return Answers(*self.tensors((last.name, last.inputs[0]), batches))

    def tensors(
        self, names: Sequence[str], batches: Iterable[Pixels], extra: Sequence[Op] = ()
    ) -> list[Floats]:
        """The named outputs of the body or of `extra` float operations, as `[images, values]`."""
        probe = write_tflite(
            needed_for([*self.body, *extra], names), self.size_px, names, self.int8
        )
        return [output.reshape(len(output), -1) for output in Runner(probe).run_all(batches)]


@dataclass(frozen=True)
class Truth:
    """What is known of each validation image. Every field has one entry for each image."""

    labels: Labels  # the class index, or NO_CLASS
    malignant: Flags
    lesions: Labels  # equal for the images of one lesion (or, failing that, of one patient)
    sources: Sequence[str]  # the clinic and the kind of image, such as "rosendahl dermoscopy"

    def subset(self, chosen: Flags) -> "Truth":
        sources = list(compress(self.sources, chosen))
        return Truth(self.labels[chosen], self.malignant[chosen], self.lesions[chosen], sources)


@dataclass(frozen=True)
class Validation:
    """Images that the weights were not fitted to, and the network's answers for them."""

    images: Images
    truth: Truth
    answers: Answers
    float_logits: Floats | None = None  # of the network before quantization, if there is one


@dataclass(frozen=True)
class Evidence:
    """All that the operations of an output may be fitted on."""

    network: Network
    training: Images
    validation: Validation
    temperature: float
