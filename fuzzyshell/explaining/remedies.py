"""Remedies, or counterfactual explanations: the smallest round changes that reach another band.

A grid search tries each input alone, and then pairs of inputs. The distance of a change is its size in
widths of the input's usual range, and the distances of two changes add up.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.decisions import Decision
from fuzzyshell.explaining.factors import protected_inputs
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.explaining.usual_ranges import UsualRange
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input
from fuzzyshell.search.points import Given, decoded, record_at, varied

MOST_REMEDIES = 3  # for each direction
# The pairs grow with the square of the inputs, so these limit the work.
MOST_PAIRED = 20  # inputs, the most promising
COARSE_VALUES = 14  # of each input, in the first look at a pair
MOST_REFINED, FINE_VALUES = 4, 500  # pairs, which are then tried with up to this many values of each
# The values that are tried for a number.
NEAR_STEPS = 20  # round steps to each side of its own value
FAR_VALUES = 40  # evenly spaced, which bridge the way from an unusual value to the usual range
FINE_STEPS, NEAR_FINE_STEPS = 200, 15  # finer steps across the usual range, and how many to each side
GUESSED_LOW, GUESSED_HIGH = 10, 3  # with no usual range: from a tenth of its own value to three times it
LONGEST_WAIT, USUAL_WAIT = 15 * 366, 4 * 365  # days; the second is as far as across a number's usual range
# What is added to the distance.
OTHER_CATEGORY = 1.0  # as far as across a number's whole usual range
SECOND_CHANGE = 0.05  # so that one change is preferred to two of the same total
FILLING_IN = 0.1  # for giving a value that is missing


class Change(NamedTuple):
    """A new value for one input."""

    input: Input
    old: Given
    new: Given


@dataclass(frozen=True)
class Remedy:
    """One or two changes that give another band. `value` and `band` are the changed record's."""

    changes: tuple[Change, ...]
    value: float | None
    band: str | None
    distance: float

    def to_dict(self) -> dict[str, Any]:
        changes = [
            {"input": variable.name, "label": variable.title, "from": old, "to": new}
            for variable, old, new in self.changes
        ]
        return {"changes": changes, "value": self.value, "band": self.band, "distance": self.distance}


class _Candidates(NamedTuple):
    """Other values for one input, the nearest first."""

    values: Array
    distances: Array

    def only(self, index: Array) -> _Candidates:
        return _Candidates(self.values[index], self.distances[index])


class _Counterfactual(NamedTuple):
    """New values, by the input's position, that reach another band."""

    distance: float
    values: dict[int, float]


def remedies(
    ranker: Ranker, ranges: Sequence[UsualRange], decision: Decision, keep: Collection[str]
) -> list[Remedy]:
    """The remedies, the nearest first. An output with no direction gets some for the band on each side."""
    found = _remedies(ranker, ranges, decision, keep)
    return found or _remedies(ranker, [usual.widened() for usual in ranges], decision, keep)


def _remedies(
    ranker: Ranker, ranges: Sequence[UsualRange], decision: Decision, keep: Collection[str]
) -> list[Remedy]:
    model, band = ranker.model, decision[ranker.output.name].band
    if band is None:
        return []
    rank, point = ranker.bands.index(band), np.array(decision.encoded, float)
    in_policies = ranker.model.policy_sources(ranker.output.name)
    free = (model.sources(ranker.output.name) | in_policies) - protected_inputs(model) - set(keep)
    free -= {variable.name for variable in model.inputs if variable.fixed}
    candidates = {
        at: _candidates(each, point[at]) for at, each in enumerate(ranges) if each.variable.name in free
    }
    candidates = {at: each for at, each in candidates.items() if len(each.values)}
    found: list[Remedy] = []
    for side in (1,) if ranker.is_directed else (1, -1):
        if 0 <= rank + side < len(ranker.bands):
            search = _Search(ranker, point, candidates, rank, side, decision.is_faulty)
            scored = (_scored(ranker, point, each) for each in search.nearest(in_policies))
            found += [
                each for each in scored if each.band and side * (ranker.bands.index(each.band) - rank) > 0
            ]
    return found


def _candidates(usual: UsualRange, value: float) -> _Candidates:
    """The values to try in place of this one."""
    variable = usual.variable
    if variable.categories:
        others = usual.choices()[usual.choices() != value]
        return _Candidates(others, np.full(len(others), OTHER_CATEGORY))
    if variable.is_date:  # one can wait, but neither go back in time nor make up an event
        waits = np.arange(1.0, 0 if math.isnan(value) else LONGEST_WAIT)
        return _Candidates(value + waits, waits / USUAL_WAIT)
    start, extra = value, 0.0
    if math.isnan(value):
        stand_in = variable.counts_as
        start = stand_in if isinstance(stand_in, float | int) else usual.choices()[0]
        start, extra = min(max(start, usual.low), usual.high), FILLING_IN
    width, low, high = usual.width, usual.low - usual.width / 2, usual.high + usual.width / 2
    # With nothing better to go by, a change is judged against the value itself.
    if usual.is_guessed and start:
        width = abs(start)
        low, high = sorted((start / GUESSED_LOW, start * GUESSED_HIGH))
    step, fine = usual.step(width, value), usual.step(width, value, FINE_STEPS)
    multiples = step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)
    near = step * (round(start / step) + np.arange(-NEAR_STEPS, NEAR_STEPS + 1))
    on_the_way = np.linspace(min(low, usual.low, start), max(high, usual.high, start), FAR_VALUES)
    at_landmarks = np.add.outer(usual.landmarks, [-step, 0, step]).ravel()
    coarse = usual.rounded(np.concatenate([multiples, near, on_the_way, at_landmarks]), step)
    # A whole step would overshoot for a record that only just falls short.
    fine_steps = round(start / fine) + np.arange(-NEAR_FINE_STEPS, NEAR_FINE_STEPS + 1)
    nearest = usual.rounded(fine * fine_steps, fine)
    values = usual.allowed(np.append(coarse, nearest))
    if variable.range is None and min(usual.low, start) >= 0:
        values = values[values >= 0]
    values = values[values != value]
    distances = abs(values - start) / width + extra
    return _Candidates(values, distances).only(np.argsort(distances, kind="stable"))


@dataclass(frozen=True)
class _Search:
    """The search from one point for a band above its `rank` (`side` is 1), or below it (-1)."""

    ranker: Ranker
    point: Array
    candidates: dict[int, _Candidates]
    rank: int
    side: int
    was_faulty: bool

    def nearest(self, in_policies: set[str]) -> list[_Counterfactual]:
        alone, priority = {}, {}
        for at, candidates in self.candidates.items():
            reaches, goodness = self._try({at: candidates.values})
            if reaches.any():
                alone[at] = _Counterfactual(
                    candidates.distances[reaches][0], {at: candidates.values[reaches][0]}
                )
            is_in_policy = self.ranker.model.inputs[at].name in in_policies
            priority[at] = (is_in_policy, np.nan_to_num(self.side * goodness, nan=-np.inf).max())
        paired = sorted(sorted(priority, key=priority.__getitem__, reverse=True)[:MOST_PAIRED])
        found = sorted([*alone.values(), *self._pairs(paired, alone)], key=lambda each: each.distance)
        return found[:MOST_REMEDIES]

    def _pairs(self, inputs: list[int], alone: dict[int, _Counterfactual]) -> Iterator[_Counterfactual]:
        """The pairs that are nearer than either input alone: all on a coarse grid, then the best in full."""
        limit = {at: alone[at].distance if at in alone else math.inf for at in inputs}
        coarse = []
        for pair in combinations(inputs, 2):
            most = min(limit[at] for at in pair)
            candidates = {at: _thinned(self._within(at, most), COARSE_VALUES) for at in pair}
            if (found := self._pair(candidates)) is not None:
                coarse.append((found, most))
        for found, most in sorted(coarse, key=lambda each: each[0].distance)[:MOST_REFINED]:
            close = self._pair(
                {
                    at: _thinned(self._within(at, min(most, found.distance)), FINE_VALUES)
                    for at in found.values
                }
            )
            if close is not None and close.distance < most:
                yield close

    def _within(self, at: int, distance: float) -> _Candidates:
        return self.candidates[at].only(self.candidates[at].distances < distance)

    def _pair(self, candidates: dict[int, _Candidates]) -> _Counterfactual | None:
        (a, first), (b, second) = candidates.items()
        i, j = np.indices((len(first.values), len(second.values))).reshape(2, -1)
        if not len(i):
            return None
        reaches, _ = self._try({a: first.values[i], b: second.values[j]})
        if not reaches.any():
            return None
        distances = np.where(reaches, first.distances[i] + second.distances[j], np.inf)
        best = distances.argmin()
        return _Counterfactual(
            distances[best] + SECOND_CHANGE, {a: first.values[i[best]], b: second.values[j[best]]}
        )

    def _try(self, changes: dict[int, Array]) -> tuple[Array, Array]:
        """Whether each changed record reaches another band without a new error, and how good it is."""
        ranking = self.ranker.ranking(varied(self.point, changes))
        is_usable = (ranking.rank >= 0) & (self.was_faulty | ~ranking.is_faulty)
        return is_usable & (self.side * (ranking.rank - self.rank) > 0), ranking.goodness


def _thinned(candidates: _Candidates, most: int) -> _Candidates:
    """At most so many of them, evenly from the least value to the greatest."""
    if len(candidates.values) <= most:
        return candidates
    evenly = np.linspace(0, len(candidates.values) - 1, most).astype(int)
    return candidates.only(np.argsort(candidates.values)[evenly])


def _scored(ranker: Ranker, point: Array, found: _Counterfactual) -> Remedy:
    """The remedy, confirmed by scoring the record again with the values as they are shown."""
    inputs = ranker.model.inputs
    record = record_at(ranker.model, point)
    changes = tuple(
        Change(inputs[at], record[inputs[at].name], decoded(inputs[at], value))
        for at, value in found.values.items()
    )
    decision = ranker.rulebase.decide(record | {each.input.name: each.new for each in changes})
    outcome = decision[ranker.output.name]
    return Remedy(changes, outcome.value, outcome.band, float(found.distance))
