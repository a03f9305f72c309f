"""The photo on which "photo to answer" is timed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from edgeskin.data.synthetic import draw_lesion
from edgeskin.edge_runtime.photo import load_upright

_GENERATED_PX = (600, 450)


@dataclass(frozen=True)
class TimedPhoto:
    width_px: int
    height_px: int
    size_kb: float
    generated: bool


@contextmanager
def photo_to_time(given: Path | None) -> Iterator[tuple[Path, TimedPhoto]]:
    """The user's photo, or else a generated one that lasts until the block ends."""
    with tempfile.TemporaryDirectory() as scratch:
        path = given or Path(scratch, "generated.jpg")
        if given is None:
            # Decoding time follows the compressed size. HAM10000's originals keep their colour at
            # full resolution and take about 300 kB, and so does this.
            draw_lesion("nv", 0, _GENERATED_PX).save(path, quality=99, subsampling="4:4:4")
        width_px, height_px = load_upright(path).size
        yield path, TimedPhoto(width_px, height_px, path.stat().st_size / 1e3, given is None)
