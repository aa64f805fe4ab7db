"""The page: the text on the left, the form in the middle, and the result on the right."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import Any

from nicegui import events, ui

from fuzzyshell.language import Diagnostic
from fuzzyshell.workbench.cutoffs import Cutoffs
from fuzzyshell.workbench.editor import Editor
from fuzzyshell.workbench.filing import Banner, Filing
from fuzzyshell.workbench.form import ApplicantForm
from fuzzyshell.workbench.fragments import Fragment, Island
from fuzzyshell.workbench.jobs import Latest
from fuzzyshell.workbench.library import snippets
from fuzzyshell.workbench.merging import moved_line
from fuzzyshell.workbench.preview import Answer, Preview
from fuzzyshell.workbench.session import Session
from fuzzyshell.workbench.starting import Starter
from fuzzyshell.workbench.tuner import Tuner
from fuzzyshell.workbench.views import Curves, Surface, TabView, TermPlots, Why

Panel = Cutoffs | Tuner | Starter  # these follow the session, where a view follows the form

VIEWS = {"Why": Why, "Terms": TermPlots, "Curves": Curves, "Surface": Surface}
PANELS: dict[str, Callable[[Session, Editor], Panel]] = {"Cut-off": Cutoffs, "Tune": Tuner}
MOST_FINDINGS = 300
SECONDS_BETWEEN_LOOKS = 1.5  # at the file on disk, and between the beats that show the server to be there

_CLICK = """(event) => {
    const link = event.target.closest("[data-line], [data-finding], [data-record], [data-snippet]");
    if (link) emit({...link.dataset});
}"""


class Connection(ui.element, component="connection.js"):
    """A warning that takes the place of the results when the beats stop."""


class Page:
    """The browser page.

    Shows a session. Only one page does at a time, so that two editors never fight over the text.
    """

    def __init__(self, session: Session) -> None:
        self.session, self.document = session, session.document
        self.preview: Preview | None = None
        self.view: TabView | None = None
        self.panel: Panel | None = None
        self.answer: Answer | None = None
        self._findings: Sequence[Diagnostic] | None = None
        self._made_from: object = None  # what the tab's controls were
        self._wants_syntax = False
        self._following, self._settling = Latest(self._follow), Latest(self._settle)
        with ui.element().classes("workbench").on("click", self._clicked, js_handler=_CLICK) as self.root:
            header, self._connection, banner = Island("header"), Connection(), Banner()
            with ui.splitter(value=36, limits=(15, 60)) as splitter:
                with splitter.before, Island("pane text"):
                    self.editor = Editor(session)
                    with ui.element("details") as self._checks:
                        with ui.element("summary"):
                            self._verdict = Fragment("verdict")
                        self._list = Fragment("findings")
                with splitter.after, ui.element().classes("trial"):
                    with Island("pane syntax") as self._syntax:
                        Fragment("scroll").show("syntax", snippets())
                    with ui.element().classes("pane form") as self._form_pane:
                        self.form = ApplicantForm(session, self.editor, self._following.request)
                    with ui.element().classes("pane results"):
                        self._build_results()
            with header:
                self._build_header()
                self.filing = Filing(session, self.editor, banner)
        self.editor.on("save", self.filing.save).on("undo", self._undo)
        self._connection.props.update(editor=self.editor.id, file=self.document.name)

    def open(self) -> None:
        self.session.changed = self.refresh
        self.editor.open()
        ui.page_title(f"{self.document.name} · fuzzyshell")
        with self.root:
            ui.timer(SECONDS_BETWEEN_LOOKS, self.filing.look_at_disk)
            ui.timer(SECONDS_BETWEEN_LOOKS, self._beat)
        self.refresh()

    def close(self) -> None:
        self.editor.close()
        self._following.cancel()
        self._settling.cancel()
        if not self.root.is_deleted:
            with self.root.clear(), ui.element().classes("elsewhere"):
                ui.label("The workbench is now open in another tab, with all your work.")
                ui.button("Use it here", on_click=ui.navigate.reload).props("unelevated no-caps")

    def refresh(self) -> None:
        """Brings the page into line with the session."""
        session, preview = self.session, self.session.preview
        if self.root.is_deleted:
            return
        self.filing.refresh()
        self._show_findings()
        stale = (
            "These results are from the last text that had none." if preview else "Fix them to see results."
        )
        self._stale.show("notice", f"The text has errors. {stale}" if session.has_errors else "")
        self._syntax.visible = self._wants_syntax or (preview is None and session.is_checked)
        self._syntax_button.props["outline"] = self._wants_syntax
        self._form_pane.visible = preview is not None and not self._wants_syntax
        self._outcome.visible = self._tabs.visible = preview is not None
        if preview is not self.preview:
            old, self.preview = self.preview, preview
            self._title.text = (preview and preview.model.title) or ""
            if preview:
                outputs = {each.name: each.title for each in preview.model.outputs}
                self._output.set_options(outputs, value=preview.output.name)
                self._output.visible = len(outputs) > 1
                self.form.build(preview, has_new_data=old is None or old.data is not preview.data)
                self._following.request()
        self._fill_tab()

    def _build_header(self) -> None:
        ui.label("fuzzyshell").classes("brand")
        self._title = ui.label().classes("title")
        ui.label(self.document.name).classes("muted file")
        self._syntax_button = ui.button("Syntax", on_click=self._toggle_syntax).props("dense no-caps")
        self._syntax_button.props("unelevated color=white text-color=primary")

    def _build_results(self) -> None:
        self._stale = Fragment("stale-notice")
        with Island("result") as self._outcome:
            self._output = ui.select({}, on_change=self._choose).props("dense outlined options-dense")
            self._output.props("aria-label=Output")
            self._result = Fragment()
        with ui.element().classes("heading") as self._tabs, ui.tabs(on_change=self._switch) as tabs:
            for name in (*VIEWS, *PANELS):
                ui.tab(name)
        tabs.props("dense no-caps align=left")
        self._tab = Island("scroll")
        tabs.value = self.session.choices.tab

    def _show_findings(self) -> None:
        session = self.session
        self._checks.visible = not self.document.is_blank
        self._verdict.show("verdict", session.findings, session.is_checked)
        if session.findings is not self._findings:
            self._findings = session.findings
            shown = sorted(session.findings, key=lambda each: each.severity != "error")[:MOST_FINDINGS]
            self.editor.annotate(shown)
            self._list.show("findings", shown)

    def _fill_tab(self) -> None:
        """Its controls are made again only when they must be, so that they keep the focus and the scroll."""
        session, preview, choices = self.session, self.preview, self.session.choices
        is_blank = self.document.is_blank
        if preview and preview.data is not session.data:  # its lists would be of other data
            return
        source = (preview.outline, choices.tab) if preview else (is_blank, session.data)
        made_from = source, session.restorations
        if made_from != self._made_from:
            self._made_from, self.view, self.panel = made_from, None, None
            self._settling.cancel()
            with self._tab.clear():
                if preview is None:
                    self.panel = Starter(session, self.editor) if is_blank else None
                elif choices.tab in PANELS:
                    self.panel = PANELS[choices.tab](session, self.editor)
                else:
                    self.view = VIEWS[choices.tab](preview, choices, self._following.request)
                    self._settling = Latest(self._settle, self.view.PAUSE)
                    self._following.request()
        elif self.panel:
            self.panel.refresh()
        elif self.view and preview:
            self.view.preview = preview

    async def _follow(self) -> None:
        if (preview := self.preview) is None:
            return
        self.answer = preview.answer(self.session.entries)
        self._result.show("result", preview, self.answer.decision, preview.union(self.answer))
        self.form.show(preview, self.answer)
        if self.view:
            self.view.follow(self.answer)
            self._settling.request()
        # For the moves that came meanwhile to arrive, so that a drag builds no queue.
        await asyncio.sleep(0.005)

    async def _settle(self) -> None:
        if self.view and self.answer:
            await self.view.settle(self.answer)

    def _beat(self) -> None:
        self._connection.run_method("beat", self.document.is_unsaved)

    def _toggle_syntax(self) -> None:
        self._wants_syntax = not self._wants_syntax
        self.refresh()

    def _switch(self, event: events.ValueChangeEventArguments[Any]) -> None:
        self.session.choices.tab = event.value
        if self.preview:
            self._fill_tab()

    def _choose(self, event: events.ValueChangeEventArguments[str]) -> None:
        if self.preview and event.value != self.preview.output.name:
            self.session.choices.output = event.value
            self.session.reread()

    def _clicked(self, event: events.GenericEventArguments) -> None:
        """A line is counted in the text that its link was made from, which may have been edited since."""
        link, text = event.args, self.document.text
        if "snippet" in link:
            self.editor.insert(snippets()[int(link["snippet"])].text)
        elif "finding" in link:
            self.editor.reveal(moved_line(int(link["finding"]), self.session.found_in, text))
        elif self.preview and "line" in link:
            self.editor.reveal(moved_line(int(link["line"]), self.preview.rules.text, text))
        elif self.preview:
            record = json.loads(link["record"])
            entries = self.preview.entries(record)
            self.form.fill({name: entry for name, entry in entries.items() if name in record})

    def _undo(self) -> None:
        """Ctrl+Z outside the editor and the boxes is for the form if that was filled after the last edit."""
        (self.form.undo if self.form.filled_at == self.document.text else self.editor.undo)()
