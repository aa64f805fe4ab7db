"""Points: records encoded as floats, as `fuzzyshell.records` encodes them.

A matrix of points has a row for each input and a column for each record. A missing value is NaN, and a
category is its position in the input's list, or -1 if it is not listed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.dates import iso_date
from fuzzyshell.graph.nodes import Node
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Model, Variable

Given = float | str | None  # a value as a record gives it: a number, a category, a date, or missing
Record = dict[str, Given]
Predicate = Callable[[Array], Array]  # from points to whether each one passes

LARGEST_WHOLE = 1e15  # beyond it, a float's last digits are noise, so it is not shown as an integer


def program(nodes: Sequence[Node]) -> Callable[[Array], list[Array]]:
    """A function that computes the nodes at each point of a matrix."""
    run = ArrayProgram(nodes)
    return lambda points: run(list(points) or [np.empty(points.shape[1])])


def predicate(truth: Node) -> Predicate:
    """A function that says at which points the condition holds."""
    run = program([truth])
    return lambda points: run(points)[0]


def varied(point: Array, changes: Mapping[int, Array]) -> Array:
    """Copies of the point, with these inputs' values in place of its own."""
    points = np.repeat(point[:, None], len(next(iter(changes.values()))), axis=1)
    for at, values in changes.items():
        points[at] = values
    return points


def at_most(most: int, count: int) -> slice:
    """A slice that takes no more than `most` of `count` items, evenly spaced."""
    return slice(None, None, math.ceil(count / most))


def median_point(inputs: Sequence[Input], points: Array, least_known: float = 0) -> Array:
    """The median applicant: the upper median of each number, and the commonest of each category.

    An input is missing if none of the points has it, or fewer than the share `least_known` of them.
    So is the date of an event that most of them have not had.
    """
    median = np.full(len(inputs), np.nan)
    for at, (variable, values) in enumerate(zip(inputs, points, strict=True)):
        known = np.sort(values[~np.isnan(values)])
        least = max(least_known, 0.5) if variable.is_date else least_known
        if not len(known) or len(known) < least * len(values):
            continue
        if variable.categories:
            categories, counts = np.unique(known, return_counts=True)
            median[at] = categories[counts.argmax()]
        else:
            median[at] = known[len(known) // 2]
    return median


def ends_of(variable: Variable) -> tuple[float, float]:
    """The least and the greatest encoded value that the variable's declaration allows."""
    low, high = variable.limits or (-math.inf, math.inf)
    if variable.outside != "allow":
        return low, high
    return (-1.0, high) if variable.categories else (-math.inf, math.inf)


def record_at(model: Model, point: Iterable[float]) -> Record:
    """The record that a point encodes."""
    return {each.name: decoded(each, value) for each, value in zip(model.inputs, point, strict=True)}


def decoded(variable: Variable, value: float) -> Given:
    """The value that a float encodes. An unlisted category gets a name that is not in the list."""
    if math.isnan(value):
        return None
    if variable.is_date:
        return iso_date(value)
    if not variable.categories:
        return int(value) if float(value).is_integer() and abs(value) < LARGEST_WHOLE else float(value)
    if value >= 0:
        return variable.categories[int(value)]
    unlisted = "(unlisted)"
    while unlisted in map(str.casefold, variable.categories):
        unlisted = f"({unlisted})"
    return unlisted
