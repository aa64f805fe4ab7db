"""A whole rule base as one graph: what scoring, learning, analysis and export all start from.

Input i is `column(i)`, encoded as `fuzzyshell.records` does it: NaN is missing, a category is its position,
an unlisted category is -1, and an unreadable cell is infinite.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fuzzyshell.engine.categories import Vote
from fuzzyshell.engine.inference import Contribution, Degrees, contributions, inferred
from fuzzyshell.engine.margins import Margin, margin_of
from fuzzyshell.fuzzy.averages import Crisp
from fuzzyshell.fuzzy.shapes import Bounds
from fuzzyshell.garbage import without_collection
from fuzzyshell.graph.nodes import (
    FALSE,
    NAN,
    Node,
    any_of,
    apply,
    clip,
    column,
    constant,
    indicator,
    is_finite,
    logistic,
    minimum,
    total,
    where,
)
from fuzzyshell.graph.rounding import FUZZY, snap
from fuzzyshell.graph.whole_numbers import is_rounded
from fuzzyshell.meaning import CRISP, Scope, Value, stand_in_of
from fuzzyshell.model import (
    Assumption,
    Condition,
    Input,
    Let,
    Model,
    Output,
    Policy,
    Rule,
    Span,
    Variable,
    variables_in,
)


class Check(NamedTuple):
    """Something that can be wrong with a record. All kinds but "unfired" refuse it."""

    kind: Literal["input", "undefined", "assumed", "undecided", "unfired"]
    subject: Variable | Rule | Policy | Assumption
    fails: Node


@dataclass(frozen=True)
class Result:
    """An output's nodes. The numbers mean nothing where the record is refused or the output is `void`.

    For an output that is a category, `value` is that category's position, so that bands and proofs can treat
    it like any other. Users get `reported`.
    """

    contributions: list[Contribution]
    raw: Node  # what the rules give, before the logistic function, the range and the default
    value: Node
    interval: Bounds | None
    fired: Node
    defaulted: Node
    void: Node
    margin: Margin
    vote: Vote | None = None

    @property
    def reported(self) -> Node:
        """The value that results give: for a category, its support."""
        return self.vote.greatest if self.vote else self.value

    @property
    def ranked(self) -> Node:
        """The number by which results are compared: for a category, its grade."""
        return self.vote.grade(self.value) if self.vote else self.value


class Circuit:
    """`numbers` puts nodes, such as parameters, in place of written numbers.

    Where the graph with plain `degrees` finds the firing `faint`, one of the slower kinds is needed.
    A graph that `is_exported` has a closed form wherever there is one, even if a compiled kernel is quicker.
    """

    @without_collection()
    def __init__(
        self,
        model: Model,
        numbers: Mapping[Span, Node] | None = None,
        degrees: Degrees = "plain",
        is_exported: bool = False,
    ) -> None:
        self.model, self._degrees, self.careful = model, degrees, degrees != "plain"
        self.scope, self._is_exported = Scope(model, numbers or {}), is_exported
        self.columns = {variable.name: column(index) for index, variable in enumerate(model.inputs)}
        self.checks: list[Check] = []
        self.results: dict[str, Result] = {}
        self.faint = FALSE
        self._void: dict[str, Node] = {}
        for name in model.order:
            variable = model.variable[name]
            self._void[name] = any_of(dict.fromkeys(self._void[source] for source in model.reads[name]))
            if isinstance(variable, Input):
                self._input(variable)
            elif isinstance(variable, Let):
                self._let(variable)
            elif isinstance(variable, Output):
                self._output(variable)
        self.policies = [(policy, self._policy(policy)) for policy in model.policies]
        for assumption in model.assumptions:
            self._assumption(assumption)
        self.bad_input = self._failing("input")
        self.refused = self.bad_input | self._failing("undefined", "assumed", "undecided")
        self.faulty = self.refused | self._failing("unfired")

    def shown(self, output: str, node: Node) -> Node:
        """The node, or NaN where the output has no value."""
        return where(self.refused | self.results[output].void, NAN, node)

    def lacks(self, name: str) -> Node:
        """Whether the rules have no number for that variable."""
        return self.refused | self._void[name] | self.scope.values[name].skipped

    def shown_let(self, name: str) -> Node:
        """The number that the rules use for a let, or NaN where there is none."""
        return where(self.lacks(name), NAN, self.scope.values[name].number)

    def band(self, name: str, value: Node) -> Node:
        """The position of a value's band after the policies, or -1."""
        output = self.model.output[name]
        if not output.bands:
            return constant(-1)
        # Counted from the worst band, so that a cap is a minimum and no band is below them all.
        reverse = output.higher_is_better is False
        last = len(output.bands) - 1
        reached = [self.results[name].margin.reaches(value, band.start) for band in output.bands[1:]]
        own = total(indicator(~each if reverse else each) for each in reached)
        names = [band.name for band in (output.bands[::-1] if reverse else output.bands)]
        caps = [
            (names.index(c.band), holds) for p, holds in self.policies for c in p.caps if c.output == name
        ]
        rank = minimum(own, *(where(holds, cap, last) for cap, holds in caps))
        knocked_out = any_of(holds for cap, holds in caps if cap == 0)
        absent = self.refused | (self.results[name].void & ~knocked_out)
        return where(absent, -1, last - rank if reverse else rank)

    def doubt(self, condition: Condition | None, output: Output) -> Node:
        """How far a `give or take` line applies: as far as it may, so in full for a skipped value."""
        return (
            self.scope.condition(condition, output.operators, weakest=False).upper
            if condition
            else constant(1)
        )

    def _failing(self, *kinds: str) -> Node:
        return any_of(check.fails for check in self.checks if check.kind in kinds)

    def _input(self, variable: Input) -> None:
        x = self.columns[variable.name]
        limits = variable.limits
        if limits and (variable.outside == "refuse" or (variable.categories and variable.outside == "clamp")):
            low, high = limits
            valid = (snap(x, low) >= low) & (snap(x, high) <= high)
        else:
            valid = is_finite(x)
        if variable.decimals is not None and not variable.is_date:  # no cell is read as part of a day
            valid &= is_rounded(x, variable.decimals)
        missing = apply("is_missing", x) if variable.optional else FALSE
        self.checks.append(Check("input", variable, ~(valid | missing)))
        self._define(variable, x, missing)

    def _let(self, variable: Let) -> None:
        number, skipped, undefined = self.scope.formula(variable.formula)
        undefined |= ~is_finite(number) & ~skipped
        if not variable.optional:
            self.checks.append(Check("undefined", variable, undefined & ~self._void[variable.name]))
        self._define(variable, number, skipped | undefined if variable.optional else skipped)

    def _define(self, variable: Input | Let, x: Node, missing: Node) -> None:
        stand_in = stand_in_of(variable)
        if variable.range and variable.outside == "clamp":
            x = clip(x, *variable.range)
        skipped = missing if stand_in is None else FALSE
        x = where(missing, stand_in or 0, x)
        if isinstance(variable, Input):
            least = variable.range[0] if variable.range and variable.outside != "allow" else -math.inf
            self.scope.rounding.given(x, is_unsigned=least >= 0)
        self.scope.values[variable.name] = Value(self.scope.settled(variable, x), skipped)
        self.scope.missing[variable.name] = missing

    def _output(self, output: Output) -> None:
        rules = contributions(self.scope, output)
        crisp, faint = inferred(self.scope, output, rules, self._degrees, self._is_exported)
        self.faint |= faint
        inherited = self._void[output.name]
        for rule in rules:
            if rule.undefined is not FALSE:
                self.checks.append(Check("undefined", rule.rule, rule.undefined & ~inherited))
        if self.model.kind(output.name) in ("tsk", "scorecard"):
            self.checks.append(Check("undefined", output, ~is_finite(crisp.value) & ~inherited))

        def finished(x: Node) -> Node:
            x = logistic(x) if output.probability else x
            x = x if output.default is None else where(crisp.fired, x, self.scope.number(output.default))
            return clip(x, *output.range) if output.range and output.outside != "allow" else x

        unfired = ~crisp.fired & ~inherited
        defaulted = FALSE if output.default is None else unfired
        if output.default is None:
            self.checks.append(Check("unfired", output, unfired))
            self._void[output.name] |= ~crisp.fired
        value, void = finished(crisp.value), self._void[output.name]
        ends = self._widened(output, crisp) if output.uncertainties else crisp.interval
        interval = ends and (finished(ends[0]), finished(ends[1]))
        margin = margin_of(self.scope, output, rules, crisp.value, value)
        vote = self._vote(output, rules, crisp.fired) if output.categories else None
        self.results[output.name] = Result(
            rules, crisp.value, value, interval, crisp.fired, defaulted, void, margin, vote
        )
        # A probability is accurate near 1 as it is near 0, so that 1 - p keeps its meaning.
        own = value * (1 + FUZZY * (1 - value)) if output.probability else margin.factor * abs(value)
        self.scope.rounding.computed(value, margin.size + own)
        self.scope.values[output.name] = Value(self.scope.settled(output, value))
        self.scope.missing[output.name] = FALSE

    def _widened(self, output: Output, crisp: Crisp) -> Bounds:
        """The interval with the `give or take` lines. The value is always its middle."""
        spread = (crisp.interval[1] - crisp.interval[0]) * 0.5 if crisp.interval else constant(0)
        amounts = []
        for each in output.uncertainties:
            if each.is_share:
                spread *= each.amount.value
            else:
                amounts.append(self.doubt(each.condition, output) * each.amount.value)
        reach = total([spread, *amounts])
        return crisp.value - reach, crisp.value + reach

    def _vote(self, output: Output, rules: list[Contribution], fired: Node) -> Vote:
        """Later rules take each support as a degree. To them, a default that applies holds in full."""
        vote = Vote.of(output, ((int(rule.value[0].value), rule.weight[0]) for rule in rules))
        degrees = [minimum(support, 1) for support in vote.supports]
        if output.default is not None:
            at = int(output.default.value)
            degrees[at] = where(fired, degrees[at], 1)
        self.scope.supports[output.name] = degrees
        return vote

    def _assumption(self, assumption: Assumption) -> None:
        """A record breaks it only if it surely does, whatever a skipped value might be."""
        possibly = self.scope.condition(assumption.condition, CRISP, weakest=False)
        self.checks.append(Check("assumed", assumption, (possibly.lower <= 0) & ~possibly.undefined))
        self.checks.append(Check("undefined", assumption, possibly.undefined))

    def _policy(self, policy: Policy) -> Node:
        """Whether it holds. To a policy, a variable without a value is one more skipped value."""
        scope = Scope(self.model, self.scope.numbers, self.scope.rounding)
        scope.supports = self.scope.supports
        for name in variables_in(policy.condition):
            value = self.scope.values[name]
            scope.values[name] = value._replace(skipped=value.skipped | self._void[name])
            scope.missing[name] = self.scope.missing[name] | self._void[name]
        holds, undecided, undefined = scope.verdict(policy.condition)
        matters = any_of(~self._void[cap.output] for cap in policy.caps)
        unfired = any_of(self._void[name] for name in scope.values)
        self.checks.append(Check("undecided", policy, undecided & (matters | ~unfired)))
        self.checks.append(Check("undefined", policy, undefined))
        return holds
