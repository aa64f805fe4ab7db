"""Dates in a rule file: how they are written, and the check that none is used as a number."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date

from fuzzyshell.graph.dates import FIRST_YEAR, LAST_YEAR, day_number
from fuzzyshell.language.diagnostics import ErrorReport
from fuzzyshell.language.spelling import phrase
from fuzzyshell.model import (
    PERIODS,
    Call,
    Choose,
    Compare,
    ConcludesFormula,
    Day,
    Formula,
    Let,
    Level,
    Model,
    Name,
    Part,
    Power,
    Product,
    Span,
    Sum,
    find,
)

_AS_NUMBER = "Count from one date to another with days(a, b), months(a, b) or years(a, b)."
_FIXED_DAY = "A fixed day is written date(2024, 3, 31)."


def read_day(text: str, span: Span, report: ErrorReport) -> Day:
    """The day that the text gives as year-month-day, which is the one order that nobody misreads."""
    found = re.fullmatch(r"([0-9]{4})-([0-9]{1,2})-([0-9]{1,2})", text.strip())
    if found is None:
        report.error("date", 'Write a date as year, month and day: "2024-03-31" or date(2024, 3, 31).', span)
        return Day(0)
    year, month, day = map(int, found.groups())
    with suppress(ValueError):
        if FIRST_YEAR <= year <= LAST_YEAR:
            return Day(day_number(date(year, month, day)), span=span)
    report.error("date", f"The calendar from {FIRST_YEAR} to {LAST_YEAR} has no day {text}.", span)
    return Day(0)


def with_dates(model: Model, report: ErrorReport) -> Model:
    """The model, with the lets marked that give a date. Reports each mix of dates and numbers."""
    dates = {variable.name for variable in model.inputs if variable.is_date}
    for name in model.order:
        if isinstance(let := model.variable[name], Let) and _is_date(let.formula, dates):
            dates.add(name)
    part: Part
    for part in find((Sum, Product, Power, Call, Choose, Compare, ConcludesFormula, Level), model):
        _check(part, dates, report)
    for variable in (each for each in model.variable.values() if each.name in dates):
        for term in variable.terms:
            fix = "Give the term to a 'let' that counts the days, months or years."
            report.error("date", f"{variable.name} is a date, and a date has no terms. {fix}", term.span)
        if isinstance(variable, Let) and (variable.shown or variable.counts_as is not None):
            line = "shown" if variable.shown else "counts as"
            message = f"{variable.name} is a date, but only a 'let' that is a number can have '{line}'."
            report.error("date", message, variable.span)
    lets = tuple(replace(let, is_date=True) if let.name in dates else let for let in model.lets)
    return replace(model, lets=lets)


def _is_date(formula: Formula, dates: set[str]) -> bool:
    match formula:
        case Name(variable):
            return variable in dates
        case Call("min" | "max", (first, *_)) | Choose(_, first):
            return _is_date(first, dates)
    return isinstance(formula, Day)


def _check(part: Part, dates: set[str], report: ErrorReport) -> None:
    """Whether each of the part's own operands is of the kind that it takes."""
    operands = _operands(part)
    if isinstance(part, Call) and part.function in PERIODS:
        wants_dates = True
    elif isinstance(part, Compare | Choose) or (isinstance(part, Call) and part.function in ("min", "max")):
        wants_dates = any(_is_date(each, dates) for each in operands)
    else:
        wants_dates = False
    for operand in (each for each in operands if _is_date(each, dates) != wants_dates):
        if wants_dates:
            message = f"A date is needed here, but {phrase(operand)} is a number. {_FIXED_DAY}"
        else:
            message = f"A number is needed here, but {phrase(operand)} is a date. {_AS_NUMBER}"
        report.error("date", message, operand.span)


def _operands(part: Part) -> tuple[Formula, ...]:
    match part:
        case Sum(operands) | Product(operands) | Call(_, operands) | Compare(operands):
            return operands
        case Power(first, second) | Choose(_, first, second):
            return first, second
    assert isinstance(part, ConcludesFormula | Level)
    return (part.formula,)
