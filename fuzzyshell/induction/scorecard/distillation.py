"""Knowledge distillation: targets with less noise, for a second search on a small table.

On few rows, chance decides which of many similar rules wins. A teacher that averages over all of them is
steadier, so the rules are fitted again to its predictions. The teacher is a generalised additive model,
blended with a random forest.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy.special import expit

from fuzzyshell.candidates.predicates import Predicate
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Scorecard, weighted_gram
from fuzzyshell.induction.scorecard.objective import BASE_PRIOR_SCALE, Objective

SOFT_TARGET_WORTH = 10  # real outcomes; a prediction has little noise, so the student may follow it closely
CURVE_DEVIATION = 0.8  # in log odds: how far a curve is expected to stray from a straight line
STRONG_POINTS = 1.2  # the teacher keeps a rule with more, which its smooth curves would flatten
NEWTON_STEPS = 2  # it starts from the scorecard's scores, which are close already
FOREST_SHARE = 0.2  # of the blend: enough to hint at interactions, without the forest's noise
TREES, LEAF_ROWS = 50, 3  # a small forest will do for so small a share


def distilled(card: Scorecard, seed: int) -> Objective:
    """The scorecard's objective, with the teacher's predictions as its targets."""
    objective = card.objective
    predictions = _additive_model(card)
    # Out-of-bag predictions are not honest if a row has others in its group, or outweighs the rest.
    if objective.groups is None and not np.ptp(objective.weights):
        predictions += FOREST_SHARE * (_random_forest(objective, seed) - predictions)
    return objective.with_soft_targets(predictions, SOFT_TARGET_WORTH)


def _additive_model(card: Scorecard) -> Array:
    """Predictions of penalised linear splines of every factor, beside the interactions and strong rules."""
    objective = card.objective
    features, ridge = [], []
    for position, premise in enumerate(card.premises):
        if len(premise) != 1 or abs(card.points[position]) > STRONG_POINTS:
            features.append(card.degrees[position])
            ridge.append(card.ridge[position])
    for position, factor in enumerate(objective.factors):
        for predicate in factor.predicates(position, objective.target):
            if predicate.is_base:
                features.append(factor.degree(predicate))
                ridge.append(BASE_PRIOR_SCALE**-2)
        if not factor.categories:
            for ends in pairwise(factor.knots):  # a random walk from knot to knot
                features.append(factor.degree(Predicate(position, "ramp", ends)))
                ridge.append(len(factor.knots) / CURVE_DEVIATION**2)

    design, scores = np.array(features), card.scores
    for _ in range(NEWTON_STEPS):  # iteratively reweighted least squares
        residuals, row_hessians = objective.derivatives(scores)
        hessian = weighted_gram(design, row_hessians) + np.diag(ridge)
        scores = np.linalg.solve(hessian, design @ (row_hessians * scores + residuals)) @ design
    return expit(scores) if objective.is_binary else scores


def _random_forest(objective: Objective, seed: int) -> Array:
    """Out-of-bag predictions: for each row, those of the trees that never saw it."""
    from sklearn.ensemble import RandomForestRegressor

    columns = [each.values if each.categories else each.rank(each.values) for each in objective.factors]
    forest = RandomForestRegressor(
        TREES, max_features="sqrt", min_samples_leaf=LEAF_ROWS, oob_score=True, random_state=seed % 2**32
    )
    return forest.fit(np.column_stack(columns), objective.target).oob_prediction_
