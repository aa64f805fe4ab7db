"""Comparisons of categories that are in order. Each comes down to a list of those that pass."""

from __future__ import annotations

import operator
from itertools import pairwise

from lark import Token

from fuzzyshell.language.scope import Declared, FileScope
from fuzzyshell.language.tokens import Piece, Syntax, leaves, said, span_of
from fuzzyshell.model import And, Compare, Condition, Name, OneOf, Span

HOLDS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_MIRRORED = {"<": ">", "<=": ">=", ">=": "<=", ">": "<"}


def ordered_variable(scope: FileScope, piece: Piece) -> Declared | None:
    """The variable that the piece names, if its categories are in order."""
    name = scope.names.get(said(piece)) if isinstance(piece, Token) and piece.type == "NAME" else None
    return scope.variables[name] if name and scope.variables[name].block.all("in_order") else None


def ordered_comparison(scope: FileScope, tree: Syntax) -> Condition:
    """A comparison in which some side is such a variable. A chain is one test for each of its signs."""
    steps = zip(pairwise(tree.children[::2]), map(str, tree.children[1::2]), strict=True)
    tests = tuple(_step(scope, left, sign, right) for (left, right), sign in steps)
    return tests[0] if len(tests) == 1 else And(tests, span=span_of(tree))


def _step(scope: FileScope, left: Piece, sign: str, right: Piece) -> Condition:
    span = span_of(left, right)
    first, second = ordered_variable(scope, left), ordered_variable(scope, right)
    if first and second and not first.categories.get(said(right)):
        return _of_two(scope, first, sign, second, span)
    if first:
        return _of_one(scope, first, sign, right, span)
    if second:
        return _of_one(scope, second, _MIRRORED.get(sign, sign), left, span)
    scope.report.error(
        "not-a-category", "Each sign in this chain needs the variable on one side of it.", span
    )
    return And(())


def _of_one(scope: FileScope, variable: Declared, sign: str, word: Piece, span: Span) -> Condition:
    listed = list(variable.categories.places)
    if not isinstance(word, Token) and not (word.data == "signed" and leaves(word, "NUMBER")):
        scope.error("not-a-category", f"Compare {variable.name} with one of its categories.", word)
    elif (limit := scope.member(word, variable, "category", variable.categories)) in listed:
        edge = listed.index(limit)
        passing = tuple(each for at, each in enumerate(listed) if HOLDS[sign](at, edge))
        return OneOf(variable.name, passing, (sign, limit), span=span)
    return And(())


def _of_two(scope: FileScope, first: Declared, sign: str, second: Declared, span: Span) -> Condition:
    if list(first.categories.places) != list(second.categories.places) or "output" in (
        first.kind,
        second.kind,
    ):
        message = f"{first.name} and {second.name} compare only if both are inputs with the same categories."
        scope.report.error("not-a-category", message, span)
    return Compare((Name(first.name, span=span), Name(second.name, span=span)), (sign,), span=span)
