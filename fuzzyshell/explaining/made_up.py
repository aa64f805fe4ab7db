"""The reference where there is no data: a good applicant, made up from the rules. It always has a value."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.explaining.ranking import Ranker, Ranking
from fuzzyshell.explaining.usual_ranges import UsualRange
from fuzzyshell.graph.primitives import Array
from fuzzyshell.search.points import at_most, varied

FARTHEST = 0.4  # of the way from best to worst. At its worst in the reference, an input is never a reason.
PATH_POINTS = 41  # tried along that way, a hundredth apart
TRIALS = 2000  # random records, the best of which starts the coordinate ascent
SWEEPS = 3  # of that ascent, which seldom moves after the second
TOGETHER = 32  # inputs that it tries in one pass over the rules
WIDENINGS = 4  # of an input with no range, in search of the best band
TIE_BREAK = 1e-6  # the weight of what a value does for an average applicant
OTHERS = 32  # applicants, for whom that is tried if the average one does not tell the values apart
TIE_DIGITS = 12  # results that agree to these places are equal


class NoReferenceError(FuzzyshellError):
    """The rules give no value to any record that was tried."""


def _nearest(points: Array, middle: Array, ranges: Sequence[UsualRange]) -> Array:
    """The point nearest to `middle` by Gower's distance: each input adds at most 1, as a missing one does."""
    offsets = (points - middle[:, None]) / np.array([usual.width for usual in ranges])[:, None]
    return points[:, np.nan_to_num(abs(offsets).clip(0, 1), nan=1).sum(axis=0).argmin()]


def from_rules(
    ranker: Ranker, ranges: Sequence[UsualRange], seeds: Array, cutoff: int | None
) -> tuple[Array, str]:
    """A good applicant made up from the rules, and a phrase that describes it. `seeds` are the examples.

    It has the best categories, and each number part of the way from its best value to its worst.
    """
    if not ranker.is_directed:
        middle = np.array([usual.choices()[0] for usual in ranges])
        nearest = _nearest(_trials(ranker, ranges, seeds), middle, ranges)
        return nearest, "a record in the middle of the terms"
    extremes = _extremes_reaching(ranker, ranges, seeds, len(ranker.bands) - 1 if cutoff is None else cutoff)
    if cutoff is not None and extremes.rank < cutoff:
        raise FuzzyshellError(f'No ordinary record reaches "{ranker.bands[cutoff]}". Choose another cut-off.')
    goal = extremes.rank if cutoff is None else cutoff
    path = _path_to_best(ranker, extremes)
    passing = _passes(ranker, path, goal)
    band = f' who reaches "{ranker.bands[goal]}"' if ranker.bands else ""
    point = path[:, passing.argmax()] if passing.any() else extremes.best
    return point, f"a good applicant{band}, made up from the rules"


def _extremes_reaching(ranker: Ranker, ranges: Sequence[UsualRange], seeds: Array, goal: int) -> _Extremes:
    """Widens the ranges until the best record reaches the band `goal`, if that can be done.

    Against a reference that is itself turned down, an applicant could be left with no reason at all.
    """
    found = wider = _extremes(ranker, ranges, seeds)
    has_open_range = any(each.range is None for each in ranker.model.inputs)
    for _ in range(WIDENINGS if has_open_range else 1):
        if found.rank < goal:
            with suppress(NoReferenceError):
                wider = _extremes(ranker, [usual.widened() for usual in wider.ranges], seeds)
            found = wider if wider.rank > found.rank else found
    return found


def _path_to_best(ranker: Ranker, extremes: _Extremes) -> Array:
    """Points with round values, from FARTHEST of the way to the worst record back to the best."""
    ranges, best, worst, _ = extremes
    shares = np.linspace(FARTHEST, 0, PATH_POINTS)
    path = np.repeat(best[:, None], len(shares), axis=1)
    # The worst of an input that has no terms of its own, but feeds a let, is only a guess.
    in_lets = {name for let in ranker.model.lets for name in ranker.model.reads[let.name]}
    own_factors = in_lets & {factor.variable.name for factor in ranker.factors}
    for at, usual in enumerate(ranges):
        is_number = not (usual.variable.categories or usual.variable.is_date)
        stays = not is_number or (usual.is_guessed and usual.variable.name in own_factors)
        if not stays and not np.isnan(best[at]):
            values = usual.rounded(best[at] + shares * (worst[at] - best[at]))
            path[at] = np.where(np.isin(values, usual.allowed(values)), values, best[at])
    return path


def _trials(ranker: Ranker, ranges: Sequence[UsualRange], seeds: Array) -> Array:
    """Random usual records that have a value. Those with no default and no policy are preferred."""
    random = np.random.default_rng(0)
    drawn = [[each[0], *random.choice(each, TRIALS)] for each in map(UsualRange.choices, ranges)]
    trials = np.hstack([np.reshape(drawn, (len(ranges), TRIALS + 1)), seeds])
    ranking = ranker.ranking(trials)
    usable = ranking.is_from_rules if ranking.is_from_rules.any() else ~np.isnan(ranking.value)
    if not usable.any():
        raise NoReferenceError(
            f"No ordinary record gives {ranker.output.name} a value, so there is nothing to compare with. "
            "Add an example to the rule base, or give data."
        )
    return trials[:, usable]


class _Extremes(NamedTuple):
    """Each input's best and worst choice with the others at their best, and the band that the best reach."""

    ranges: Sequence[UsualRange]
    best: Array
    worst: Array
    rank: int


def _extremes(ranker: Ranker, ranges: Sequence[UsualRange], seeds: Array) -> _Extremes:
    """Coordinate ascent, from the best of the trials."""
    trials, choices = _trials(ranker, ranges, seeds), [usual.choices() for usual in ranges]
    start = trials[:, ranker.ranking(trials).goodness.argmax()]
    middle = np.array([each[0] for each in choices])
    # A value may make no difference to a strong applicant. Its effect on an average one breaks the tie.
    on_average = _usual_goodness(ranker, middle, trials, choices)
    best, worst = start, start
    for _ in range(SWEEPS):
        before = best
        best, worst = _sweep(ranker, best, worst, choices, on_average)
        if np.array_equal(before, best):
            break
    return _Extremes(ranges, best, worst, int(ranker.ranking(best[:, None]).rank[0]))


def _sweep(
    ranker: Ranker, start: Array, worst: Array, choices: Sequence[Array], on_average: Sequence[Array]
) -> tuple[Array, Array]:
    """Each input in turn takes its best value. This returns those values, and the worst ones.

    Several inputs are tried at once, each on a guess at what those before it take. Past the first wrong
    guess the results serve only as the next guesses, so the outcome is that of trying them one by one.
    """
    best, worsts, places, first = start.copy(), worst.copy(), np.arange(len(start)), 0
    while first < len(start):
        guesses, inputs = best.copy(), places[first : first + TOGETHER]
        tried = [varied(np.where(places < at, guesses, start), {at: choices[at]}) for at in inputs]
        for at, ranking in zip(inputs, _rankings(ranker, tried), strict=True):
            best[at], worsts[at] = start[at], worst[at]
            if ranking.is_from_rules.any():
                goodness = ranking.goodness + TIE_BREAK * on_average[at]
                goodness = np.round(goodness / (np.nanmax(abs(goodness)) or 1), TIE_DIGITS)
                best[at] = choices[at][np.where(ranking.is_from_rules, goodness, -np.inf).argmax()]
                worsts[at] = choices[at][np.nanargmin(goodness)]
        is_as_guessed = np.isclose(best, guesses, rtol=0, atol=0, equal_nan=True)
        first = 1 + int(inputs[-1] if is_as_guessed.all() else is_as_guessed.argmin())
    return best, worsts


def _usual_goodness(ranker: Ranker, middle: Array, trials: Array, choices: Sequence[Array]) -> list[Array]:
    """How good each input's values are for an average applicant, or if all are alike there, for others."""
    rankings = _rankings(ranker, [varied(middle, {at: values}) for at, values in enumerate(choices)])
    found = [np.nan_to_num(each.goodness) for each in rankings]
    others = trials[:, at_most(OTHERS, trials.shape[1])].T
    for at, values in enumerate(choices):
        if not np.ptp(found[at]):
            each = ranker.ranking(np.hstack([varied(other, {at: values}) for other in others])).goodness
            each = each.reshape(len(others), -1)
            found[at] = np.nan_to_num(each - np.fmax.reduce(each, axis=1, keepdims=True)).mean(axis=0)
    return found


def _rankings(ranker: Ranker, groups: Sequence[Array]) -> list[Ranking]:
    """The ranking of each group of points, from one pass: a few points take as long as some hundreds."""
    if not groups:
        return []
    edges = np.cumsum([each.shape[1] for each in groups[:-1]], dtype=int)
    fields = (np.split(field, edges) for field in ranker.ranking(np.hstack(groups)))
    return [Ranking(*each) for each in zip(*fields, strict=True)]


def _passes(ranker: Ranker, points: Array, goal: int) -> Array:
    ranking = ranker.ranking(points)
    return ranking.is_from_rules & (ranking.rank >= goal)
