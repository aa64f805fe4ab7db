"""The form, made from the inputs. Each slider lies under a sketch of its terms."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from nicegui import events, ui
from nicegui.elements.mixins.value_element import ValueElement

from fuzzyshell.formatting import exact
from fuzzyshell.model import Input
from fuzzyshell.workbench.fragments import Fragment, Island
from fuzzyshell.workbench.preview import Answer, Entries, Preview, Slide
from fuzzyshell.workbench.session import Session

MISSING = "(missing)"


class Slider(ValueElement[float | None]):
    """A slider that moves at once in the browser.

    NiceGUI's own waits for the server before it moves, and holds each value back for up to 50 ms.
    """

    LOOPBACK = None

    def __init__(self, slide: Slide, label: str) -> None:
        super().__init__(tag="q-slider", value=None, throttle=0.015)
        self.props.update({"min": slide.low, "max": slide.high, "step": slide.step, "aria-label": label})
        self.props("dense track-size=2px thumb-size=14px selection-color=transparent")
        own = f"mounted_app.elements[{self.id}].props"
        self.on("update:model-value", js_handler=f"(value) => ({own}['model-value'] = value)")


class Field:
    """One input's box and slider.

    What is in the box is what is scored. The slider follows it as far as it can.
    """

    def __init__(self, variable: Input, slide: Slide | None, on_entry: Callable[[str], None]) -> None:
        self.variable, self.slide, self._on_entry, self._is_filling = variable, slide, on_entry, False
        with Island("field") as self.element:
            self.element.props["data-input"] = variable.name
            with ui.element().classes("top"):
                self.caption = Fragment("name")
                self.box: ui.input | ui.toggle | ui.select
                if slide:
                    self.box = ui.input(placeholder="missing").props("dense outlined inputmode=decimal")
                elif variable.is_date:  # a text box, which reads a date as `infer` does
                    self.box = ui.input(placeholder="yyyy-mm-dd").props("dense outlined").style("width: 9em")
                elif variable.yes_no:
                    self.box = ui.toggle({}).props("dense unelevated no-caps")
                else:
                    self.box = ui.select({}).props("dense outlined options-dense")
                self.box.props["aria-label"] = variable.title
                self.box.on_value_change(self._typed)
            if slide:
                if slide.outlines:
                    Fragment("sketch").show("sketch", slide.outlines)
                self.slider = Slider(slide, variable.title).on_value_change(self._slid)
            self.reading = Fragment("reading")
            if slide:
                self.reading.props["data-ends"] = f"{exact(slide.low)} to {exact(slide.high)}"

    def fill(self, entry: str, decided: float) -> None:
        self._is_filling = True
        if not isinstance(self.box, ui.input):
            no_value = [""] if self.variable.optional else []
            choices = [*self.variable.categories, *no_value, entry]
            self.box.set_options({each: each.replace("_", " ") or MISSING for each in choices})
        self.box.value = entry
        self._is_filling = False
        self.place(decided)

    def place(self, value: float) -> None:
        if self.slide:
            self._is_filling = True
            is_known = abs(value) < float("inf")
            self.slider.value = min(max(value, self.slide.low), self.slide.high) if is_known else None
            self._is_filling = False

    def _typed(self, event: events.ValueChangeEventArguments[str]) -> None:
        if not self._is_filling:
            self._on_entry(event.value or "")

    def _slid(self, event: events.ValueChangeEventArguments[float | None]) -> None:
        if not self._is_filling:
            self.box.value = f"{event.value:.12g}"


class ApplicantForm:
    """The form for one record: a field for each input, to fill by hand, from an example or from a row."""

    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        self.session, self._on_change = session, on_change
        self.fields: dict[str, Field] = {}
        with ui.element().classes("heading"):
            ui.label("Applicant").classes("title")
            with ui.button("Examples").props("flat dense no-caps icon-right=expand_more") as self._examples:
                self._menu = ui.menu()
            self._row = ui.number(placeholder="row", precision=0, min=1, on_change=self._fetch)
            self._row.props('dense outlined aria-label="Row of the data"').classes("row-number")
        with ui.element().classes("scroll"):
            self._list = ui.element()
            with Island():
                self._lets = Fragment()

    def build(self, preview: Preview, has_new_data: bool) -> None:
        """Fields that have not changed stay, and so keep the focus and the scroll."""
        old, self.fields, entries = self.fields, {}, self.session.entries
        encoded = preview.rules.decide(entries).encoded
        for at, variable in enumerate(preview.model.inputs):
            name, slide = variable.name, preview.slides.get(variable.name)
            if name in old and (old[name].variable, old[name].slide) == (variable, slide):
                self.fields[name] = old.pop(name)
            else:
                with self._list:
                    self.fields[name] = Field(variable, slide, partial(self._entered, name))
                self.fields[name].fill(entries[name], encoded[at])
            self.fields[name].caption.show("caption", variable)
        for field in old.values():
            field.element.delete()
        for at, field in enumerate(self.fields.values()):
            if self._list.default_slot.children[at] is not field.element:
                field.element.move(target_index=at)
        self._row.visible, self._examples.visible = bool(preview.rows), bool(preview.model.examples)
        if has_new_data:
            self._row.value = None
        self._row.max = preview.rows.size if preview.rows else 1
        with self._menu.clear():
            for at, example in enumerate(preview.model.examples[:100]):
                ui.menu_item(
                    example.label or f"Example {at + 1}", lambda at=at: self.fill(preview.example(at))
                )

    def fill(self, entries: Entries, row: float | None = None) -> None:
        assert self.session.preview is not None
        self.session.enter(entries)
        entries = self.session.entries
        for name, value in zip(entries, self.session.preview.rules.decide(entries).encoded, strict=True):
            self.fields[name].fill(entries[name], value)
        self._row.value = row
        self._on_change()

    def show(self, preview: Preview, answer: Answer) -> None:
        errors, readings = {each.field: each.message for each in answer.decision.faults}, answer.readings
        for name, field in self.fields.items():
            field.reading.show("reading", field.variable, readings.get(name), errors.get(name))
        self._lets.show("lets", preview, readings)

    def _entered(self, name: str, entry: str) -> None:
        preview = self.session.preview
        assert preview is not None
        self.session.enter({name: entry})
        self.fields[name].place(
            preview.rules.decide(self.session.entries).encoded[preview.model.position[name]]
        )
        self._row.value = None  # the form is no longer that row
        self._on_change()

    def _fetch(self, event: events.ValueChangeEventArguments[float | None]) -> None:
        preview = self.session.preview
        if event.value and preview and preview.rows and 1 <= event.value <= preview.rows.size:
            self.fill(preview.row(int(event.value) - 1), event.value)
