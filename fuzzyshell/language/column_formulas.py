"""Formulas and conditions over the columns of data. Nothing declares a column: its use shows its type."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from lark import Token

from fuzzyshell.language.blocks import FileOutline, SourceBlock
from fuzzyshell.language.dates import with_dates
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.expressions import condition, formula
from fuzzyshell.language.scope import Declared, FileScope, is_bare, word_key
from fuzzyshell.language.tokens import Piece, Syntax, branches, said, span_of
from fuzzyshell.model import (
    PERIODS,
    YES_NO,
    Call,
    Choose,
    Compare,
    Condition,
    Day,
    Degree,
    Formula,
    Input,
    Is,
    Let,
    Model,
    Name,
    OneOf,
    find,
)

_DATE = re.compile(r"\d{4}-\d\d?-\d\d?(?!\d)")
_RESULT = ""  # the name of the whole in a model of its own. No column can have it.


class ColumnFormula(NamedTuple):
    """A formula or a condition, and the columns that it reads, each as an input of the type that it needs."""

    part: Formula | Condition
    columns: tuple[Input, ...]
    is_date: bool = False

    @property
    def valued(self) -> set[str]:
        """The columns whose values count, and not only whether they are missing."""
        tests: Iterator[Name | Is | OneOf] = find((Name, Is, OneOf), self.part)
        return {test.variable for test in tests}


def column_formula(report: ErrorReport, piece: Piece) -> ColumnFormula:
    scope = _scope_of(report, piece)
    part = formula(scope, piece)
    return _typed(scope, part, part)


def column_condition(report: ErrorReport, piece: Piece) -> ColumnFormula:
    scope = _scope_of(report, piece)
    part = condition(scope, piece)
    return _typed(scope, part, Degree(part))


def _scope_of(report: ErrorReport, piece: Piece) -> FileScope:
    """A scope in which each name is a column, whose categories are the words that it is tested for."""
    scope = FileScope(FileOutline([], set()), report)
    for tree in piece.iter_subtrees() if not isinstance(piece, Token) else ():
        _compare_text_with_is(tree)
        if tree.data == "sum" and (day := _DATE.match(report.text, span_of(tree).start)):
            scope.error("date", f'Put a date in quotes, as in "{day[0]}". This is a subtraction.', tree)
    for name, words in _mentions(piece):
        if scope.names.get(said(name)) is None and not scope.names.declare(name, "column", report):
            continue
        spelled = scope.names.get(said(name)) or ""
        categories = scope.variables.setdefault(spelled, Declared(spelled, SourceBlock("input"))).categories
        for word in words:
            if categories.get(said(word)) is None:
                categories.declare(word, "category", report)
    for variable in scope.variables.values():
        tested = variable.categories.places
        if tested and set(map(word_key, tested)) <= set(YES_NO):  # then Y, true and 1 are a yes too
            variable.categories.places = dict.fromkeys(YES_NO, next(iter(tested.values())))
            variable.categories.spelling = {answer: answer for answer in YES_NO}
    return scope


def _compare_text_with_is(tree: Syntax) -> None:
    """Turns `state = "CA"` into `state is "CA"`, since that is how everyone filters rows."""
    match tree.data, tree.children:
        case "comparison", [Token(type="NAME") as name, "=" | "!=" as sign, Token(type="STRING") as text]:
            if not _DATE.fullmatch(said(text)):
                negation = [Syntax("hedge", [text.update("NOT", "not")])] if sign == "!=" else []
                tree.data, tree.children = "is_term", [name, sign, *negation, Syntax("word", [text])]


def _mentions(piece: Piece) -> Iterator[tuple[Piece, list[Piece]]]:
    """Each use of a name, with the words that it is tested for there."""
    waiting = [piece]
    while waiting:
        piece = waiting.pop()
        if isinstance(piece, Token):
            if piece.type == "NAME":
                yield piece, []
        elif piece.data in ("is_term", "one_of"):
            words = branches(piece, "word")
            is_about_missing = piece.data == "is_term" and is_bare(words[0], "missing", "known")
            yield piece.children[0], [] if is_about_missing else [*words]
        else:
            waiting += reversed(piece.children[1:] if piece.data == "call" else piece.children)


def _typed(scope: FileScope, part: Formula | Condition, number: Formula) -> ColumnFormula:
    dates = _dates_in(part)
    columns = tuple(_column(each, each.name in dates) for each in scope.variables.values())
    if scope.report.errors:
        return ColumnFormula(part, columns)
    model = with_dates(Model(columns, (), (), lets=(Let(_RESULT, formula=number),)), scope.report)
    return ColumnFormula(part, columns, model.lets[0].is_date)


def _column(declared: Declared, is_date: bool) -> Input:
    if categories := tuple(declared.categories.places):
        yes_no = categories == YES_NO
        return Input(declared.name, categories=categories, yes_no=yes_no, outside="allow", optional=True)
    return Input(declared.name, unit=None if is_date else "%", is_date=is_date, optional=True)  # 13% is 13


def _dates_in(part: Formula | Condition) -> set[str]:
    """The columns that are counted from or to, or that stand beside a date."""
    dates: set[str] = set()
    groups: list[list[Formula]] = []
    found: Iterator[Call | Compare | Choose] = find((Call, Compare, Choose), part)
    for each in found:
        if isinstance(each, Compare):
            groups.append([value for side in each.sides for value in _alternatives(side)])
        elif isinstance(each, Call) and each.function in PERIODS:
            groups.append([Day(0), *(value for side in each.arguments for value in _alternatives(side))])
        else:
            groups.append(_alternatives(each))
    for _ in groups:  # each round may pass a date on to one more group
        known = len(dates)
        for group in groups:
            names = {each.variable for each in group if isinstance(each, Name)}
            if names & dates or any(isinstance(each, Day) for each in group):
                dates |= names
        if len(dates) == known:
            break
    return dates


def _alternatives(value: Formula) -> list[Formula]:
    """The parts that a formula may come to unchanged, and which so have its type."""
    match value:
        case Call("min" | "max", parts):
            return [each for part in parts for each in _alternatives(part)]
        case Choose(_, then, otherwise):
            return [*_alternatives(then), *_alternatives(otherwise)]
    return [value]
