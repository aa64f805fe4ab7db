"""Looks for a place where the lower bound of `is between` is above the upper one."""

from __future__ import annotations

import math
from itertools import pairwise

from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.nodes import constant
from fuzzyshell.language.spelling import spell
from fuzzyshell.model import Between, Follows, Shape, Table

_SLACK = 1e-9
_STEPS = 4  # between landmarks, where a bound is curved


def crossing(term: Between, within: tuple[float, float] | None) -> str | None:
    """A sentence on the worst such place, if there is one."""
    lower, upper = term.lower, term.upper
    if isinstance(lower, Table) and isinstance(upper, Table):
        above = _table(upper)
        found = [(f"'{name}'", degree, above.get(name, 0)) for name, degree in _table(lower).items()]
    elif isinstance(lower, Shape) and isinstance(upper, Shape):
        found = [(f"{x:.6g}", _degree(lower, x), _degree(upper, x)) for x in _places((lower, upper), within)]
    else:
        return None
    place, low, high = max(found, key=lambda at: at[1] - at[2] if at[1] > at[2] else 0)
    if not low > high + _SLACK:
        return None
    low, high = (float(f"{degree:.{3 if low - high > 0.01 else 10}g}") for degree in (low, high))
    return f"At {place} the lower bound is {spell(low)} and the upper bound only {spell(high)}."


def _height(form: Shape | Follows | Table) -> float:
    return form.height.value if form.height else 1


def _table(table: Table) -> dict[str, float]:
    return {
        c: degree.value * _height(table) for c, degree in zip(table.categories, table.degrees, strict=True)
    }


def _degree(shape: Shape, x: float) -> float:
    numbers = [constant(number.value) for number in shape.numbers]
    return SHAPES[shape.kind].degree(constant(x), *numbers).value * _height(shape)


def _places(shapes: tuple[Shape, ...], within: tuple[float, float] | None) -> list[float]:
    marks = {x for s in shapes for x in SHAPES[s.kind].landmarks(*(number.value for number in s.numbers))}
    low, high = within or (min(marks) - 1, max(marks) + 1)
    ordered = sorted({low, high, *(mark for mark in marks if low < mark < high)})
    if all(SHAPES[shape.kind].straight for shape in shapes):  # only a vertical edge hides a crossing
        beside = [math.nextafter(x, side) for x in ordered for side in (low, high)]
        return ordered + beside
    return [high, *(a + (b - a) * step / _STEPS for a, b in pairwise(ordered) for step in range(_STEPS))]
