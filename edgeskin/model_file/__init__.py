"""The graph's operations, and reading and writing them as a `.tflite`. No TensorFlow."""
