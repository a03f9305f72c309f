"""Dataset layouts, checks and splits. No TensorFlow."""
