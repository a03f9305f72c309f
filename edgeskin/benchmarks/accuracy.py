"""Everything that is measured of one model on one set of images, as a result file stores it."""

from dataclasses import dataclass
from typing import Literal

from edgeskin.benchmarks.comparison import Comparison
from edgeskin.benchmarks.metrics import Metrics
from edgeskin.benchmarks.mistakes import Mistake
from edgeskin.benchmarks.referral import Diagnosis, OperatingPoint, PerThousand
from edgeskin.benchmarks.stress import StressResult
from edgeskin.benchmarks.subgroups import Subgroup


@dataclass(frozen=True, kw_only=True)
class Accuracy(Metrics):
    summary: str  # `counts` as a sentence
    diagnoses: list[Diagnosis]
    data: str  # the dataset's folder, without its path; several are joined by " + "
    data_title: str  # the same, with its parent folder if it has a name such as "test"
    data_classes: dict[str, int]  # of the whole dataset
    # Equal for results on the same images with the same labels. Only those can be compared.
    images_sha256: str | None
    images: int  # of classes that the model has; `counts` has all that were scored
    lesions: int  # the independent groups among `images`: single images, if there are no ids
    groups: int  # the same, among all that were scored
    grouped_by: Literal["patients", "lesions"] | None  # None: the images have no such ids
    leaky: bool  # The model was split by image, so these figures are too good.
    seen_unknown: bool  # It is someone else's model, which may have been trained on these images.
    in_scope: float  # the fraction of images
    left_out: dict[str, int]  # Its "unknown_class" are left out of the class figures only.
    unmatched_labels: dict[str, int]  # those images, by label
    class_names: dict[str, str]  # the full name of each class, the model's and the dataset's
    refer_threshold: float | None  # None for an ensemble or folds, whose members have their own
    referral_curve: list[OperatingPoint]
    per_1000_patients: PerThousand | None  # None unless a prevalence was given
    subgroups: dict[str, list[Subgroup]]
    comparisons: list[Comparison]  # with each model that was scored in the same call
    stress: list[StressResult]  # empty unless it was asked for
    mistakes: list[Mistake]  # empty unless thumbnails were asked for
