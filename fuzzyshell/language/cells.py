"""Reads the cells of a table. Each is completed to the statement that it stands for, and read as that."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from lark import Token

from fuzzyshell.language.expressions import condition
from fuzzyshell.language.grammar import Stuck, parse_statement
from fuzzyshell.language.rows import COMPARISON_SIGNS, WrittenCell
from fuzzyshell.language.rules import build_conclusion
from fuzzyshell.language.scope import Declared, FileScope
from fuzzyshell.language.spelling import category, identifier, phrase, quote
from fuzzyshell.language.syntax_errors import report_syntax_error
from fuzzyshell.language.tokens import Syntax, branches, key, said, tokenize
from fuzzyshell.model import (
    And,
    CellTest,
    Compare,
    Conclusion,
    Condition,
    Day,
    Name,
    Number,
    find,
    variables_in,
)

_DASHES = ("-", "—")
_MISSPELT = (
    "GROUPED",
    "PERCENT",
    "GARBLED",
    "UNCLOSED",
    "STRAY",
)  # kinds of token with messages of their own
# What is meant, by the shape of what is written. Each # is a number.
_HABITS = {
    "# - #|between # and #|from # to #": "{0} to {1}",
    r"# \+|# (and|or) (above|more|over|higher|up)|(at least|from|= >) #": ">= {0}",
    "# (and|or) (below|less|under|lower)|(up to|at most|= <) #": "<= {0}",
    "(above|over|more than) #": "> {0}",
    "(below|under|less than) #": "< {0}",
}
_THE_REST = ("otherwise", "else", "other", "others", "all other", "all others", "default", "rest")
_NOT_OFFERED = ("n / a", "na", "none", "missing")

Words = Sequence[Token | str]  # tokens of a cell, and the text that completes them


class TableColumn:
    """A variable of a table, and the reader of the cells that are about it."""

    def __init__(self, scope: FileScope, variable: Declared) -> None:
        self.scope, self.variable, self._name = scope, variable, identifier(variable.name)

    def test(self, cell: WrittenCell) -> CellTest:
        """The condition that a cell states. None for `any`, and after an error."""
        words = [token.lower() for token in cell.tokens]
        if words == ["any"]:
            return None
        if not words or (len(words) == 1 and words[0] in _DASHES and not self._listed(cell)):
            return self._error(cell, f"This cell has no test of {self._name}. Write 'any' if any value fits.")
        if not (self.variable.categories.places or self._listed(cell)) and (habit := _habit(cell)):
            return self._error(cell, habit)
        if _shape(cell) in _THE_REST and not self._listed(cell):
            fix = f"Say which values of {self._name} are meant. If any are left over, the message names them."
            return self._error(cell, f"Rows have no order, so none can stand for the rest. {fix}")
        if percentage := self._percentage(cell):
            return self._error(cell, percentage)
        errors = self.scope.report.errors
        line = self._parsed(cell, ["means", *self._completed(cell)])
        test = condition(self.scope, line.children[1]) if line else None
        if self.scope.report.errors > errors:
            return None
        if test is None or not self._is_plain(test):
            return self._error(cell, self._advice(cell, test))
        match test:
            case Compare((Number() | Day() as low, _, Number() | Day() as high)) if low.value > high.value:
                return self._error(cell, f"Put the lower end first: '{phrase(high)} to {phrase(low)}'.")
        return test

    def conclusion(self, cell: WrittenCell, adds: bool) -> Conclusion | None:
        """What a cell concludes. None for `-`, and after an error."""
        if not cell.tokens:
            return self._error(cell, "This cell is empty. Fill it in, or write '-' for no rule.")
        if len(cell.tokens) == 1 and cell.tokens[0].value in _DASHES:
            return None
        if advice := self._misleading(cell):
            return self._error(cell, advice)
        if adds:
            words: Words = ["+=", *cell.tokens]
        elif listed := self._listed(cell):
            words = ["is", quote(listed)]
        else:
            words = ["is" if self._names_a_term(cell) else "=", *cell.tokens]
        errors = self.scope.report.errors
        line = self._parsed(cell, ["always", self._name, *words])
        if line and len(branches(line)) == 1:
            return build_conclusion(self.scope, branches(line)[0])
        if self.scope.report.errors > errors:
            return None
        if _has_decimal_comma(cell):
            return self._error(cell, "Write decimals with a point, as in 0.375.")
        known = [*self.variable.categories.places, *self.variable.terms.places]
        example = f"such as '{category(known[0])}'" if known and not adds else "a number or a formula"
        return self._error(cell, f"Write one conclusion on {self._name} here, {example}, or '-' for no rule.")

    def _misleading(self, cell: WrittenCell) -> str | None:
        """Advice for a conclusion that is written as rate sheets have it."""
        if self._listed(cell):
            return None
        if _shape(cell) in _NOT_OFFERED and not self.scope.names.get(said(cell.tokens[0])):
            return "Write '-' for no rule. To turn such a record down, add a policy."
        return _bracketed(cell) or self._percentage(cell)

    def _percentage(self, cell: WrittenCell) -> str | None:
        """Advice for a % sign, where the variable's unit leaves no doubt about what it means."""
        signed = [token.value for token in cell.tokens if token.type == "PERCENT"]
        units = (said(line.children[-1]) for line in self.variable.block.all("unit"))
        if signed and any(unit.startswith("%") for unit in units) and not self._listed(cell):
            return f"Write {signed[0][:-1].rstrip()} without the sign, since {self._name} is in %."
        return None

    def _completed(self, cell: WrittenCell) -> Words:
        tokens, words, name = cell.tokens, [token.lower() for token in cell.tokens], self._name
        if words not in (["missing"], ["known"]) and (listed := self._listed(cell)):
            return [name, "is", quote(listed)]
        if words[0] in COMPARISON_SIGNS:
            at = words.index("and") + 1 if "and" in words else 0
            return [name, *tokens[:at], name, *tokens[at:]] if at else [name, *tokens]
        if "to" in words[1:-1]:
            at = words.index("to", 1)
            return [*tokens[:at], "<=", name, "<=", *tokens[at + 1 :]]
        if self.variable.categories.places and "," in words:
            start = int(words[0] == "not")
            return [name, "is", *tokens[:start], "one of", *tokens[start:]]
        if "(" in words:  # a date
            return [name, "=", *tokens]
        if self.variable.categories.places or tokens[0].type == "NAME" or self._names_a_term(cell):
            return [name, "is", *tokens]
        return [name, "=", *(f"or {name} =" if token.value == "," else token for token in tokens)]

    def _listed(self, cell: WrittenCell) -> str | None:
        """The category or term that the whole cell spells. A spreadsheet puts no quotes around one."""
        written = self.scope.report.text[cell.span.start : cell.span.end]
        found = self.variable.categories.get(written) or self.variable.terms.get(written)
        return found or self._squeezed.get(key("".join(cell.tokens)))

    @cached_property
    def _squeezed(self) -> dict[str, str]:
        """Each category, by its tokens without the spaces between them, which `fmt` may change."""
        return {key("".join(tokenize(name))): name for name in self.variable.categories.places}

    def _names_a_term(self, cell: WrittenCell) -> bool:
        first, *rest = cell.tokens
        if self.variable.categories.places or (first.lower() == "not" and rest):
            return True
        if rest or first.type not in ("NAME", "STRING"):
            return False
        if self.variable.terms.get(said(first)) or self.variable.bands.get(said(first)):
            return True
        return bool(self.variable.terms.places) and not self.scope.names.get(said(first))

    def _parsed(self, cell: WrittenCell, words: Words) -> Syntax | None:
        if any(token.type in _MISSPELT for token in words if isinstance(token, Token)):
            report_syntax_error(self.scope.report, cell.tokens, Stuck(0, set()))
            return None
        start, end, line, column = cell.span
        tokens: list[Token] = []
        for word in words:
            added = (Token(t.type, t.value, start, line, column, None, None, end) for t in tokenize(word))
            tokens += [word] if isinstance(word, Token) else added
        found = parse_statement(tokens)
        return None if isinstance(found, Stuck) else found

    def _is_plain(self, test: Condition) -> bool:
        """Whether it holds the variable against fixed values only, as the search for holes needs."""
        for comparison in find(Compare, test):
            fixed = [side for side in comparison.sides if isinstance(side, Number | Day)]
            is_range = comparison.operators == ("<=", "<=") and isinstance(comparison.sides[1], Name)
            if len(fixed) != len(comparison.sides) - 1 or not (is_range or len(comparison.sides) == 2):
                return False
        is_pair = isinstance(test, And) and len(test.conditions) == 2
        return variables_in(test) == [self.variable.name] and (is_pair or not isinstance(test, And))

    def _advice(self, cell: WrittenCell, test: CellTest) -> str:
        """The forms of test that suit the variable."""
        name = self._name
        numbers = [token.value for token in cell.tokens if token.type == "NUMBER"]
        if self.variable.categories.places:
            listed = ", ".join(map(category, list(self.variable.categories.places)[:2]))
            quotes = "In a list, a category of several words goes in quotes."
            return f"A test of {name} is a category, a list such as '{listed}', 'missing' or 'any'. {quotes}"
        if others := [each for each in variables_in(test) if each != self.variable.name]:
            fix = f"Add 'let margin = {name} - {identifier(others[0])}', and test that."
            return f"A table compares {name} only with numbers. {fix}"
        if self.variable.block.all("date"):
            return 'Write a test of a date like >= "2024-01-01", or "2024-01-01" to "2024-12-31".'
        a, b = [*numbers, "620", "639"][:2] if len(numbers) != 1 else (numbers[0], "...")
        forms = f"'>= {a}', '{a} to {b}', '> {a} and <= {b}', a term, 'missing' or 'any'"
        return f"Write a test of {name} without its name: {forms}."

    def _error(self, cell: WrittenCell, message: str) -> Any:
        """Gives None, which stands for the cell from then on."""
        self.scope.report.error("cell", message, cell.span)


def _habit(cell: WrittenCell) -> str | None:
    """Advice for a test of a number that is written as rate sheets have it."""
    if _has_decimal_comma(cell):
        return "Write decimals with a point, or put a space after a comma in a list."
    numbers = [token.value for token in cell.tokens if token.type == "NUMBER"]
    meant = next((form for habit, form in _HABITS.items() if re.fullmatch(habit, _shape(cell))), None)
    return f"Write '{meant.format(*numbers)}'." if meant else _bracketed(cell)


def _bracketed(cell: WrittenCell) -> str | None:
    """Advice for `(0.25)`, which is below zero on a rate sheet and above zero in a formula."""
    if found := re.search(r"(?:^|[<=>] |\bto )\( # \)(?=$| to | and )", _shape(cell)):
        numbers = [token.value for token in cell.tokens if token.type == "NUMBER"]
        number = numbers[found.string[: found.start()].count("#")]
        return f"A spreadsheet shows -{number} as ({number}). Write -{number} or {number}, with no brackets."
    return None


def _shape(cell: WrittenCell) -> str:
    """The tokens in small letters, with # for each number."""
    return " ".join("#" if token.type == "NUMBER" else token.lower() for token in cell.tokens)


def _has_decimal_comma(cell: WrittenCell) -> bool:
    trios = zip(cell.tokens, cell.tokens[1:], cell.tokens[2:], strict=False)
    return any(
        comma.value == "," and before.type == after.type == "NUMBER" and comma.end_pos == after.start_pos
        for before, comma, after in trios
    )
