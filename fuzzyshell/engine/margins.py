"""How far rounding may have moved an output's value, and so when it is on a band's edge."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from fuzzyshell.engine.inference import Contribution
from fuzzyshell.fuzzy.averages import middle
from fuzzyshell.graph.nodes import ZERO, Node, constant, is_fixed, ratio, total, where
from fuzzyshell.graph.rounding import FUZZY, ROUNDING, limited
from fuzzyshell.meaning import Scope
from fuzzyshell.model import Is, Output, find

# A constant up to this many times the least limit is counted whether or not its rule fires, to save time.
MODEST = 1000
STEEPEST = 1e6  # a ramp that is narrower still for its place is meant as a step
MOST_FORMULAS = 8  # of fuzzy rules. More are a fitted model, which has no exact ties, and would cost time.


class Margin(NamedTuple):
    """A value may be off by `ROUNDING` times this: `size`, and `factor` times the value's own size."""

    size: Node
    factor: float

    def at(self, value: Node) -> Node:
        return ROUNDING * (self.size + self.factor * abs(value))

    def reaches(self, value: Node, limit: float) -> Node:
        least, slack = limit - ROUNDING * self.factor * abs(limit), ROUNDING * self.size
        if is_fixed(slack):
            return value >= least - (limited(slack, constant(limit)) if limit else slack)
        return value + (limited(slack, value) if limit else slack) >= least


def band_edge(start: float) -> float:
    """The least value that reaches a band's start, for a result whose rules are not at hand."""
    return start - ROUNDING * FUZZY * abs(start)


def margin_of(scope: Scope, output: Output, rules: Sequence[Contribution], raw: Node, value: Node) -> Margin:
    """`raw` is what the rules give, and `value` what the output makes of it."""
    kind = scope.model.kind(output.name)
    if kind == "category":  # a position is exact
        return Margin(ZERO, 0)
    limits = {*(band.start for band in output.bands[1:]), *scope.model.thresholds[output.name]}
    if kind == "mamdani":
        assert output.range is not None
        return Margin(constant(FUZZY * max(map(abs, output.range))), 1)
    if output.probability and 0.5 not in limits:  # the only probability that is exact on paper
        return Margin(ZERO, FUZZY)

    modest = MODEST * min((abs(limit) for limit in limits if limit), default=1)
    tests = [list(find(Is, rule.rule.condition)) for rule in rules]
    of_test = {test: _rounding_of_degree(scope, test) for test in set().union(*tests)}
    factors = [max(map(of_test.__getitem__, own), default=1) for own in tests]
    levels = [middle(rule.value) for rule in rules]
    formulas = {level for level, factor in zip(levels, factors, strict=True) if factor > 1 and level.varies}
    start = abs(output.start.value) if output.start else 0.0
    constants, amounts = [0.0], []
    for rule, level, factor in zip(rules, levels, factors, strict=True):
        weight = middle(rule.weight)
        if is_fixed(level) and abs(level.value) <= modest:
            constants.append(factor * abs(level.value))
        elif is_fixed(level):
            amounts.append(weight * (factor * abs(level.value)))
        elif factor == 1 or len(formulas) <= MOST_FORMULAS:
            amounts.append(where(weight > 0, weight * scope.rounding.size(level), 0))
    amount = total(amounts)
    if kind == "tsk":
        amount = ratio(amount, total(middle(rule.weight) for rule in rules))
    if output.probability:
        return Margin(amount * value * (1 - value), FUZZY)
    # A value that is clamped from far outside its range is exact.
    amount = where(abs(raw - value) > ROUNDING * amount, 0, amount)
    # Many roundings add up as the sides of a right-angled triangle do.
    return Margin(amount + (start + math.hypot(*constants)), FUZZY if max(factors, default=1) > 1 else 1)


def _rounding_of_degree(scope: Scope, test: Is) -> float:
    """In units of `ROUNDING`. It is 1 for a category, and greatest on a ramp that is narrow for its place."""
    if (term := scope.model.variable[test.variable].term.get(test.term)) is None:
        return 1
    ramps = pairwise(scope.landmarks([replace(term, spread=None)]))
    steepest = max((abs(end) / (end - start) for start, end in ramps), default=0)
    return min(max(steepest, FUZZY), STEEPEST)
