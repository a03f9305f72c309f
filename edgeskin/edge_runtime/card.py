"""The model card: `card.json`, in the zip archive that TFLite metadata appends to a model."""

import io
import json
import re
import zipfile
import zlib
from dataclasses import asdict, dataclass
from typing import Any

from edgeskin.edge_runtime.photo import Framing
from edgeskin.errors import EdgeSkinError
from edgeskin.stored import Format, parse_json

FORMAT_VERSION = 2
CARD_FILE = "card.json"
NOT_A_MEDICAL_DEVICE = "edgeskin is a research tool, not a medical device. It does not diagnose."


@dataclass(frozen=True)
class ModelCard:
    """See docs/model-file.md. A new field needs a default, so that older files still open."""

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
    scope_threshold: float  # on the output named "scope"
    temperature: float  # already applied in the graph
    leaky_split: bool
    licence: str
    intended_use: str
    limits: list[str]
    training: dict[str, Any]
    verification: dict[str, Any]
    model_crc32: int  # of the graph, which is the first `model_bytes` of the file
    model_bytes: int
    format_version: int = FORMAT_VERSION  # of the file, which may be older than this reader

    def __post_init__(self) -> None:
        if not self.classes or len(self.display_names) != len(self.classes):
            raise ValueError("'classes' and 'display_names' must name the same classes")
        if not set(self.malignant) <= set(self.classes):
            raise ValueError("'malignant' must hold only names from 'classes'")
        if not {"probabilities", "scope"} <= set(self.outputs):
            raise ValueError("'outputs' must include probabilities and scope")

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"framing": "centre", "outputs": ["probabilities", "scope"]}


_REMEDY = "Copy or convert it again."
_CARD = Format(ModelCard, FORMAT_VERSION, {1: _from_format_1}, _REMEDY)
# What zipfile raises, depending on which of an archive's bytes have changed.
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    LookupError,
    ValueError,
    RuntimeError,
    EOFError,
    OSError,
)


def read_attachment(content: bytes, member: str, name: object = "The model") -> bytes | None:
    """A file from the archive at the end of a model, or None if the model never had that file."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return archive.read(member)
    except _ZIP_ERRORS as error:
        # A zip archive names each member twice: in its own header, and in the index at the end.
        headers = rb"PK(?:\x03\x04.{26}|\x01\x02.{42})" + re.escape(member.encode())
        if re.search(headers, content, re.DOTALL):
            raise EdgeSkinError(f"{name} is damaged or cut short. {_REMEDY}") from error
        return None


def read_card(content: bytes, name: object) -> ModelCard | None:
    """The checked card of a model file's bytes, or None if edgeskin did not write the file."""
    text = read_attachment(content, CARD_FILE, name)
    if text is None:
        return None
    card = _CARD.load(parse_json(text, name, _REMEDY), name)
    # A bad memory card can change weights and leave a file that loads and answers wrongly.
    if zlib.crc32(memoryview(content)[: card.model_bytes]) != card.model_crc32:
        raise EdgeSkinError(f"{name} is damaged. {_REMEDY}")
    return card


def require_card(content: bytes, name: object) -> ModelCard:
    """As `read_card`, but a file without a card is an error."""
    card = read_card(content, name)
    if card is None:
        raise EdgeSkinError(
            f"{name} has no model card: it is cut short, or was not made by edgeskin. "
            "Copy it again, or make one with `edgeskin convert`."
        )
    return card
