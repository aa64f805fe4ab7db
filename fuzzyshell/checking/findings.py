"""What `check` reports: a diagnostic, with the records that show it."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fuzzyshell.formatting import significant
from fuzzyshell.language import Diagnostic, spell
from fuzzyshell.language.spelling import cell_test, identifier, written
from fuzzyshell.model import Policy, Rule, Span, Variable
from fuzzyshell.search.floats import DIGITS
from fuzzyshell.search.points import Given, Record, decoded

NOWHERE = Span(0, 0, 0, 0)
LINE_WIDTH = 100  # of a record's lines
FEWEST_DIGITS = 4  # as for any computed number
_GLUE = "\0"  # keeps a name with its value when lines are wrapped


@dataclass(frozen=True)
class Finding(Diagnostic):
    """An error, a warning or a note about a rule base, with a `code`, a `message` and a `span` in the file.

    `records` are the records that show it, each confirmed by scoring. `proof` is the method that proved a
    requirement for the output's value: "signs", "corners" or "intervals".
    """

    records: tuple[Record, ...] = ()
    proof: str | None = None

    def __repr__(self) -> str:
        place = f", line {self.span.line}" if self.span.line else ""
        return f"Finding({self.severity} {self.code}{place}: {textwrap.shorten(self.message, 60)!r})"

    def render(self, text: str, name: str) -> str:
        """The diagnostic and its records, written as in an `example`. A second shows only what differs."""
        lines = [super().render(text, name)]
        for record in self.records[:1]:
            lines.append(_wrapped("given", record.items()))
        for record in self.records[1:]:
            changed = [item for item in record.items() if item not in self.records[0].items()]
            lines.append(_wrapped("then", changed))
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"records": list(self.records)}


def _wrapped(lead: str, facts: Iterable[tuple[str, Given]]) -> str:
    text = ", ".join(f"{identifier(name)} = {written(value)}".replace(" ", _GLUE) for name, value in facts)
    wrapper = textwrap.TextWrapper(
        LINE_WIDTH, f"{'':8}{lead} ", " " * 12, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(text).replace(_GLUE, " ")


def figures(*values: float) -> list[str]:
    """Computed numbers, with as few digits as tell them apart."""
    for digits in range(FEWEST_DIGITS, DIGITS + 1):
        texts = [spell(significant(value, digits)) for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def values_of(variable: Variable, *values: float) -> list[str]:
    """Computed values of a variable: its categories or dates, or else `figures`."""
    if variable.categories or variable.is_date:
        return [written(decoded(variable, value)) for value in values]
    return figures(*values)


def called(rule: Rule | Policy, start: bool = False) -> str:
    """How a sentence names a rule or a policy. With `start`, how a finding that points at it begins."""
    kind = type(rule).__name__
    if isinstance(rule, Rule) and rule.table:
        which = (
            f"cell '{' | '.join(map(cell_test, rule.table.tests))}' of the table '{rule.table.table.name}'"
        )
        return f"The {which}" if start else f"the {which}"
    if start:
        return f"{kind} '{rule.name}'" if rule.name else f"This {kind.lower()}"
    which = f"{kind.lower()} '{rule.name}'" if rule.name else f"the {kind.lower()}"
    return f"{which} on line {rule.span.line}"


def unfinished(question: str, span: Span = NOWHERE) -> Finding:
    """The note that a search ran out of time. `question` begins with "whether"."""
    message = f"Time ran out while checking {question}. Allow more time with --seconds."
    return Finding("unfinished", message, span, "note")
