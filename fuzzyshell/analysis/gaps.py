"""Records for which no rule fires, however few they are."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from fuzzyshell.analysis.boxes import Budget, satisfy
from fuzzyshell.analysis.space import Record, Space, program
from fuzzyshell.engine import Result
from fuzzyshell.engine.inference import Contribution
from fuzzyshell.fuzzy.mamdani.outlines import Outline
from fuzzyshell.graph.nodes import ONE, TRUE, ZERO, Node, any_of
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Model, Output

MOST_GAPS = 3


class Gaps(NamedTuple):
    """With no points and `is_complete`, it is proved that some rule always fires."""

    points: list[Array]
    is_complete: bool


def gaps(model: Model, output: str, seconds: float = 0.5) -> list[Record]:
    """A few records, each confirmed by scoring, for which the output has no value or takes its default."""
    space = Space(model)
    return [space.record(point) for point in gaps_in(space, output, Budget(seconds)).points]


def gaps_in(space: Space, name: str, budget: Budget) -> Gaps:
    if space.circuit.results[name].fired is TRUE:
        return Gaps([], True)
    run = space.view(
        lambda c: [~c.results[name].fired & ~c.refused & ~_inherited(c.results, space.model, name)]
    )

    def is_gap(points: Array) -> Array:
        return run(points)[0] & space.is_valid(points)

    points: Array | None = space.pool[:, is_gap(space.pool)]
    if points is not None and not points.shape[1]:
        points, is_complete = satisfy(
            space, ~covered(space, space.model.output[name]) & space.valid, budget, is_gap
        )
        if points is None:
            return Gaps([], is_complete)
    assert points is not None
    # The plainest first, then one of each other kind: a gap that needs a blank has its own mend.
    by_blanks = points[:, np.argsort(np.isnan(points).sum(axis=0), kind="stable")]
    found: dict[bytes, Array] = {}
    for point in by_blanks[:, np.unique(np.linspace(0, points.shape[1] - 1, MOST_GAPS).astype(int))].T:
        point = space.tidied(point, is_gap)
        found[point.tobytes()] = point
    return Gaps(list(found.values()), False)


def _inherited(results: dict[str, Result], model: Model, name: str) -> Node:
    """Whether an output that this one reads has no value, which is that output's gap."""
    return any_of(results[source].void for source in sorted(model.sources(name)) if source in results)


def covered(space: Space, output: Output) -> Node:
    """Whether some rule gives the output a value."""
    rules = space.circuit.results[output.name].contributions
    if space.model.kind(output.name) != "mamdani":
        return any_of(map(firing, rules))

    @cache
    def height(degree: Node) -> float:
        """Of a set within the range. A spike has no area, and so does not count."""
        assert output.range is not None
        turns = Outline((degree,), *output.range, space.scope.landmarks(output.terms)).turns
        places = turns[:-1, None] + np.diff(turns)[:, None] * [1e-9, 0.5, 1 - 1e-9]
        return float(program([degree])(places.reshape(1, -1))[0].max())

    heights = [(rule, height(rule.value[1])) for rule in rules]
    if output.operators.implication == "bounded_difference":
        return any_of(rule.weight[1] > 1 - height for rule, height in heights)
    return any_of(firing(rule) for rule, height in heights if height > 0)


def firing(rule: Contribution) -> Node:
    """Whether the rule fires at all. A curve's tail counts, even where it is too faint for a float."""
    return _is_positive(rule.weight[1])


def _is_positive(degree: Node) -> Node:
    """Above a `clip`, a degree is made from parts that are never negative."""
    args = degree.args
    match degree.op:
        case "exp":
            return TRUE
        case "multiply" | "min":
            return _is_positive(args[0]) & _is_positive(args[1])
        case "max" | "add":
            return _is_positive(args[0]) | _is_positive(args[1])
        case "divide" | "sqrt":
            return _is_positive(args[0])
        case "clip" if args[0].op == "exp" and args[1:] == (ZERO, ONE):
            return TRUE
    return degree > 0
