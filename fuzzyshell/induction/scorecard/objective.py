"""What the search minimises: a negative log likelihood, a prior on the points, and the rules' penalties.

The likelihood is logistic for a yes-or-no target, and normal for a number. Everything here is in units of
log likelihood. Degrees are kept in single precision, which halves the time of the matrix products.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fuzzyshell.candidates.predicates import (
    Clause,
    Predicate,
    Premise,
    RiskFactor,
    is_base,
)
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.trends import effective_weights
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.directions import Directions
from fuzzyshell.induction.scorecard.evidence import Evidence
from fuzzyshell.optimisation.logistic import logistic_derivatives, logistic_loss

BASE_PRIOR_SCALE = 0.4  # in log odds: the usual size of the points of a base rule
LEAST_POINTS = 0.15  # in log odds: a sixth more or less in the odds
TARGET_DEVIATION = 2  # a numeric target is scaled to this, so that the priors for log odds suit it too

# The prior for rules that the search adds is estimated from the scorecard so far (empirical Bayes).
ADDED_PRIOR_SHARE = 0.35  # of the deviation of the scores: a predictable target allows bolder rules
SCORE_DEVIATIONS = (1, 4)  # that deviation is held between these, for very weak and near-perfect scorecards


class Objective:
    """The factors and the target on the training rows, with the loss and the priors that judge a rule."""

    def __init__(self, factors: Sequence[RiskFactor], cases: Cases, tried: int = 0) -> None:
        """`tried` counts the columns that there were to choose from, if more than the factors."""
        self.factors, self.is_binary, self.groups = list(factors), cases.is_binary, cases.groups
        self.weights = effective_weights(cases.weights)
        self.origin = 0 if self.is_binary else float(cases.target.mean())
        self.unit = 1 if self.is_binary else float(cases.target.std()) / TARGET_DEVIATION
        self.target = (cases.target - self.origin) / self.unit
        self.added_prior_scale = BASE_PRIOR_SCALE
        self.worth = 1  # how many real outcomes each target counts for
        self.directions = Directions(self)
        self.evidence = Evidence(self.factors, self.directions, max(tried, len(factors)))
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

    def predicates(self, position: int) -> list[Predicate]:
        """All those of one factor, whatever their direction."""
        factor = self.factors[position]
        return [*factor.graded(position, self.target), *factor.predicates(position, self.target)]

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

    def adapt_priors(self, scores: Array) -> None:
        """Estimates the prior on the points of added rules from a scorecard's scores."""
        self.added_prior_scale = ADDED_PRIOR_SHARE * float(np.clip(scores.std(), *SCORE_DEVIATIONS))

    def least_points(self, scores: Array) -> float:
        """A rule with fewer points than this is not worth reading, however certain it is."""
        return LEAST_POINTS * (
            1 if self.is_binary else float(self._variance(scores)) ** 0.5 / TARGET_DEVIATION
        )

    def allow_for_groups(self, residuals: Array) -> None:
        """Divides the weights by the design effect: a group's rows that err alike count as fewer rows."""
        if self.groups is not None and residuals.any():
            design_effect = (np.bincount(self.groups, residuals) ** 2).sum() / (residuals @ residuals)
            self.weights = self.weights / max(1, design_effect)
