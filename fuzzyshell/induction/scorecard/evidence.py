"""The evidence that a rule must bring: what it must add to the log likelihood, given how many were tried.

A rule pays for its length, and for the search behind each of its predicates. A column pays once more to be
read at all. That is little if it matters on its own, by a test that holds the false discovery rate among
all the columns. Otherwise it must pass Bonferroni's bound beside the other rules.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from fuzzyshell.candidates.predicates import Clause, Predicate, Premise, RiskFactor, factors_in
from fuzzyshell.induction.scorecard.directions import Directions
from fuzzyshell.model import Let

# By the number of conditions. For one, this is Akaike's criterion. For more, the best of the many
# combinations gains about this much from noise alone.
RULE_PENALTIES = (0.0, 1.0, 6.0, 8.0)
RAMP_PENALTY = 0.5  # for a ramp that was picked from many, beside the shrinkage of a steep one
LET_PENALTY = 7  # for a ratio or a difference, which is the best of up to a thousand

# The test of a column on its own.
BEST_RAMP_BY_CHANCE = 1.5  # what the best of a column's ramps gains over one that was fixed beforehand
BY_CHANCE_PER_CATEGORY = 0.5  # half a chi-squared statistic gains this from each degree of freedom
FALSE_DISCOVERY_RATE = 0.1
MOST_FALSE_DISCOVERIES = 0.5  # on average, however many columns truly matter
SIGNIFICANCE = 0.05


class Evidence:
    """The penalties of rules and factors, in units of log likelihood. `tried` counts the columns."""

    def __init__(self, factors: Sequence[RiskFactor], directions: Directions, tried: int) -> None:
        self._factors, self._directions, self._tried = factors, directions, tried
        self.discovered: set[int] = set()

    def discover(self, predicates: Sequence[Predicate]) -> None:
        """Finds the columns that matter on their own: the adaptive procedure of Benjamini and Hochberg."""
        best = np.zeros(len(self._factors))
        for predicate in predicates:
            gain = self._directions.contrast((Clause(predicate),)) ** 2 / 2
            best[predicate.factor] = max(best[predicate.factor], gain - self._by_chance(predicate))
        order = np.argsort(-best)
        p_values = 2 * ndtr(-np.sqrt(2 * best[order]))
        useless = max(1, self._tried - np.count_nonzero(p_values < SIGNIFICANCE))
        allowed = np.minimum(FALSE_DISCOVERY_RATE * np.arange(1, len(best) + 1), MOST_FALSE_DISCOVERIES)
        passing = np.flatnonzero(p_values <= np.minimum(allowed / useless, FALSE_DISCOVERY_RATE))
        self.discovered = set(order[: passing.max(initial=-1) + 1].tolist())

    def _by_chance(self, predicate: Predicate) -> float:
        """What the predicate gains from having been picked for its outcomes, if its column is useless."""
        if predicate.kind == "ramp":
            return 0 if predicate.is_base else BEST_RAMP_BY_CHANCE
        freedom = self._freedom(predicate)
        of_all = BY_CHANCE_PER_CATEGORY * freedom
        if predicate.kind != "among" or not freedom:
            return of_all
        levels = self._factors[predicate.factor].levels
        chosen = len({levels[int(at)] for at in predicate.values})
        return min(of_all, math.log(math.comb(freedom + 2, chosen)))  # or from the number of such sets

    def _freedom(self, predicate: Predicate) -> int:
        """The degrees of freedom that went into sorting its categories, beyond the one of its points."""
        if predicate.kind not in ("among", "graded"):
            return 0
        return max(0, int(self._factors[predicate.factor].levels[:-1].max()) - 1)

    def for_length(self, conditions: int) -> float:
        return RULE_PENALTIES[min(conditions, len(RULE_PENALTIES) - 1)]

    def for_shape(self, predicate: Predicate) -> float:
        """For having picked this predicate among those of its factor."""
        if predicate.kind == "ramp":
            return 0 if predicate.is_base else RAMP_PENALTY
        if not (by_chance := self._by_chance(predicate)):
            return 0
        # Categories sorted by their outcomes fit the noise too, as far as their differences are noise.
        alone = self._directions.contrast((Clause(predicate),)) ** 2 / 2
        return by_chance**2 / max(alone, by_chance) + (0 if predicate.is_base else RAMP_PENALTY)

    def for_rule(self, premise: Premise) -> float:
        return self.for_length(len(premise)) + sum(self.for_shape(clause.predicate) for clause in premise)

    def for_factor(self, factor: int, count: int) -> float:
        """Beyond the penalties of its rules, for the last of that many factors that are read."""
        if isinstance(self._factors[factor].variable, Let):
            return LET_PENALTY
        if factor in self.discovered:  # the prior odds against one more column (Scott and Berger 2010)
            return max(0, math.log(max(self._tried - count + 1, 1) / count))
        return float(ndtri(SIGNIFICANCE / self._tried / 2)) ** 2 / 2

    def for_all(self, premises: Sequence[Premise]) -> float:
        """For a whole scorecard."""
        factors = sorted(factors_in(premises))
        of_factors = sum(self.for_factor(factor, count) for count, factor in enumerate(factors, 1))
        return sum(map(self.for_rule, premises)) + of_factors

    def to_join(self, candidate: Premise, premises: Sequence[Premise]) -> float:
        """For a candidate, if it were added to these premises."""
        read = factors_in(premises)
        new = factors_in([candidate]) - read
        return self.for_rule(candidate) + sum(self.for_factor(factor, len(read) + 1) for factor in new)
