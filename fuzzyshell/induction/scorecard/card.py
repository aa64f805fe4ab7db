"""A scorecard during the search, and the fitting of its points."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from fuzzyshell.candidates.predicates import Premise
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.objective import Objective

# The prior on points is Student's t: most are small, and the heavy tails leave a strong rule its strength.
DEGREES_OF_FREEDOM = 3
# In log odds, a wide normal prior is added. Otherwise nothing holds a rule whose rows all have one outcome.
WIDE_DEVIATION = 3
NEWTON_STEPS = 3  # enough from the warm start that most fits have
REFIT_STEPS = 4  # when some points start from 0
CONVERGED = 0.03  # Newton's decrement, which is twice the log likelihood that another step would gain
MOST_HALVINGS = 8  # of a step that overshoots
# Added to a Hessian's diagonal. They exceed single precision's rounding, so it stays positive definite.
RELATIVE_JITTER, ABSOLUTE_JITTER = 1e-5, 1e-6


class Scorecard:
    """Premises with their points: a penalised regression whose features are the premises' degrees.

    The first premise is empty, so its points are the intercept. `cost` is the negative log posterior.
    `fit` sets the three fields below.
    """

    residuals: Array  # of each row
    row_hessians: Array  # of each row's loss, by its score
    hessian: Array  # of the cost, by the points

    def __init__(self, objective: Objective, premises: Sequence[Premise], points: Array) -> None:
        self.objective, self.premises, self.points = objective, list(premises), points
        self.degrees = np.array([objective.degree(premise) for premise in premises])
        self._precisions = np.array([objective.precision(premise) for premise in premises])
        self._wide = np.where(objective.is_binary & (self._precisions > 0), WIDE_DEVIATION**-2, 0)
        self.scores = self._scores(points)
        self.cost = self._cost(self.scores, points)

    @property
    def penalised_cost(self) -> float:
        """The cost plus each rule's penalty. Like AIC, it compares scorecards of different sizes."""
        return self.cost + self.objective.evidence.for_all(self.premises)

    @property
    def rules(self) -> int:
        return len(self.premises) - 1

    @property
    def ridge(self) -> Array:
        """For each premise, the ridge penalty whose gradient equals that of the prior at these points."""
        freedom, precisions = DEGREES_OF_FREEDOM, self._precisions
        return (freedom + 1) * precisions / (freedom + precisions * self.points**2) + self._wide

    def fit(self, steps: int = NEWTON_STEPS) -> Scorecard:
        """Fits the points in place by Newton's method (iteratively reweighted ridge), with step halving."""
        for steps_left in range(steps, -1, -1):
            self.residuals, self.row_hessians = self.objective.derivatives(self.scores)
            self.hessian = weighted_gram(self.degrees, self.row_hessians) + np.diag(self.ridge)
            downhill = self.degrees @ self.residuals - self.ridge * self.points
            step = np.linalg.solve(self.hessian, downhill)
            if not steps_left or step @ downhill < CONVERGED:
                break
            self._take(step)
        return self

    def _take(self, step: Array) -> None:
        for halvings in range(MOST_HALVINGS):
            points = self.points + step / 2**halvings
            scores = self._scores(points)
            cost = self._cost(scores, points)
            if cost <= self.cost:
                self.points, self.scores, self.cost = points, scores, cost
                return

    def under(self, objective: Objective) -> Scorecard:
        """The same rules, not yet fitted, under an objective that is new or has changed."""
        return Scorecard(objective, self.premises, self.points)

    def with_adapted_priors(self) -> Scorecard:
        """Estimates the objective's priors from this scorecard, and fits it again under them."""
        self.objective.adapt_priors(self.scores)
        return self.under(self.objective).fit()

    def with_premises(self, added: Sequence[Premise]) -> Scorecard:
        """With more rules, and all the points fitted again."""
        points = np.append(self.points, np.zeros(len(added)))
        return Scorecard(self.objective, [*self.premises, *added], points).fit(REFIT_STEPS)

    def beside_its_rules(self, degrees: Array) -> tuple[Array, Array, Array]:
        """For each row of degrees: G, the part of H that the rules do not explain, and its projections.

        Those are its coordinates in an orthonormal basis of the rules, as a column.
        """
        weighted = degrees * self.row_hessians
        projections = solve_triangular(
            np.linalg.cholesky(self.hessian), self.degrees @ weighted.T, lower=True
        )
        unexplained = np.einsum("ij,ij->i", weighted, degrees) - (projections**2).sum(axis=0)
        return (degrees @ self.residuals).astype(float), np.maximum(unexplained, 0), projections

    def _scores(self, points: Array) -> Array:
        return (points.astype(np.float32) @ self.degrees).astype(float)

    def _cost(self, scores: Array, points: Array) -> float:
        freedom = DEGREES_OF_FREEDOM
        prior = (freedom + 1) / 2 * np.log1p(self._precisions * points**2 / freedom).sum()
        return self.objective.loss(scores) + prior + self._wide @ points**2 / 2


def weighted_gram(features: Array, weights: Array) -> Array:
    """X W Xᵀ, where each row of X is a feature, with a little jitter on the diagonal."""
    scaled = features * np.sqrt(weights)
    gram = (scaled @ scaled.T).astype(float)
    return gram + np.diag(RELATIVE_JITTER * gram.diagonal() + ABSOLUTE_JITTER)
