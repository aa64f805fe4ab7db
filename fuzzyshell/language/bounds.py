"""Looks for a place where the lower bound of `is between` is above the upper one."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from fuzzyshell.fuzzy.operators import conjoin, disjoin
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import (
    ONE,
    Node,
    apply,
    clip,
    column,
    constant,
    equal,
    indicator,
    maximum,
    minimum,
    pick,
    total,
    where,
)
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import (
    And,
    Between,
    Call,
    Choose,
    Comparison,
    Degree,
    Follows,
    Not,
    Number,
    Or,
    Part,
    Power,
    Product,
    Shape,
    Sum,
    Table,
    find,
)

_SLACK = 1e-9
_PLACES = 2_000  # tried between the landmarks, in all
_X = column(0)


def crossing(term: Between, categories: list[str], within: tuple[float, float] | None) -> str | None:
    """A sentence on the worst such place, if there is one."""
    with np.errstate(all="ignore"):
        places = np.arange(float(len(categories))) if categories else _places(term, within)
        lower, upper = ArrayProgram([_degree(form, categories) for form in (term.lower, term.upper)])(
            [places]
        )
        excess = np.nan_to_num(lower - upper)
    worst = int(excess.round(6).argmax() if excess.max() > 1e-6 else excess.argmax())
    if excess[worst] <= _SLACK:
        return None
    place = f"'{categories[worst]}'" if categories else f"{places[worst]:.6g}"
    low, high = (
        round(float(degrees[worst]), 3 if excess[worst] > 0.01 else 10) for degrees in (lower, upper)
    )
    return f"At {place} the lower bound is {low:.10g} and the upper bound only {high:.10g}."


def _places(term: Between, within: tuple[float, float] | None) -> Array:
    marks = [0.0]
    for form in (term.lower, term.upper):
        values = [number.value for number in find(Number, form)]
        if isinstance(form, Shape):
            marks += SHAPES[form.kind].landmarks(*values[: len(form.numbers)])
        else:
            marks += [side * scale * value for value in values for side in (-1, 1) for scale in (1, 10)]
    low, high = within or (min(marks) - 1, max(marks) + 1)
    corners = np.unique(np.clip([low, high, *marks], low, high))
    steps = np.linspace(0, 1, _PLACES // len(corners) + 3)[1:-1]
    between = corners[:-1, None] + np.diff(corners)[:, None] * steps
    beside = [np.nextafter(corners, side) for side in (low, high)]  # of a vertical edge
    return np.concatenate([corners, between.ravel(), *beside])


def _degree(form: Shape | Follows | Table, categories: list[str]) -> Node:
    if isinstance(form, Table):
        listed = dict(zip(form.categories, (degree.value for degree in form.degrees), strict=True))
        degree = pick(_X, [listed.get(category, 0) for category in categories])
    elif isinstance(form, Shape):
        degree = SHAPES[form.kind].degree(_X, *(constant(number.value) for number in form.numbers))
    else:
        degree = clip(_followed(form.formula))
    return degree * (form.height.value if form.height else 1)


def _followed(part: Part) -> Node:
    """A formula of one number, NaN where it is undefined. Its conditions give 0 or 1."""
    match part:
        case Number(value):
            return constant(value)
        case Sum(terms, signs):
            return total([_followed(t) * (1 if s == "+" else -1) for s, t in zip(signs, terms, strict=True)])
        case Product(factors, operators):
            product = ONE
            for operator, factor in zip(operators, factors, strict=True):
                product = apply("multiply" if operator == "*" else "divide", product, _followed(factor))
            return product
        case Power(base, exponent):
            return _followed(base) ** _followed(exponent)
        case Call(function, arguments):
            values = [_followed(argument) for argument in arguments]
            extreme = {"min": minimum, "max": maximum}.get(function)
            return extreme(*values) if extreme else apply(function, *values)
        case Degree(condition):
            return _followed(condition)
        case Choose(condition, then, otherwise):
            return where(_followed(condition) > 0, _followed(then), _followed(otherwise))
        case Not(condition):
            return 1 - _followed(condition)
        case And(conditions):
            return conjoin("min", map(_followed, conditions))
        case Or(conditions):
            return disjoin("max", map(_followed, conditions))
        case Comparison(sides, operators):
            pairs = zip(operators, pairwise(map(_followed, sides)), strict=True)
            return minimum(*(_compared(a, operator, b) for operator, (a, b) in pairs))
    return _X


def _compared(a: Node, operator: str, b: Node) -> Node:
    cases = {"<": a < b, "=": equal(a, b), ">": a > b}
    return total(indicator(cases[sign]) for sign in operator.replace("!=", "<>"))
