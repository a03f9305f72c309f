"""Export Keras 3 applications as float .tflite files: export_keras3.py FOLDER NAME...

It is a script because a process can hold only one Keras. The weights are random, with batch norm
set from data so that activations keep their usual size.
"""

import os
import sys
from pathlib import Path

os.environ["TF_USE_LEGACY_KERAS"] = "0"

import keras
import numpy as np
import tensorflow as tf

SHAPE = (96, 96, 3)

for name in sys.argv[2:]:
    keras.utils.set_random_seed(0)
    network = getattr(keras.applications, name)(weights=None, input_shape=SHAPE, classes=4)
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(np.random.uniform(0.5, 1.5, layer.beta.shape))
    pixels = np.random.uniform(0, 255, (8, 6, 6, 3)).repeat(16, axis=1).repeat(16, axis=2)
    # MobileNetV3, EfficientNet and ConvNeXt scale the pixels themselves.
    scales_itself = name.startswith(("MobileNetV3", "EfficientNet", "ConvNeXt"))
    network(pixels if scales_itself else pixels / 127.5 - 1, training=True)
    content = tf.lite.TFLiteConverter.from_keras_model(network).convert()
    Path(sys.argv[1], f"{name}.tflite").write_bytes(content)
