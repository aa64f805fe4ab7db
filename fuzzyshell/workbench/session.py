"""Everything that outlasts a reload of the page. It is all in memory."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fuzzyshell.checking.checking import check
from fuzzyshell.checking.findings import NOWHERE
from fuzzyshell.datasets.data import Data
from fuzzyshell.errors import FuzzyshellError, UsageError
from fuzzyshell.feeds import Feed
from fuzzyshell.language import Diagnostic, RuleBaseError
from fuzzyshell.model import Input
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.workbench.document import Document
from fuzzyshell.workbench.jobs import Latest, apart
from fuzzyshell.workbench.preview import Entries, Preview
from fuzzyshell.workbench.tuning import Induction, Request, Run, Tuning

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
    group: str = ""
    holdout: float = 0.2
    ignore: list[str] = field(default_factory=list)
    higher_is: str = ""
    goal: str = "approval_rate"
    rate: str = ""


class Session:
    """The state of the workbench: the text, the data, the findings and any run of `learn` or `induce`.

    `preview` is of the last text that had no errors, and None while the text is blank. `findings` are of
    the text `found_in`. While `is_checked`, they are up to date.
    """

    def __init__(self, document: Document, data: Data | None = None, feed: Feed | None = None) -> None:
        self.feed = feed  # for any data that is loaded
        self.document, self.data, self.choices = document, data, Choices()
        self.preview: Preview | None = None
        self.findings: Sequence[Diagnostic] = ()
        self.is_checked = self.has_errors = False
        self.found_in = ""
        self.run: Run | None = None
        self._earlier_run: Run | None = None  # whose proposal comes back if `run` gives none
        self.restorations = 0  # of the choices, after each of which the page must make its lists again
        self.earlier_entries: list[Entries] = []  # that filling the form has replaced
        self.changed: Callable[[], None] = lambda: None
        self._entries: dict[tuple[str, bool, bool], str] = {}
        self._reading, self._checking = Latest(self._read, PAUSE_TO_READ), Latest(self._check, PAUSE_TO_CHECK)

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

    def with_example(self, label: str) -> tuple[str, str]:
        """The text, and the same with the form's record as an example."""
        if self.preview is None or not self.is_current:
            raise UsageError("Fix the errors in the text first.")
        if self.preview.rules.decide(self.entries).is_faulty:
            raise UsageError("The rules refuse this applicant, so there is no result to keep.")
        return self.document.text, self.preview.with_example(self.entries, label)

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
        self.reread()

    def choose(self, name: str, value: object) -> None:
        setattr(self.choices, name, value)
        self.changed()

    def request(self) -> Request:
        """What the page now asks of `learn`, or of `induce` while there are no rules."""
        assert self.data is not None
        choices = self.choices
        options: dict[str, Any] = {"target": choices.target, "group": choices.group or None}
        if self.preview:
            return Request(
                self.data, options | {"output": self.preview.output.name, "holdout": choices.holdout}
            )
        return Request(
            self.data, options | {"ignore": choices.ignore, "higher_is": choices.higher_is or None}
        )

    def restore_request(self) -> None:
        """Goes back to the data and the choices of the run."""
        if self.run:
            for name, value in self.run.request.options.items():
                setattr(self.choices, name, "" if value is None else value)
            self.restorations += 1
            self.load(self.run.request.data)

    @property
    def can_induce(self) -> bool:
        return self._can_start(Induction)

    @property
    def can_tune(self) -> bool:
        return self._can_start(Tuning) and self.is_current and bool(self.preview and self.preview.rows)

    def tune(self) -> None:
        if self.preview and self.can_tune:
            self._start(Tuning(self.preview.rules, self.request(), lambda: self.changed()))

    def induce(self) -> None:
        if self.can_induce:
            self._start(Induction(self.request(), lambda: self.changed()))

    def cancel(self) -> None:
        """Stops the run, unless it has just finished."""
        if self.run and self.run.is_running:
            self.discard()

    def discard(self) -> None:
        """Stops the run, or drops what it proposed. If that was nothing, any earlier proposal is back."""
        if self.run:
            self.run.stop()
        self.run, self._earlier_run = None if self.run and self.run.proposal else self._earlier_run, None
        self.changed()

    def close(self) -> None:
        self.changed = lambda: None
        self.discard()
        self._reading.cancel()
        self._checking.cancel()

    def _start(self, run: Run) -> None:
        if old := self.run:
            if old.proposal:  # unless it is being measured again, and so does not answer to its ticks
                self._earlier_run = None if old.is_running else old
            old.stop()
        self.run = run
        run.start()

    def _can_start(self, kind: type[Run]) -> bool:
        return bool(self.choices.target) and not (isinstance(self.run, kind) and self.run.is_running)

    async def _read(self) -> None:
        text, findings = self.document.text, list[Diagnostic]()
        if self.document.is_blank:
            self.preview, self.findings, self.is_checked, self.has_errors = None, (), True, False
            self.changed()
            return
        try:
            self.preview = await asyncio.to_thread(self._prepared, text)
        except RuleBaseError as error:
            findings = error.diagnostics
        except Exception as error:  # or the results of an older text would pass for this one's
            findings = [Diagnostic("unusable", f"This text cannot be scored. {error}", NOWHERE)]
        if findings and (old := self.preview) and (old.data, old.asked) != (self.data, self.choices.output):
            self.preview = await asyncio.to_thread(self._prepared, old.rules.text)
        if text == self.document.text:
            # What check last found stays on show until it has run again, or the page would flicker.
            if findings or self.has_errors:
                self.findings, self.found_in = findings, text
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
        self.is_checked, self.found_in = True, self.preview.rules.text
        self.changed()


def _key(variable: Input) -> tuple[str, bool, bool]:
    """A number is no use to an input that has become a category or a date."""
    return variable.name.casefold(), bool(variable.categories), variable.is_date
