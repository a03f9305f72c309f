"""`edgeskin predict`."""

from __future__ import annotations

import json as json_module
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from edgeskin import EdgeSkinError
from edgeskin.cli import options
from edgeskin.cli.terminal import complain, output_optional, printable, say

if TYPE_CHECKING:
    from edgeskin.edge_runtime.prediction import Prediction
    from edgeskin.edge_runtime.predictor import Predictor
    from edgeskin.edge_runtime.results import Result

_CLASSES_SHOWN = 3
_FRAMES_BETWEEN_LINES = 30  # while a video's verdict stays the same


def predict(
    photos: Annotated[list[Path] | None, Argument(help="Photos, or folders of them.")] = None,
    model: Annotated[
        list[str] | None,
        Option(help="A .tflite, or a bundled model: default or small. Repeat for an ensemble."),
    ] = None,
    ensemble: Annotated[str, Option(help=f"{options.RULES_HELP}.")] = "weighted-average",
    average: options.Average = False,
    same_lesion: Annotated[
        bool, Option("--same-lesion", help="The photos show one lesion: give one answer.")
    ] = False,
    camera: Annotated[
        str | None,
        Option(metavar="N|VIDEO", help="Read a camera (0 is the first) or a video. Ctrl-C stops."),
    ] = None,
    heatmaps: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Save pictures of where the model looked (not where cancer is)."
        ),
    ] = None,
    threads: Annotated[
        int | None, Option(help="Threads for each photo. Default: the cores that are free.")
    ] = None,
    json: options.Json = False,
    csv: Annotated[Path | None, Option(help="Also write the answers to this CSV file.")] = None,
    force: options.Force = False,
) -> None:
    """Classify photos. A bad file is reported, the rest are classified, and the exit code is 1."""
    from edgeskin.edge_runtime import results
    from edgeskin.edge_runtime.card import NOT_A_MEDICAL_DEVICE
    from edgeskin.edge_runtime.classifier import Classifier
    from edgeskin.edge_runtime.ensemble import Ensemble
    from edgeskin.edge_runtime.folders import find_photos
    from edgeskin.edge_runtime.spreadsheet import write_csv
    from edgeskin.files import check_writable

    names = model or ["default"]
    if bool(photos) == (camera is not None):
        raise BadParameter("Name photos or folders, or else give --camera.")
    if heatmaps and (camera is not None or same_lesion or len(names) > 1):
        raise BadParameter("--heatmaps takes one model, and no --camera or --same-lesion.")
    if csv is not None:
        check_writable(csv, overwrite=force)
    paths = find_photos(photos or [])
    if threads is None and not same_lesion and len(paths) > 1:
        threads = 1  # Each photo will get one core, so load no interpreter for more.
    members = [Classifier(name, threads, average=average) for name in names]
    predictor = members[0] if len(members) == 1 else Ensemble(members, ensemble)
    if camera is not None:
        answers = results.of_camera(predictor, int(camera) if camera.isdecimal() else camera)
    elif same_lesion:
        answers = results.of_lesion(predictor, paths)
    else:
        answers = results.of_photos(predictor, paths)
    notices = [NOT_A_MEDICAL_DEVICE]
    if heatmaps:
        from edgeskin.edge_runtime.heat_maps import CAPTION, HeatMapFolder

        answers = HeatMapFolder(heatmaps, members[0], paths, overwrite=force).saving(answers)
        notices.insert(
            0, f"Heat maps of the photos in scope are in {printable(heatmaps)}. {CAPTION}"
        )

    with output_optional() if csv or heatmaps else nullcontext():
        shown = print_each(predictor, answers, as_json=json, video=camera is not None)
        if csv is None:
            failures = sum(isinstance(result, EdgeSkinError) for _, result in shown)
        else:
            failures = write_csv(csv, predictor.classes, shown)
        print(*notices, sep="\n", file=sys.stderr if json else sys.stdout)
        if failures and len(paths) > 1:
            say(f"{failures:,} of {len(paths):,} files could not be read.")
    if failures:
        raise Exit(1)


def print_each(
    predictor: Predictor, results: Iterable[Result], *, as_json: bool = False, video: bool = False
) -> Iterator[Result]:
    """Print each result as it passes. Of a video's, in words, print changes and a few between."""
    last_verdict = None
    for count, (image, result) in enumerate(results):
        if isinstance(result, EdgeSkinError):
            complain(result)
        elif as_json:
            print(json_module.dumps({"image": image, **result.summary()}), flush=video)
        else:
            verdict = result.refer, result.in_scope
            if not video or verdict != last_verdict or count % _FRAMES_BETWEEN_LINES == 0:
                print(f"{printable(image)}\n{_in_words(predictor, result)}", flush=video)
            last_verdict = verdict
        yield image, result


def _in_words(predictor: Predictor, prediction: Prediction) -> str:
    from edgeskin.edge_runtime.reasons import ADVICE

    if not prediction.in_scope:
        return f"  REFER: cannot assess this picture. {ADVICE[prediction.reason or 'unfamiliar']}"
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
