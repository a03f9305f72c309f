"""From photo to prediction, and the model file. Needs only NumPy, Pillow and LiteRT."""
