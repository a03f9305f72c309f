"""A float network, from Keras or from a `.tflite`, as a graph of operations that XNNPACK takes."""
