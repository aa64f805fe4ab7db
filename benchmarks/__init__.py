"""Measurements of speed and accuracy, beside other tools. Run from the repository root."""
