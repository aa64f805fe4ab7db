"""What a draft would give if one rule were off, one more fired, or one threshold lay elsewhere.

One graph answers all of those, since each is a parameter of it: a rule's weight, the weight of an added
`always` rule, or a shift of some numbers.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fuzzyshell.engine import Circuit, Engine
from fuzzyshell.engine.views import Selection
from fuzzyshell.fuzzy.averages import middle
from fuzzyshell.graph.nodes import NAN, Node, constant, parameter, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.problem import raw_and_slopes
from fuzzyshell.learning.revision.drafts import RevisedDraft
from fuzzyshell.model import Conclusion, Condition, Number, Operators, Rule, Span


class Probe:
    """A draft's graph at its fitted numbers. It can add the `conclusions`, and move the `thresholds`."""

    def __init__(
        self,
        draft: RevisedDraft,
        conclusions: Sequence[Conclusion] = (),
        thresholds: Sequence[Sequence[Number]] = (),
    ) -> None:
        model, fit = draft.model, draft.fit
        self._columns, self._index = fit.cases.columns, dict[Hashable, int]()
        self._numbers: dict[Span, Node] = {}
        for each, value in zip(
            fit.problem.parameters.all, fit.problem.parameters.values(fit.offsets), strict=True
        ):
            self._numbers |= {number.span: constant(value) for number in each.numbers}
        self._fitted = dict(self._numbers)
        for position, numbers in enumerate(thresholds):
            shift = self._parameter(("shift", position))
            self._numbers |= {number.span: shift + self.value(number) for number in numbers}
        rules = [
            self._weighted(
                rule,
                (1 - self._parameter(("off", position))) * (self.value(rule.weight) if rule.weight else 1),
            )
            for position, rule in enumerate(model.rules)
        ]
        rules += [
            self._weighted(Rule(None, (each,)), self._parameter(each)) for each in dict.fromkeys(conclusions)
        ]
        self._engine = Engine(replace(model, rules=tuple(rules)), self._numbers)
        self._view = self._engine.view(lambda circuit: raw_and_slopes(circuit, draft.study.output.name))

    def value(self, number: Number) -> float:
        """As it is fitted."""
        return float(self._fitted[number.span].value) if number.span in self._fitted else number.value

    def raw(
        self,
        rows: Array | None = None,
        without: int | None = None,
        adding: Mapping[Conclusion, float] | None = None,
        shifts: Mapping[int, float] | None = None,
    ) -> Array:
        """The output's raw values for some rows, without the rule at one position, and with other changes.

        `adding` has the strength with which each conclusion fires. `shifts` are by the thresholds' positions.
        """
        values = np.zeros(len(self._index))
        if without is not None:
            values[self._index["off", without]] = 1
        for conclusion, strength in (adding or {}).items():
            values[self._index[conclusion]] = strength
        for position, shift in (shifts or {}).items():
            values[self._index["shift", position]] = shift
        columns = self._columns if rows is None else [column[rows] for column in self._columns]
        return self._view.many(columns, len(columns[0]), values)[0] if len(columns[0]) else np.zeros(0)

    def degrees(self, conditions: Sequence[Condition | None], operators: Operators) -> Array:
        """A row for each condition, with the middle of a type-2 degree."""

        def degree(condition: Condition | None, circuit: Circuit) -> Node:
            return middle(circuit.scope.condition(condition, operators)[:2]) if condition else constant(1)

        return self._table(
            lambda circuit: [degree(each, circuit) for each in conditions], len(conditions), np.float32
        )

    def values(self, names: Sequence[str]) -> Array:
        """A row for each variable, with NaN where it is skipped."""

        def select(circuit: Circuit) -> list[Node]:
            return [
                where(circuit.scope.values[name].skipped, NAN, circuit.scope.values[name].number)
                for name in names
            ]

        return self._table(select, len(names), float)

    def _table(self, select: Selection, count: int, dtype: type) -> Array:
        size = len(self._columns[0])
        found = self._engine.view(select).many(self._columns, size, np.zeros(len(self._index)))
        return np.array(found, dtype).reshape(count, size)

    def _parameter(self, key: Hashable) -> Node:
        return parameter(self._index.setdefault(key, len(self._index)))

    def _weighted(self, rule: Rule, weight: Node) -> Rule:
        number = Number(1, span=Span(-1 - len(self._numbers), 0, 0, 0))  # unlike every span in the text
        self._numbers[number.span] = weight
        return replace(rule, weight=number)
