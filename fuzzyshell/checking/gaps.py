"""Gaps: records for which no rule fires. Interval branch and bound finds them, however few they are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.fuzzy.mamdani.outlines import Outline
from fuzzyshell.graph.nodes import FALSE, TRUE, Node, all_of, any_of, walk
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Output
from fuzzyshell.search.boxes import search
from fuzzyshell.search.points import at_most, predicate, program
from fuzzyshell.search.space import Space

MOST_GAPS = 3  # for one output; more would mostly show the same gap again
MOST_SCORED = 64  # points that are confirmed by scoring at one time
MOST_FACTORED = 12  # tests of one rule, which bounds the recursion
SAMPLED_SHARES = (1e-9, 0.5, 1 - 1e-9)  # of a piece of a set: just inside each end, and the middle


class Gaps(NamedTuple):
    """Points in gaps. With none and `is_complete`, it is proved that some rule always fires."""

    points: list[Array]
    is_complete: bool


def gaps_in(space: Space, name: str, budget: Budget) -> Gaps:
    """A few points, with simple numbers, for which no rule of the output fires."""
    goal = uncovered(space, name)
    if goal is FALSE:
        return Gaps([], True)
    is_uncovered = predicate(goal)
    scoring = space.view(lambda circuit: [~circuit.results[name].fired & ~circuit.refused])

    def is_gap(points: Array) -> Array:
        """Scoring confirms a gap, but can be slow, so it gets a fair selection of the likely points."""
        passing, likely = np.zeros(points.shape[1], bool), np.flatnonzero(is_uncovered(points))
        if len(likely):
            likely = likely[at_most(MOST_SCORED, len(likely))]
            passing[likely] = scoring(points[:, likely])[0]
        return passing

    points, is_complete = search(space, goal, budget, is_gap)
    if points is None:
        return Gaps([], is_complete)
    # From the fewest missing values to the most: a gap that needs a missing value has a fix of its own.
    points = points[:, np.argsort(np.isnan(points).sum(axis=0), kind="stable")]
    chosen = points[:, np.unique(np.linspace(0, points.shape[1] - 1, MOST_GAPS).astype(int))]
    simple = (space.simplified(point, is_gap) for point in chosen.T)
    return Gaps(list({point.tobytes(): point for point in simple}.values()), False)


def uncovered(space: Space, name: str) -> Node:
    """Whether no rule fires. If an output that this one reads has no value, the gap is that output's."""
    sources = space.model.sources(name)
    needed = [each for each in space.model.outputs if each.name in sources and each.default is None]
    reached = all_of([space.valid, *(_covered(space, each) for each in needed)])
    return reached & ~_covered(space, space.model.output[name])


def _covered(space: Space, output: Output) -> Node:
    """Whether some rule gives the output a value."""
    rules = space.circuit.results[output.name].contributions
    if space.model.kind(output.name) == "scorecard":
        return TRUE
    if space.model.kind(output.name) in ("tsk", "category"):
        return _factored(map(space.firing, rules))

    @cache
    def height(degree: Node) -> float:
        """The greatest degree of a set within the range. A spike has no area, so it does not count."""
        assert output.range is not None
        turns = Outline((degree,), *output.range, space.scope.landmarks(output.terms)).turns
        places = turns[:-1, None] + np.diff(turns)[:, None] * SAMPLED_SHARES
        return float(program([degree])(places.reshape(1, -1))[0].max())

    heights = [(rule, height(rule.value[1])) for rule in rules]
    if output.operators.implication == "bounded_difference":
        return any_of(rule.weight[1] > 1 - height for rule, height in heights)
    return _factored(space.firing(rule) for rule, height in heights if height > 0)


def _factored(truths: Iterable[Node]) -> Node:
    """Whether any holds, with shared tests factored out: (a and b) or (a and c) is a and (b or c).

    Bounds on that form are much tighter, and a full table of rules shrinks to little.
    """

    @cache
    def sort_key(test: Node) -> tuple[list[int], int]:
        return sorted(node.value for node in walk([test]) if node.op == "input"), test.rank

    def tests(truth: Node) -> list[Node]:
        return [test for arg in truth.args for test in tests(arg)] if truth.op == "and" else [truth]

    def joined(rules: list[list[Node]], depth: int) -> Node:
        if depth == MOST_FACTORED or len(rules) == 1 or not all(rules):
            return any_of(map(all_of, rules))
        rests: dict[Node, list[list[Node]]] = defaultdict(list)
        for first, *rest in rules:
            rests[first].append(rest)
        return any_of(first & joined(rests[first], depth + 1) for first in sorted(rests, key=sort_key))

    return joined([sorted(tests(truth), key=sort_key) for truth in truths], 0)
