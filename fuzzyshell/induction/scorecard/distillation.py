"""Projection predictive selection (Piironen and Vehtari 2017): a second search, on targets with less noise.

On few rows, chance decides which of many similar rules wins, and the winner's points are too large. A teacher
that averages over all of them is steadier, so the rules are chosen and fitted again to its predictions. The
teacher is a generalised additive model.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import pairwise

import numpy as np
from scipy.special import expit

from fuzzyshell.candidates.predicates import Predicate, factors_in, is_interaction
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Scorecard, weighted_gram
from fuzzyshell.induction.scorecard.evidence import Evidence
from fuzzyshell.induction.scorecard.objective import BASE_PRIOR_SCALE, Objective

SOFT_TARGET_WORTH = 10  # real outcomes; a prediction has little noise, so the student may follow it closely
LEAST_EXPECTED_GAIN = 0.3  # in the log likelihood of as many new rows: what a rule must bring
FORBIDDEN = 1e6  # a penalty that nothing gains
CURVE_DEVIATION = 0.8  # in log odds: how far a curve is expected to stray from a straight line
STRONG_POINTS = 1.2  # the teacher keeps a rule with more, which its smooth curves would flatten
NEWTON_STEPS = 2  # it starts from the scorecard's scores, which are close already
EVIDENCE_STEPS = 2  # further steps, in which the strength of its prior settles
PRIOR_FREEDOM = 2  # parameters' worth of belief in the usual strength of that prior

MOST_RARER_OUTCOMES = 1_500  # with more, the outcomes are steady enough and a teacher no longer helps
MOST_INTERACTIONS = 4  # with more, the scorecard sees more than its mostly additive teacher


class _StudentEvidence(Evidence):
    """The penalties against a teacher, whose predictions hold no noise for a search to fit.

    They do carry the noise of each column, so only the columns that passed on the real outcomes may be read.
    """

    def discover(self, predicates: Sequence[Predicate]) -> None:
        """The real outcomes have settled that."""

    def for_length(self, conditions: int) -> float:
        return SOFT_TARGET_WORTH * LEAST_EXPECTED_GAIN * super().for_length(conditions)

    def for_shape(self, predicate: Predicate) -> float:
        return 0

    def for_turn(self, predicate: Predicate) -> float:
        return SOFT_TARGET_WORTH * LEAST_EXPECTED_GAIN * super().for_turn(predicate)

    def for_factor(self, factor: int, count: int) -> float:
        if factor not in self.discovered:
            return FORBIDDEN
        return SOFT_TARGET_WORTH * LEAST_EXPECTED_GAIN * self._prior_odds(count)


def needs_teacher(card: Scorecard) -> bool:
    """Whether the outcomes are few, and the scorecard additive enough, for a teacher to help."""
    target = card.objective.target
    rarer = min(target.sum(), len(target) - target.sum()) if card.objective.is_binary else len(target) / 2
    interactions = sum(map(is_interaction, card.premises))
    return bool(card.rules and rarer <= MOST_RARER_OUTCOMES and interactions <= MOST_INTERACTIONS)


def distilled(card: Scorecard) -> Objective:
    """The scorecard's objective, with the teacher's predictions as its targets."""
    objective = card.objective
    predictions, student = _additive_model(card), copy(objective)
    student.groups, student.added_prior_scale = None, BASE_PRIOR_SCALE
    student.worth = SOFT_TARGET_WORTH
    student.evidence = _StudentEvidence(objective.factors, objective.directions, objective.evidence.tried)
    student.evidence.discovered = objective.evidence.discovered | factors_in(card.premises)
    if objective.is_binary:
        student.target, student.weights = predictions, objective.weights * SOFT_TARGET_WORTH
    else:  # the normal likelihood takes its weight of evidence from the noise, so that is reduced
        student.target = predictions + (objective.target - predictions) / SOFT_TARGET_WORTH**0.5
    return student


def _additive_model(card: Scorecard) -> Array:
    """Predictions of penalised linear splines of every factor, beside the interactions and strong rules."""
    objective = card.objective
    kept = [
        at
        for at, (premise, points) in enumerate(zip(card.premises, card.points, strict=True))
        if len(premise) != 1 or (abs(points) > STRONG_POINTS and premise[0].predicate.kind != "graded")
    ]
    splines = [each for position in range(len(objective.factors)) for each in _splines(objective, position)]
    design = np.array([*card.degrees[kept], *(degrees for degrees, _ in splines)])
    ridge, scores = np.append(card.ridge[kept], [precision for _, precision in splines]), card.scores
    free = slice(len(kept), None)
    for _ in range(NEWTON_STEPS + EVIDENCE_STEPS):  # iteratively reweighted least squares
        residuals, row_hessians = objective.derivatives(scores)
        covariance = np.linalg.inv(weighted_gram(design, row_hessians) + np.diag(ridge))
        weights = covariance @ (design @ (row_hessians * scores.astype(np.float32) + residuals))
        scores = (weights.astype(np.float32) @ design).astype(float)
        # MacKay's update: the less the columns tell as a whole, the more they are all shrunk.
        determined = (1 - ridge * covariance.diagonal())[free].sum()
        ridge[free] *= (determined + PRIOR_FREEDOM) / (ridge[free] @ weights[free] ** 2 + PRIOR_FREEDOM)
    return expit(scores) if objective.is_binary else scores


def _splines(objective: Objective, position: int) -> Iterator[tuple[Array, float]]:
    """A factor's features in the teacher, each with the precision of its prior."""
    factor, precision = objective.factors[position], BASE_PRIOR_SCALE**-2
    predicates = factor.predicates(position, objective.target)
    for predicate in predicates:
        if predicate.is_base or predicate.kind in ("missing", "code"):
            yield factor.degree(predicate), precision
    if any(each.kind == "ramp" for each in predicates):
        for ends in pairwise(factor.knots):  # a random walk from knot to knot
            yield factor.degree(Predicate(position, "ramp", ends)), len(factor.knots) / CURVE_DEVIATION**2
    elif len(factor.categories) + factor.has_unlisted > 2:
        of_rows = factor.levels[factor.values.astype(np.intp)]
        for level in np.unique(of_rows):
            yield (of_rows == level).astype(np.float32), precision
