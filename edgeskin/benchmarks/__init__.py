"""Accuracy, latency and memory, measured on real `.tflite` files. No TensorFlow."""
