"""Reasons for a decision: the policies that held, then the factors that cost most against a reference."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.engine import Circuit
from fuzzyshell.errors import UsageError
from fuzzyshell.explaining.causes import MOST_REASONS, PROTECTED, Causes
from fuzzyshell.explaining.formulas import obstacle, reason_nodes
from fuzzyshell.explaining.references import SAVE_AGAIN, Reference, baseline_of
from fuzzyshell.explaining.shapley import LEAST_GAIN, NOISE, Shapley, Standard
from fuzzyshell.graph.nodes import Node
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Let, Policy, Variable
from fuzzyshell.prose import plural
from fuzzyshell.search.points import Given, decoded

_CODE = re.compile(r"[A-Za-z]{0,2}[_-]?\d+")  # a category such as A34 or 3, which tells an applicant nothing


@dataclass(frozen=True)
class Reason:
    """A policy that held, or a factor. `effect` is what the factor added, on the output's own scale."""

    cause: Policy | Input | Let
    label: str
    value: Given = None
    reference: Given = None
    effect: float | None = None
    protected: bool = False
    code: str | None = None  # from its `reason` line, whose words are then the label
    points: float | None = None  # the effect on the scale of the output's `points` line

    @property
    def text(self) -> str:
        """The label, with the record's value and the reference's."""
        first, *rest = self.lines
        return f"{first} ({rest[0]})" if rest else first

    @property
    def lines(self) -> list[str]:
        """The same, with the values on a line of their own if a `reason` line gave the words."""
        if isinstance(self.cause, Policy):
            return [self.label]
        if self.cause.categories and all(_CODE.fullmatch(each) for each in self.cause.categories):
            return [self.label]
        values = plainly(self.cause, self.value)
        if self.reference not in (self.value, None):
            values += f", against {plainly(self.cause, self.reference, with_unit=False)}"
        if self.label.removesuffix(PROTECTED) == self.cause.title:
            return [f"{self.label}: {values}"]
        return [self.label, f"{self.cause.title}: {values}"]

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": type(self.cause).__name__.lower(),
            "name": self.cause.name,
            "code": self.code,
            "label": self.label,
            "text": self.text,
            "line": self.cause.span.line,
            "value": self.value,
            "reference": self.reference,
            "effect": self.effect,
            **({} if self.points is None else {"points": self.points}),
            "protected": self.protected,
        }


def worded(variable: Variable, value: Given, with_unit: bool = True) -> str:
    """A variable's value as people read it. An input is given in full, and a computed number is rounded."""
    if value is None or isinstance(value, str):
        return "missing" if value is None else value
    return formatting.with_unit(value, variable) if with_unit else formatting.computed(value, variable)


def plainly(variable: Variable, value: Given, with_unit: bool = True) -> str:
    """The same for a notice, where the category `no_history` is "no history"."""
    words = worded(variable, value, with_unit)
    return words.replace("_", " ") if variable.categories else words


class Notifier:
    """What works out the reasons against one reference."""

    def __init__(self, shapley: Shapley, reference: Reference) -> None:
        self.shapley, self.reference, self.ranker = shapley, reference, shapley.ranker
        baseline = baseline_of(self.ranker, reference)
        averages = np.array([reference.averages.get(each.variable.name, 0.0) for each in self.ranker.factors])
        if np.isnan(total := shapley.total(baseline) + float(averages.sum())):
            raise UsageError(f"The rules give no value to the reference's baseline. {SAVE_AGAIN}")
        self.standard = Standard(baseline, averages, total, reference.value)
        self.causes = Causes(self.ranker, total)
        self._formulas = self.ranker.rulebase.engine.view(self._of_one_record)

    def __reduce__(self) -> tuple[type[Notifier], tuple[Shapley, Reference]]:
        return Notifier, (self.shapley, self.reference)

    @cached_property
    def obstacle(self) -> str | None:
        """Why the reasons are no formula, and so are slow for one record and cannot be exported."""
        return obstacle(self.ranker)

    def one(self, encoded: Sequence[float]) -> tuple[list[Reason], bool]:
        """The reasons for one record, and whether their effects are exact."""
        if self.obstacle:
            reasons = Reasons(self, np.array(encoded, float)[:, None])
            return reasons[0], self.shapley.is_exact and not reasons.has_gaps[0]
        has_gaps, value, total, *rest = self._formulas.one(encoded)
        count, rate = len(self.ranker.factors), float(self.rate(value, total))
        effects, values = rest[MOST_REASONS:][:count], rest[MOST_REASONS:][count:]
        chosen = [int(index) for index in rest[:MOST_REASONS] if index >= 0]
        return [self.reason(index, values, effects, rate) for index in chosen], not has_gaps

    def rate(self, value: Any, total: Any) -> Array:
        """A scorecard's value for each point between the reference and a record: the slope of the secant."""
        if not self.ranker.is_scorecard:
            return np.ones_like(value)
        start, gained = self.standard.value, total - self.standard.total
        is_apart = abs(gained) > LEAST_GAIN
        slope = start * (1 - start) if self.ranker.output.probability else 1.0
        return np.where(is_apart, (value - start) / np.where(is_apart, gained, 1), slope)

    def reason(self, index: int, values: Any, effects: Any, rate: float) -> Reason:
        """The cause at a position, for a record with these values and effects of the factors."""
        causes, at = self.causes, index - len(self.ranker.model.policies)
        cause, label, code = causes.parts[index], causes.labels[index], causes.codes[index]
        if isinstance(cause, Policy):
            return Reason(cause, label, code=code)
        effect, points = float(effects[at]) * rate + 0.0, None  # adding 0 turns -0 into 0
        if (scale := self.ranker.output.scale) and self.ranker.is_scorecard:
            points = float(effects[at]) * scale.per_log_odds + 0.0
        value, other = decoded(cause, values[at]), self.reference.factors.get(cause.name)
        return Reason(cause, label, value, other, effect, causes.protected[index], code, points)

    def _of_one_record(self, circuit: Circuit) -> list[Node]:
        result, found = (
            circuit.results[self.reference.output],
            reason_nodes(circuit, self.causes, self.standard),
        )
        values = self.ranker.factor_nodes(circuit)
        return [found.has_gaps, result.value, result.raw, *found.chosen, *found.effects, *values]


class Reasons:
    """The reasons for a table. `reasons[row]` is one row's, and `labels` has them as columns.

    `names` has the label of each policy and factor, and `name_codes` the code of each, or None.
    """

    def __init__(self, notifier: Notifier, records: Array, threads: int = 1) -> None:
        ranker, standard = notifier.ranker, notifier.standard
        self.output, self.reference = ranker.output.name, notifier.reference
        self.names, self.name_codes = notifier.causes.labels, notifier.causes.codes
        self._notifier, self._ranker, self._records = notifier, ranker, records
        ranking = ranker.ranking(records)
        has_value = ~np.isnan(ranking.value)
        # A row without a value is scored as the baseline, so that the others need not be moved.
        points = np.where(has_value, ranker.factor_points(records), standard.baseline[:, None])
        effects, has_gaps = notifier.shapley(points, standard.baseline, threads)
        if standard.averages.any():
            effects -= standard.averages[:, None]
            effects[abs(effects) <= NOISE * abs(standard.averages)[:, None]] = 0
        effects[:, ~has_value] = np.nan
        self.has_gaps, self._effects = has_gaps & has_value, effects
        self._rate = notifier.rate(ranking.value, ranker.sign * ranking.goodness)

    def __repr__(self) -> str:
        return f"Reasons({self.output}, {plural(len(self), 'row')}, against {self.reference.source})"

    def __len__(self) -> int:
        return self._records.shape[1]

    def __getitem__(self, row: int) -> list[Reason]:
        return [self._reason(index, row) for index in self.index[:, row].tolist() if index >= 0]

    @property
    def effects(self) -> dict[str, Array]:
        """Each factor's effect. A row's effects add up to its value less the reference's, or are NaN."""
        names = (each.variable.name for each in self._ranker.factors)
        return dict(zip(names, self._effects * self._rate + 0.0, strict=True))

    @cached_property
    def index(self) -> Array:
        """The first to the fourth reason of each record, as positions in `names`; -1 for none."""
        held, is_stopped = self._ranker.held(self._records)
        return self._notifier.causes.index(held, self._effects * ((self._rate != 0) & ~is_stopped))

    @property
    def codes(self) -> list[Array]:
        """Four arrays of reason codes, with None where a reason has no code or a row has no more reasons."""
        return list(np.array([*self.name_codes, None], object)[self.index])

    @property
    def labels(self) -> list[Array]:
        """Four arrays of text, with None where a row has no more reasons."""
        return list(np.array([*self.names, None], object)[self.index])

    def contributions(self, row: int) -> list[Reason]:
        """Every factor, the costliest first, or with no direction the greatest. Empty without a value."""
        effects = self._effects[:, row] * self._rate[row]
        if np.isnan(effects).any():
            return []
        order = np.argsort(
            self._ranker.sign * effects if self._ranker.is_directed else -abs(effects), kind="stable"
        )
        return [self._reason(len(self._ranker.model.policies) + at, row) for at in order.tolist()]

    def to_dict(self) -> dict[str, Any]:
        rows = [[reason.to_dict() for reason in self[row]] for row in range(len(self))]
        return {"output": self.output, "reference": self.reference.to_dict(), "reasons": rows}

    @cached_property
    def _values(self) -> Array:
        return self._ranker.factor_values(self._records)

    def _reason(self, index: int, row: int) -> Reason:
        return self._notifier.reason(
            index, self._values[:, row], self._effects[:, row], float(self._rate[row])
        )
