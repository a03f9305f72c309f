"""Arranging results for the page.

Results are joined by the model file's content, so a file that was scored on a laptop and timed on
a Pi is one model. Scores stand in one table only if they are of the same images.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from edgeskin.benchmarks.accuracy import Accuracy
from edgeskin.benchmarks.comparison import Comparison
from edgeskin.benchmarks.names import distinct, public_parts
from edgeskin.benchmarks.report.palette import colours
from edgeskin.benchmarks.results import BenchResult
from edgeskin.edge_runtime.device import Device

Key = tuple[str, int]  # a model's SHA-256 and its inferences a photo


@dataclass(frozen=True)
class Model:
    name: str
    number: int  # It labels the model's points in every chart, as does its colour.
    colour: str
    result: BenchResult


@dataclass(frozen=True)
class Cost:
    """What one photo costs on one device, at the fewest threads that were measured."""

    device: str
    latency_ms: float  # the median time of all the inferences that the photo needs
    peak_rss_mb: float | None


@dataclass(frozen=True)
class Row:
    model: Model
    accuracy: Accuracy
    costs: list[Cost]
    warnings: list[str]

    @property
    def caveat(self) -> str:
        """Why its figures may be too good, or ""."""
        if self.accuracy.leaky:
            return "leaky"
        return "may have seen these images" if self.accuracy.seen_unknown else ""


@dataclass(frozen=True)
class Section:
    """The models that were scored on one set of images. Those with a caveat come last."""

    title: str
    rows: list[Row]

    def pairs(self) -> list[tuple[Row, Row, Comparison | None]]:
        """Each pair of models once. None: they were scored in separate calls."""
        found = []
        for index, first in enumerate(self.rows):
            by_digest = {each.other_sha256: each for each in first.accuracy.comparisons}
            for second in self.rows[index + 1 :]:
                ours, theirs = first.model.result, second.model.result
                # A file's digest is the same with and without --average.
                alike = ours.inferences_per_photo == theirs.inferences_per_photo or not (
                    ours.architecture and theirs.architecture
                )
                found.append((first, second, by_digest.get(theirs.sha256) if alike else None))
        return found


@dataclass(frozen=True)
class Report:
    models: list[Model]
    devices: dict[str, Device]  # by name
    timed: dict[str, list[tuple[Model, BenchResult]]]  # by the device's name
    sections: list[Section]


def merge(results: Sequence[BenchResult]) -> Report:
    first: dict[Key, BenchResult] = {}
    for result in results:
        first.setdefault(_key(result), result)
    names = distinct([_names_for(result) for result in first.values()])
    models = {
        key: Model(names[index], index + 1, colours(len(first))[index], result)
        for index, (key, result) in enumerate(first.items())
    }
    machines = list({repr(r.device): r.device for r in results if r.timings}.values())
    devices = dict(zip(distinct(list(map(_device_names, machines))), machines, strict=True))
    timed = {
        name: [(models[_key(r)], r) for r in results if r.timings and r.device == device]
        for name, device in devices.items()
    }
    sets = _by_images(results)
    titles = distinct([_titles(next(iter(each.values()))[1]) for each in sets])
    sections = []
    for title, scored in zip(titles, sets, strict=True):
        rows = [
            Row(models[key], accuracy, _costs(result, timed), result.warnings)
            for key, (result, accuracy) in scored.items()
        ]
        sections.append(Section(title, sorted(rows, key=lambda row: bool(row.caveat))))
    return Report(list(models.values()), devices, timed, sections)


def _key(result: BenchResult) -> Key:
    return result.sha256, result.inferences_per_photo


def _by_images(results: Sequence[BenchResult]) -> list[dict[Key, tuple[BenchResult, Accuracy]]]:
    sets: dict[object, dict[Key, tuple[BenchResult, Accuracy]]] = {}
    for result in results:
        if (accuracy := result.accuracy) is None:
            continue
        key = _key(result)
        # Format 1 does not identify its images. Equal counts are taken for the same images,
        # unless one model has two different scores on them.
        images: object = accuracy.images_sha256 or repr(
            (accuracy.data, accuracy.data_classes, accuracy.images)
        )
        earlier = sets.get(images, {}).get(key)
        if earlier and not accuracy.images_sha256 and earlier[1] != accuracy:
            images, earlier = len(sets), None
        if earlier is None or _detail(accuracy) > _detail(earlier[1]):
            sets.setdefault(images, {})[key] = result, accuracy
    return list(sets.values())


def _detail(accuracy: Accuracy) -> tuple[int, ...]:
    return len(accuracy.stress), len(accuracy.comparisons), len(accuracy.mistakes)


def _costs(result: BenchResult, timed: dict[str, list[tuple[Model, BenchResult]]]) -> list[Cost]:
    """An ensemble's latency is the sum of its members'. Its memory is not known."""
    files = result.members if result.kind == "ensemble" else [result.sha256]
    costs = []
    for device, runs in timed.items():
        timings = [(r.sha256, t) for _, r in runs for t in r.timings]
        # Worst first, so that the dictionary keeps the fewest threads and the longest run.
        best = dict(sorted(timings, key=lambda x: (-x[1].threads, x[1].inference.seconds)))
        if files and all(digest in best for digest in files):
            once_ms = sum(best[digest].inference.p50_ms for digest in files)
            memory_mb = None if result.kind == "ensemble" else best[result.sha256].peak_rss_mb
            costs.append(Cost(device, once_ms * result.inferences_per_photo, memory_mb))
    return costs


def _names_for(result: BenchResult) -> list[str]:
    """Ever more exact names for a model."""
    parts = public_parts(result.model)
    # `convert` gives every run's file the same name, so the run's folder tells which it is.
    depth = 2 if parts[-1].startswith(("model-", "model.")) else 1
    name, longer, longest = ("/".join(parts[-n:]) for n in (depth, depth + 1, depth + 2))
    marks = ""
    if result.kind == "cross-validation":
        marks += f" ({len(result.members)} folds pooled)"
    if result.inferences_per_photo > 1:
        marks += f" (averaged over {result.inferences_per_photo} views)"
    precise = f"{name}, {result.precision}" if result.precision else name
    return [x + marks for x in (name, precise, longer, longest, f"{precise} {result.sha256[:6]}")]


def _device_names(device: Device) -> list[str]:
    name = device.board or device.cpu or device.machine
    details = device.cpu, device.machine, f"{device.cores} cores", device.runtime
    return [name, *(f"{name}, {detail}" for detail in details)]


def _titles(accuracy: Accuracy) -> list[str]:
    images = accuracy.counts.images if accuracy.counts else accuracy.images
    return [accuracy.data_title, f"{accuracy.data_title}, {images:,} images"]
