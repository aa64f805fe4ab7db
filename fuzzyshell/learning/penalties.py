"""Turning a broken requirement or example into a penalty, which pushes the next fit back to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import logit

from fuzzyshell.checking.promises import Verdict
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.decisions import Decision
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.problem import Penalty, Problem
from fuzzyshell.learning.promises import BrokenPromises
from fuzzyshell.learning.tunable import output_unit
from fuzzyshell.model import Example, Expectation, Output
from fuzzyshell.rulebase import RuleBase

MARGIN = 0.02  # of the output's deviation: room for rounding, and for the curve between two steps
# A requirement is enforced on sweeps: records that differ only in its input. These keep the QP small.
SWEEPS = 60  # from counterexamples, and as many from real rows
FEWEST_STEPS, MOST_STEPS = 40, 400  # of each sweep


def penalties_for(rules: RuleBase, broken: BrokenPromises, cases: Cases, attempt: int) -> Iterator[Penalty]:
    """The penalties for what a fit of these rules broke. Each further attempt asks for a wider margin."""
    for verdict in broken.requirements:
        if verdict.pairs:
            yield _requirement_penalty(rules, verdict, cases, attempt)
    for example in broken.examples:
        decision = _decide(rules, example)
        for expectation in example.expectations:
            yield from _expectation_penalties(rules, expectation, decision, cases)


def parameters_behind(rules: RuleBase, examples: Sequence[Example], problem: Problem) -> Array:
    """Marks the parameters that these examples' results depend on, at the written numbers."""
    count = len(problem.parameters)
    found, every = np.zeros(count, bool), np.ones(count, bool)
    for example in examples:
        columns = _columns(_decide(rules, example))
        for name in {expectation.output for expectation in example.expectations}:
            found |= problem.jacobian(name, columns, 1, np.zeros(count), every)[:, 0] != 0
    return found


def _decide(rules: RuleBase, example: Example) -> Decision:
    return rules.decide(dict.fromkeys(rules.inputs) | dict(example.given))


def _columns(decision: Decision) -> list[Array]:
    return [np.array([value]) for value in decision.encoded]


def _expectation_penalties(
    rules: RuleBase, expectation: Expectation, decision: Decision, cases: Cases
) -> Iterator[Penalty]:
    output = rules.model.output[expectation.output]
    if (written := decision[output.name].value) is None:
        return
    low, high = _bounds(output, expectation)
    if output.categories:
        supports = decision[output.name].degrees or {}
        written = output.categories.index(max(supports, key=supports.__getitem__))
    if output.probability:
        low, written, high = logit(np.clip([low, written, high], 0, 1)).tolist()
    unit = output_unit(rules, output, cases)
    margin = min(MARGIN * unit, (high - low) / 2)
    # A bound that the written value is beyond was met through a policy, and needs no penalty.
    if np.isfinite(low) and written >= low - margin:
        yield Penalty(output.name, _columns(decision), None, np.array([low + margin]), unit)
    if np.isfinite(high) and written <= high + margin:
        yield Penalty(output.name, None, _columns(decision), np.array([margin - high]), unit)


def _bounds(output: Output, expectation: Expectation) -> tuple[float, float]:
    """The lowest and the highest value that meet an expectation."""
    expected, operator = expectation.expected, expectation.operator
    if isinstance(expected, str) and output.categories:  # its grade leans up to half a step either way
        index, last = output.categories.index(expected), len(output.categories) - 1
        return index - 0.5 if index else -np.inf, index + 0.5 if index < last else np.inf
    if isinstance(expected, str):
        edges = [*(band.start for band in output.bands), np.inf]
        index = [band.name for band in output.bands].index(expected)
        return edges[index], edges[index + 1]
    tolerance = expectation.tolerance or 0
    return (
        expected - tolerance if operator in ("=", ">", ">=") else -np.inf,
        expected + tolerance if operator in ("=", "<", "<=") else np.inf,
    )


def _requirement_penalty(rules: RuleBase, verdict: Verdict, cases: Cases, attempt: int) -> Penalty:
    """Pairs of records that the output must put in order: the counterexamples, and the steps of sweeps.

    The margin is for the input's whole range, and each pair gets the share of it that it spans.
    """
    model, requirement = rules.model, verdict.requirement
    # Each has a row for each input, and a column for each pair.
    lows, highs = (np.array(side, float).T for side in zip(*verdict.pairs, strict=True))
    shares = np.full(lows.shape[1], 1 / FEWEST_STEPS)
    swept = model.position.get(requirement.variable)
    if swept is not None and not model.inputs[swept].categories:
        records = _records_to_sweep(lows, cases, swept, seed=attempt)
        # Few different records leave room for many steps, so that no violation can hide between two.
        steps = min(max(SWEEPS * FEWEST_STEPS // records.shape[1], FEWEST_STEPS), MOST_STEPS)
        seen = np.concatenate([cases.columns[swept], lows[swept], highs[swept]])
        grid = _grid(seen, steps + 2 * attempt)  # each attempt steps on other places
        if len(grid) > 1:
            starts, ends = np.interp([lows[swept], highs[swept]], grid, np.linspace(0, 1, len(grid)))
            step_shares = np.full(records.shape[1] * (len(grid) - 1), 1 / len(grid))
            shares = np.append(np.abs(ends - starts), step_shares)
            lows = np.hstack([lows, _sweeps(records, swept, grid[:-1])])
            highs = np.hstack([highs, _sweeps(records, swept, grid[1:])])
    unit = output_unit(rules, model.output[requirement.output], cases)
    above, below = (highs, lows) if requirement.rises else (lows, highs)
    return Penalty(requirement.output, list(above), list(below), MARGIN * (1 + attempt) * unit * shares, unit)


def _records_to_sweep(counterexamples: Array, cases: Cases, swept: int, seed: int) -> Array:
    """Counterexamples and random rows, without those that differ only in the swept input."""
    rows = np.random.default_rng(seed).integers(len(cases), size=SWEEPS)
    records = np.hstack([counterexamples[:, :SWEEPS], [column[rows] for column in cases.columns]])
    records[swept] = 0
    return np.unique(records, axis=1)


def _sweeps(records: Array, swept: int, values: Array) -> Array:
    """Each record, with each of these values for the swept input."""
    repeated = np.repeat(records, len(values), axis=1)
    repeated[swept] = np.tile(values, records.shape[1])
    return repeated


def _grid(values: Array, count: int) -> Array:
    """About `count` places over the values: half at their quantiles, and half evenly spaced."""
    known = values[np.isfinite(values)]
    shares = np.linspace(0, 1, count // 2 + 1)
    return np.union1d(np.quantile(known, shares), known.min() + np.ptp(known) * shares)
