"""What the page shows while there are no rules yet."""

from __future__ import annotations

from functools import partial

from nicegui import ui

from fuzzyshell.workbench.editor import Editor
from fuzzyshell.workbench.fragments import Fragment
from fuzzyshell.workbench.library import starters
from fuzzyshell.workbench.loading import Loader, group_select, select, target_select
from fuzzyshell.workbench.offers import Offer
from fuzzyshell.workbench.session import Session
from fuzzyshell.workbench.tuning import Induction, Proposal

DIRECTIONS = {"": "guessed", "better": "better", "worse": "worse"}


class Starter:
    """A choice of small working files, or rules that `induce` writes from a table."""

    def __init__(self, session: Session, editor: Editor) -> None:
        self.session, self.editor, self.data = session, editor, session.data
        self._proposal: Proposal | None = None  # the last that was brought into view
        ui.label("Start from a small working file").classes("title")
        with ui.element().classes("starters"):
            for each in starters():
                with ui.element("button").on("click", partial(self._begin, each.text)):
                    ui.label(each.title).classes("title")
                    ui.label(each.about).classes("muted")
        ui.label("Or have a scorecard written from your data").classes("title")
        Loader(session)
        if self.data:
            with ui.element().classes("controls"):
                target_select(session)
                select(session, "higher_is", "Higher is", DIRECTIONS)
                group_select(session)
            with ui.element().classes("controls"):
                columns, choices = self.data.headers, session.choices
                choices.ignore = [each for each in choices.ignore if each in columns]
                box = ui.select(columns, label="Leave out", value=choices.ignore, multiple=True)
                box.props("dense outlined options-dense stack-label use-chips")
                box.on_value_change(lambda event: session.choose("ignore", event.value))
                self._start = ui.button("Write rules", on_click=session.induce).props("unelevated no-caps")
            hint = "Leave out the columns that are known only after the decision, or that it must not use."
            ui.label(hint).classes("muted small hint")
        self._offer, self._details = Offer(session, self._accept), Fragment()
        self.refresh()

    def refresh(self) -> None:
        session = self.session
        run = session.run if isinstance(session.run, Induction) else None
        if self.data:
            self._start.enabled = session.can_induce
        self._offer.show(run)
        self._details.show("induced", run and run.proposal)
        if run and run.proposal and run.proposal is not self._proposal:  # it lies below the window's edge
            self._proposal = run.proposal
            self._offer.client.run_javascript(f"getHtmlElement({self._offer.id}).scrollIntoView()")

    async def _accept(self) -> None:
        if (run := self.session.run) and run.proposal and await self._begin(run.proposal.text):
            self.session.discard()

    async def _begin(self, text: str) -> bool:
        """Below any comments that are there already."""
        old = self.session.document.text
        return self.session.document.is_blank and await self.editor.change(
            old, f"{old.strip()}\n{text}".lstrip()
        )
