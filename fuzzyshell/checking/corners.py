"""The proof by corners, for rules that are monotone only together, such as a table over partitions.

Between two landmarks of an input, let its terms all be straight, or all follow the same curve. A sum of
products of such terms is then multilinear, so it is monotone wherever it is so at the corners of the grid.
The same goes for a weighted average, if its total weight stays the same along the input.
"""

from __future__ import annotations

import math
from collections.abc import Hashable

import numpy as np

from fuzzyshell.checking.signs import Direction
from fuzzyshell.fuzzy.logarithms import FAINT
from fuzzyshell.fuzzy.mamdani import UPPER, Implication, Mamdani
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.nodes import ONE, Node, is_fixed, total, walk
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import (
    And,
    AtLeast,
    CategoryDegrees,
    Compare,
    Condition,
    Is,
    Name,
    Named,
    Not,
    Or,
    Output,
    Shape,
    find,
    variables_in,
)
from fuzzyshell.search.floats import HUGE
from fuzzyshell.search.points import program
from fuzzyshell.search.space import Space

MOST_CORNERS = 300_000  # which are all in memory at once
MOST_STEPS = 2_000_000_000  # corners times nodes: a few seconds
MOST_INPUTS = 30  # each is an axis of one array, and NumPy broadcasts no more than 32
ROUNDING = 1e-12  # of a sum: a smaller step is no change
DEGREE_ROUNDING = 1e-15  # the same, of one degree
LEAST_JUMP = 1e-9  # a degree that changes by less between neighbouring floats is continuous there


def direction_at_corners(space: Space, name: str) -> Direction:
    """The direction of the output as the input `name` rises; ANY where this proof does not apply.

    The model has one output and no lets.
    """
    (output,) = space.model.outputs
    conditions = [rule.condition for rule in space.model.rules if rule.condition]
    sums = _sums(space, output)
    if sums is None or any(_fuzzy_inputs(space, output, condition) is None for condition in conditions):
        return Direction.ANY
    tests: list[Is | Compare] = list(dict.fromkeys(find((Is, Compare), tuple(conditions))))
    along = space.model.position[name]
    grid = []
    for at, variable in enumerate(space.model.inputs):
        own = [test for test in tests if variables_in(test) == [variable.name]]
        if (corners := _corners(space, at, own)) is None:
            return Direction.ANY
        grid.append(np.append(corners, np.nan) if variable.optional and at != along else corners)
    count = math.prod(map(len, grid))
    if count > MOST_CORNERS or count * len(walk(sums)) > MOST_STEPS or len(grid) > MOST_INPUTS:
        return Direction.ANY
    points = np.reshape(np.meshgrid(*grid, indexing="ij"), (len(grid), -1))
    moment, mass, size = (each.reshape(list(map(len, grid))) for each in program(sums)(points))
    if (abs(np.diff(mass, axis=along)) > ROUNDING * np.delete(mass, 0, along)).any():
        return Direction.ANY
    if space.may_underflow and mass.min() < FAINT:
        return Direction.ANY
    steps = np.diff(moment, axis=along)
    steps[abs(steps) <= ROUNDING * np.delete(size, 0, along)] = 0
    return Direction.of(steps.min(initial=0), steps.max(initial=0))


def _sums(space: Space, output: Output) -> list[Node] | None:
    """The weighted sum of the conclusions, the total weight, and the size of the numbers in that sum."""
    model, operators = space.model, output.operators
    if model.is_type2(output.name):
        return None
    if output.categories:  # under crisp rules, the winner is the same from one corner to the next
        tests = (_fuzzy_inputs(space, output, rule.condition) for rule in model.rules if rule.condition)
        return [space.circuit.results[output.name].value, ONE, ONE] if not any(tests) else None
    rules = space.circuit.results[output.name].contributions
    weights, values = [rule.weight[0] for rule in rules], [rule.value[0] for rule in rules]
    if model.kind(output.name) == "mamdani":
        choices = operators.implication, operators.aggregation, operators.defuzzification
        if choices != ("product", "sum", "centroid"):
            return None
        # This centroid is the average of the sets' own centroids, weighted by their areas too.
        assert output.range is not None
        sets = Mamdani(output.range, space.scope.landmarks(output.terms), "product", "sum")
        alone = {
            each: sets.defuzzified("centroid", [Implication((ONE, ONE), (each, each))], UPPER)
            for each in set(values)
        }
        weights = [weight * alone[each][0] for weight, each in zip(weights, values, strict=True)]
        values = [alone[each][1] for each in values]
    if not all(map(is_fixed, values)):
        return None
    mass = ONE if model.kind(output.name) == "scorecard" else total(weights)
    return [total(map(Node.__mul__, weights, values)), mass, mass * max(abs(each.value) for each in values)]


def _fuzzy_inputs(space: Space, output: Output, condition: Condition) -> dict[str, bool] | None:
    """The inputs that give the condition a degree between 0 and 1, and whether each is a number.

    None unless the condition is linear in the terms of each number.
    """
    match condition:
        case Named() if output.operators != space.model.operators:
            return None
        case AtLeast():  # a minimum is linear only in what is crisp
            is_crisp = all(_fuzzy_inputs(space, output, part) == {} for part in condition.conditions)
            return {} if is_crisp else None
        case Not() | Named():
            return _fuzzy_inputs(space, output, condition.condition)
        case And() | Or():
            parts = [_fuzzy_inputs(space, output, part) for part in condition.conditions]
            fuzzy = [part for part in parts if part]
            numbers = [name for part in fuzzy for name, is_number in part.items() if is_number]
            operators = output.operators
            choice = operators.conjunction if isinstance(condition, And) else operators.disjunction
            multiplies = choice in ("product", "probabilistic_sum") and len(set(numbers)) == len(numbers)
            if None in parts or (numbers and len(fuzzy) > 1 and not multiplies):
                return None
            return {name: is_number for part in fuzzy for name, is_number in part.items()}
        case Compare():
            moving = [side for side in condition.sides if not is_fixed(space.scope.formula(side).number)]
            return {} if len(moving) <= 1 and all(isinstance(side, Name) for side in moving) else None
        case Is() if term := space.model.variable[condition.variable].term.get(condition.term):
            is_number = isinstance(term.form, Shape)
            return (
                {condition.variable: is_number}
                if is_number or isinstance(term.form, CategoryDegrees)
                else None
            )
    return {}


def _corners(space: Space, at: int, tests: list[Is | Compare]) -> Array | None:
    """The values of one input that stand for all. None if two kinds of curve overlap."""
    axis = space.inputs[at]
    if axis.is_discrete:
        return axis.grid
    splits = axis.split_points
    places = np.concatenate([[-HUGE, HUGE], splits, axis.beside(splits, -1), axis.beside(splits, 1)])
    places = np.unique(places.clip(axis.low, axis.high))
    nodes = [space.scope.condition(test, space.model.operators).lower for test in tests]
    degrees = np.reshape(program(nodes)(np.tile(places, (len(space.inputs), 1))), (len(tests), len(places)))
    steps = abs(np.diff(degrees))
    is_adjacent = places[1:] <= axis.beside(places[:-1], 1)
    for cell in np.flatnonzero(~is_adjacent):
        middle = places[cell] / 2 + places[cell + 1] / 2
        moving = [
            tests[index] for index in np.flatnonzero(steps[:, cell] > DEGREE_ROUNDING * degrees[:, cell])
        ]
        if len({_curve(space, test, middle) for test in moving if isinstance(test, Is)}) > 1:
            return None
    # A landmark's neighbour is a corner of its own only at a vertical edge.
    is_continuous = is_adjacent & (steps.max(axis=0, initial=0) < LEAST_JUMP)
    is_spare = (np.append(is_continuous, False) | np.append(False, is_continuous)) & ~np.isin(places, splits)
    return places[~is_spare]


def _curve(space: Space, test: Is, place: float) -> Hashable:
    """A key that is equal for tests whose degrees, around this place, are linear in one another."""
    shape = space.model.variable[test.variable].term[test.term].form
    assert isinstance(shape, Shape)
    kind, values = SHAPES[shape.kind], [number.value for number in shape.numbers]
    hedges = " ".join(test.hedges).removeprefix("not").strip()
    if hedges:
        return shape, hedges
    if kind.straight:
        return "straight"
    if shape.kind == "sigmoid":  # its mirror image is 1 less itself, which is not so of other curves
        return values[0], abs(values[1])
    around = [side for side in kind.sides if values[side.start] < place < values[side.end]]
    if len(around) == 1:
        (side,) = around
        return ("smooth", values[side.start], values[side.end]) if side.is_smooth else "straight"
    return shape
