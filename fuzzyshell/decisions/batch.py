"""The results for a table, as arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fuzzyshell.decisions.columns import OutputColumn
from fuzzyshell.decisions.decision import Decision
from fuzzyshell.decisions.faults import faults, joined
from fuzzyshell.decisions.scorer import BAND, DEFAULTED, LOWER, UPPER, VALUE, Scorer
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Assumption, Output, Policy, Rule, Variable
from fuzzyshell.prose import plural
from fuzzyshell.records import Encoded

Problem = Literal["missing", "unreadable", "outside", "undefined", "assumed", "undecided", "unfired"]
_INPUT_PROBLEMS: tuple[Problem, ...] = ("missing", "unreadable", "outside")


class FailedCheck(NamedTuple):
    """One cause of a row's error. The first three problems are an input's; the others are `Check.kind`."""

    subject: Variable | Rule | Policy | Assumption
    problem: Problem


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One output of a batch. A row without a value holds NaN."""

    output: Output
    _arrays: list[Array]
    _has_interval: bool
    _scorer: Scorer
    _encoded: Encoded
    points: Array | None = None  # on the scale of the output's `points` line, if it has one

    def __repr__(self) -> str:
        shown = f"band={self.band!r}" if self.output.categories else f"value={self.value!r}"
        return f"Outcomes({self.output.name!r}, {shown})"

    @property
    def value(self) -> Array:
        return self._arrays[VALUE]

    @cached_property
    def band_index(self) -> Array:
        """Positions in `output.bands`, which run from the lowest values to the highest; -1 for no band."""
        return self._arrays[BAND].astype(np.intp)

    @cached_property
    def band(self) -> Array:
        return np.array([*(band.name for band in self.output.bands), None], object)[self.band_index]

    @property
    def measure(self) -> Array:
        """The number to plot or compare: the value, or for a category its position after the policies."""
        return (
            np.where(self.band_index < 0, np.nan, self.band_index) if self.output.categories else self.value
        )

    @cached_property
    def degrees(self) -> dict[str, Array] | None:
        """The support of each category, before any policy. None for an output that is a number."""
        if not self.output.categories:
            return None
        scorer, encoded = self._scorer, self._encoded
        return scorer.supports_of(self.output.name, scorer.supports.many(encoded.columns, encoded.size))

    @property
    def interval(self) -> tuple[Array, Array] | None:
        return (self._arrays[LOWER], self._arrays[UPPER]) if self._has_interval else None

    @property
    def defaulted(self) -> Array:
        return self._arrays[DEFAULTED]


class Batch(Mapping[str, Outcomes]):
    """The results for every row of a table: the `Outcomes` of each output, by its name."""

    def __init__(self, scorer: Scorer, encoded: Encoded, threads: int) -> None:
        self.scorer, self.encoded, self.size = scorer, encoded, encoded.size
        arrays = scorer.results.many(encoded.columns, encoded.size, threads=threads)
        self.is_faulty = arrays[0]
        results = scorer.engine.circuit.results
        self._outcomes = {
            name: Outcomes(
                scorer.model.output[name],
                arrays[at : at + 5],
                results[name].interval is not None,
                scorer,
                encoded,
                arrays[scorer.points_at[name]] if name in scorer.points_at else None,
            )
            for name, at in scorer.offsets.items()
        }

    def __getitem__(self, name: str) -> Outcomes:
        return self._outcomes[name if name in self._outcomes else self.scorer.output_named(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._outcomes)

    def __len__(self) -> int:
        return len(self._outcomes)

    def __repr__(self) -> str:
        return f"Batch({plural(self.size, 'row')}, outputs {list(self)}, {self.is_faulty.sum()} with errors)"

    @cached_property
    def shown(self) -> dict[str, Array]:
        """The values of each `let` that is marked `shown`, with NaN where it has none."""
        names = [let.name for let in self.scorer.model.shown]
        return dict(zip(names, self.scorer.shown.many(self.encoded.columns, self.size), strict=True))

    def column(self, column: OutputColumn) -> Array:
        """One of the result columns that are numbers."""
        if column.part == "shown":
            return self.shown[column.output]
        outcomes = self[column.output]
        if column.part == "points" and outcomes.points is not None:
            return outcomes.points
        lower, upper = outcomes.interval or (outcomes.value, outcomes.value)
        return {"value": outcomes.value, "lower": lower, "upper": upper}[column.part]

    def decision(self, row: int) -> Decision:
        """The result for one row, by its position from 0."""
        encoded = [float(column[row]) for column in self.encoded.columns]
        return Decision(self.scorer, encoded, lambda row, at: self.encoded.cell(at, row), row)

    @cached_property
    def errors(self) -> dict[int, str]:
        """A message for each row that has an error, by the row's position."""
        rows = np.flatnonzero(self.is_faulty)
        if not len(rows):
            return {}
        model, checks = self.scorer.model, self.scorer.engine.circuit.checks
        columns = [column[rows] for column in self.encoded.columns]
        failing = np.array(self.scorer.checks.many(columns, len(rows)))
        messages = []
        for group in _alike(np.packbits(failing, axis=0)):
            failed = [checks[index] for index in np.flatnonzero(failing[:, group[0]])]
            involved = [model.position[check.subject.name or ""] for check in failed if check.kind == "input"]
            if not involved and any(check.kind != "unfired" for check in failed):
                involved = list(range(len(columns)))
            # A message is worded once for all the rows that fail in the same way on the same cells.
            worded: dict[tuple[object, ...], str] = {}
            keys = [self._cells(at, rows[group], columns[at][group]) for at in involved]
            for row, *key in zip(rows[group].tolist(), *keys, strict=True):
                message = worded.get(tuple(key))
                if message is None:
                    message = worded[tuple(key)] = joined(faults(model, failed, *self._accessors(row)))
                messages.append((row, message))
        return dict(sorted(messages))

    def rows_by_failure(self, rows: Array) -> list[tuple[list[FailedCheck], Array]]:
        """Those of the `rows` that have an error, grouped by the checks that they fail.

        A row with a bad input is grouped by its bad inputs alone: whatever else fails follows from them.
        """
        rows = rows[self.is_faulty[rows]]
        if not len(rows):
            return []
        model, checks = self.scorer.model, self.scorer.engine.circuit.checks
        columns = [column[rows] for column in self.encoded.columns]
        failing = self.scorer.checks.many(columns, len(rows))
        has_bad_input = np.zeros(len(rows), bool)
        found: list[tuple[FailedCheck, Array]] = []
        for check, fails in zip(checks, failing, strict=True):
            if check.kind == "input" and fails.any():
                has_bad_input |= fails
                values = columns[model.position[check.subject.name or ""]]
                for problem, test in zip(_INPUT_PROBLEMS, (np.isnan, np.isinf, np.isfinite), strict=True):
                    found.append((FailedCheck(check.subject, problem), fails & test(values)))
        for check, fails in zip(checks, failing, strict=True):
            if check.kind != "input" and fails.any():
                found.append((FailedCheck(check.subject, check.kind), fails & ~has_bad_input))
        groups = _alike(np.packbits([fails for _, fails in found], axis=0))
        return [([each for each, fails in found if fails[group[0]]], rows[group]) for group in groups]

    def _cells(self, at: int, rows: Array, values: Array) -> list[object]:
        """Stand-ins that are equal only where the message would be."""
        keys: list[object] = values.view(np.int64).tolist()
        as_given = np.isinf(values) | ((values < 0) & bool(self.scorer.model.inputs[at].categories))
        for index in np.flatnonzero(as_given):
            keys[index] = repr(self.encoded.cell(at, rows[index]))
        return keys

    def _accessors(self, row: int) -> tuple[Callable[[int], float], Callable[[int], object]]:
        return lambda at: self.encoded.columns[at].item(row), lambda at: self.encoded.cell(at, row)


def _alike(keys: Array) -> list[Array]:
    """The positions of the columns that are equal, group by group."""
    order = np.lexsort(keys)
    return np.split(order, np.flatnonzero(np.diff(keys[:, order], axis=1).any(axis=0)) + 1)
