"""The evidence that a rule must bring: what it must add to the log likelihood, given how many were tried.

A rule pays for its length, and for the search behind each of its predicates. A column pays once more to be
read at all. That is little if it matters on its own, by a test that holds the false discovery rate among
all the columns. Otherwise it must pass Bonferroni's bound beside the other rules.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc as chi_squared_tail
from scipy.special import ndtri

from fuzzyshell.candidates.predicates import Clause, Predicate, Premise, RiskFactor, factors_in
from fuzzyshell.induction.scorecard.directions import Directions
from fuzzyshell.model import Let

# By the number of conditions. For one, this is Akaike's criterion. For more, the best of the many
# combinations gains about this much from noise alone.
RULE_PENALTIES = (0.0, 1.0, 6.0, 8.0)
RAMP_PENALTY = 0.5  # for a ramp that was picked from many, beside the shrinkage of a steep one
TURN_PENALTY = 3  # with the two above, a rule beyond a turn needs three standard errors beside the others
LET_PENALTY = 7  # for a ratio or a difference, which is the best of up to a thousand

# The test of a column on its own.
INDEPENDENT_RAMPS = 10  # a column's ramps overlap, so chance has about this many tries at them
MOST_ALTERNATIVES = 1e100  # for degrees that were fitted freely
BY_CHANCE_PER_CATEGORY = 0.5  # half a chi-squared statistic gains this from each degree of freedom
FALSE_DISCOVERY_RATE = 0.1
MOST_FALSE_DISCOVERIES = 0.5  # on average, however many columns truly matter
SIGNIFICANCE = 0.05


class Evidence:
    """The penalties of rules and factors, in units of log likelihood. `tried` counts the columns."""

    def __init__(self, factors: Sequence[RiskFactor], directions: Directions, tried: int) -> None:
        self._factors, self._directions, self.tried = factors, directions, tried
        self.discovered: set[int] = set()

    def discover(self, predicates: Sequence[Predicate]) -> None:
        """Finds the columns that matter on their own: the adaptive procedure of Benjamini and Hochberg."""
        p_values = np.ones(len(self._factors))
        for predicate in predicates:
            p_values[predicate.factor] = min(p_values[predicate.factor], self._p_value(predicate))
        order = np.argsort(p_values)
        p_values = p_values[order]
        useless = max(1, self.tried - np.count_nonzero(p_values < SIGNIFICANCE))
        allowed = np.minimum(FALSE_DISCOVERY_RATE * np.arange(1, len(order) + 1), MOST_FALSE_DISCOVERIES)
        passing = np.flatnonzero(p_values <= np.minimum(allowed / useless, FALSE_DISCOVERY_RATE))
        self.discovered = set(order[: passing.max(initial=-1) + 1].tolist())

    def _p_value(self, predicate: Predicate) -> float:
        """Of its score test, allowing for how it was picked from its column's predicates."""
        statistic = self._directions.contrast((Clause(predicate),)) ** 2
        as_one_of_many = chi_squared_tail(1, statistic) * self._alternatives(predicate)
        if predicate.kind == "ramp":
            return float(as_one_of_many)
        # Scheffé's bound: no contrast among categories exceeds the chi-squared statistic of them all.
        return float(min(as_one_of_many, chi_squared_tail(1 + self._freedom(predicate), statistic)))

    def _alternatives(self, predicate: Predicate) -> float:
        """How many predicates like it there were to pick from."""
        if predicate.kind == "ramp":
            return 1 if predicate.is_base else INDEPENDENT_RAMPS
        if predicate.kind != "among" or not (freedom := self._freedom(predicate)):
            return MOST_ALTERNATIVES if predicate.kind == "graded" else 1
        levels = self._factors[predicate.factor].levels
        return max(1, math.comb(freedom + 2, len({levels[int(at)] for at in predicate.values})))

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
        by_chance = min(
            BY_CHANCE_PER_CATEGORY * self._freedom(predicate), math.log(self._alternatives(predicate))
        )
        if not by_chance:
            return 0
        # Categories sorted by their outcomes fit the noise too, as far as their differences are noise.
        alone = self._directions.contrast((Clause(predicate),)) ** 2 / 2
        return by_chance**2 / max(alone, by_chance) + (0 if predicate.is_base else RAMP_PENALTY)

    def for_rule(self, premise: Premise) -> float:
        of_clauses = (self.for_shape(each) + self.for_turn(each) for each, _ in premise)
        return self.for_length(len(premise)) + sum(of_clauses)

    def for_turn(self, predicate: Predicate) -> float:
        """For acting against the factor's overall direction, which costs the file a `require` line."""
        return TURN_PENALTY if self._directions.is_beyond_turn(predicate) else 0

    def for_factor(self, factor: int, count: int) -> float:
        """Beyond the penalties of its rules, for the last of that many factors that are read."""
        if isinstance(self._factors[factor].variable, Let):
            return LET_PENALTY
        if factor in self.discovered:
            return self._prior_odds(count)
        return float(ndtri(SIGNIFICANCE / self.tried / 2)) ** 2 / 2

    def _prior_odds(self, count: int) -> float:
        """The log odds against one more column, where few of many are read (Scott and Berger 2010)."""
        return max(0, math.log(max(self.tried - count + 1, 1) / count))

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
