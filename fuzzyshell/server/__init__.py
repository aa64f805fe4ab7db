"""Scoring over HTTP, and the guard that every listener stands behind."""
