"""From a run folder, or anyone's float `.tflite`, to one verified model file.

`pipeline.py` holds the stages in order: float graph, proof, int8, decision, verification, file.
"""

from edgeskin.errors import require_extra

require_extra("train", "Converting")

from edgeskin.convert.start import Conversion, ConvertOptions, convert  # noqa: E402
from edgeskin.data.sample import TableOptions  # noqa: E402
from edgeskin.model_file.foreign import ForeignOptions  # noqa: E402
from edgeskin.train.recipes import Budget  # noqa: E402

__all__ = ["Budget", "Conversion", "ConvertOptions", "ForeignOptions", "TableOptions", "convert"]
