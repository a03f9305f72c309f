"""What must be known of someone else's classifier: its class names and its input scaling.

They come from `--labels`, `--mean` and `--std`, or else from the file's standard TFLite metadata.
"""

import math
import struct
from dataclasses import dataclass
from typing import Any, Self

from edgeskin.edge_runtime.card import read_attachment
from edgeskin.errors import EdgeSkinError

# Field positions, and enum values, in TFLite's `schema.fbs` and `metadata_schema.fbs`.
_BUFFERS, _METADATA = 4, 6
_SUBGRAPHS, _INPUTS, _OUTPUTS, _PROCESS_UNITS, _FILES = 3, 2, 3, 4, 6
_NORMALISATION, _AXIS_LABELS = 1, 2


@dataclass(frozen=True)
class ForeignOptions:
    """The network's input is `(pixel - mean) / std`, for pixels from 0 to 255. Empty: not known."""

    labels: tuple[str, ...] = ()  # as the user spelled them, in the order of the model's outputs
    mean: tuple[float, ...] = ()  # one value, or one each for red, green and blue
    std: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for flag, values in (("--mean", self.mean), ("--std", self.std)):
            if len(values) not in (0, 1, 3) or not all(map(math.isfinite, values)):
                raise EdgeSkinError(f"{flag} must be one number or three. Received {values}.")
        if any(value <= 0 for value in self.std):
            raise EdgeSkinError(f"--std must be above 0. Received {self.std}.")
        # ImageNet's 0.485 and 0.229 are for pixels from 0 to 1. Taken as they are, they would give
        # inputs of up to 1,000 and answers that mean nothing.
        if self.std and max(self.std) < 1:
            raise EdgeSkinError(
                f"--mean and --std are for pixels from 0 to 255, but --std is {self.std[0]}. "
                "Multiply both by 255."
            )

    @classmethod
    def parse(cls, labels: str = "", mean: str = "", std: str = "") -> Self:
        """From the three flags' text, in which commas separate the values."""
        names = tuple(name.strip() for name in labels.split(",")) if labels.strip() else ()
        if not all(names):
            raise EdgeSkinError(f"--labels has an empty name: '{labels}'. Name every output.")
        return cls(names, _numbers(mean, "--mean"), _numbers(std, "--std"))

    def with_metadata(self, content: bytes, name: object) -> "ForeignOptions":
        """With what was not given taken from the model file's metadata, where it has that."""
        try:
            labels, mean, std = _read_metadata(content, name)
        except (struct.error, IndexError, TypeError, ValueError) as error:
            raise EdgeSkinError(f"{name} has damaged metadata. Export it again.") from error
        return ForeignOptions(self.labels or labels, self.mean or mean, self.std or std)


def _numbers(text: str, flag: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.replace(",", " ").split()))
    except ValueError as error:
        raise EdgeSkinError(
            f"{flag} must be one number or three, such as 127.5. Received '{text}'."
        ) from error


def _read_metadata(
    content: bytes, name: object
) -> tuple[tuple[str, ...], tuple[float, ...], tuple[float, ...]]:
    """The first output's labels, and the first input's mean and std."""
    model = _Table.root(content)
    entries = [each for each in model.tables(_METADATA) if each.data(0) == b"TFLITE_METADATA"]
    if not entries:
        return (), (), ()
    buffer = model.tables(_BUFFERS)[entries[0].number(1, "<I")]
    subgraph = _Table.root(buffer.data(0)).tables(_SUBGRAPHS)[0]
    labels: tuple[str, ...] = ()
    for output in subgraph.tables(_OUTPUTS)[:1]:
        # The first label file holds the names, and any later ones their translations.
        for file in [f for f in output.tables(_FILES) if f.number(2, "b") == _AXIS_LABELS][:1]:
            text = (read_attachment(content, file.data(0).decode(), name) or b"").decode(
                "utf-8-sig"
            )
            labels = tuple(line.strip() for line in text.strip().splitlines())
    for image in subgraph.tables(_INPUTS)[:1]:
        for unit in image.tables(_PROCESS_UNITS):
            if unit.number(0, "B") == _NORMALISATION:
                return labels, unit.table(1).floats(0), unit.table(1).floats(1)
    return labels, (), ()


class _Table:
    """A flatbuffer table, read by the position of its fields. An absent field is empty or 0."""

    def __init__(self, content: bytes, start: int) -> None:
        import flatbuffers

        self._content = content
        self._table: Any = flatbuffers.table.Table(content, start)

    @classmethod
    def root(cls, content: bytes) -> Self:
        return cls(content, struct.unpack_from("<I", content)[0])

    def number(self, field: int, code: str) -> int:
        at = self._offset(field)
        return int(struct.unpack_from(code, self._content, self._table.Pos + at)[0]) if at else 0

    def data(self, field: int, item_bytes: int = 1) -> bytes:
        start, count = self._vector(field)
        return self._content[start : start + count * item_bytes]

    def floats(self, field: int) -> tuple[float, ...]:
        return tuple(value for (value,) in struct.iter_unpack("<f", self.data(field, 4)))

    def table(self, field: int) -> "_Table":
        return _Table(self._content, self._table.Indirect(self._table.Pos + self._offset(field)))

    def tables(self, field: int) -> list["_Table"]:
        start, count = self._vector(field)
        return [_Table(self._content, self._table.Indirect(start + 4 * n)) for n in range(count)]

    def _offset(self, field: int) -> int:
        return int(self._table.Offset(4 + 2 * field))

    def _vector(self, field: int) -> tuple[int, int]:
        at = self._offset(field)
        return (self._table.Vector(at), self._table.VectorLen(at)) if at else (0, 0)
