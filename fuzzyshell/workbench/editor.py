"""The editor's end in Python.

NiceGUI's own element sends its copy of the text back with every update, which undoes what was typed
meanwhile. So this one borrows only its CodeMirror.
"""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from nicegui import events, ui

from fuzzyshell.fuzzy.operators import ROLES
from fuzzyshell.language import Diagnostic
from fuzzyshell.language.expressions import FUNCTIONS
from fuzzyshell.language.grammar import terminals
from fuzzyshell.language.splicing import realigned
from fuzzyshell.workbench.document import Version
from fuzzyshell.workbench.jobs import Latest
from fuzzyshell.workbench.merging import differ_in_padding, edits
from fuzzyshell.workbench.session import Session

PAUSE_TO_ALIGN = 0.3  # seconds without a keystroke

_HEADS: tuple[str, ...] = ("rulebase", "input", "let", "output", "rule", "policy", "require", "example")
_HEADS += ("table", "condition", "assume")
_OTHER_WORDS = [*FUNCTIONS, *ROLES, *(each for choices in ROLES.values() for each in choices), "known"]
_OTHER_WORDS += ["gaussian", "bell", "sigmoid", "center", "width", "slope"]


class Editor(ui.element, component="editor.js", default_classes="editor"):
    """The text editor on the page, with colours and marks for the rule language.

    It tells the session of each edit, from `open` until `close`. Its own events are "save" and "undo".
    """

    LIBRARY = ui.codemirror  # naming it puts its script in the page's import map

    def __init__(self, session: Session) -> None:
        super().__init__()
        words = list(filter(str.isalpha, terminals()))
        self.props["keywords"] = {word: "head" if word in _HEADS else "keyword" for word in words}
        self.props["words"] = sorted({*words, *_OTHER_WORDS})
        self.session, self.document, self.is_open = session, session.document, False
        self.ready, self._pieces, self._rows = asyncio.Event(), list[str](), set[int]()
        self._aligning = Latest(self._align, PAUSE_TO_ALIGN)
        self.on("ready", self.ready.set).on("piece", self._receive)

    def open(self) -> None:
        self.is_open = True
        self.run_method("open", self.document.text)

    def close(self) -> None:
        self.is_open = False
        self._aligning.cancel()

    async def change(self, old: str, new: str, is_step: bool = True, base: Version | None = None) -> bool:
        """Replaces the text, unless it is no longer the old one. Only a step can be undone.

        `base` is the version of the file that the new text builds on, if that changes too.
        """
        bases = base and [self.document.number_of(each) for each in (self.document.saved, base)]
        changes = await asyncio.to_thread(edits, old, new)
        with suppress(TimeoutError):  # the tab is asleep or gone
            return bool(await self.run_method("change", old, changes, is_step, bases, timeout=30))
        return False

    async def replace(self, old: str, new: str, occasion: str) -> bool:
        """The same as a step, after which the old text is kept among the earlier ones."""
        if is_done := await self.change(old, new):
            self.document.keep(f"Before {occasion}", old)
        return is_done

    def insert(self, block: str) -> None:
        self.run_method("insert", block)

    def undo(self) -> None:
        self.run_method("undo")

    def annotate(self, findings: Sequence[Diagnostic]) -> None:
        placed = [each for each in findings if each.span.line]
        self.run_method(
            "annotate", [each.to_dict() | {"length": each.span.end - each.span.start} for each in placed]
        )

    def reveal(self, line: int) -> None:
        self.run_method("reveal", line)

    def _receive(self, event: events.GenericEventArguments) -> None:
        self._pieces[event.args["index"] :] = [event.args["text"]]
        if self.is_open and len(self._pieces) == event.args["count"]:
            if (base := event.args.get("base")) is not None:
                self.document.saved = self.document.versions[base]
            self.session.edit("".join(self._pieces))
            if row := event.args.get("row"):
                self._rows.add(row)
                self._aligning.request()

    async def _align(self) -> None:
        """Only padding changes: a closing bar would get in the way of one that is about to be typed."""
        text, rows, self._rows = self.document.text, self._rows, set()
        aligned = await asyncio.to_thread(realigned, text, rows)
        if aligned != text and differ_in_padding(text, aligned):
            await self.change(text, aligned, is_step=False)
