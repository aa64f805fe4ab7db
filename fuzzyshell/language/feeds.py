"""Reading a feed, whose lines make new columns from those of the data; and a condition that picks rows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from lark import Token, Tree

from fuzzyshell.language import limits
from fuzzyshell.language.column_formulas import ColumnFormula, column_condition, column_formula
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.grammar import Stuck, parse_statement
from fuzzyshell.language.scope import is_bare
from fuzzyshell.language.syntax_errors import report_syntax_error
from fuzzyshell.language.tokens import Piece, Syntax, branches, said, span_of, statements
from fuzzyshell.model import Name, Span

MOST_LINES = 2000
FORMS = "A feed has lines like 'income = YEARLY / 12' and 'if JOB is M then job is manager'."
FROM_SQL = {"in": "purpose is one of car, boat", "between": "1000 <= amount <= 5000"}


class FeedLine(NamedTuple):
    """One way to make a column: from a formula, as a fixed word, or with neither as a missing value."""

    name: str
    span: Span  # of the name
    statement: int  # its number, which two conclusions on one line share
    condition: ColumnFormula | None = None
    formula: ColumnFormula | None = None
    word: str | None = None

    @property
    def copied(self) -> str | None:
        """The column that it takes as it is, if its formula is only a name."""
        part = self.formula and self.formula.part
        return part.variable if isinstance(part, Name) else None

    @property
    def reads(self) -> list[str]:
        """The names in its condition and its formula."""
        return [each.name for part in (self.condition, self.formula) if part for each in part.columns]


def parse_feed(text: str, name: str) -> list[FeedLine]:
    """The lines of a feed. Raises RuleBaseError with every error that it finds."""
    report, lines = ErrorReport(text, name), list[FeedLine]()
    if len(text) > limits.CHARACTERS:
        raise report.refusal(f"A feed may have {limits.CHARACTERS:,} characters at most.", Span(0, 0, 0, 0))
    for number, tokens in enumerate(statements(report)):
        if number == MOST_LINES:
            raise report.refusal(f"A feed may have {MOST_LINES:,} lines at most.", span_of(tokens[0]))
        tree = parse_statement(tokens)
        if not isinstance(tree, Stuck):
            lines += _lines_of(report, tree, number)
        elif tokens[0].lower() in ("if", "always", "let") or "=" in tokens[1:2]:
            _report_stuck(report, tokens, tree)
        else:
            fix = " Put a name with spaces in backticks." if "=" in tokens else ""
            report.error("feed", f"{FORMS}{fix}", span_of(tokens[0], tokens[-1]))
    if not lines and not report.errors:
        report.error("feed", f"The feed is empty. {FORMS}", Span(0, 0, 0, 0))
    if report.errors:
        raise report.failure()
    return lines


def parse_condition(text: str, name: str) -> ColumnFormula:
    """A condition on the columns of some data. `name` is what messages call it."""
    report = ErrorReport(text, name)
    tokens = [token for statement in statements(report) for token in statement]
    if not tokens:
        report.error("empty", "Give a condition, such as 'year >= 2019'.", Span(0, 0, 0, 0))
        raise report.failure()
    tokens.insert(0, tokens[0].update("NAME", "means"))
    tree = parse_statement(tokens)
    if isinstance(tree, Stuck):
        _report_stuck(report, tokens, tree)
        raise report.failure()
    found = column_condition(report, tree.children[1])
    if report.errors:
        raise report.failure()
    return found


def _report_stuck(report: ErrorReport, tokens: list[Token], stuck: Stuck) -> None:
    pair = tokens[stuck.position - 1 : stuck.position + 1]
    near = pairwise(tokens[stuck.position - 1 : stuck.position + 3])
    # No name follows, as it does in the header `Income in USD`.
    if habit := next((x for x, after in near if x.lower() in FROM_SQL and after.type != "NAME"), None):
        report.error("syntax", f"Write it like '{FROM_SQL[habit.lower()]}'.", span_of(habit))
    elif [token.type for token in pair] == ["NAME", "NAME"] and pair[0].line == pair[1].line:
        message = "Put a column's name with spaces in backticks, and a value with spaces in double quotes."
        report.error("syntax", message, span_of(*pair))
    elif pair[0] == "=" and pair[-1].type == "STRING":
        message = "Put a column's name in backticks. To give a fixed word, write 'always NAME is \"word\"'."
        report.error("syntax", message, span_of(pair[-1]))
    else:
        report_syntax_error(report, tokens, stuck)


def _lines_of(report: ErrorReport, tree: Syntax, number: int) -> Iterator[FeedLine]:
    def line(name: Piece, **parts: ColumnFormula | str | None) -> FeedLine:
        if not said(name).strip():
            report.error("empty-name", "The name of a column cannot be empty.", span_of(name))
        return FeedLine(said(name), span_of(name), number)._replace(**parts)  # type: ignore[arg-type]

    match tree.data, tree.children:
        case "term", [name, Tree() as level] if level.data == "level":
            yield line(name, formula=column_formula(report, level.children[1]))
        case "variable", [_, name, "=", value]:
            yield line(name, formula=column_formula(report, value))
        case "logic", [start, test, *_] if not branches(tree, "locked", "weight", "at_best"):
            condition = column_condition(report, test) if said(start).lower() == "if" else None
            for each in branches(tree, "concludes_term", "concludes_formula"):
                match each.data, each.children:
                    case "concludes_formula", [name, "=", value]:
                        yield line(name, condition=condition, formula=column_formula(report, value))
                    case "concludes_term", [name, _, Tree() as word]:
                        text = None if is_bare(word, "missing") else said(word)
                        yield line(name, condition=condition, word=text)
                    case _:
                        report.error("feed", FORMS, span_of(each))
        case _:
            report.error("feed", FORMS, span_of(tree))
