"""Which statement of a rule file each number belongs to."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from fuzzyshell.learning.parameters import Parameters
from fuzzyshell.model import Model, Number, Output, Rule, Term, find


class StatementNumbers(NamedTuple):
    """A term, a rule, or an output's own settings, with its numbers in the order of the text."""

    key: Hashable  # equal in another version of the file, as long as the statement says the same
    part: Term | Rule | Output
    numbers: tuple[Number, ...]


def statements(model: Model) -> Iterator[StatementNumbers]:
    """Every statement that can hold a parameter."""
    for variable in model.variable.values():
        for term in variable.terms:
            yield StatementNumbers((variable.name, term), term, tuple(find(Number, term)))
    for output in model.outputs:
        yield StatementNumbers(output.name, output, tuple(find(Number, (output.start, output.operators))))
    for rule in model.rules:
        yield StatementNumbers(rule, rule, tuple(find(Number, rule)))


def statements_of(parameters: Parameters, model: Model) -> list[StatementNumbers]:
    """For each parameter, the statement where it is first written."""
    holding = {number.span: statement for statement in statements(model) for number in statement.numbers}
    return [holding[each.numbers[0].span] for each in parameters.all]
