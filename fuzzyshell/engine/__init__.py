"""Turns a model into a graph, and runs it on encoded records."""

from fuzzyshell.engine.circuit import Check, Circuit, Result
from fuzzyshell.engine.views import Engine, View

__all__ = ["Check", "Circuit", "Engine", "Result", "View"]
