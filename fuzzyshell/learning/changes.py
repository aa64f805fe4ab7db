"""The evidence for each statement whose numbers have changed: its gain, rows and intervals."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import Cases, balanced_sample
from fuzzyshell.differences.changes import differences
from fuzzyshell.evaluation.intervals import Estimate
from fuzzyshell.formatting import fixed, percent
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.editing import edited
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.selection import MOST_PARAMETERS, affordable_rows
from fuzzyshell.learning.statements import StatementNumbers, statements
from fuzzyshell.learning.stepwise import dispersion
from fuzzyshell.model import Model, Number, Output, Part
from fuzzyshell.prose import listed, plural
from fuzzyshell.rulebase import RuleBase

NORMAL_QUANTILE = 1.96  # for an interval of 95%
NOTICEABLE = 1e-3  # in the target's unit: a row that moves by less is not concerned
MOST_DECIMALS = 12


class Measured(NamedTuple):
    """What the training rows say for one statement's new numbers."""

    gain: float  # the share of the loss that they save, where all the other changes are made
    rows: int  # whose result they change; from a sample, if there are very many
    estimates: list[Estimate]  # of each number that has changed
    is_clear: bool  # whether some interval leaves out the written number, or all the numbers move
    loss_title: str


class NumberChange(NamedTuple):
    """A statement whose numbers have changed, in `words`, with its evidence if that was measured."""

    words: str
    line: int
    measured: Measured | None
    written: StatementNumbers | None = None  # None for the file's own `blend`.

    @property
    def evidence(self) -> str:
        """The measures in words."""
        if self.measured is None:
            return ""
        gain, rows, estimates, _, loss_title = self.measured
        intervals = listed(_interval(each) for each in estimates)
        effect = (
            f"lowers the {loss_title} by {share(gain)}"
            if gain > 0
            else "only serves the other changes or a promise"
        )
        doubt = "" if self.measured.is_clear else " Alone it is not clear, but validation favors it."
        title = "95% intervals" if len(estimates) > 1 else "95% interval"
        return f"{title} {intervals}. It moves {plural(rows, 'row')}, and {effect}.{doubt}"

    def to_dict(self) -> dict[str, Any]:
        gain, rows, estimates = self.measured[:3] if self.measured else (None, None, [])
        numbers = [each._asdict() for each in estimates]
        return {"words": self.words, "line": self.line, "gain": gain, "rows": rows, "numbers": numbers}


def share(gain: float) -> str:
    """A gain as a percentage, with at least one digit that is not 0."""
    return percent(gain, 0 if gain >= 0.1 else min(max(1, -math.floor(math.log10(max(gain, 1e-9) * 100))), 4))


def changes_between(written: Model, tuned: Model, measures: Mapping[int, Measured]) -> list[NumberChange]:
    """The changes, by what each gains. `measures` is by each statement's position in the file."""
    spans = {each.part.span: position for position, each in enumerate(statements(tuned))}
    parts, found = dict(enumerate(statements(written))), []
    for each in differences(written, tuned):
        position = spans.get(each.span, -1)
        found.append(NumberChange(each.words, each.span.line, measures.get(position), parts.get(position)))
    return sorted(found, key=lambda each: -each.measured.gain if each.measured else math.inf)


def with_changes(written: RuleBase, tuned: RuleBase, changes: Iterable[NumberChange]) -> RuleBase:
    """The written rules with only these of the changes that make the tuned ones."""
    chosen = {each.written and each.written.part.span for each in changes}
    pairs: list[tuple[Part, Part]] = []
    if None in chosen:
        pairs += zip(written.model.operators.shares or (), tuned.model.operators.shares or (), strict=True)
    shared = {number.span for number in written.model.operators.shares or ()}
    for old, new in zip(statements(written.model), statements(tuned.model), strict=True):
        if old.part.span in chosen and isinstance(old.part, Output):
            pairs += [
                pair for pair in zip(old.numbers, new.numbers, strict=True) if pair[0].span not in shared
            ]
        elif old.part.span in chosen:  # whole, since a sign may have moved into an operator
            pairs.append((old.part, new.part))
    return edited(written, [(*old.span[:2], tuned.text[new.span.start : new.span.end]) for old, new in pairs])


def measured(
    problem: Problem, cases: Cases, values: Array, strength: float, tuned: Model
) -> dict[int, Measured]:
    """For each statement that these values change. `tuned` is the model with them written in."""
    parameters, loss = problem.parameters, problem.loss
    if len(parameters) > MOST_PARAMETERS:
        return {}
    sample = balanced_sample(cases, affordable_rows(problem.model, problem.output))
    offsets, scale = parameters.offsets(values), len(cases) / len(sample)
    raw = problem.raw(offsets, sample)
    now, reaches = (
        loss.of(raw, sample.target) @ sample.weights,
        _reaches(problem, sample, offsets, raw, strength, scale),
    )
    written = problem.losses(np.zeros(len(values)), sample) @ sample.weights
    found = {}
    for position, (old, new) in enumerate(zip(statements(problem.model), statements(tuned), strict=True)):
        moved = list(_moved(problem, old.numbers, new.numbers, values))
        if moved:
            put_back = np.where(
                np.isin(np.arange(len(values)), [index for index, _ in moved]), parameters.written, values
            )
            other = problem.raw(parameters.offsets(put_back), sample)
            gain = (loss.of(other, sample.target) @ sample.weights - now) / written if written else 0
            is_moved = ~(np.abs(other - raw) <= NOTICEABLE * loss.unit)
            rows = (
                is_moved.sum()
                if sample is cases
                else len(cases) * np.average(is_moved, weights=sample.weights)
            )
            estimates = [
                Estimate(value, value - reaches[index], value + reaches[index]) for index, value in moved
            ]
            is_clear = problem.free.all() or any(
                abs(values[index] - parameters.written[index]) > reaches[index] for index, _ in moved
            )
            found[position] = Measured(
                min(float(gain), 1), round(rows), estimates, bool(is_clear), loss.title
            )
    return found


def _moved(
    problem: Problem, old: tuple[Number, ...], new: tuple[Number, ...], values: Array
) -> Iterator[tuple[int, float]]:
    """The parameter of each number that has changed, and its value as written, which may have lost a sign."""
    for before, after in zip(old, new, strict=True):
        if before in problem.parameters and values[index := problem.parameters.index(before)] != before.value:
            yield index, after.value


def _reaches(
    problem: Problem, sample: Cases, offsets: Array, raw: Array, strength: float, scale: float
) -> Array:
    """Half the width of each parameter's interval, from the Laplace approximation to its posterior."""
    parameters, free = problem.parameters, problem.free | (offsets != 0)
    _, hessian = problem.derivatives(offsets, sample, 0, free)
    covariance = np.linalg.pinv(scale * hessian + strength * np.eye(len(hessian)), hermitian=True)
    # A centered intercept also depends on its slopes.
    to_values = np.array([parameters.values(step) - parameters.written for step in np.eye(len(free))[free]])
    variances = np.einsum("ip,ip->p", covariance @ to_values, to_values) * dispersion(
        problem.loss, raw, sample
    )
    return NORMAL_QUANTILE * variances.clip(0) ** 0.5


def _interval(estimate: Estimate) -> str:
    """With the decimals that tell its ends apart."""
    width = estimate.high - estimate.low
    places = min(max(0, -math.floor(math.log10(width / 4))), MOST_DECIMALS) if 0 < width < math.inf else 0
    return f"{fixed(estimate.low, places)} to {fixed(estimate.high, places)}"
