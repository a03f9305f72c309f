"""Quantization of a float graph to int8."""
