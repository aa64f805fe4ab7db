"""Records for which no rule fires, however few they are."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from fuzzyshell.analysis.boxes import Budget, search
from fuzzyshell.analysis.space import Record, Space, Test, program
from fuzzyshell.engine import Circuit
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
    is_gap = gap_test(space, name)
    uncovered = ~_covered(space, space.model.output[name]) & space.valid
    points, is_complete = search(space, uncovered, budget, is_gap)
    if points is None:
        return Gaps([], is_complete)
    # The plainest first. A gap that needs a blank has a mend of its own, so those get their turn too.
    points = points[:, np.argsort(np.isnan(points).sum(axis=0), kind="stable")]
    chosen = points[:, np.unique(np.linspace(0, points.shape[1] - 1, MOST_GAPS).astype(int))]
    tidied = (space.tidied(point, is_gap) for point in chosen.T)
    return Gaps(list({point.tobytes(): point for point in tidied}.values()), False)


def gap_test(space: Space, name: str) -> Test:
    """Scores the points. If an output that this one reads has no value, the gap is that output's."""

    def select(circuit: Circuit) -> list[Node]:
        sources = space.model.sources(name)
        inherited = any_of(result.void for each, result in circuit.results.items() if each in sources)
        return [~circuit.results[name].fired & ~circuit.refused & ~inherited & ~space.coded]

    run = space.view(select)
    return lambda points: run(points)[0]


def _covered(space: Space, output: Output) -> Node:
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
    return is_positive(rule.weight[1])


def is_positive(degree: Node) -> Node:
    """Above a `clip`, a degree is made from parts that are never negative."""
    args = degree.args
    match degree.op:
        case "exp":
            return TRUE
        case "multiply" | "min":
            return is_positive(args[0]) & is_positive(args[1])
        case "max" | "add":
            return is_positive(args[0]) | is_positive(args[1])
        case "divide" | "sqrt":
            return is_positive(args[0])
        case "clip" if args[0].op == "exp" and args[1:] == (ZERO, ONE):
            return TRUE
    return degree > 0
