"""Which images must stay on one side of a split."""

import importlib.util
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain

import numpy as np

from edgeskin.data.copies import copy_pairs
from edgeskin.data.ids import numbered_per_patient
from edgeskin.data.inspection import Inspection
from edgeskin.data.sample import Sample, isic_number
from edgeskin.progress import Progress
from edgeskin.union_find import components, sharing

_MIN_REPEAT_SIDE_PX = 128  # Smaller pictures have too few keypoints to confirm a repeat.
_ROBOFLOW_NAME = re.compile(r"(.+)\.rf\.\w+")  # The original's name, then a hash for each copy.


def can_find_repeats() -> bool:
    """Whether this install has OpenCV, which the `bench` and `train` extras bring."""
    return importlib.util.find_spec("cv2") is not None


def link(
    samples: Sequence[Sample], inspections: Sequence[Inspection], progress: Progress
) -> tuple[list[int], list[int], list[int]]:
    """A number for each sample at three levels, each of which includes the one before.

    Samples get the same number if they are: copies of one picture; repeats of it; of one lesion
    or patient. `inspections` describes the first samples. The rest have no readable picture.
    """
    fingerprints = [inspection.fingerprint for inspection in inspections]
    copies = chain(
        sharing(inspection.digest for inspection in inspections),
        sharing(isic_number(sample.image.image_id) for sample in samples),
        copy_pairs(np.stack(fingerprints)) if fingerprints else (),
    )
    pictures = components(len(samples), copies)
    found = chain(
        sharing(map(_roboflow_original, samples)), _repeats(samples, inspections, progress)
    )
    repeats = components(len(samples), chain(enumerate(pictures), found))
    ids = chain(sharing(sample.patient for sample in samples), sharing(_lesion_keys(samples)))
    return pictures, repeats, components(len(samples), chain(enumerate(repeats), ids))


def _repeats(
    samples: Sequence[Sample], inspections: Sequence[Inspection], progress: Progress
) -> list[tuple[int, int]]:
    if not can_find_repeats():
        return []
    from edgeskin.data.repeats import repeat_pairs

    rows = {
        inspection.digest: row
        for row, inspection in enumerate(inspections)
        if inspection.side_px >= _MIN_REPEAT_SIDE_PX
    }
    pairs = repeat_pairs({digest: samples[row].image for digest, row in rows.items()}, progress)
    return [(rows[first], rows[second]) for first, second in pairs]


def _roboflow_original(sample: Sample) -> Hashable:
    match = _ROBOFLOW_NAME.fullmatch(sample.image.image_id)
    return (sample.dataset, sample.written, match[1]) if match else None


def _lesion_keys(samples: Sequence[Sample]) -> Iterator[Hashable]:
    """A clinic may number each patient's lesions from 1. Such numbers must not join patients."""
    ids = defaultdict(list)
    for sample in samples:
        ids[sample.dataset].append((sample.patient, sample.lesion))
    per_patient = {
        dataset
        for dataset, pairs in ids.items()
        if all(patient for patient, _ in pairs) or numbered_per_patient(pairs)
    }
    for sample in samples:
        patient = sample.patient if sample.dataset in per_patient else ""
        yield (patient, sample.lesion) if sample.lesion else None
