"""The model card: `card.json`, in the zip archive that TFLite metadata appends to a model."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, fields
from typing import Any

from edgeskin.edge_runtime.photo import Framing
from edgeskin.errors import EdgeSkinError

FORMAT_VERSION = 2
CARD_FILE = "card.json"
NOT_A_MEDICAL_DEVICE = "edgeskin is a research tool, not a medical device. It does not diagnose."


@dataclass(frozen=True)
class ModelCard:
    architecture: str
    precision: str
    parameters: int
    image_size_px: int
    framing: Framing
    outputs: list[str]  # the names of the file's outputs, in order
    classes: list[str]
    display_names: list[str]
    malignant: list[str]
    refer_threshold: float  # on the summed probability of the malignant classes
    scope_threshold: float  # on the second output
    temperature: float  # already applied in the graph
    leaky_split: bool
    licence: str
    intended_use: str
    limits: list[str]
    training: dict[str, Any]
    verification: dict[str, Any]
    model_crc32: int  # of the graph, which is the first `model_bytes` of the file
    model_bytes: int
    format_version: int = FORMAT_VERSION

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)


def read_attachment(content: bytes, member: str) -> bytes | None:
    """A file from the model's archive. None: there is no such file, or no archive."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return archive.read(member)
    except (zipfile.BadZipFile, KeyError, zlib.error):
        return None


def read_card(content: bytes, name: object) -> ModelCard | None:
    """The card of a model that edgeskin wrote. None: it is someone else's."""
    text = read_attachment(content, CARD_FILE)
    if text is None:
        return None
    damaged = EdgeSkinError(f"{name} is damaged. Copy or convert it again.")
    try:
        stored = json.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise EdgeSkinError(f"{name} was written by a newer edgeskin. Upgrade edgeskin.")
        if stored["format_version"] == 1:
            stored |= {"framing": "centre", "outputs": ["probabilities", "scope"]}
        card = ModelCard(**{field.name: stored[field.name] for field in fields(ModelCard)})
    except (ValueError, KeyError, TypeError) as error:
        raise damaged from error
    # A bad memory card can change weights and leave a file that loads and answers wrongly.
    if zlib.crc32(memoryview(content)[: card.model_bytes]) != card.model_crc32:
        raise damaged
    return card


def require_card(content: bytes, name: object) -> ModelCard:
    card = read_card(content, name)
    if card is None:
        raise EdgeSkinError(
            f"{name} has no model card: it is cut short, or was not made by edgeskin. "
            "Copy it again, or make one with `edgeskin convert`."
        )
    return card
