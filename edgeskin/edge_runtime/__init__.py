"""From a photo to a prediction, and the model card. It needs only the plain install."""
