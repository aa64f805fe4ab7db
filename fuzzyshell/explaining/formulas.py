"""A scorecard's reasons as nodes of the graph, for SQL, exported modules and single records."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from fuzzyshell.engine import Circuit
from fuzzyshell.explaining.causes import Causes
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.explaining.shapley import LEAST_GAIN, Standard, parts, points_or_failure
from fuzzyshell.graph.nodes import (
    FALSE,
    Node,
    any_of,
    apply,
    column,
    constant,
    equal,
    substitute,
    total,
    where,
)

MOST_TOGETHER = 6  # factors in one rule. Its formula has a copy of the rule for each of their 64 coalitions.


class ReasonNodes(NamedTuple):
    """The reasons for a record."""

    chosen: list[Node]  # the positions of the four reasons among the causes, or -1
    effects: list[Node]  # of each factor, in the scorecard's points
    has_gaps: Node


def obstacle(ranker: Ranker) -> str | None:
    """Why the reasons for this output are no formula. None if they are one."""
    model, name = ranker.model, ranker.output.name
    if not ranker.is_scorecard:
        return f"{name} is no scorecard: its rules do not add points with += and -="
    for source in model.sources(name):
        if source in model.output and model.kind(source) == "mamdani":
            return f"{name} reads {source}, whose rules conclude shapes"
    for places, rules in parts(ranker).items():
        if len(places) > MOST_TOGETHER:
            line = model.conclusions[name][rules[0]][0].span.line
            return f"the rule on line {line} reads {len(places)} factors, and the limit is {MOST_TOGETHER}"
    return None


def reason_nodes(circuit: Circuit, causes: Causes, standard: Standard) -> ReasonNodes:
    """What `Shapley` and `Causes.index` compute, as a part of this circuit."""
    ranker, name = causes.ranker, causes.ranker.output.name
    cut = ranker.factor_engine.circuit
    if cut.faint is not FALSE:  # a mixture may fire faintly where the record does not
        cut = Circuit(cut.model, degrees="logarithms")
    shares: list[list[Node]] = [[] for _ in ranker.factors]
    gaps = []
    for places, rules in parts(ranker).items():
        fixed = [
            {column(at): constant(standard.baseline[at]) for at in ranker.factors[p].inputs} for p in places
        ]
        worth, fails = _coalitions(points_or_failure(cut, name, rules), fixed)
        gaps.append(fails)
        for bit, place in enumerate(places):
            shares[place].append(_shapley_value(worth, bit))
    effects = [total(own) - float(average) for own, average in zip(shares, standard.averages, strict=True)]
    *effects, has_gaps = substitute([*effects, any_of(gaps)], _lets(cut, circuit))

    result = circuit.results[name]
    is_void = circuit.refused | result.void
    # Where both are held at one end of the range, no factor has cost anything.
    is_level = equal(result.value, standard.value) & (abs(result.raw - standard.total) > LEAST_GAIN)
    effects = [where(is_void | is_level, 0, each) for each in effects]
    held = [holds & ~circuit.refused for _, holds in circuit.policies]
    is_stopped = ranker.stopped(circuit)
    chosen = causes.chosen(held, [where(is_stopped, 0, each) for each in effects])
    return ReasonNodes(chosen, effects, has_gaps & ~is_void)


def _coalitions(rules: Sequence[Node], baselines: Sequence[dict[Node, Node]]) -> tuple[list[Node], Node]:
    """The rules' points for each coalition, whose bits are its factors, and whether any has none."""
    mixtures = []
    for members in range(1 << len(baselines)):
        absent = (each for bit, each in enumerate(baselines) if not members >> bit & 1)
        mixtures.append(substitute(rules, {key: value for each in absent for key, value in each.items()}))
    halfway = (mixtures[0][0] + mixtures[-1][0]) / 2
    worth = [where(fails, halfway, points) for points, fails in mixtures]
    return worth, any_of(fails for _, fails in mixtures)


def _shapley_value(worth: Sequence[Node], bit: int) -> Node:
    count = len(worth).bit_length() - 1
    return total(
        (worth[others | 1 << bit] - worth[others]) / (count * math.comb(count - 1, others.bit_count()))
        for others in range(len(worth))
        if not others >> bit & 1
    )


def _lets(cut: Circuit, circuit: Circuit) -> dict[Node, Node]:
    """What stands for each `let` that the cut circuit takes as an input."""
    replacements = {}
    for name, node in cut.columns.items():
        if name not in circuit.columns:
            replacements[node] = circuit.scope.values[name].number
            replacements[apply("is_missing", node)] = circuit.scope.missing[name]
    return replacements
