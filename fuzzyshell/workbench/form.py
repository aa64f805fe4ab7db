"""The form, made from the inputs. Each slider lies under a sketch of its terms."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import date
from functools import partial

from nicegui import events, ui
from nicegui.elements.mixins.value_element import ValueElement

from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.formatting import exact
from fuzzyshell.graph.dates import iso_date
from fuzzyshell.language import parse
from fuzzyshell.model import Input
from fuzzyshell.workbench.editor import Editor
from fuzzyshell.workbench.fragments import Fragment, Island
from fuzzyshell.workbench.preview import Answer, Entries, Preview, Slide, typed
from fuzzyshell.workbench.session import Session
from fuzzyshell.workbench.wording import with_labels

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
        self._value = math.nan
        with Island("field") as self.element:
            self.element.props["data-input"] = variable.name
            with ui.element().classes("top"):
                self.caption = Fragment("name")
                self.box: ui.input | ui.toggle | ui.select
                if slide:
                    self.box = ui.input(placeholder="missing").props("dense outlined inputmode=decimal")
                elif variable.is_date:  # a text box, which reads a date as `infer` does
                    self.box = ui.input(placeholder="yyyy-mm-dd").props("dense outlined").classes("date")
                    self._add_calendar(self.box)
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

    def _add_calendar(self, box: ui.input) -> None:
        def show() -> None:
            self._is_filling = True
            calendar.value = iso_date(self._value) if math.isfinite(self._value) else None
            self._is_filling = False

        def picked(event: events.ValueChangeEventArguments[str | None]) -> None:
            if event.value and not self._is_filling:
                box.value = event.value
                menu.close()

        with box.add_slot("append"):
            button = ui.button(icon="event").props("flat dense aria-label=Calendar")
        with button, ui.menu().on("before-show", show) as menu:
            calendar = ui.date(on_change=picked).props("minimal")

    @property
    def read_as(self) -> str:
        """What the entry was taken for, unless it says just that: `1.600` may have meant 1600."""
        if not (math.isfinite(self._value) and isinstance(self.box, ui.input)):
            return ""
        plain = iso_date(self._value) if self.variable.is_date else typed(self._value)
        if (self.box.value or "").strip() == plain:
            return ""
        return f"{date.fromisoformat(plain):%d %B %Y}".lstrip("0") if self.variable.is_date else plain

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
        self._value = value
        if self.slide:
            self._is_filling = True
            is_known = math.isfinite(value)
            self.slider.value = min(max(value, self.slide.low), self.slide.high) if is_known else None
            self._is_filling = False

    def _typed(self, event: events.ValueChangeEventArguments[str]) -> None:
        if not self._is_filling:
            self._on_entry(event.value or "")

    def _slid(self, event: events.ValueChangeEventArguments[float | None]) -> None:
        if not self._is_filling:
            self.box.value = f"{event.value:z.12g}"


class ApplicantForm:
    """The form for one record: a field for each input, to fill by hand, from an example or from a row."""

    def __init__(self, session: Session, editor: Editor, on_change: Callable[[], None]) -> None:
        self.session, self.editor, self._on_change = session, editor, on_change
        self.filled_at: str | None = None  # the text, when the form was last filled
        self._is_a_row = False  # of the data, as it stands there
        self.fields: dict[str, Field] = {}
        with ui.element().classes("heading"):
            ui.label("Applicant").classes("title")
            self._undo = ui.button(icon="undo", on_click=self.undo)
            self._undo.props(
                'flat dense aria-label="Earlier applicant" title="Back to the earlier applicant"'
            )
            with ui.button("Examples").props("flat dense no-caps icon-right=expand_more"):
                self._menu = ui.menu()
            self._row = ui.number(placeholder="row", precision=0, min=1, on_change=self._fetch)
            self._row.props('dense outlined aria-label="Row of the data"').classes("row-number")
        with ui.element().classes("scroll"):
            self._list = ui.element()
            with Island():
                self._lets = Fragment()
        self._dialog = ui.dialog().props("no-refocus")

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
        self._row.visible, self._undo.visible = bool(preview.rows), bool(self.session.earlier_entries)
        if self._is_a_row and (row := self._row.value) and preview.rows and not has_new_data:
            self._put(preview.row(int(row) - 1), row)  # the text may read other columns now
        else:
            self._row.value, self._is_a_row = None, False
        self._row.max = preview.rows.size if preview.rows else 1
        with self._menu.clear(), ui.list().props("dense"):
            ui.menu_item("Keep this applicant as an example", self._name_example).classes("text-primary")
            for at, example in enumerate(preview.model.examples[:100]):
                ui.menu_item(
                    example.label or f"Example {at + 1}", lambda at=at: self.fill(preview.example(at))
                )

    def fill(self, entries: Entries, row: float | None = None) -> None:
        """`undo` brings back what was there. Leafing through the rows counts as one step."""
        before, self.filled_at = self.session.entries, self.session.document.text
        if before | entries != before and not (row and self._is_a_row):
            self.session.earlier_entries.append(before)
        self._put(entries, row)

    def undo(self) -> None:
        if self.session.earlier_entries and self.session.preview:
            self._put(self.session.earlier_entries.pop())

    def _put(self, entries: Entries, row: float | None = None) -> None:
        assert self.session.preview is not None
        self._is_a_row, self._undo.visible = row is not None, bool(self.session.earlier_entries)
        self.session.enter(entries)
        entries = self.session.entries
        for name, value in zip(entries, self.session.preview.rules.decide(entries).encoded, strict=True):
            self.fields[name].fill(entries[name], value)
        self._row.value = row
        self._on_change()

    def show(self, preview: Preview, answer: Answer) -> None:
        errors = {each.field: with_labels(each.message, preview.model) for each in answer.decision.faults}
        readings = answer.readings
        for name, field in self.fields.items():
            field.reading.show("reading", field.variable, readings.get(name), errors.get(name), field.read_as)
        self._lets.show("lets", preview, readings)

    def _name_example(self) -> None:
        async def keep() -> None:
            try:
                old, new = self.session.with_example((label.value or "").strip())
            except FuzzyshellError as error:
                obstacle.show("notice", str(error))
                return
            self._dialog.close()
            if await self.editor.change(old, new):
                self.editor.reveal(parse(new).examples[-1].span.line)

        with self._dialog.clear(), ui.card().classes("naming"):
            ui.label("Keep this applicant as an example").classes("title")
            ui.label("The values go into the rule file, with the result that they must keep.")
            label = ui.input("Its label").props("dense outlined autofocus").on("keydown.enter.prevent", keep)
            obstacle = Fragment()
            with ui.element().classes("controls"):
                ui.button("Cancel", on_click=self._dialog.close).props("flat no-caps")
                ui.button("Add to the text", on_click=keep).props("unelevated no-caps")
        self._dialog.open()

    def _entered(self, name: str, entry: str) -> None:
        preview = self.session.preview
        assert preview is not None
        self.session.enter({name: entry})
        self.fields[name].place(
            preview.rules.decide(self.session.entries).encoded[preview.model.position[name]]
        )
        self._row.value, self._is_a_row = None, False
        self._on_change()

    def _fetch(self, event: events.ValueChangeEventArguments[float | None]) -> None:
        preview = self.session.preview
        if event.value is not None and preview and preview.rows:
            row = min(max(int(event.value), 1), preview.rows.size)
            self.fill(preview.row(row - 1), row)
            if row != event.value:  # the box must name the row that is on show
                self._row.update()
