"""The parts of the page that only show. Each is one element, which is far quicker to replace than many."""

from __future__ import annotations

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from nicegui import ui

from fuzzyshell import formatting
from fuzzyshell.evaluation.evaluating import TITLES, figure
from fuzzyshell.explaining.reasons import worded
from fuzzyshell.language import phrase
from fuzzyshell.prose import plural
from fuzzyshell.reporting.figures import CONFIG, Figure, style
from fuzzyshell.workbench.wording import for_page, with_labels

_TEMPLATES = Environment(
    loader=PackageLoader("fuzzyshell.workbench", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(
    formatting=formatting, style=style, phrase=phrase, worded=worded, TITLES=TITLES, shown=figure
)
_TEMPLATES.globals.update(count=plural, for_page=for_page, with_labels=with_labels)
_MACROS = _TEMPLATES.get_template("fragments.html").module


class Island(ui.element, component="island.js"):
    """A div that is a component. Vue redraws from the nearest component down, so a change stays in here."""

    def __init__(self, classes: str = "") -> None:
        super().__init__()
        self.classes(classes)


class Fragment(ui.html):
    """A part of the page that is drawn from a template.

    Its HTML comes from the macros of fragments.html alone, which escape whatever they are given.
    """

    def __init__(self, classes: str = "") -> None:
        super().__init__(sanitize=False)
        self.classes(classes)

    def show(self, macro: str, *arguments: Any) -> None:
        self.content = str(getattr(_MACROS, macro)(*arguments)).strip()


class Plot(ui.element, component="plot.js"):
    """A figure under its title. It is sent again only when it has changed."""

    LIBRARY = ui.plotly  # naming it puts its script in the page's import map

    def __init__(self, title: str, figure: Figure) -> None:
        with Island("plot"):
            ui.label(title).classes("caption")
            super().__init__()
        self.props.update(figure=figure, config=CONFIG)
        self.style(f"height: {figure['layout']['height']}px")

    def draw(self, figure: Figure) -> bool:
        if is_new := figure != self.props["figure"]:
            self.props["figure"] = figure
        return is_new

    def reveal(self) -> None:
        self.run_method("reveal")
