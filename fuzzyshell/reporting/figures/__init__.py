"""The figures that the report and the workbench share.

Each is a plain dict of `data` and `layout`, ready for JSON and for plotly, with users' text made inert.
They have no titles: the page gives those. Plotly's own classes would take longer than the scoring.
"""

from fuzzyshell.reporting.figures.learning import learning_curve
from fuzzyshell.reporting.figures.responses import Responses
from fuzzyshell.reporting.figures.style import CONFIG, Figure
from fuzzyshell.reporting.figures.terms import Terms

__all__ = ["CONFIG", "Figure", "Responses", "Terms", "learning_curve"]
