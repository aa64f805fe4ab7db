"""The backward pass: removing the rules that the others can best make up for.

This is Optimal Brain Surgeon (Hassibi and Stork 1993). A premise's saliency is half its Wald statistic: the
log likelihood lost if it is removed and the other points move to their new best.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fuzzyshell.candidates.predicates import Premise
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Scorecard

REFIT_AFTER = 10  # log likelihood lost; beyond it the quadratic approximation is no longer trusted
LEAST_VARIANCE = 1e-12  # that of a removed premise is 0


def pruned(card: Scorecard, most_rules: int, discount: float = 1) -> Scorecard:
    """At most that many rules, each worth `discount` times its penalty and with points of an allowed sign."""
    while True:
        kept, points = _eliminate(card, most_rules, discount)
        if kept.all():
            return card
        premises = [card.premises[position] for position in np.flatnonzero(kept)]
        card = Scorecard(card.objective, premises, points[kept]).fit()


def _eliminate(card: Scorecard, most_rules: int, discount: float) -> tuple[Array, Array]:
    """Which premises are kept, and the new points. It stops early when a refit is due."""
    objective, evidence = card.objective, card.objective.evidence
    covariance, points = np.linalg.inv(card.hessian), card.points.copy()
    penalties = discount * np.array([evidence.for_rule(premise) for premise in card.premises])
    signs = np.array([objective.directions.of_premise(premise) for premise in card.premises])
    least = discount * objective.least_points(card.scores)
    kept, lost = np.ones(len(points), bool), 0.0
    while lost < REFIT_AFTER and kept[1:].any():
        saliencies = points**2 / covariance.diagonal().clip(LEAST_VARIANCE) / 2
        worths = saliencies - penalties
        worths = np.where(np.abs(points) < least, np.minimum(worths, -1 / (1 + saliencies)), worths)
        # Points of a forbidden sign go first, and of those the largest.
        worths = np.where(points * signs <= 0, -penalties.max() - 1 - saliencies, worths)
        worths[~kept] = worths[0] = np.inf  # the intercept always stays
        leaving, worth = [int(worths.argmin())], worths.min()
        if worth >= 0:
            readers = _readers(card.premises, kept)
            for factor, rules in readers.items():  # all the rules of a factor, by their joint Wald statistic
                block = covariance[np.ix_(rules, rules)]
                saliency = points[rules] @ np.linalg.solve(block, points[rules]) / 2
                joint = (
                    saliency - penalties[rules].sum() - discount * evidence.for_factor(factor, len(readers))
                )
                if joint < min(worth, 0):
                    leaving, worth = rules, joint
        if worth >= 0 and kept[1:].sum() <= most_rules:
            break
        for at in leaving:
            slopes = covariance[at] / covariance[at, at]
            lost += points[at] ** 2 / covariance[at, at] / 2
            points -= slopes * points[at]
            covariance -= np.outer(slopes, covariance[at])
            kept[at] = False
    return kept, points


def _readers(premises: Sequence[Premise], kept: Array) -> dict[int, list[int]]:
    """For each factor, the positions of the kept premises that read it."""
    readers = defaultdict(list)
    for position in np.flatnonzero(kept).tolist():
        for clause in premises[position]:
            readers[clause.predicate.factor].append(position)
    return readers
