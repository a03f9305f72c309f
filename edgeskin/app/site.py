"""Puts the app's source, its words, its libraries and a model together as a static site."""

import hashlib
import html
import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from edgeskin.app.libraries import library_files
from edgeskin.app.text import load_text
from edgeskin.edge_runtime.classifier import Classifier
from edgeskin.edge_runtime.model_names import BUNDLED_MODELS
from edgeskin.errors import EdgeSkinError
from edgeskin.files import check_new_folder, write_atomically
from edgeskin.progress import SILENT, Progress

_SOURCE = Path(__file__).with_name("web")
_WORKER = "offline.js"
# The files with {{key}} placeholders, and how each must escape the text that replaces them.
_TEMPLATES: dict[str, Callable[[str], str]] = {
    "index.html": html.escape,
    "manifest.json": lambda message: json.dumps(message)[1:-1],
}


def build_site(
    model: str | os.PathLike[str] | None = None,
    *,
    text: str | os.PathLike[str] | None = None,
    progress: Progress = SILENT,
) -> dict[str, bytes]:
    """The content of each file of the app, by its path in the site.

    `model` is as for `Classifier`. `text` is a translation of `text.toml`.
    """
    messages = load_text(None if text is None else Path(text))
    model_files = _model_files(Classifier(model))
    files = {
        path.relative_to(_SOURCE).as_posix(): path.read_bytes()
        for path in sorted(_SOURCE.rglob("*.*"))
    }
    for name, escape in _TEMPLATES.items():
        files[name] = _filled(files[name], messages, escape)
    files |= library_files(progress)

    # The model is no part of the version, so a phone downloads a new one without the whole app.
    digest = hashlib.sha256(json.dumps(messages).encode())
    for content in files.values():
        digest.update(content)
    version = digest.hexdigest()[:16]
    files["js/build.js"] = _constants("export const", VERSION=version, MESSAGES=messages)
    worker = files.pop(_WORKER)
    constants = _constants(
        "const", VERSION=version, FILES=list(files), NOT_SAVED=messages["offline.gone"]
    )
    return model_files | files | {_WORKER: constants + worker}


def write_site(
    out: str | os.PathLike[str],
    model: str | os.PathLike[str] | None = None,
    *,
    text: str | os.PathLike[str] | None = None,
    progress: Progress = SILENT,
) -> None:
    """Write the site of `build_site` into the new folder `out`, for any static web host."""
    check_new_folder(Path(out))
    files = build_site(model, text=text, progress=progress)
    files["index.html"] = files.pop("index.html")  # Last: a site that opens is a whole one.
    for name, content in files.items():
        write_atomically(Path(out, name), content)


def _model_files(classifier: Classifier) -> dict[str, bytes]:
    """The model, and what its card cannot tell the app: its name, and whether it is bundled."""
    if classifier.card.precision == "all-integer":
        raise EdgeSkinError(
            f"{classifier.path} is for microcontrollers. Convert it without --all-integer."
        )
    about = {
        "name": classifier.path.name,
        "bundled": classifier.path in BUNDLED_MODELS.values(),
        "model_crc32": classifier.card.model_crc32,
    }
    return {"model.tflite": classifier.path.read_bytes(), "model.json": json.dumps(about).encode()}


def _filled(template: bytes, messages: dict[str, str], escape: Callable[[str], str]) -> bytes:
    return re.sub(
        r"\{\{(.+?)\}\}", lambda key: escape(messages[key[1]]), template.decode()
    ).encode()


def _constants(declaration: str, **values: object) -> bytes:
    lines = (f"{declaration} {name} = {json.dumps(value)};\n" for name, value in values.items())
    return "".join(lines).encode()
