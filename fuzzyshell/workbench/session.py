"""Everything that outlasts a reload of the page. It is all in memory."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fuzzyshell.checking.checking import check
from fuzzyshell.checking.findings import NOWHERE
from fuzzyshell.datasets.data import Data
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.feeds import Feed
from fuzzyshell.language import Diagnostic, RuleBaseError
from fuzzyshell.learning.validation import Stage
from fuzzyshell.model import Input
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.workbench.document import Document
from fuzzyshell.workbench.jobs import Latest, apart
from fuzzyshell.workbench.preview import Entries, Preview
from fuzzyshell.workbench.tuning import Tuning, propose

PAUSE_TO_READ, PAUSE_TO_CHECK = 0.25, 0.15  # seconds without a keystroke


@dataclass
class Choices:
    """What the user picked on the page."""

    tab: str = "Why"
    output: str | None = None
    curves: list[str] = field(default_factory=list)
    across: str | None = None
    up: str | None = None
    solid: bool = False
    target: str | None = None
    group: str | None = None
    holdout: float = 0.2


class Session:
    """The state of the workbench: the text, the data, the findings and any tuning.

    `preview` is of the last text that had no errors. While `is_checked`, `findings` are up to date.
    """

    def __init__(self, document: Document, data: Data | None = None, feed: Feed | None = None) -> None:
        self.feed = feed  # for any data that is loaded
        self.document, self.data, self.choices = document, data, Choices()
        self.preview: Preview | None = None
        self.findings: Sequence[Diagnostic] = ()
        self.is_checked = self.has_errors = False
        self.tuning: Tuning | None = None
        self.changed: Callable[[], None] = lambda: None
        self._entries: dict[tuple[str, bool, bool], str] = {}
        self._reading, self._checking = Latest(self._read, PAUSE_TO_READ), Latest(self._check, PAUSE_TO_CHECK)
        self._tuner: asyncio.Task[None] | None = None

    @property
    def is_current(self) -> bool:
        return self.preview is not None and self.preview.rules.text == self.document.text

    @property
    def entries(self) -> Entries:
        assert self.preview is not None
        inputs, defaults = self.preview.model.inputs, self.preview.defaults
        return {each.name: self._entries.setdefault(_key(each), defaults[each.name]) for each in inputs}

    def enter(self, entries: Entries) -> None:
        assert self.preview is not None
        inputs = self.preview.model.inputs
        self._entries |= {_key(each): entries[each.name] for each in inputs if each.name in entries}

    def edit(self, text: str) -> None:
        if text != self.document.text:
            self.document.text = text
            self.reread()

    def reread(self) -> None:
        """After a change to the text, the data or the output."""
        self.is_checked = False
        self._checking.cancel()
        self._reading.request()
        self.changed()

    def load(self, data: Data) -> None:
        self.data = data
        self.discard()
        self.reread()

    def tune(self) -> None:
        assert self.preview is not None
        self.discard()
        output, choices = self.preview.output, self.choices
        self.tuning = Tuning(
            self.preview.rules, "Log loss" if output.probability or output.categories else "Error"
        )
        options = {name: getattr(choices, name) for name in ("target", "group", "holdout")}
        self._tuner = asyncio.create_task(self._tune(self.tuning, options | {"output": output.name}))
        self.changed()

    def discard(self) -> None:
        """Stops the tuning, or drops what it proposed."""
        if self._tuner:
            self._tuner.cancel()
        self.tuning = self._tuner = None
        self.changed()

    def close(self) -> None:
        self.changed = lambda: None
        self.discard()
        self._reading.cancel()
        self._checking.cancel()

    async def _read(self) -> None:
        text, findings = self.document.text, list[Diagnostic]()
        try:
            self.preview = await asyncio.to_thread(self._prepared, text)
        except RuleBaseError as error:
            findings = error.diagnostics
        except Exception as error:  # or the results of an older text would pass for this one's
            findings = [Diagnostic("unusable", f"This text cannot be scored. {error}", NOWHERE)]
        if text == self.document.text:
            # What check last found stays on show until it has run again, or the page would flicker.
            if findings or self.has_errors:
                self.findings = findings
            self.is_checked = self.has_errors = bool(findings)
            if not findings:
                self._checking.request()
        self.changed()

    def _prepared(self, text: str) -> Preview:
        is_same = self.preview is not None and self.preview.rules.text == text
        rules = self.preview.rules if self.preview and is_same else RuleBase(text, self.document.name)
        return Preview(rules, self.choices.output, self.data)

    async def _check(self) -> None:
        assert self.preview is not None
        try:
            self.findings = await apart(check, self.preview.rules, self.preview.rows)
        except FuzzyshellError as error:
            self.findings = [
                Diagnostic("unfinished", f"The check did not finish. {error}", NOWHERE, "warning")
            ]
        self.is_checked = True
        self.changed()

    async def _tune(self, tuning: Tuning, options: dict[str, Any]) -> None:
        def progress(stage: Stage) -> None:
            tuning.history.append(stage)
            self.changed()

        try:
            tuning.proposal = await apart(propose, tuning.rules, self.data, options, progress=progress)
        except FuzzyshellError as error:
            tuning.error = str(error)
        self.changed()


def _key(variable: Input) -> tuple[str, bool, bool]:
    """A number is no use to an input that has become a category or a date."""
    return variable.name.casefold(), bool(variable.categories), variable.is_date
