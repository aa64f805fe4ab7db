"""The editor's end in Python.

NiceGUI's own element sends its copy of the text back with every update, which undoes what was typed
meanwhile. So this one borrows only its CodeMirror.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from nicegui import events, ui

from fuzzyshell.language import Diagnostic
from fuzzyshell.language.grammar import terminals

_HEADS: tuple[str, ...] = ("rulebase", "input", "let", "output", "rule", "policy", "require", "example")
_HEADS += ("table", "condition", "assume")


class Editor(ui.element, component="editor.js", default_classes="editor"):
    """The text editor on the page, with colours and marks for the rule language."""

    LIBRARY = ui.codemirror  # naming it puts its script in the page's import map

    def __init__(self, on_text: Callable[[str], None], on_save: Callable[[], object]) -> None:
        super().__init__()
        words = filter(str.isalpha, terminals())
        self.props["keywords"] = {word: "head" if word in _HEADS else "keyword" for word in words}
        self.ready, self._pieces, self._on_text = asyncio.Event(), list[str](), on_text
        self.on("ready", self.ready.set).on("piece", self._receive).on("save", on_save)

    def open(self, text: str) -> None:
        self.run_method("open", text)

    async def swap(self, expected: str, text: str) -> bool:
        """Replaces the text, in a step that can be undone, unless it is no longer as expected."""
        with suppress(TimeoutError):  # the tab is asleep or gone
            return bool(await self.run_method("swap", expected, text, timeout=30))
        return False

    def annotate(self, findings: Sequence[Diagnostic]) -> None:
        placed = [each for each in findings if each.span.line]
        self.run_method(
            "annotate", [each.to_dict() | {"length": each.span.end - each.span.start} for each in placed]
        )

    def reveal(self, line: int) -> None:
        self.run_method("reveal", line)

    def _receive(self, event: events.GenericEventArguments) -> None:
        self._pieces[event.args["index"] :] = [event.args["text"]]
        if len(self._pieces) == event.args["count"]:
            self._on_text("".join(self._pieces))
