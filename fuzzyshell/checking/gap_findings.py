"""The findings about gaps, each with a description of the region in which no rule fires."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.checking.findings import Finding, unfinished, values_of
from fuzzyshell.checking.gaps import gaps_in, uncovered
from fuzzyshell.formatting import significant
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import spell
from fuzzyshell.language.spelling import written
from fuzzyshell.model import Output
from fuzzyshell.prose import listing
from fuzzyshell.search.floats import TINY
from fuzzyshell.search.points import Predicate, predicate, program, varied
from fuzzyshell.search.space import Space

CORNERS = 16  # of the region that a message describes, at which the gap is confirmed
MOST_INPUTS_NAMED, MOST_DERIVED_NAMED = 6, 4  # in one message
LANDMARK_DIGITS = 12  # to which a landmark and its neighbouring floats are the same


def gap_findings(space: Space, output: Output, budget: Budget) -> Iterator[Finding]:
    """An error for each gap that was found, or a note if the output has a default."""
    points, is_complete = gaps_in(space, output.name, budget)
    if not points:
        if not is_complete:
            question = f"whether some rule always fires for {output.name}. No gap was found so far"
            yield unfinished(question, output.span)
        return
    is_gap = predicate(uncovered(space, output.name))
    regions = {_region(space, output, point, is_gap): point for point in points}
    for region, point in regions.items():
        start, records = f"No rule fires for {output.name} {region}", (space.record(point),)
        if output.default is None:
            fix = "Widen a term, add a rule, or give the output a default."
            yield Finding("gap", f"{start}, so it has no value. {fix}", output.span, "error", records)
        else:
            message = f"{start}, so it takes its default of {written(output.default_value)}."
            yield Finding("gap", message, output.default.span, "note", records)


def _region(space: Space, output: Output, point: Array, is_gap: Predicate) -> str:
    """A box around a point in a gap, in words.

    The box grows greedily: each input in turn widens for as long as the box's corners stay in the gap.
    """
    corners, random = np.repeat(point[:, None], CORNERS, axis=1), np.random.default_rng(0)
    record, clauses = space.record(point), []
    in_derived = {at for sources in space.derived.values() for at in sources}
    for at, axis in enumerate(space.inputs):
        name, own = space.model.inputs[at].name, point[at]
        values = axis.fine_grid if np.isnan(own) else np.union1d(axis.fine_grid, own)
        lines = np.hstack([varied(corner, {at: values}) for corner in corners.T])
        is_covered = (~is_gap(lines) & space.is_valid(lines)).reshape(CORNERS, -1).any(axis=0)
        covered = values[is_covered & (values != own)]
        if not len(covered):  # this input plays no part
            corners[at, 1:] = random.choice(values, CORNERS - 1)
            continue
        low = values[values > covered[covered < own].max(initial=-np.inf)].min()
        high = values[values < covered[covered > own].min(initial=np.inf)].max()
        is_named = axis.is_discrete or not isinstance(record[name], int | float)
        if _short(low) == _short(high) or is_named or at in in_derived:
            clauses.append(f"{name} is {written(record[name])}")
        else:
            clauses.append(f"{name} is {_interval(low, high, values)}")
            corners[at, 1:] = random.choice([low, high], CORNERS - 1)
    if not clauses:
        return "with this record"
    words = f"when {listing(clauses, 'and', MOST_INPUTS_NAMED)}"
    if derived := _derived_values(space, output, point):
        words += f" (there {listing(derived, 'and', MOST_DERIVED_NAMED)})"
    return words


def _derived_values(space: Space, output: Output, point: Array) -> list[str]:
    """The value at the point of each let and output that this output's rules read, in words."""
    names = [name for name in space.model.reads[output.name] if name not in space.model.position]
    nodes = [node for name in names for node in (space.scope.values[name].number, space.scope.missing[name])]
    found = np.reshape(program(nodes)(point[:, None]), (-1, 2))
    return [
        f"{name} is {'missing' if is_missing else values_of(space.model.variable[name], value)[0]}"
        for name, (value, is_missing) in zip(names, found, strict=True)
    ]


def _short(value: float) -> str:
    """A landmark, or a float just beside one, written as the landmark."""
    return spell(significant(value, LANDMARK_DIGITS) if abs(value) > TINY else 0)


def _interval(low: float, high: float, values: Array) -> str:
    start, end = _short(low), _short(high)
    if low == values[0]:
        return f"up to {end}"
    if high == values[-1]:
        return f"from {start} up"
    return f"between {start} and {end}"
