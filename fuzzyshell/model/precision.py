"""How many decimal places a number can have. No whole number lies between `<= 60` and `61 to 80`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from fuzzyshell.model.expressions import (
    PERIODS,
    ROUNDINGS,
    Call,
    Choose,
    Day,
    Formula,
    Name,
    Number,
    Product,
    Sum,
)
from fuzzyshell.model.variables import Input, Let, Variable

MOST_DECIMALS = 6  # a number with more is treated as having any number of them

Known = Mapping[str, int | None]


def decimals_of(variable: Variable, known: Known) -> int | None:
    """The most decimal places of a variable's values, given those of the variables that it reads."""
    if isinstance(variable, Input):
        return variable.decimals
    if not isinstance(variable, Let):
        return None
    stand_in = [Number(variable.counts_as)] if isinstance(variable.counts_as, float) else []
    return _most([variable.formula, *stand_in], known)


def decimals_in(formula: Formula, known: Known) -> int | None:
    """The most decimal places of a formula's values. Each value is the float nearest to such a decimal."""
    match formula:
        case Day():
            return 0
        case Number(value):
            return next(
                (places for places in range(MOST_DECIMALS + 1) if round(value, places) == value), None
            )
        case Name(variable):
            return known.get(variable)
        case Call("round", (_, Number(digits))):
            return max(int(digits), 0) if digits <= MOST_DECIMALS else None
        case Call(function) if function in (*ROUNDINGS, *PERIODS):
            return 0
        case Call("min" | "max" | "abs", arguments):
            return _most(arguments, known)
        case Choose(_, then, otherwise):
            return _most([then, otherwise], known)
        # Only whole numbers add and multiply exactly.
        case Sum(terms) if _most(terms, known) == 0:
            return 0
        case Product(factors, operators) if "/" not in operators and _most(factors, known) == 0:
            return 0
    return None


def _most(formulas: Iterable[Formula], known: Known) -> int | None:
    found = [decimals_in(formula, known) for formula in formulas]
    return None if None in found else max(places or 0 for places in found)
