"""Symbolic arithmetic, and the back ends that run it."""
