"""Names for the kinds of NumPy array that pass between packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Flags: TypeAlias = NDArray[np.bool_]  # a yes or no for each image
Floats: TypeAlias = NDArray[np.floating[Any]]
Labels: TypeAlias = NDArray[np.integer[Any]]  # class indices, group ids or image indices
Pixels: TypeAlias = NDArray[np.uint8]  # RGB, as [height, width, 3] or a batch of those
