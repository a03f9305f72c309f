"""Figures computed from labels and scores: confusion matrices, intervals, temperature."""
