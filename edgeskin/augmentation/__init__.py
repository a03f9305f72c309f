"""Random views of training images, and generated pictures that show no lesion. No TensorFlow."""
