"""A result, and reading back what `bench --json` wrote, here or on another device."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from edgeskin.benchmarks.accuracy import Accuracy
from edgeskin.benchmarks.migrations import from_format_1
from edgeskin.benchmarks.referral import checked_prevalence, per_thousand
from edgeskin.benchmarks.timed_photo import TimedPhoto
from edgeskin.benchmarks.timing import Timing
from edgeskin.edge_runtime.device import Device, PiState
from edgeskin.edge_runtime.litert import Delegation
from edgeskin.errors import EdgeSkinError
from edgeskin.stored import Format, read_json

FORMAT_VERSION = 2
_MAX_BYTES = 100_000_000
_REMEDY = "Write a result file with `edgeskin bench --json > FILE`."


@dataclass(frozen=True)
class BenchResult:
    model: str
    sha256: str  # of the file: it joins one model's results from several devices
    architecture: str | None  # None: not an edgeskin model
    precision: str | None
    size_mb: float
    parameters: int
    multiply_adds: int  # of one inference
    xnnpack: Delegation | None  # None for an ensemble
    device: Device
    image_size_px: int | None = None
    training: dict[str, Any] = field(default_factory=dict)  # from the card
    accuracy: Accuracy | None = None
    timings: list[Timing] = field(default_factory=list)
    pi: PiState | None = None
    warnings: list[str] = field(default_factory=list)
    # A cross-validation has the size and timings of its first fold. An ensemble is not timed.
    kind: Literal["model", "ensemble", "cross-validation"] = "model"
    members: list[str] = field(default_factory=list)  # the SHA-256 of each of its files
    inferences_per_photo: int = 1  # 8 with `--average`
    # These three are None in a format-1 result, which did not record them.
    date: str | None = None  # of the measurement, as YYYY-MM-DD
    quick: bool | None = None  # timed more briefly than MLPerf Mobile's rule asks
    photo: TimedPhoto | None = None  # on which photo to answer was timed
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        if accuracy := self.accuracy:
            sides = {len(accuracy.confusion), *map(len, accuracy.confusion)}
            if sides != {len(accuracy.classes)} or not any(accuracy.data_classes.values()):
                raise ValueError("its counts do not match its classes")


_FORMAT = Format(BenchResult, FORMAT_VERSION, {1: from_format_1}, _REMEDY)


def read_results(path: Path | str, *, thumbnails: bool = False) -> list[BenchResult]:
    """Any patients' pictures in the file are dropped, unless `thumbnails` asks for them."""
    entries = read_json(Path(path), _REMEDY, _MAX_BYTES)
    if not (isinstance(entries, list) and entries):
        raise EdgeSkinError(f"{path} is not a result file: it lists no results. {_REMEDY}")
    results = [_FORMAT.load(entry, path) for entry in entries]
    return results if thumbnails else [with_accuracy(each, mistakes=[]) for each in results]


def at_prevalence(results: Sequence[BenchResult], prevalence: float) -> list[BenchResult]:
    """The results, with their referrals and misses per 1,000 patients at this prevalence."""
    checked_prevalence(prevalence, prevalence)
    return [
        with_accuracy(r, per_1000_patients=r.accuracy and per_thousand(r.accuracy, prevalence))
        for r in results
    ]


def with_accuracy(result: BenchResult, **changes: Any) -> BenchResult:
    """A copy with these fields of its accuracy changed, if it has one."""
    return replace(result, accuracy=result.accuracy and replace(result.accuracy, **changes))
