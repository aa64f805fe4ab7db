"""Neuro-fuzzy networks: rules with linear conclusions, placed by clusters or on a grid, and then tuned."""
