"""The parameters of terms: breakpoints, centers, widths and degrees.

All of a variable's breakpoints keep their order, and equal ones stay equal. So terms keep their meaning,
neighbours overlap as they did, and no gap opens.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import cycle, pairwise, product
from typing import NamedTuple

from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.learning.parameters import Parameters
from fuzzyshell.model import (
    Between,
    CategoryDegrees,
    Follows,
    Model,
    Number,
    Shape,
    Term,
    Variable,
    find,
)

# Prior deviations: how far an expert's number may be wrong.
PLACE_DEVIATION = 0.5  # of a breakpoint or a center, as a share of its ramp or width
SIZE_DEVIATION = 0.4  # of a width, a slope or a weight, as a share of itself
DEGREE_DEVIATION = 0.2  # of a number from 0 to 1
SMALLEST_SHARE = 0.1  # of a written distance or size that must remain, so that no term collapses


class _Place(NamedTuple):
    """A breakpoint or a center, with the shape and the term where it is written."""

    number: Number
    shape: Shape
    term: Term


def add_terms(
    parameters: Parameters,
    variable: Variable,
    used: set[str],
    pinned: set[str],
    fixed: Collection[float] = (),
) -> None:
    """Adds the parameters of the `used` terms.

    Another term moves only with a breakpoint that it shares with those, and never if it is `pinned`. No
    breakpoint leaves or passes a `fixed` place.
    """
    free = set()
    if not variable.locked:
        free = {term.name for term in variable.terms if term.name not in pinned and _can_move(term)}
    _add_places(parameters, variable, free, used, fixed)
    for term in variable.terms:
        if term.name in free and term.name in used:
            _add_sizes(parameters, term)
            _add_degrees(parameters, term)


def keep_coverage(parameters: Parameters, variable: Variable, negated: set[str]) -> None:
    """Constrains the terms so that no gap can spread.

    The ends where a term's degree is 0 may only move outward. If a rule has it `negated`, the ends where its
    degree is 1 may only move inward as well. The places of a list of points do not move.
    """
    for term in variable.terms:
        if term.spread:
            parameters.keep_within(term.spread, low=term.spread.value)
        is_negated = term.name in negated
        for shape in find(Shape, term):
            kind = SHAPES[shape.kind]
            if kind.is_point_list:
                for number in measuring(shape, "place"):
                    parameters.keep_within(number, number.value, number.value)
            for side in kind.sides:
                left, right = shape.numbers[side.start], shape.numbers[side.end]
                if side.rises or is_negated:
                    parameters.keep_within(left, high=left.value)
                if not side.rises or is_negated:
                    parameters.keep_within(right, low=right.value)


def _can_move(term: Term) -> bool:
    """Whether a term can be tuned safely."""
    if term.locked or any(find(Follows, term)):
        return False
    shapes = list(find(Shape, term))
    bounded = [shape for shape in shapes if not SHAPES[shape.kind].is_unbounded]
    for shape in bounded:
        places = [number.value for number in measuring(shape, "place")]
        is_step = places[0] == places[-1]  # it has no gradient to learn from
        if is_step or places != sorted(places):
            return False
    if isinstance(term.form, Between) and shapes:
        # The lower bound must stay under the upper. Keeping the numbers in order ensures that only if both
        # are the same kind of shape and, for curves, have the same center.
        first, second = shapes[0], shapes[-1]
        return first.kind == second.kind and (bool(bounded) or first.numbers[0] == second.numbers[0])
    return True


def _add_places(
    parameters: Parameters, variable: Variable, free: set[str], used: set[str], fixed: Collection[float]
) -> None:
    """Adds the breakpoints and the centers, and keeps them in order."""
    # Equal breakpoints are one parameter. Equal centers are one only within a term, so the key names it.
    shared: dict[tuple[float, str | None], list[_Place]] = defaultdict(list)
    for term in variable.terms:
        for shape in find(Shape, term):
            curve_name = term.name if SHAPES[shape.kind].is_unbounded else None
            for number in measuring(shape, "place"):
                shared[number.value, curve_name].append(_Place(number, shape, term))
    breakpoints, centers = [], []
    for (value, curve_name), places in shared.items():
        is_center = curve_name is not None
        if is_center:
            centers.append(places[0].number)
        else:
            breakpoints.append(places[0].number)
        terms = {place.term.name for place in places}
        if terms <= free and terms & used and (is_center or value not in fixed):
            width = min(_width_at(place.shape, value) for place in places)
            parameters.add((place.number for place in places), PLACE_DEVIATION * width)
    _keep_in_order(parameters, [*breakpoints, *map(Number, fixed)])
    if centers:
        _keep_in_order(parameters, breakpoints + centers)


def _add_sizes(parameters: Parameters, term: Term) -> None:
    """Adds the widths, the slopes and the `±`. Those of a type-2 term's two bounds keep their order."""
    by_shape = [measuring(shape, "width", "slope", "rate") for shape in find(Shape, term)]
    counterparts = list(zip(*by_shape, strict=True))
    if term.spread:
        counterparts.append((term.spread,))
    for numbers in counterparts:
        for value, equal in _by_value(numbers).items():
            parameters.add(equal, SIZE_DEVIATION * abs(value))
            parameters.keep_sign(equal[0], SMALLEST_SHARE)
        _keep_in_order(parameters, numbers)


def _add_degrees(parameters: Parameters, term: Term) -> None:
    """Adds the heights and the degrees. Degrees of 0 and 1 say what the term means, so they stay."""
    forms: list[Shape | CategoryDegrees] = list(find((Shape, CategoryDegrees), term))
    heights = [form.height for form in forms if form.height]
    degrees: list[Number] = []
    for form in forms:
        degrees += form.degrees if isinstance(form, CategoryDegrees) else measuring(form, "degree")
    for numbers in (heights, degrees):
        for value, equal in _by_value(numbers).items():
            if 0 < value < 1:
                parameters.add(equal, DEGREE_DEVIATION)
        _keep_in_order(parameters, [*numbers, Number(0), Number(1)])


def measuring(shape: Shape, *measures: str) -> list[Number]:
    """The shape's numbers that measure one of these things."""
    pairs = zip(shape.numbers, cycle(SHAPES[shape.kind].measures))
    return [number for number, measure in pairs if measure in measures]


def _width_at(shape: Shape, place: float) -> float:
    """The distance over which the shape changes near that place: a curve's width, or its narrower ramp."""
    widths = [number.value for number in measuring(shape, "width")]
    widths += [2 / abs(number.value) for number in measuring(shape, "rate")]  # a sigmoid's half ramp
    if widths:
        return min(widths)
    places = [number.value for number in measuring(shape, "place")]
    ramps = [(places[side.start], places[side.end]) for side in SHAPES[shape.kind].sides]
    if not ramps:  # a list of points
        ramps = list(pairwise(places))
    return min((end - start for start, end in ramps if place in (start, end)), default=0)


def fixed_places(model: Model, variable: Variable) -> set[float]:
    """The ends of its range, and the numbers that rules compare it with: a term may take over there."""
    return {*(variable.range or ()), *model.thresholds[variable.name]}


def _by_value(numbers: Iterable[Number]) -> dict[float, list[Number]]:
    groups = defaultdict(list)
    for number in numbers:
        groups[number.value].append(number)
    return groups


def _keep_in_order(parameters: Parameters, numbers: Iterable[Number]) -> None:
    groups = _by_value(numbers)
    for low, high in pairwise(sorted(groups)):
        for below, above in product(groups[low], groups[high]):
            parameters.keep_order(below, above, SMALLEST_SHARE)
