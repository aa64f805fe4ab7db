"""The new rules that promise most, by beam search: each round adds one test to the best premises so far."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fuzzyshell.candidates.screening import screened_gains
from fuzzyshell.datasets.naming import roundest
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.revision.drafts import MARGIN, ProposedRevision
from fuzzyshell.learning.revision.edits import Revision, joined, likeness, parts_of
from fuzzyshell.learning.revision.effects import RuleEffects
from fuzzyshell.learning.revision.rating import PointsRater, TableRater
from fuzzyshell.model import ConcludesFormula, Conclusion, Condition, Number, Rule, find, variables_in

BEAM, CHILDREN = 6, 6  # premises that grow, of own words and of new ones; and the tests tried with each
SHORTLIST, MOST_STEMS = 60, 100  # further pairs from the screen; parts of the rules so far that grow too
LEAST_CONDITIONS, MOST_CONDITIONS = 3, 6  # between these, a new rule may be as long as the longest
BEST = 2  # proposals in the file's own words, and as many with new ones
USUAL_POINTS = 0.7  # of a new rule, in deviations of the output; far more are likely to be luck
MOST_POINTS = 1.5  # of a first guess, since the quadratic model exaggerates large effects
STRANGER_PRICE = 2  # a variable that no rule reads should get a rule of its own before it joins another
SCREEN_RIDGE = 1e-3  # of a row's Hessian

Premise = tuple[int, ...]  # the positions of its tests in the vocabulary, in order


class _Rated(NamedTuple):
    """A premise with its best conclusion, as a rater gives it."""

    rank: float
    premise: Premise
    choice: float
    price: float
    gain: float


def additions(effects: RuleEffects) -> list[ProposedRevision]:
    """None has the condition of a rule that the output has already."""
    words, found = effects.vocabulary, []
    counts = Counter[bool]()
    order = {name: place for place, name in enumerate(effects.draft.model.variable)}
    for rated in sorted(_BeamSearch(effects).run(), reverse=True):
        is_own = max(rated.premise) < words.own
        if counts[is_own] == BEST:
            continue
        tests, terms, inputs = words.written(rated.premise)
        if not effects.has_condition(tests):
            counts[is_own] += 1
            condition = joined(sorted(tests, key=lambda each: order.get(variables_in(each)[0], len(order))))
            conclusion = _conclusion(effects, condition, rated.choice)
            further_numbers = len(list(find(Number, conclusion))[1:])
            revision = Revision(new=Rule(condition, (conclusion,)), terms=terms, inputs=inputs)
            found.append(ProposedRevision(revision, rated.price + further_numbers, rated.gain))
    return found


def _conclusion(effects: RuleEffects, condition: Condition, choice: float) -> Conclusion:
    if effects.kind == "scorecard":
        points = min(abs(choice), MOST_POINTS) * effects.deviation
        return ConcludesFormula(
            effects.output.name, "+=" if choice > 0 else "-=", Number(roundest(points, points / 10))
        )
    relative = max(
        effects.rules, key=lambda at: likeness(effects.rules[at].condition, condition), default=None
    )
    if relative is not None and variables_in(effects.conclusion_of(relative)):  # among lines, it gets a line
        return effects.conclusion_of(relative)
    return effects.conclusions[int(choice)]


class _BeamSearch:
    """Over the conjunctions of a vocabulary's tests. No two tests of a premise read the same variable."""

    def __init__(self, effects: RuleEffects) -> None:
        self._effects, self._words, fit = effects, effects.vocabulary, effects.fit
        self._variables = np.array([test.variable for test in self._words.tests])
        self._rate: PointsRater | TableRater
        if effects.kind == "scorecard":
            self._rate = PointsRater(effects.now, effects.direction, fit.dispersion / USUAL_POINTS**2)
        else:
            self._rate = TableRater(fit.problem.loss, fit.cases, effects.raw, effects.table)

    def run(self) -> list[_Rated]:
        longest = max((len(parts_of(rule.condition)) for rule in self._effects.rules.values()), default=0)
        premises: list[Premise] = [(index,) for index in range(len(self._words.tests))]
        found = beam = self._best(premises, self._words.degrees)
        for length in range(1, min(max(longest, LEAST_CONDITIONS), MOST_CONDITIONS)):
            if not (premises := self._grown([each.premise for each in beam], length)):
                break
            beam = self._best(premises, self._degrees(premises))
            found = found + beam
        return found

    def _degrees(self, premises: list[Premise]) -> Array:
        return np.array(
            [reduce(self._effects.conjoined, self._words.degrees[list(each)]) for each in premises]
        )

    def _best(self, premises: list[Premise], degrees: Array) -> list[_Rated]:
        """Of the premises that differ only in a new term's ends, only the best counts."""
        words, effects, tests = self._words, self._effects, np.array(premises)
        gains, choices = self._rate(degrees)
        gains, length = np.nan_to_num(gains) / effects.fit.dispersion, tests.shape[1]
        prices = (
            words.prices[tests].sum(axis=1)
            - math.lgamma(length + 1)
            + math.log(len(effects.conclusions))
            + MARGIN
        )
        if length > 1:
            is_stranger = ~np.isin(self._variables, effects.draft.model.reads[effects.output.name])
            prices += STRANGER_PRICE * is_stranger[tests].sum(axis=1)
        ranks = gains * words.discounts[tests].min(axis=1) - prices
        best: dict[bool, dict[Hashable, _Rated]] = {True: {}, False: {}}
        for at in np.argsort(-ranks, kind="stable"):
            alike = best[max(premises[at]) < words.own]
            if len(alike) < BEAM and np.isfinite(ranks[at]):
                key = frozenset(each if each < words.own else self._variables[each] for each in premises[at])
                alike.setdefault(key, _Rated(ranks[at], premises[at], choices[at], prices[at], gains[at]))
        return [each for alike in best.values() for each in alike.values()]

    def _grown(self, beam: list[Premise], length: int) -> list[Premise]:
        """Premises with one test more than `length`.

        The parents are the beam and, as in MARS, parts of the rules so far. Pairs of tests that show nothing
        alone are screened too.
        """
        words, stems = self._words, self._stems(length)
        singles = [(index,) for index in range(words.own) if length == 1 and np.isfinite(words.prices[index])]
        if not (parents := [*beam, *stems, *singles]):
            return []
        gains = self._screened(parents)
        pairs = [(at, child) for at in range(len(beam)) for child in np.argsort(-gains[at])[:CHILDREN]]
        for at in range(len(beam) + len(stems)):
            pairs += [(at, child) for child in np.argsort(-gains[at, : words.own])[:CHILDREN]]
        pairs += zip(*np.unravel_index(np.argsort(-gains, axis=None)[:SHORTLIST], gains.shape), strict=True)
        grown = (
            tuple(sorted((*parents[at], int(child)))) for at, child in pairs if np.isfinite(gains[at, child])
        )
        return list(dict.fromkeys(grown))

    def _stems(self, length: int) -> list[Premise]:
        positions = {test.condition: index for index, test in enumerate(self._words.tests[: self._words.own])}
        stems: dict[Premise, None] = {}
        for rule in self._effects.rules.values():
            known = sorted({positions[each] for each in parts_of(rule.condition) if each in positions})
            stems |= dict.fromkeys(combinations(known[:MOST_CONDITIONS], length))
        return list(stems)[:MOST_STEMS]

    def _screened(self, parents: list[Premise]) -> Array:
        """The rank of each test as the child of each parent, by the screen that `induce` uses."""
        words, effects = self._words, self._effects
        residuals = (-effects.now.gradients * effects.direction).astype(np.float32)
        hessians = (effects.now.hessians * effects.direction**2).astype(np.float32)
        degrees, rows = words.up_to_negation  # beside its parent, a test gains as much as its negation
        with np.errstate(all="ignore"):
            gains = screened_gains(
                self._degrees(parents), degrees, residuals, hessians, SCREEN_RIDGE * hessians.mean()
            )[:, rows]
        gains = np.nan_to_num(gains, posinf=0) / effects.fit.dispersion * words.discounts - words.prices
        for row, parent in zip(gains, parents, strict=True):
            row[np.isin(self._variables, self._variables[list(parent)])] = -np.inf
            if max(parent) >= words.own:  # one new term in a rule is enough
                row[words.own :] = -np.inf
        return gains
