"""Reasons for a decision: the policies that held, then the factors that cost most against a reference."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.explaining.factors import protected_variables
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.explaining.shapley import Effects
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Let, Policy, Variable
from fuzzyshell.prose import plural
from fuzzyshell.search.points import Given, decoded

PROTECTED = " (protected)"
MOST_REASONS = 4  # the usual limit in a notice of adverse action
RESOLUTION = 1e-10  # of the greatest effect; anything smaller is rounding
LEAST_SCALE = 1e-3  # of the reference's value: stands in for the greatest effect where all are smaller


@dataclass(frozen=True)
class Reference:
    """The record that applicants are compared with, where it came from, and its own result."""

    record: dict[str, Given]
    source: str
    value: float
    band: str | None
    factors: dict[str, Given]

    def to_dict(self) -> dict[str, Any]:
        return {"source": self.source, "record": dict(self.record), "value": self.value, "band": self.band}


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
        own, other = worded(self.cause, self.value), worded(self.cause, self.reference, with_unit=False)
        if self.label.removesuffix(PROTECTED) == self.cause.title:
            return [f"{self.label}: {own}, against {other}"]
        return [self.label, f"{self.cause.title}: {own}, against {other}"]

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
            "protected": self.protected,
        }


def worded(variable: Variable, value: Given, with_unit: bool = True) -> str:
    """A variable's value as people read it. An input is given in full, and a computed number is rounded."""
    if value is None or isinstance(value, str):
        return "missing" if value is None else value
    return formatting.with_unit(value, variable) if with_unit else formatting.computed(value, variable)


class Reasons:
    """The reasons for a table. `reasons[row]` is one row's, and `labels` has them as columns."""

    def __init__(
        self, ranker: Ranker, reference: Reference, records: Array, effects: Effects, held: Array
    ) -> None:
        """`held` says for which records each policy holds, with a row for each policy."""
        self.output, self.reference = ranker.output.name, reference
        self.has_gaps = effects.has_gaps
        self._ranker, self._records, self._effects, self._held = ranker, records, effects.values, held
        self._causes: list[Policy | Input | Let] = [
            *ranker.model.policies,
            *(f.variable for f in ranker.factors),
        ]
        self._coded = [each.reason for each in ranker.model.policies] + [
            each.reason for each in ranker.factors
        ]
        self._protected = protected_variables(ranker.model)

    def __repr__(self) -> str:
        return f"Reasons({self.output}, {plural(len(self), 'row')}, against {self.reference.source})"

    def __len__(self) -> int:
        return self._records.shape[1]

    def __getitem__(self, row: int) -> list[Reason]:
        return [self._reason(index, row) for index in self.index[:, row].tolist() if index >= 0]

    @property
    def effects(self) -> dict[str, Array]:
        """Each factor's effect. A row's effects add up to its value less the reference's, or are NaN."""
        return dict(zip(self.reference.factors, self._effects, strict=True))

    @cached_property
    def index(self) -> Array:
        """The first to the fourth reason of each record, as positions in `names`; -1 for none."""
        if self._ranker.is_directed:
            costs = np.nan_to_num(-self._ranker.sign * self._effects)
        else:
            costs = np.zeros_like(self._effects)
        greatest = np.maximum(
            abs(costs).max(axis=0, initial=0), abs(self.reference.value) * LEAST_SCALE or 1e-300
        )
        # Rounded, so that equal costs come in the order of the file.
        costs = np.round(costs / greatest / RESOLUTION)
        weights = np.vstack(
            [self._held * self._severity()[:, None], costs, np.zeros((MOST_REASONS, len(self)))]
        )
        for rows in self._sharing_a_code():  # a notice gives a code once, for its greatest cause
            is_greatest = np.arange(len(rows))[:, None] == weights[rows].argmax(axis=0)
            weights[rows] *= is_greatest
        order = np.argsort(-weights, axis=0, kind="stable")[:MOST_REASONS]
        return np.where(np.take_along_axis(weights, order, axis=0) > 0, order, -1)

    @cached_property
    def names(self) -> list[str]:
        """The label of each policy and factor. A protected input did count, so it is marked, not hidden."""
        found = []
        for cause, reason in zip(self._causes, self._coded, strict=True):
            words = reason.text if reason and reason.text else cause.title
            is_protected = not isinstance(cause, Policy) and cause.name in self._protected
            found.append(words + PROTECTED if is_protected else words)
        return found

    @cached_property
    def name_codes(self) -> list[str | None]:
        """The code that goes with each of the `names`, or None."""
        return [reason.code if reason else None for reason in self._coded]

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
        effects = self._effects[:, row]
        if np.isnan(effects).any():
            return []
        order = np.argsort(
            self._ranker.sign * effects if self._ranker.is_directed else -abs(effects), kind="stable"
        )
        return [self._reason(len(self._held) + at, row) for at in order.tolist()]

    def to_dict(self) -> dict[str, Any]:
        rows = [[reason.to_dict() for reason in self[row]] for row in range(len(self))]
        return {"output": self.output, "reference": self.reference.to_dict(), "reasons": rows}

    @cached_property
    def _values(self) -> Array:
        return self._ranker.factor_values(self._records)

    def _sharing_a_code(self) -> list[list[int]]:
        shared = defaultdict(list)
        for index, code in enumerate(self.name_codes):
            shared[code].append(index)
        return [rows for code, rows in shared.items() if code and len(rows) > 1]

    def _severity(self) -> Array:
        """Each policy's weight: above any factor's, greater for a worse band, 0 if on another output."""
        bands = self._ranker.bands
        caps = (
            [len(bands) - bands.index(cap.band) for cap in policy.caps if cap.output == self.output]
            for policy in self._ranker.model.policies
        )
        return np.array([max(each, default=0) for each in caps]) * 2 / RESOLUTION

    def _reason(self, index: int, row: int) -> Reason:
        cause, at = self._causes[index], index - len(self._held)
        if isinstance(cause, Policy):
            return Reason(cause, self.names[index], code=self.name_codes[index])
        value, effect = decoded(cause, self._values[at, row]), float(self._effects[at, row])
        reference = self.reference.factors[cause.name]
        is_protected, code = cause.name in self._protected, self.name_codes[index]
        return Reason(cause, self.names[index], value, reference, effect, is_protected, code)
