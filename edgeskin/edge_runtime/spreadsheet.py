"""Predictions as CSV."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from edgeskin.edge_runtime.results import Result
from edgeskin.errors import EdgeSkinError
from edgeskin.files import replacing

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: Path, classes: Sequence[str], results: Iterable[Result]) -> int:
    """Write a line for each named photo, and return how many of them hold only an error."""
    header = ["image", "refer", "in_scope", "malignancy", "label", *(f"p_{c}" for c in classes)]
    failures = 0
    with (
        replacing(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        table = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        table.writerow([*map(inert, header), "error", "reason"])
        for image, result in results:
            if isinstance(result, EdgeSkinError):
                failures += 1
                blanks = [""] * (len(header) - 1)
                table.writerow([inert(image), *blanks, inert(str(result)), ""])
                continue
            flags = [str(flag).lower() for flag in (result.refer, result.in_scope)]
            malignancy, *each = (
                round(p, 6) for p in (result.malignancy, *result.probabilities.values())
            )
            answer = [*flags, malignancy, inert(result.label), *each]
            table.writerow([inert(image), *answer, "", result.reason or ""])
    return failures


def inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
