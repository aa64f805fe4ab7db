"""The parts of the page that only show. Each is one element, which is far quicker to replace than many."""

from __future__ import annotations

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from nicegui import ui

from fuzzyshell.analysis.reasons import worded
from fuzzyshell.decisions import wording
from fuzzyshell.language import phrase
from fuzzyshell.learning.evaluation import TITLES, figure
from fuzzyshell.reporting.figures import CONFIG, Figure, style

_TEMPLATES = Environment(
    loader=PackageLoader("fuzzyshell.workbench", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    wording=wording, style=style, phrase=phrase, worded=worded, TITLES=TITLES, shown=figure
)
_MACROS = _TEMPLATES.get_template("fragments.html").module


class Fragment(ui.html):
    """Its HTML comes from the macros of fragments.html alone, which escape whatever they are given."""

    def __init__(self, classes: str = "") -> None:
        super().__init__(sanitize=False)
        self.classes(classes)

    def show(self, macro: str, *arguments: Any) -> None:
        self.content = str(getattr(_MACROS, macro)(*arguments)).strip()


class Plot(ui.plotly):
    """A figure under its title. It is sent again only when it has changed."""

    def __init__(self, title: str, figure: Figure) -> None:
        with ui.element("figure").classes("plot"):
            ui.label(title).classes("caption")
            super().__init__(figure | {"config": CONFIG})
        self.style(f"height: {figure['layout']['height']}px")

    def draw(self, figure: Figure) -> bool:
        if is_new := figure | {"config": CONFIG} != self.figure:
            self.update_figure(figure | {"config": CONFIG})
        return is_new

    def reveal(self) -> None:
        self.client.run_javascript(
            f"getHtmlElement({self.id})?.parentNode.scrollIntoView({{block: 'nearest'}})"
        )
