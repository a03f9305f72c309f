from __future__ import annotations

import json as json_module
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from edgeskin import EdgeSkinError
from edgeskin.cli import options
from edgeskin.cli.terminal import complain, printable, say

if TYPE_CHECKING:
    from edgeskin.edge_runtime.classifier import Prediction, Predictor

    Results = Iterable[tuple[str, Prediction | EdgeSkinError]]

_CLASSES_SHOWN = 3


def predict(
    photos: Annotated[list[Path], Argument(help="Photos, or folders of them.")],
    model: Annotated[
        list[str] | None,
        Option(help="A .tflite, or a bundled model: default or small. Repeat for an ensemble."),
    ] = None,
    ensemble: Annotated[str, Option(help=f"{options.RULES_HELP}.")] = "weighted-average",
    average: options.Average = False,
    threads: Annotated[int, Option(help="Threads for each inference.")] = 1,
    json: options.Json = False,
    csv: Annotated[Path | None, Option(help="Also write the answers to this CSV file.")] = None,
    force: options.Force = False,
) -> None:
    """Classify photos. A bad file is reported, the rest are classified, and the exit code is 1."""
    from edgeskin.edge_runtime.card import NOT_A_MEDICAL_DEVICE
    from edgeskin.edge_runtime.classifier import Classifier
    from edgeskin.edge_runtime.ensemble import Ensemble
    from edgeskin.edge_runtime.folders import find_photos
    from edgeskin.edge_runtime.spreadsheet import write_csv
    from edgeskin.files import check_writable

    if csv is not None:
        check_writable(csv, overwrite=force)
    members = [Classifier(path, threads, average=average) for path in model or ["default"]]
    predictor = members[0] if len(members) == 1 else Ensemble(members, ensemble)
    paths = find_photos(photos)
    results = zip(map(str, paths), predictor.predict_many(paths), strict=True)
    shown = print_each(predictor, results, as_json=json)
    if csv is None:
        failures = sum(isinstance(result, EdgeSkinError) for _, result in shown)
    else:
        failures = write_csv(csv, predictor.classes, shown)
    print(NOT_A_MEDICAL_DEVICE, file=sys.stderr if json else sys.stdout)
    if failures:
        if len(paths) > 1:
            say(f"{failures:,} of {len(paths):,} files could not be read.")
        raise Exit(1)


def print_each(
    predictor: Predictor, results: Results, *, as_json: bool = False
) -> Iterator[tuple[str, Prediction | EdgeSkinError]]:
    """Print each result as it passes."""
    for image, result in results:
        if isinstance(result, EdgeSkinError):
            complain(result)
        elif as_json:
            print(json_module.dumps({"image": image, **vars(result)}))
        else:
            print(f"{printable(image)}\n{_in_words(predictor, result)}")
        yield image, result


def _in_words(predictor: Predictor, prediction: Prediction) -> str:
    if not prediction.in_scope:
        return "  REFER: cannot assess this picture. It is unlike the model's training images."
    malignancy = f"Malignant classes together: {prediction.malignancy:.0%}"
    if not predictor.malignant:
        verdict = "REFER: this model does not know which of its classes are malignant."
    elif prediction.refer:
        verdict = f"REFER: see a clinician. {malignancy}."
    else:
        verdict = f"No referral flagged, which does not rule out cancer. {malignancy}."
    ranked = sorted(prediction.probabilities.items(), key=lambda item: -item[1])[:_CLASSES_SHOWN]
    classes = ", ".join(f"{predictor.display_names[name]} {p:.0%}" for name, p in ranked)
    return f"  {verdict}\n  {printable(classes)}"
