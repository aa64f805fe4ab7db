"""How one record went through the rules: every value, degree and firing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from fuzzyshell.decisions import Decision
from fuzzyshell.engine import Circuit
from fuzzyshell.fuzzy.averages import middle, points
from fuzzyshell.fuzzy.logarithms import rescued
from fuzzyshell.fuzzy.operators import conjoin
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import NAN, ZERO, Node, any_of, column, indicator, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import phrase
from fuzzyshell.model import Conclusion, Is, Named, Output, Policy, Rule, Variable, find, variables_in
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.search.points import Given, decoded

Degree = tuple[float, float]  # the two ends differ only with type-2 terms

SLICES = 64  # of the midpoint rule, between neighbouring landmarks of an output's sets
NUMBERS_A_STEP = 5  # a rule's lower and upper degree, its weight in the output, its level and its points


@dataclass(frozen=True)
class Reading:
    """The value and the degrees of an input, a `let`, or an output that other rules read."""

    variable: Variable
    value: Given
    counted_as: Given  # what the rules used in its place, if it was missing or clamped
    degrees: dict[str, Degree]  # none where the value is skipped

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.variable.name,
            "label": self.variable.title,
            "kind": type(self.variable).__name__.lower(),
            "value": self.value,
            "counted_as": self.counted_as,
            "degrees": {name: _number_or_ends(degree) for name, degree in self.degrees.items()},
        }


@dataclass(frozen=True)
class RuleStep:
    """What one conclusion of one rule did. `share` is its part of the output's points, weight or area."""

    rule: Rule
    conclusion: Conclusion
    firing: Degree
    share: float
    level: float | None  # what a TSK rule concluded
    points: float | None  # what a scorecard rule added

    def to_dict(self) -> dict[str, Any]:
        cell = self.rule.table
        return {
            **_heading(self.rule),
            "table": cell and {"name": cell.table.name, "row": cell.row + 1, "column": cell.column + 1},
            "output": self.conclusion.output,
            "firing": _number_or_ends(self.firing),
            "share": self.share,
            "level": self.level,
            "points": self.points,
        }


@dataclass(frozen=True)
class Trace:
    """Every value, degree, firing and policy of one record."""

    readings: dict[str, Reading]  # each after those that it is made from
    steps: dict[str, list[RuleStep]]  # by output, likewise; in the order of the file
    policies: list[tuple[Policy, bool]]
    conditions: list[tuple[Named, Degree | None]]  # None where it cannot be computed

    def fired(self, output: str) -> list[RuleStep]:
        """The output's rules that fired, the greatest share first."""
        return sorted(
            (step for step in self.steps[output] if step.firing[1] or step.share), key=lambda s: -s.share
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "variables": [reading.to_dict() for reading in self.readings.values()],
            "conditions": [
                {**_heading(named), "degree": degree and _number_or_ends(degree)}
                for named, degree in self.conditions
            ],
            "rules": [step.to_dict() for steps in self.steps.values() for step in steps],
            "policies": [{**_heading(policy), "held": held} for policy, held in self.policies],
        }


def _heading(part: Rule | Policy | Named) -> dict[str, Any]:
    text = phrase(part.condition if isinstance(part, Named) else part)
    return {"name": part.name, "label": part.label, "line": part.span.line, "text": text}


def _number_or_ends(degree: Degree) -> float | list[float]:
    return degree[0] if degree[0] == degree[1] else list(degree)


class Tracer:
    """The function from a decision to its trace. It compiles the graph once."""

    def __init__(self, rulebase: RuleBase) -> None:
        self.model = model = rulebase.model
        self._outputs = [model.output[name] for name in model.order if name in model.output]
        tested: dict[str, dict[str, None]] = {name: {} for name in model.variable}
        for test in find(Is, (model.rules, model.lets, model.policies)):
            tested[test.variable][test.term] = None
        read = {name for names in model.reads.values() for name in names}
        derived = [name for name in model.order if name not in model.position]
        self._terms = {
            name: [
                term for term in model.variable[name].term if name not in model.output or term in tested[name]
            ]
            for name in [*model.position, *derived]
            if name in read or name not in model.output
        }
        self._view = rulebase.engine.view(lambda circuit: list(self._nodes(circuit)))
        circuit = rulebase.engine.circuit
        self._areas = {
            each.name: _Areas(circuit, each) for each in self._outputs if model.kind(each.name) == "mamdani"
        }

    def __call__(self, decision: Decision) -> Trace:
        """The trace of a record that was not refused."""
        numbers = iter(self._view.one(decision.encoded))
        readings = {name: self._reading(name, decision, numbers) for name in self._terms}
        steps = {output.name: self._steps(output.name, numbers) for output in self._outputs}
        policies = [(policy, bool(next(numbers))) for policy in self.model.policies]
        ends = [(named, (next(numbers), next(numbers))) for named in self.model.conditions]
        return Trace(readings, steps, policies, [(named, None if np.isnan(x[0]) else x) for named, x in ends])

    def _nodes(self, circuit: Circuit) -> Iterator[Node]:
        """All the numbers of a trace, in the order in which `__call__` reads them."""
        scope = circuit.scope

        def is_void(name: str) -> Node:
            return any_of(circuit.results[each].void for each in self._outputs_behind(name))

        for name, terms in self._terms.items():
            value = scope.values[name]
            yield from (
                where(value.skipped | is_void(name), NAN, value.number),
                indicator(scope.missing[name]),
            )
            yield from (end for term in terms for end in scope.degree(name, term)[:2])
        for output in self._outputs:
            result, kind = circuit.results[output.name], self.model.kind(output.name)
            ends = [end for rule in result.contributions for end in rule.weight]
            is_faint = circuit.careful and bool(ends) and kind == "tsk"
            weights = rescued(ends, 1) if is_faint else ends
            for index, rule in enumerate(result.contributions):
                lower, upper = weights[2 * index : 2 * index + 2]
                level = ZERO if output.name in self._areas else middle(rule.value)
                added = points(ZERO, [rule.weight], [rule.value], True).value if kind == "scorecard" else ZERO
                nodes = (*rule.weight, middle((lower, upper)), level, added)
                yield from (where(result.void, 0, node) for node in nodes)
        yield from (holds for _, holds in circuit.policies)
        for named in self.model.conditions:
            lower, upper, undefined = scope.condition(named, self.model.operators)
            has_none = undefined | any_of(map(is_void, variables_in(named)))
            yield from (where(has_none, NAN, end) for end in (lower, upper))

    def _outputs_behind(self, name: str) -> list[str]:
        if name in self.model.position:
            return []
        return [each for each in (name, *sorted(self.model.sources(name))) if each in self.model.output]

    def _reading(self, name: str, decision: Decision, numbers: Iterator[float]) -> Reading:
        variable = self.model.variable[name]
        used, is_missing = decoded(variable, next(numbers)), next(numbers)
        degrees = {term: (next(numbers), next(numbers)) for term in self._terms[name]}
        value = None if is_missing else used
        if name in self.model.position:
            value = decoded(variable, decision.encoded[self.model.position[name]])
        return Reading(variable, value, None if used == value else used, {} if used is None else degrees)

    def _steps(self, output: str, numbers: Iterator[float]) -> list[RuleStep]:
        pairs, kind = self.model.conclusions[output], self.model.kind(output)
        table = np.array(list(islice(numbers, NUMBERS_A_STEP * len(pairs))), float).reshape(
            -1, NUMBERS_A_STEP
        )
        _, _, weights, _, points_added = table.T
        if kind == "scorecard":
            sizes = abs(points_added)
        elif kind == "mamdani":
            sizes = self._areas[output](weights)
        else:
            sizes = weights
        shares = (sizes / (sizes.sum() or 1)).tolist()
        return [
            RuleStep(
                *pair,
                firing=(lower, upper),
                share=share,
                level=level if kind == "tsk" and share else None,
                points=added + 0.0 if kind == "scorecard" else None,
            )
            for pair, (lower, upper, _, level, added), share in zip(
                pairs, table.tolist(), shares, strict=True
            )
        ]


class _Areas:
    """Each rule's part of a Mamdani union. Under `max`, a rule that another hides has none."""

    def __init__(self, circuit: Circuit, output: Output) -> None:
        assert output.range is not None
        corners = np.unique(np.clip([*circuit.scope.landmarks(output.terms), *output.range], *output.range))
        edges = np.interp(np.arange((len(corners) - 1) * SLICES + 1) / SLICES, range(len(corners)), corners)
        sets = [middle(rule.value) for rule in circuit.results[output.name].contributions]
        distinct = list(dict.fromkeys(sets))
        self._widths, self._which = np.diff(edges), np.array([distinct.index(each) for each in sets])
        self._sets = np.array(ArrayProgram(distinct)([(edges[:-1] + edges[1:]) / 2]))
        self._imply = ArrayProgram([conjoin(output.operators.implication, [column(0), column(1)])])
        self._by_max = output.operators.aggregation == "max"

    def __call__(self, weights: Array) -> Array:
        areas, fired = np.zeros(len(weights)), np.flatnonzero(weights)
        if len(fired):
            sets = self._sets[self._which[fired]]
            implied = self._imply([np.repeat(weights[fired], sets.shape[1]), sets.ravel()])[0].reshape(
                sets.shape
            )
            if self._by_max:
                claims = (implied == implied.max(axis=0)) * weights[fired, None]  # the stronger wins a tie
                on_top = claims == claims.max(axis=0)
                implied = implied * on_top / on_top.sum(axis=0)
            areas[fired] = implied @ self._widths
        return areas
