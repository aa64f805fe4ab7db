"""The tabs under the result. Only the one on show exists."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator

from nicegui import ui

from fuzzyshell.model import Variable
from fuzzyshell.reporting.figures import Figure
from fuzzyshell.workbench.fragments import Fragment, Plot
from fuzzyshell.workbench.preview import Answer, Preview
from fuzzyshell.workbench.session import Choices

FIRST_CURVES, MOST_PLOTS = 4, 40
MOST_LIVE_RULES = 300  # with more, the reasons take so long that a slider would stutter


class TabView:
    """The content of one tab of results.

    `follow` keeps up with a slider, and `settle` does what can wait until it rests.
    """

    PAUSE = 0.08

    def __init__(self, preview: Preview, choices: Choices, on_choice: Callable[[], None]) -> None:
        self.preview, self.choices, self.on_choice = preview, choices, on_choice
        self.build()

    def build(self) -> None:
        pass

    def follow(self, answer: Answer) -> None:
        pass

    async def settle(self, answer: Answer) -> None:
        pass

    def chosen(self, name: str, value: object) -> None:
        setattr(self.choices, name, value)
        self.on_choice()


class Why(TabView):
    """The tab with the reasons, what would change the decision, and the rules that fired."""

    PAUSE = 0.25

    def build(self) -> None:
        self.reasons, self.remedies, self.rules = Fragment("reasons"), Fragment("remedies"), Fragment("rules")

    def follow(self, answer: Answer) -> None:
        self.latest = answer
        if answer.explanation is None:
            self.reasons.content = self.rules.content = self.remedies.content = ""
            return
        if len(self.preview.model.rules) <= MOST_LIVE_RULES:
            self._show(self.reasons, "reasons", answer)
        else:
            self.reasons.classes("stale")
        self.rules.show("rules", answer.explanation)
        self.remedies.classes("stale")

    async def settle(self, answer: Answer) -> None:
        if explanation := answer.explanation:
            await asyncio.to_thread(lambda: (explanation.reference, explanation.remedies))
            if answer is self.latest:
                self._show(self.reasons, "reasons", answer)
                self._show(self.remedies, "remedies", answer)

    def _show(self, fragment: Fragment, macro: str, answer: Answer) -> None:
        fragment.show(macro, answer.explanation)
        fragment.classes(remove="stale")


class Gallery:
    """Plots by name, which stay in place as long as the names do."""

    def __init__(self, classes: str = "gallery") -> None:
        self.element, self.plots = ui.element().classes(classes), dict[tuple[str, str], Plot]()

    def draw(self, figures: dict[tuple[str, str], Figure]) -> list[Plot]:
        """A key is a name and a title. Gives the plots that changed."""
        if list(figures) != list(self.plots):
            with self.element.clear():
                self.plots = {key: Plot(key[1], figure) for key, figure in figures.items()}
        return [self.plots[key] for key, figure in figures.items() if self.plots[key].draw(figure)]


def _compact(figure: Figure, height: int) -> Figure:
    """Without the title under the axis, which the caption repeats."""
    layout = figure["layout"]
    axis, margin = layout["xaxis"] | {"title": {}}, layout["margin"] | {"b": 22}
    return figure | {"layout": layout | {"height": height, "xaxis": axis, "margin": margin}}


def _caption(variable: Variable) -> str:
    return f"{variable.title} ({variable.unit})" if variable.unit else variable.title


class TermPlots(TabView):
    """The tab that plots each variable's terms, with the record's value marked."""

    def build(self) -> None:
        self.gallery, names = Gallery(), self.preview.terms.names
        if not names:
            ui.label("No variable has terms to draw.").classes("muted")
        if more := len(names[MOST_PLOTS:]):
            ui.label(f"… and {more:,} more. The form shows a small drawing of each.").classes("muted")

    def follow(self, answer: Answer) -> None:
        for plot in self.gallery.draw(dict(self._figures(answer)))[:1]:
            plot.reveal()

    def _figures(self, answer: Answer) -> Iterator[tuple[tuple[str, str], Figure]]:
        model, readings = self.preview.model, answer.readings
        for name in self.preview.terms.names[:MOST_PLOTS]:
            marker: float | str | None = answer.decision[name].value if name in model.output else None
            if name in readings and name not in model.output:
                counted_as = readings[name].counted_as
                marker = readings[name].value if counted_as is None else counted_as
            yield (
                (name, _caption(model.variable[name])),
                _compact(self.preview.terms.figure(name, marker), 160),
            )


class Curves(TabView):
    """The tab that plots the output against each chosen input."""

    def build(self) -> None:
        titles = _titles(self.preview)
        self.choices.curves = [name for name in self.choices.curves if name in titles] or _leading(
            self.preview
        )
        select = ui.select(titles, label="Inputs", multiple=True, value=self.choices.curves)
        select.props("dense outlined options-dense use-chips").classes("wide")
        select.on_value_change(lambda event: self.chosen("curves", event.value))
        _hint("Each curve moves one input, and keeps the others as they are in the form.")
        self.gallery = Gallery("gallery narrow")

    async def settle(self, answer: Answer) -> None:
        curve = self.preview.responses.curve
        inputs = [self.preview.model.variable[name] for name in self.choices.curves]
        figures = await asyncio.to_thread(
            lambda: {
                (each.name, _caption(each)): _compact(curve(each.name, answer.decision), 190)
                for each in inputs
            }
        )
        self.gallery.draw(figures)


class Surface(TabView):
    """The tab that plots the output against two inputs."""

    def build(self) -> None:
        titles, choices = _titles(self.preview), self.choices
        self.gallery: Gallery | None = None
        if len(titles) < 2:
            _hint("A surface needs two inputs that move the result.")
            return
        if choices.across not in titles or choices.up not in titles:
            choices.across, choices.up = _leading(self.preview)[:2]
        with ui.element().classes("controls"):
            for name in ("across", "up"):
                select = ui.select(titles, label=name.capitalize(), value=getattr(choices, name))
                select.props("dense outlined options-dense")
                select.on_value_change(lambda event, name=name: self.chosen(name, event.value))
            ui.switch("3-D", value=choices.solid, on_change=lambda event: self.chosen("solid", event.value))
        self.hint = _hint("")
        self.gallery = Gallery("")

    async def settle(self, answer: Answer) -> None:
        across, up, solid = self.choices.across, self.choices.up, self.choices.solid
        if self.gallery is None or across is None or up is None:
            return
        figures = {}
        self.hint.text = "Choose two different inputs."
        if across != up:
            self.hint.text = "The other inputs stay as they are in the form."
            if any(each.limits(self.preview.output.name) for each in self.preview.model.policies):
                self.hint.text += " In grey, a policy overrules the value."
            figure = await asyncio.to_thread(
                self.preview.responses.surface, across, up, answer.decision, solid
            )
            figures[str(solid), self.preview.output.title] = figure | {
                "layout": figure["layout"] | {"height": 360}
            }
        self.gallery.draw(figures)


def _titles(preview: Preview) -> dict[str, str]:
    return {name: preview.model.variable[name].title for name in preview.responses.names}


def _leading(preview: Preview) -> list[str]:
    """Numbers before categories, and among them those with the most terms."""
    inputs = [preview.model.inputs[preview.model.position[name]] for name in preview.responses.names]
    inputs.sort(key=lambda each: (bool(each.categories), -len(each.terms)))
    return [each.name for each in inputs[:FIRST_CURVES]]


def _hint(text: str) -> ui.label:
    return ui.label(text).classes("muted small hint")
