"""Fitting a model file to one clinic's photos. No TensorFlow."""

from edgeskin.errors import require_extra

require_extra("bench", "Adapting")

from edgeskin.adapt.options import AdaptOptions  # noqa: E402
from edgeskin.adapt.start import Adaptation, adapt  # noqa: E402

__all__ = ["AdaptOptions", "Adaptation", "adapt"]
