"""Why a picture cannot be assessed, so that it can be taken again.

The model's scope score decides whether it can be. These rules only choose the advice, and they
are simple so that apps can repeat them: see docs/model-file.md.
"""

from typing import Literal, TypeAlias

import numpy as np

from edgeskin.arrays import Pixels

Reason: TypeAlias = Literal["too_dark", "no_lesion", "blurred", "unfamiliar"]
ADVICE: dict[Reason, str] = {
    "too_dark": "It is too dark: take it again with more light.",
    "no_lesion": "No lesion is in view: take it again with the lesion in the middle.",
    "blurred": "It is blurred: take it again in focus, holding the camera still.",
    "unfamiliar": "It is unlike the model's training images: check that a lesion is in view.",
}

_DARK_LEVEL = 50  # of 255
# As fractions of the mean level. About 98% of sharp dermoscopy images of lesions are above each.
_LEAST_CONTRAST, _LEAST_DETAIL = 0.15, 0.01
_CELLS = 8


def why_not_assessed(pixels: Pixels) -> Reason:
    """The likeliest fault of a model's input, `[size, size, 3]`, that is out of scope."""
    grey = pixels.mean(axis=2, dtype=np.float32)
    level = grey.mean()
    if level < _DARK_LEVEL:
        return "too_dark"
    cell_px = len(grey) // _CELLS
    side_px = _CELLS * cell_px
    cells = grey[:side_px, :side_px].reshape(_CELLS, cell_px, _CELLS, cell_px).mean(axis=(1, 3))
    if np.ptp(cells[1:-1, 1:-1]) < _LEAST_CONTRAST * level:  # The rim may be a dermatoscope's.
        return "no_lesion"
    neighbours = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    if np.abs(4 * grey[1:-1, 1:-1] - neighbours).mean() < _LEAST_DETAIL * level:
        return "blurred"
    return "unfamiliar"
