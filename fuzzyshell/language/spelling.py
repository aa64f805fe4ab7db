"""Numbers, names, formulas, conditions, terms and rules, as the language writes them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from fuzzyshell.fuzzy.operators import HEDGES, ROLES
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.dates import iso_date
from fuzzyshell.language.tokens import JOINERS, is_word, tokenize
from fuzzyshell.model import (
    And,
    Assumption,
    AtLeast,
    Between,
    Call,
    Cap,
    CategoryDegrees,
    CellTest,
    Choose,
    Compare,
    ConcludesFormula,
    ConcludesTerm,
    Day,
    Degree,
    Expectation,
    Follows,
    Is,
    IsMissing,
    Level,
    Name,
    Named,
    Not,
    Number,
    OneOf,
    Or,
    Part,
    PointsScale,
    Policy,
    Power,
    Product,
    Requirement,
    Rule,
    Shape,
    Sum,
    TableCell,
    Term,
    Uncertainty,
)

# The field of Operators that holds each role's choice.
ROLE_FIELDS = {role: role for role in ROLES} | {"and": "conjunction", "or": "disjunction"}

# Names that could be taken for the keyword somewhere.
_RESERVED = {*JOINERS, *HEDGES, "not", "is", "of", "as", "for", "with", "when", "missing", "known", "locked"}
_RESERVED |= {"input", "output", "rule", "policy", "if", "always"}


def spell(value: float, grouped: bool | None = None) -> str:
    """The shortest text that reads back as this number. Thousands are grouped from 10_000, unless told."""
    value = float(value) + 0.0
    if not math.isfinite(value):
        return str(value)
    grouped = abs(value) >= 10_000 if grouped is None else grouped
    text = format(value, "_" if grouped else "").removesuffix(".0")
    return re.sub(r"e\+?(-?)0*", r"e\1", text)


def _enclosed(text: str, mark: str) -> str:
    text = text.replace("\\u{", "\\u{5c}u{").replace(mark, mark * 2)
    escaped = (c if c.isprintable() and c not in "“”" else f"\\u{{{ord(c):x}}}" for c in text)
    return mark + "".join(escaped) + mark


def quote(text: str) -> str:
    return _enclosed(text, '"')


def _is_plain(name: str) -> bool:
    whole = name.isascii() or [token.value for token in tokenize(name)] == [name]
    return is_word(name) and whole and name.lower() not in _RESERVED


def identifier(name: str) -> str:
    """The name of a variable, a term or a rule."""
    return name if _is_plain(name) else _enclosed(name, "`")


def category(name: str) -> str:
    return name if _is_plain(name) or re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", name) else quote(name)


def phrase(part: Part) -> str:
    """On one line. A rule or a policy comes without its name and label."""
    match part:
        case Number(value):
            return spell(value)
        case Day(value):
            return f"date({', '.join(each.lstrip('0') for each in iso_date(value).split('-'))})"
        case Name(variable) | Named(variable):
            return identifier(variable)
        case Sum(terms, signs):
            rest = (f" {s} {_within(t, Sum)}" for s, t in zip(signs[1:], terms[1:], strict=True))
            if signs[0] == "+" and len(terms) > 1:
                return _within(terms[0], Sum) + "".join(rest)
            return signs[0] + _within(terms[0], Sum, Product, Number) + "".join(rest)
        case Product(factors, operators):
            text = "".join([f" {o} {_factor(f)}" for o, f in zip(operators, factors, strict=True)])
            return text[3:] if operators[0] == "*" else f"1{text}"
        case Power(base, exponent):
            signed = isinstance(base, Number) and base.value < 0
            left = f"({phrase(base)})" if signed else _within(base, Sum, Product, Power)
            return f"{left}^{_factor(exponent)}"
        case Call(function, arguments):
            return f"{function}({', '.join([phrase(argument) for argument in arguments])})"
        case Degree(condition):
            return f"degree({phrase(condition)})"
        case Choose(condition, then, otherwise):
            return f"choose({phrase(condition)}, {phrase(then)}, {phrase(otherwise)})"
        case Is(variable, term, hedges):
            return " ".join([identifier(variable), "is", *hedges, category(term)])
        case OneOf(variable, _, (sign, limit)):
            return f"{identifier(variable)} {sign} {quote(limit)}"
        case OneOf(variable, categories):
            return f"{identifier(variable)} is one of {', '.join(map(category, categories))}"
        case IsMissing(variable, missing):
            return f"{identifier(variable)} is {'missing' if missing else 'known'}"
        case Compare(sides, operators):
            rest = (f" {o} {phrase(side)}" for o, side in zip(operators, sides[1:], strict=True))
            return phrase(sides[0]) + "".join(rest)
        case And(conditions) | Or(conditions):
            joiner = " and " if isinstance(part, And) else " or "
            return joiner.join([_within(condition, And, Or) for condition in conditions])
        case Not(Named(name)):
            return f"not {identifier(name)}"
        case Not(condition):
            return f"not ({phrase(condition)})"
        case AtLeast(count, conditions):
            # In brackets, a list of categories cannot take in the name of a condition after it.
            parts = (f"({phrase(each)})" if _has_list(each) else phrase(each) for each in conditions)
            return f"at least {count} of ({', '.join(parts)})"
    return _statement(part)


def _has_list(part: Part) -> bool:
    last = part.conditions[-1] if isinstance(part, And | Or) else part
    return isinstance(last, OneOf) and not last.limit


def _within(part: Part, *bracketed: type) -> str:
    return f"({phrase(part)})" if isinstance(part, bracketed) else phrase(part)


def _factor(part: Part) -> str:
    return phrase(part) if isinstance(part, Sum) and len(part.terms) == 1 else _within(part, Sum, Product)


def _statement(part: Part) -> str:
    match part:
        case PointsScale(points, odds, doubling):
            return f"points {spell(points)} at odds {spell(odds)}, doubling every {spell(doubling)}"
        case Uncertainty(amount, condition, is_share):
            ending = " times the spread" if is_share else f" if {phrase(condition)}" if condition else ""
            return f"give or take {phrase(amount)}{ending}"
        case Term(name):
            return f"{identifier(name)} {definition(part)}"
        case Shape() | Follows() | CategoryDegrees():
            return _outline(part) + (f" height {phrase(part.height)}" if part.height else "")
        case Between(lower, upper):
            below, above = (phrase(bound).removeprefix("is ") for bound in (lower, upper))
            return f"is between ({below}) and ({above})"
        case Level(formula):
            return f"= {phrase(formula)}"
        case ConcludesTerm(output, term, negated):
            return f"{identifier(output)} is {'not ' if negated else ''}{category(term)}"
        case ConcludesFormula(output, operator, formula):
            return f"{identifier(output)} {operator} {phrase(formula)}"
        case Cap(output, band, at_best):
            return f"{identifier(output)} is {'at best ' if at_best else ''}{quote(band)}"
        case Rule(condition, conclusions, weight=weight, locked=locked):
            start = f"if {phrase(condition)} then" if condition else "always"
            options = (f" weight {phrase(weight)}" if weight else "") + (" locked" if locked else "")
            return f"{start} {', '.join(map(phrase, conclusions))}{options}"
        case Policy(condition, caps):
            return f"if {phrase(condition)} then {', '.join(map(phrase, caps))}"
        case Assumption(condition):
            return phrase(condition)
        case Requirement(output, variable, rises):
            return f"require {identifier(output)} {'rises' if rises else 'falls'} with {identifier(variable)}"
        case Expectation(output, operator, expected, tolerance):
            value = quote(expected) if isinstance(expected, str) else spell(expected)
            margin = "" if tolerance is None else f" ± {spell(tolerance)}"
            return f"{identifier(output)} {operator} {value}{margin}"
    raise TypeError(f"{type(part).__name__} takes more than a line: use write().")


def written(value: float | str | None) -> str:
    """A value of a record, as an example gives it."""
    if value is None:
        return "missing"
    return category(value) if isinstance(value, str) else spell(value)


def facts(values: Iterable[tuple[str, float | str | None]]) -> str:
    """Some values of a record, as they follow `given`."""
    return ", ".join(f"{identifier(name)} = {written(value)}" for name, value in values)


def cell_test(test: CellTest) -> str:
    """A test as it stands in a table, without its variable."""
    match test:
        case Is(_, term, hedges):
            return " ".join([*hedges, _in_cell(term)])
        case OneOf(_, _, (sign, limit)):
            return f"{sign} {_in_cell(limit)}"
        case OneOf(_, categories):
            return ", ".join(map(_in_cell, categories * 2 if len(categories) == 1 else categories))
        case Not(inner):
            return f"not {cell_test(inner)}"
        case IsMissing(_, missing):
            return "missing" if missing else "known"
        case Compare((low, _, high)):
            return f"{phrase(low)} to {phrase(high)}"
        case Compare((_, limit), (sign,)):
            return phrase(limit) if sign == "=" else f"{sign} {phrase(limit)}"
        case And(parts) | Or(parts):
            return (" and " if isinstance(test, And) else ", ").join(map(cell_test, parts))
    return "any"


def _in_cell(name: str) -> str:
    return quote(name) if name.lower() in ("any", "to") else category(name)


def cell_case(cell: TableCell) -> str:
    """The tests that lead to one cell: `score >= 740, ltv 61 to 80`."""
    tests = zip(cell.table.variables, cell.tests, strict=True)
    parts = [f"{identifier(name)} {_verb(test)}{cell_test(test)}" for name, test in tests if test is not None]
    return ", ".join(parts) or "any record"


def _verb(test: CellTest) -> str:
    """What joins a variable's name to its test, where the test has no sign of its own."""
    match test:
        case Compare(_, ("=",)) | Or():
            return "= "
        case Is() | IsMissing() | Not() | OneOf(limit=None):
            return "is "
    return ""


def definition(term: Term) -> str:
    """What follows the term's name."""
    spread = f" ± {phrase(term.spread)}" if term.spread else ""
    return phrase(term.form) + spread + (" locked" if term.locked else "")


def _outline(form: Shape | Follows | CategoryDegrees) -> str:
    if isinstance(form, Follows):
        return f"follows {phrase(form.formula)}"
    if isinstance(form, CategoryDegrees):
        entries = (f"{category(c)}: {phrase(d)}" for c, d in zip(form.categories, form.degrees, strict=True))
        return f"is {{{', '.join(entries)}}}"
    numbers = [phrase(number) for number in form.numbers]
    pairs = list(zip(numbers[::2], numbers[1::2], strict=False))
    if labels := SHAPES[form.kind].labels:
        return f"is {form.kind}({', '.join(map(' '.join, zip(labels, numbers, strict=True)))})"
    if form.kind == "points":
        return f"is points({', '.join(f'({x}, {degree})' for x, degree in pairs)})"
    if form.kind == "peaks":
        return f"peaks at {numbers[1]} from {numbers[0]} to {numbers[2]}"
    return ", ".join(
        f"{side} from {a} to {b}" for side, (a, b) in zip(form.kind.split(", "), pairs, strict=True)
    )
