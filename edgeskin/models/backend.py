"""TensorFlow and Keras 2, set up and imported in this one place.

tensorflow-model-optimization does not support Keras 3, so the whole product uses `tf_keras`.
"""

import importlib
import os
from types import ModuleType

from edgeskin.errors import require_extra
from edgeskin.quiet import native_stderr_silenced

require_extra("train", "Training and converting")

os.environ["TF_USE_LEGACY_KERAS"] = "1"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

with native_stderr_silenced():
    import tensorflow as tf
    import tf_keras as keras

    tf.config.list_physical_devices()  # Finding no GPU logs errors; `train` names its device.

tf.get_logger().setLevel("ERROR")
layers = keras.layers

__all__ = ["import_tfmot", "keras", "layers", "tf"]


def import_tfmot() -> ModuleType:
    """Only quantization-aware tuning pays for this import."""
    with native_stderr_silenced():
        return importlib.import_module("tensorflow_model_optimization")
