"""Drawing a prediction's heat map over its photo."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgeskin.arrays import Floats
from edgeskin.edge_runtime.classifier import Classifier
from edgeskin.edge_runtime.photo import Framing, Photo, load_upright
from edgeskin.edge_runtime.prediction import Prediction
from edgeskin.edge_runtime.results import Result
from edgeskin.errors import EdgeSkinError
from edgeskin.files import check_writable, write_atomically

CAPTION = "A heat map shows where the model looked, not where cancer is."
_SIDE_PX = 640
_COLOUR = (255, 255, 0)  # Yellow: red or blue could be taken for a sign in the lesion itself.
_OPACITY_AT_FULL_HEAT = 0.55
_CONTOURS = (0.25, 0.5, 0.75)


def draw_heat_map(photo: Photo, prediction: Prediction, framing: Framing) -> Image.Image:
    """The upright photo, tinted by the heat map and captioned. `framing` is the model card's."""
    if prediction.heat_map is None:
        raise EdgeSkinError(
            "This answer has no heat map: it is out of scope, or its model has none."
        )
    picture = load_upright(photo, _SIDE_PX)
    width, height = picture.size if framing == "whole" else (min(picture.size),) * 2
    heat = Image.fromarray(np.clip(prediction.heat_map, 0, 1).astype(np.float32))
    mask = _tint_and_contours(np.asarray(heat.resize((width, height), Image.Resampling.BILINEAR)))
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    picture.paste(_COLOUR, (left, top, left + width, top + height), mask)
    caption = _caption()
    page = Image.new("RGB", (_SIDE_PX, picture.height + caption.height))
    page.paste(picture, ((_SIDE_PX - picture.width) // 2, 0))
    page.paste(caption, (0, picture.height))
    return page


class HeatMapFolder:
    """Saves photos' heat maps in a folder. It refuses at once if any of them could not be."""

    def __init__(
        self,
        folder: Path,
        classifier: Classifier,
        photos: Sequence[Path],
        *,
        overwrite: bool = False,
    ) -> None:
        if "heat_map" not in classifier.card.outputs:
            raise EdgeSkinError(
                f"{classifier.path} has no heat-map output. Make the file again with "
                "`edgeskin convert`, or leave out --heatmaps."
            )
        self._framing = classifier.card.framing
        self._targets: dict[Path, Path] = {}
        seen: dict[str, int] = {}  # Photos in different folders can have one name.
        for photo in dict.fromkeys(photos):
            count = seen[photo.stem.lower()] = seen.get(photo.stem.lower(), 0) + 1
            suffix = f"-{count}" if count > 1 else ""
            self._targets[photo] = folder / f"{photo.stem}-heat-map{suffix}.png"
            check_writable(self._targets[photo], overwrite=overwrite)

    def saving(self, results: Iterable[Result]) -> Iterator[Result]:
        """Pass the photos' results on, saving the map of each one that is in scope."""
        for image, result in results:
            target = self._targets[Path(image)]
            if isinstance(result, Prediction) and result.heat_map is not None:
                content = io.BytesIO()
                draw_heat_map(image, result, self._framing).save(content, "PNG", compress_level=1)
                write_atomically(target, content.getvalue())
            else:
                target.unlink(missing_ok=True)  # An earlier run's would pass for this one's.
            yield image, result


def _tint_and_contours(heat: Floats) -> Image.Image:
    """The colour's opacity. Without contour lines, a faint tint would pass for the lighting."""
    band = np.digitize(heat, _CONTOURS)
    opacity = _OPACITY_AT_FULL_HEAT * heat
    opacity[2:][band[2:] != band[:-2]] = 1
    opacity[:, 2:][band[:, 2:] != band[:, :-2]] = 1
    return Image.fromarray((255 * opacity).astype(np.uint8))


def _caption() -> Image.Image:
    try:
        font = ImageFont.load_default(20)
    except TypeError:  # Raspberry Pi OS Bookworm's Pillow has its font in one size only.
        font = ImageFont.load_default()
    strip = Image.new("RGB", (_SIDE_PX, 64))
    text = f"Yellow marks evidence for the malignant classes.\n{CAPTION}"
    ImageDraw.Draw(strip).multiline_text((12, 8), text, "white", font)
    return strip
