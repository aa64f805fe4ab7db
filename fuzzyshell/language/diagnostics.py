"""What is wrong with a rule base, where, and how to fix it."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.language import limits
from fuzzyshell.model import Span

_REACH = 100  # characters shown to either side of an error in a very long line


class Fix(NamedTuple):
    """Text that works, and the part of the file that it replaces."""

    span: Span
    text: str


@dataclass(frozen=True)
class Diagnostic:
    """An error, a warning or a note on a rule file, with its place. `code` is stable, for programs."""

    code: str
    message: str
    span: Span
    severity: Literal["error", "warning", "note"] = "error"
    fix: Fix | None = field(default=None, kw_only=True)  # what the message says to write

    def render(self, text: str, name: str) -> str:
        """The place and the message, then the line with the error underlined."""
        start, end, line, column = self.span
        if not line:
            return f"{name}: {self.severity}: {_printable(self.message)}"
        before = text[start - min(column - 1, _REACH) : start]
        after = re.split(r"[\r\n]", text[start : start + _REACH + 1], maxsplit=1)[0]
        before = before if column - 1 <= _REACH else "..." + before
        after = after if len(after) <= _REACH else after[:_REACH] + "..."
        underline = " " * width_of(before) + "^" * max(width_of(after[: end - start]), 1)
        heading = f"{name}:{line}:{column}: {self.severity}: {_printable(self.message)}"
        source, gutter = f"{line:>5} | {_printable(before + after)}", " " * max(len(str(line)), 5)
        return f"{heading}\n{source.rstrip()}\n{gutter} | {underline}"

    def to_dict(self) -> dict[str, Any]:
        place = {"line": self.span.line, "column": self.span.column}
        return {"code": self.code, "severity": self.severity, "message": self.message, **place}


def _printable(text: str) -> str:
    """Control characters in a file must not reach the terminal."""
    return "".join(c if c.isprintable() else " " for c in text.replace("\t", "    "))


def width_of(text: str) -> int:
    """In the columns of a terminal."""
    visible = (c for c in _printable(text) if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


class RuleBaseError(FuzzyshellError):
    """The error for a rule base that cannot be used. `diagnostics` has all that is wrong, in order."""

    def __init__(self, diagnostics: list[Diagnostic], text: str = "", name: str = "<text>") -> None:
        super().__init__(diagnostics, text, name)
        self.diagnostics, self.text, self.name = diagnostics, text, name

    def __str__(self) -> str:
        return "\n\n".join(diagnostic.render(self.text, self.name) for diagnostic in self.diagnostics)

    def __repr__(self) -> str:
        return f"RuleBaseError({self.diagnostics!r})"


class ErrorReport:
    """The errors found so far in one file."""

    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = text, name
        self.diagnostics: dict[Span, Diagnostic] = {}
        self.errors = 0  # also counts those that only follow from others, and are not shown

    def error(self, code: str, message: str, span: Span) -> None:
        self.errors += 1
        self.diagnostics.setdefault(span, Diagnostic(code, message, span))
        if len(self.diagnostics) >= limits.ERRORS:
            failure = self.failure()
            note = f"Stopped after {limits.ERRORS} errors. Fix these, then run again."
            failure.diagnostics.append(Diagnostic("too-many-errors", note, Span(0, 0, 0, 0), "note"))
            raise failure

    def refusal(self, message: str, span: Span) -> RuleBaseError:
        """For a file past a limit, which is read no further."""
        self.error("limit", message, span)
        return self.failure()

    def failure(self) -> RuleBaseError:
        return RuleBaseError([found for _, found in sorted(self.diagnostics.items())], self.text, self.name)
