"""Print a model's outputs in TFLite for Microcontrollers: run_micro.py MODEL PIXELS.npy"""

import json
import sys

import numpy as np
from tflite_micro.python.tflite_micro import runtime

model = runtime.Interpreter.from_file(sys.argv[1], arena_size=512 * 1024)
rows = []
for pixels in np.load(sys.argv[2]):
    model.set_input(pixels[None], 0)
    model.invoke()
    rows.append([(model.get_output(index)[0] / 32768).tolist() for index in (0, 1)])
print(json.dumps(rows))
