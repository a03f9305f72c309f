"""Joining results by the model file's content: scored on a laptop and timed on a Pi is one."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from edgeskin.benchmarks.bench import BenchResult
from edgeskin.benchmarks.scoring import Accuracy
from edgeskin.benchmarks.timing import Timing
from edgeskin.edge_runtime.device import Device


@dataclass(frozen=True)
class Point:
    """One model on one device, at its fewest threads."""

    model: str
    device: str
    timing: Timing
    accuracy: Accuracy


@dataclass(frozen=True)
class Report:
    models: dict[str, BenchResult]  # by a short name, as are the others
    devices: dict[str, Device]
    timed: list[tuple[str, str, BenchResult]]  # model, device
    scores: dict[str, list[tuple[str, Accuracy]]]  # by dataset

    def points(self, data: str) -> list[Point]:
        """Those that were scored on `data`."""
        scored = dict(self.scores[data])
        return [
            Point(model, device, min(result.timings, key=lambda t: t.threads), scored[model])
            for model, device, result in self.timed
            if model in scored
        ]


def merge(results: Sequence[BenchResult]) -> Report:
    first: dict[str, BenchResult] = {}
    for result in results:
        first.setdefault(result.sha256, result)
    # A whole path would carry its owner's name into a page that is passed around.
    tails = ["/".join(re.split(r"[\\/]", result.model)[-2:]) for result in first.values()]
    models = dict(zip(first, _numbered(tails), strict=True))
    machines = list({repr(result.device): result.device for result in results}.values())
    devices = _numbered([device.board or device.cpu or device.machine for device in machines])
    scores: dict[str, list[tuple[str, Accuracy]]] = defaultdict(list)
    for result in results:
        entry = result.accuracy and (models[result.sha256], result.accuracy)
        if entry and entry not in scores[entry[1].data]:
            scores[entry[1].data].append(entry)
    return Report(
        dict(zip(models.values(), first.values(), strict=True)),
        dict(zip(devices, machines, strict=True)),
        [(models[r.sha256], devices[machines.index(r.device)], r) for r in results if r.timings],
        dict(scores),
    )


def _numbered(names: list[str]) -> list[str]:
    counts, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} ({seen[name]})" if counts[name] > 1 else name)
    return numbered
