"""`bench --predictions`: a CSV row for each model and scored image."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from edgeskin.benchmarks.entries import CrossValidation
from edgeskin.benchmarks.scoring import Scored
from edgeskin.data.sample import TEST
from edgeskin.edge_runtime.spreadsheet import inert
from edgeskin.files import replacing

_COLUMNS = (
    *("model", "image", "group", "subset", "source", "truth", "malignant"),
    *("refer", "in_scope", "malignancy", "label"),
)


def write_predictions(path: Path, results: Sequence[tuple[str, Scored]]) -> None:
    """Each of `results` is a model's name and its answers. A class that it lacks stays empty."""
    classes = list(dict.fromkeys(name for _, each in results for name in each.outcomes.classes))
    with (
        replacing(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow([*_COLUMNS, *(f"p_{name}" for name in classes)])
        for model, scored in results:
            for row in _rows(model, scored, classes):
                table.writerow(map(_cell, row))


def _rows(model: str, scored: Scored, classes: Sequence[str]) -> Iterator[list[object]]:
    entry, malignant = scored.entry, scored.outcomes.malignant.tolist()
    for record, answer, cancer in zip(scored.records, scored.predictions, malignant, strict=True):
        sample = record.sample
        yield [
            str(entry.fold_of[sample.image].path) if isinstance(entry, CrossValidation) else model,
            *(str(sample.image), record.group, sample.subset or TEST, sample.source),
            *(sample.label, cancer, answer.refer, answer.in_scope, answer.malignancy, answer.label),
            *(answer.probabilities.get(name, "") for name in classes),
        ]


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return round(value, 8)
    return inert(value) if isinstance(value, str) else value
