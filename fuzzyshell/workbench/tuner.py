"""The tab that tunes on data, and offers each change and suggestion."""

from __future__ import annotations

import asyncio

from nicegui import events, ui

from fuzzyshell.learning.tuning import Learned
from fuzzyshell.reporting.figures import Figure, learning_curve
from fuzzyshell.workbench.editor import Editor
from fuzzyshell.workbench.fragments import Fragment, Plot
from fuzzyshell.workbench.jobs import Latest
from fuzzyshell.workbench.loading import Loader, group_select, holdout_select, target_select
from fuzzyshell.workbench.offers import Offer
from fuzzyshell.workbench.session import Session
from fuzzyshell.workbench.tuning import Proposal, Tuning

EDITED = (
    "The text has changed since tuning began, and accepting would undo that. Tune again, or undo the edit."
)

_TICKED = "({target}) => emit({...target.dataset, checked: target.checked})"


class Tuner:
    """The tab that loads data, runs `learn`, and shows its proposal."""

    def __init__(self, session: Session, editor: Editor) -> None:
        self.session, self.editor, self.data = session, editor, session.data
        self._drawing = Latest(self._draw)
        self._tuning: Tuning | None = None
        self._proposal: Proposal | None = None
        self._learned: Learned | None = None
        Loader(session)
        if self.data:
            with ui.element().classes("controls"):
                target_select(session)
                group_select(session)
                holdout_select(session)
                self._start = ui.button("Tune", on_click=session.tune).props("unelevated no-caps")
        self._obstacle, self._offer = Fragment(), Offer(session, self._accept)
        self._run = ui.element().classes("run")
        self._run.client.run_javascript("import('nicegui-plotly')")  # or a short run is over before it loads
        self.refresh()

    def refresh(self) -> None:
        session = self.session
        tuning = session.run if isinstance(session.run, Tuning) else None
        if self.data:
            self._start.enabled = session.can_tune
        self._obstacle.show(
            "notice", "Fix the errors in the text before tuning." if session.has_errors else ""
        )
        if tuning is not self._tuning:
            self._tuning, self._proposal, self._learned = tuning, None, None
            with self._run.clear():
                if tuning:
                    self._build_run(tuning)
        if tuning is None:
            self._offer.show(None)
            return
        obstacle = EDITED if tuning.rules.text != session.document.text else ""
        is_a_change = not tuning.proposal or tuning.proposal.text != tuning.rules.text
        self._offer.show(tuning, obstacle, is_a_change)
        self._run.visible = bool(tuning.proposal or tuning.is_running)
        for each in (self._notes, self._measures, self._effects):
            each.classes(replace="stale" if tuning.is_running or tuning.error else "")
        if tuning.proposal and tuning.proposal is not self._proposal:
            self._show(tuning, tuning.proposal)
        self._drawing.request()

    def _build_run(self, tuning: Tuning) -> None:
        self._notes = Fragment()
        with ui.element().classes("progress"):
            self._curve = Plot("Learning curve", _curve(tuning))
            self._measures = Fragment()
        self._choices = ui.element().on("change", self._ticked, js_handler=_TICKED)
        self._effects, self._gallery = Fragment(), ui.element().classes("gallery")

    def _show(self, tuning: Tuning, proposal: Proposal) -> None:
        assert tuning.learned is not None
        self._proposal, output = proposal, tuning.rules.model.output[tuning.learned.output]
        self._notes.show("warnings", proposal.notes)
        self._measures.show("measures", proposal)
        if tuning.learned is not self._learned:  # otherwise the boxes are as the user left them
            self._learned = tuning.learned
            with self._choices.clear():  # made anew, or a suggestion that was left out would stay ticked
                Fragment().show("choices", tuning)
        self._effects.show("effects", proposal, output, tuning.advice.notes)
        with self._gallery.clear():
            for title, figure in proposal.figures.items():
                Plot(f"{title}: dotted is before", figure)

    async def _draw(self) -> None:
        if self._tuning and not self._curve.is_deleted:
            self._curve.draw(_curve(self._tuning))
            await asyncio.sleep(0.1)  # stages can come faster than a browser draws

    def _ticked(self, event: events.GenericEventArguments) -> None:
        assert self._tuning is not None and self._learned is not None
        if "change" in event.args:
            self._tuning.keep(self._learned.number_changes[int(event.args["change"])], event.args["checked"])
        else:
            self._tuning.take(int(event.args["suggestion"]), event.args["checked"])

    async def _accept(self) -> None:
        tuning = self._tuning
        if tuning is None or tuning.proposal is None or tuning.is_running:
            return
        if await self.editor.replace(tuning.rules.text, tuning.proposal.text, "tuning"):
            ui.notify("The changes are in the editor. Save to keep them, or undo.")
            self.session.discard()


def _curve(tuning: Tuning) -> Figure:
    loss, chosen = (tuning.learned.loss_title, tuning.learned.strength) if tuning.learned else ("Loss", None)
    figure = learning_curve(tuning.history, loss, chosen)
    figure["layout"]["height"], figure["layout"]["xaxis"]["title"]["text"] = 180, "Stage"
    return figure
