"""The forward pass: adding the rules that would help most.

As in MARS, a candidate is a parent (nothing, or part of a rule so far) times one more predicate. As in
Newton boosting, its gain is G² / 2(H + λ), where G sums the residuals, H the Hessians, and λ is the ridge.
A cheap screen rates every candidate. Forward selection then chooses among the best of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy.linalg import solve_triangular

from fuzzyshell.candidates.predicates import Clause, Predicate, Premise, is_interaction, ramps_in
from fuzzyshell.candidates.screening import screened_gains
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.objective import Objective, penalty_for

MOST_PARENTS = 150  # the screen's time grows with them
LEAST_PARENT_WALD = 2  # a rule with a smaller Wald statistic is too weak to build on
CHILDREN_PER_PARENT = 4  # so that one parent does not crowd the others off the shortlist
SHORTLIST = 150  # candidates that go on to forward selection
SCREEN_DISCOUNT = 0.5  # the share of its penalty that a candidate must gain in the rough screen
NEW_RULE_DISCOUNT = 0.55  # likewise in forward selection, since its breakpoints are not tuned yet
LEAST_PENALTY = penalty_for(1) / 2  # or base rules, which have none, would return for any gain at all
MOST_TERMS = 5  # of one input, for a reader's sake; one is kept for the rule that reads the input alone
REFIT_STEPS = 4  # of Newton's method; the new points start from 0


class PredicatePool:
    """Every predicate that the search may try, with its degrees on the rows."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.predicates: list[Predicate] = []
        self.degrees = np.zeros((0, len(objective)), np.float32)
        self.add_factors(range(len(objective.factors)))

    def add_factors(self, positions: Iterable[int]) -> None:
        factors, target = self._objective.factors, self._objective.target
        new = [predicate for at in positions for predicate in factors[at].predicates(at, target)]
        if new:
            self.predicates += new
            self.degrees = np.vstack([self.degrees, *(factors[each.factor].degree(each) for each in new)])


def grown(card: Scorecard, pool: PredicatePool, most_added: int, conditions: int) -> Scorecard:
    """The scorecard with more premises, or the same object if no candidate is worth adding."""
    candidates = _shortlist(card, pool, _parents(card, conditions - 1))
    added = _forward_selection(card, candidates, most_added) if candidates else []
    if not added:
        return card
    points = np.append(card.points, np.zeros(len(added)))
    return Scorecard(card.objective, [*card.premises, *added], points).fit(REFIT_STEPS)


def _forward_selection(card: Scorecard, candidates: Sequence[Premise], most: int) -> list[Premise]:
    """Orthogonal least squares: each candidate is rated by what the rules before it cannot express.

    Nothing is refitted. Each choice extends the Cholesky factor of the Hessian by one row, and is
    projected out of the other candidates' G and H.
    """
    objective = card.objective
    degrees = np.array([objective.degree(premise) for premise in candidates])
    weighted = degrees * card.row_hessians
    # Each column holds a candidate's coordinates in an orthonormal basis of the rules so far.
    projections = solve_triangular(np.linalg.cholesky(card.hessian), card.degrees @ weighted.T, lower=True)
    ridge = np.array([objective.precision(premise) for premise in candidates])
    gradients = (degrees @ card.residuals).astype(float)
    unexplained = np.einsum("ij,ij->i", weighted, degrees) - (projections**2).sum(axis=0)
    hessians = ridge + np.maximum(unexplained, 0)
    penalties = NEW_RULE_DISCOUNT * np.maximum(
        [objective.penalty(each) for each in candidates], LEAST_PENALTY
    )

    points = dict(zip(card.premises, card.points, strict=True))
    added: list[Premise] = []
    while len(added) < most:
        gains = gradients**2 / hessians / 2 - penalties
        best = int(gains.argmax())
        if gains[best] <= 0:
            break
        penalties[best] = np.inf  # each candidate is considered once
        if not _is_allowed(candidates[best], gradients[best] > 0, points, objective):
            continue
        added.append(candidates[best])
        points[candidates[best]] = gradients[best] / hessians[best]
        norm = hessians[best] ** 0.5
        overlap = (degrees @ weighted[best] - projections[:, best] @ projections) / norm
        gradients -= overlap * gradients[best] / norm
        hessians = np.maximum(hessians - overlap**2, ridge)
        projections = np.vstack([projections, overlap])
    return added


def _parents(card: Scorecard, longest: int) -> list[Premise]:
    """The empty premise, then the parts of the strongest rules, each also with one clause negated."""
    hessian = card.hessian
    wald = card.points**2 * (hessian.diagonal() - hessian[0] ** 2 / hessian[0, 0])  # given the intercept
    parents: dict[Premise, None] = {(): None}  # an ordered set
    for position in np.argsort(-wald):
        if len(parents) >= MOST_PARENTS or wald[position] < LEAST_PARENT_WALD:
            break
        for length in range(1, longest + 1):
            for part in combinations(card.premises[position], length):
                parents[part] = None
                for clause in part:
                    parents[_negating(clause.predicate, part)] = None
    return list(parents)


def _negating(predicate: Predicate, premise: Premise) -> Premise:
    return tuple(
        Clause(predicate, not clause.negated) if clause.predicate == predicate else clause
        for clause in premise
    )


def _shortlist(card: Scorecard, pool: PredicatePool, parents: Sequence[Premise]) -> list[Premise]:
    """The new premises that the screen rates best, with one predicate for each parent and factor."""
    predicates, gains = _screen(card, pool, parents)
    best = _best_of_each_factor(gains, predicates)
    gains = np.take_along_axis(gains, best, axis=1)  # by parent and factor
    interactions = gains[1:]  # a view, without the empty parent
    rank_among_siblings = np.argsort(np.argsort(-interactions))
    interactions[rank_among_siblings >= CHILDREN_PER_PARENT] = 0

    found = []
    leaders = np.argsort(-gains, axis=None)[:SHORTLIST]
    for row, column in zip(*np.unravel_index(leaders, gains.shape), strict=True):
        parent, predicate = parents[row], predicates[best[row, column]]
        if gains[row, column] <= 0 or any(clause.predicate == predicate for clause in parent):
            continue
        found.append(tuple(sorted((*parent, Clause(predicate)))))
        if parent:  # alone, a negation says nothing that the intercept does not
            found.append(tuple(sorted((*parent, Clause(predicate, negated=True)))))
    return [premise for premise in dict.fromkeys(found) if premise not in card.premises]


def _screen(
    card: Scorecard, pool: PredicatePool, parents: Sequence[Premise]
) -> tuple[list[Predicate], Array]:
    """The predicates, and the gain of each parent times each of them, as if the parent were the only rule.

    The scorecard's own tuned ramps are tried too, so that rules can share a term.
    """
    objective = card.objective
    tuned = ramps_in(card.premises)
    predicates = [*pool.predicates, *tuned]
    tuned_degrees = np.array([objective.degree((Clause(ramp),)) for ramp in tuned], np.float32)
    tuned_degrees = tuned_degrees.reshape(-1, len(objective))

    parent_degrees = np.array([objective.degree(parent) for parent in parents])
    scale = objective.added_prior_scale
    ridge = np.add.outer(
        [objective.precision(parent) or scale**-2 for parent in parents],
        [objective.roughness(predicate) / scale**2 for predicate in predicates],
    )
    penalties = SCREEN_DISCOUNT * np.array([penalty_for(len(parent) + 1) for parent in parents])
    degrees = np.vstack([pool.degrees, tuned_degrees])
    gains = screened_gains(parent_degrees, degrees, card.residuals, card.row_hessians, ridge)
    return predicates, gains - penalties[:, None]


def _best_of_each_factor(gains: Array, predicates: Sequence[Predicate]) -> Array:
    """For each parent and factor, the position of the predicate that gains most."""
    factors = np.array([predicate.factor for predicate in predicates])
    groups = [np.flatnonzero(factors == factor) for factor in np.unique(factors)]
    return np.column_stack([group[gains[:, group].argmax(axis=1)] for group in groups])


def _is_allowed(premise: Premise, adds: bool, points: Mapping[Premise, float], objective: Objective) -> bool:
    """Whether a new premise keeps the monotonic constraints, and keeps the rules easy to read."""
    if objective.required_signs(premise) - {1 if adds else -1}:
        return False
    if is_interaction(premise):
        return _is_readable_interaction(premise, points)
    predicate = premise[0].predicate
    return predicate.kind != "ramp" or _keeps_term_simple(predicate, adds, points)


def _is_readable_interaction(premise: Premise, others: Iterable[Premise]) -> bool:
    sides = [(predicate.factor, negated) for predicate, negated in premise if predicate.kind == "ramp"]
    if len(set(sides)) < len(sides):  # as in "x is high and x is highest"
        return False
    ramps = ramps_in([each for each in (*others, premise) if is_interaction(each)])
    return max(Counter(ramp.factor for ramp in ramps).values(), default=0) < MOST_TERMS


def _keeps_term_simple(ramp: Predicate, adds: bool, points: Mapping[Premise, float]) -> bool:
    """A factor's main effect is at most two ramps, which together change direction at most once."""
    main_effects = [(each[0].predicate, value) for each, value in points.items() if len(each) == 1]
    siblings = [(p, value) for p, value in main_effects if p.factor == ramp.factor and p.kind == "ramp"]
    if len(siblings) != 1:
        return not siblings
    ((other, other_points),) = siblings
    (low, high), (other_low, other_high) = ramp.values, other.values
    is_nested = (low - other_low) * (high - other_high) < 0
    return (other_points > 0) == adds or not is_nested
