"""Models, pretrained weights, recipes and fitting."""
