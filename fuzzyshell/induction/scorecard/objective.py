"""What the search minimises: a negative log likelihood, a prior on the points, and a penalty for each rule.

The likelihood is logistic for a yes-or-no target, and normal for a number. Everything here is in units of
log likelihood. Degrees are kept in single precision, which halves the time of the matrix products.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from functools import reduce

import numpy as np

from fuzzyshell.candidates.predicates import (
    Clause,
    Predicate,
    Premise,
    RiskFactor,
    is_base,
    is_interaction,
)
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.graph.primitives import Array
from fuzzyshell.optimisation.logistic import logistic_derivatives, logistic_loss

BASE_PRIOR_SCALE = 0.4  # in log odds: the usual size of the points of a base rule
# What a rule must add to the log likelihood, by its number of conditions. The best of the many candidates
# of that length gains about this much from noise alone.
RULE_PENALTIES = (0.0, 1.5, 6.5, 8.0)
TARGET_DEVIATION = 2  # a numeric target is scaled to this, so that the priors for log odds suit it too

# The prior for rules that the search adds is estimated from the scorecard so far (empirical Bayes).
ADDED_PRIOR_SHARE = 0.35  # of the deviation of the scores: a predictable target allows bolder rules
SCORE_DEVIATIONS = (1, 4)  # that deviation is held between these, for very weak and near-perfect scorecards
MOST_REBATE = 3  # off the penalty of an interaction, so that about half of it always remains


class Objective:
    """The factors and the target on the training rows, with the loss and the priors that judge a rule."""

    def __init__(self, factors: Sequence[RiskFactor], cases: Cases) -> None:
        self.factors, self.is_binary, self.groups = list(factors), cases.is_binary, cases.groups
        # The weights add up to Kish's effective sample size: unequal ones carry less evidence.
        weights = cases.weights / cases.weights.max()
        self.weights = weights * weights.sum() / (weights @ weights)
        self.origin = 0 if self.is_binary else float(cases.target.mean())
        self.unit = 1 if self.is_binary else float(cases.target.std()) / TARGET_DEVIATION
        self.target = (cases.target - self.origin) / self.unit
        self.added_prior_scale, self.interaction_rebate = BASE_PRIOR_SCALE, 0.0
        self._degrees: dict[Clause, Array] = {}
        self._roughness: dict[Predicate, float] = {}

    def __len__(self) -> int:
        return len(self.target)

    def degree(self, premise: Premise) -> Array:
        """How far the premise holds in each row: the product of its clauses' degrees."""
        for clause in premise:
            if clause not in self._degrees:
                degree = self.factors[clause.predicate.factor].degree(clause.predicate)
                self._degrees[clause] = 1 - degree if clause.negated else degree
        degrees = [self._degrees[clause] for clause in premise]
        return reduce(np.multiply, degrees) if degrees else np.ones(len(self), np.float32)

    def trim_cache(self, premises: Sequence[Premise]) -> None:
        """Frees the degrees that these premises do not need."""
        wanted = {clause for premise in premises for clause in premise}
        self._degrees = {clause: self._degrees[clause] for clause in wanted & self._degrees.keys()}

    def loss(self, scores: Array) -> float:
        """The negative log likelihood. For a number, the variance of the errors is profiled out."""
        if self.is_binary:
            return float(self.weights @ logistic_loss(scores, self.target))
        return float((self.weights.sum() + 1) * np.log(self._variance(scores)) / 2)

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """Each row's residual (the negative gradient of the loss by its score) and its Hessian."""
        if self.is_binary:
            gradients, hessians = logistic_derivatives(scores, self.target)
            residuals = -gradients
        else:
            hessians = 1 / self._variance(scores)
            residuals = (self.target - scores) * hessians
        return (self.weights * residuals).astype(np.float32), (self.weights * hessians).astype(np.float32)

    def _variance(self, scores: Array) -> Array:
        """Of the errors, with one imaginary row that nothing explains, so that it is never 0."""
        return (self.weights @ (self.target - scores) ** 2 + TARGET_DEVIATION**2) / (self.weights.sum() + 1)

    def roughness(self, predicate: Predicate) -> float:
        if predicate not in self._roughness:
            self._roughness[predicate] = self.factors[predicate.factor].roughness(predicate)
        return self._roughness[predicate]

    def precision(self, premise: Premise) -> float:
        """One over the squared scale of the prior on the premise's points. The intercept is not shrunk."""
        if not premise:
            return 0
        scale = BASE_PRIOR_SCALE if is_base(premise) else self.added_prior_scale
        return (1 + sum(self.roughness(clause.predicate) for clause in premise)) / scale**2

    def penalty(self, premise: Premise) -> float:
        """What the premise must add to the log likelihood to be kept."""
        if is_interaction(premise):
            return penalty_for(len(premise)) - self.interaction_rebate
        return 0 if is_base(premise) else penalty_for(len(premise))

    def adapt_priors(self, premises: Sequence[Premise], scores: Array) -> None:
        """Estimates the priors from a scorecard. Where it has many interactions, another is more likely."""
        self.interaction_rebate = min(np.log1p(sum(map(is_interaction, premises))), MOST_REBATE)
        self.added_prior_scale = ADDED_PRIOR_SHARE * float(np.clip(scores.std(), *SCORE_DEVIATIONS))

    def required_signs(self, premise: Premise) -> set[int]:
        """The signs, 1 or -1, that monotonic constraints require of its points. Both means a conflict."""
        signs = set()
        for predicate, negated in premise:
            rises = self.factors[predicate.factor].rises
            if rises is not None and predicate.kind != "missing":
                signs.add(1 if rises != negated else -1)
        return signs

    def allow_for_groups(self, residuals: Array) -> None:
        """Divides the weights by the design effect: a group's rows that err alike count as fewer rows."""
        if self.groups is not None and residuals.any():
            design_effect = (np.bincount(self.groups, residuals) ** 2).sum() / (residuals @ residuals)
            self.weights = self.weights / max(1, design_effect)

    def with_soft_targets(self, predictions: Array, worth: float) -> Objective:
        """The same rows with a teacher's predictions as targets, each worth that many real outcomes."""
        student = copy(self)
        student.groups, student.added_prior_scale, student.interaction_rebate = None, BASE_PRIOR_SCALE, 0
        if self.is_binary:
            student.target, student.weights = predictions, self.weights * worth
        else:  # the normal likelihood takes its weight of evidence from the noise, so that is reduced
            student.target = predictions + (self.target - predictions) / worth**0.5
        return student


def penalty_for(conditions: int) -> float:
    """The penalty of a rule of that length, before any rebate."""
    return RULE_PENALTIES[min(conditions, len(RULE_PENALTIES) - 1)]
