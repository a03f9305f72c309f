"""Opening a picture once, to learn whether it is readable and what it looks like."""

from dataclasses import dataclass

from edgeskin.arrays import Floats
from edgeskin.data.copies import THUMBNAIL_PX, fingerprint
from edgeskin.data.pictures import digest_of, photo_of
from edgeskin.data.sample import Sample
from edgeskin.edge_runtime.photo import load_with_side
from edgeskin.errors import EdgeSkinError


@dataclass(frozen=True, slots=True)
class Inspection:
    digest: str
    side_px: int  # the shorter side
    fingerprint: Floats


def inspect(sample: Sample) -> Inspection | str:
    """What the picture showed, or the message that says why it cannot be read."""
    try:
        photo = photo_of(sample.image)
        thumbnail, side_px = load_with_side(photo, THUMBNAIL_PX, str(sample.image))
        return Inspection(digest_of(photo), side_px, fingerprint(thumbnail))
    except EdgeSkinError as error:
        return str(error)
