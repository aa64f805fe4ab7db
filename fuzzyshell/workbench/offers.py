"""What a run shows above its details: its progress, and then its verdict with the buttons."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from nicegui import ui

from fuzzyshell.workbench.fragments import Fragment, Island
from fuzzyshell.workbench.session import Session
from fuzzyshell.workbench.tuning import Run

OUTDATED = "This proposal is for other choices: {}."


class Offer(Island):
    """Accept is green only where the test rows bear the proposal out, and it still answers what is asked."""

    def __init__(self, session: Session, on_accept: Callable[[], Awaitable[None]]) -> None:
        super().__init__()
        self.session = session
        with self:
            self._words = Fragment("source")
            with ui.element().classes("buttons"):
                self._back = ui.button("Go back to those choices", on_click=session.restore_request)
                self._back.props("flat no-caps")
                self._cancel = ui.button("Cancel", on_click=session.cancel).props("flat no-caps")
                self._discard = ui.button("Discard", on_click=session.discard).props("flat no-caps")
                self._accept = ui.button(on_click=on_accept).props("unelevated no-caps")
            self._busy = ui.linear_progress(show_value=False).props("indeterminate")

    def show(self, run: Run | None, obstacle: str = "", is_a_change: bool = True) -> None:
        """`obstacle` says why the proposal cannot be accepted now, if the choices are still its own."""
        if run is None:
            self.classes(replace="hidden")
            return
        is_outdated = run.request != self.session.request()
        obstacle = OUTDATED.format(run.request) if is_outdated else obstacle
        self._back.visible = is_outdated and bool(run.proposal)
        kind, words = run.proposal.verdict if run.proposal else ("", "")
        if run.is_running:
            kind, words = "", "Measuring again…" if run.proposal else "Working…"
        elif run.error or obstacle:
            kind, words = "doubtful", run.error or obstacle
        elif not is_a_change and kind != "bad":
            kind, words = "", "Nothing would change."
        self.classes(replace=f"offer {kind}")
        self._words.show("words", words)
        self._busy.visible, self._cancel.visible = run.is_running, run.is_running and not run.proposal
        self._discard.visible = not self._cancel.visible
        self._accept.visible = bool(run.proposal) and is_a_change
        self._accept.enabled = not (run.is_running or run.error or obstacle)
        is_doubted = bool(run.proposal and run.proposal.verdict.kind != "good")
        self._accept.text = "Accept anyway" if is_doubted else "Accept"
        self._accept.props.update(outline=kind != "good", color="positive" if kind == "good" else "grey-8")
