"""The forward pass: adding the rules that would help most.

A cheap screen rates every candidate. Forward selection then chooses among the best of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from fuzzyshell.candidates.predicates import Clause, Predicate, Premise, ramps_in
from fuzzyshell.candidates.screening import centred_sums
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.objective import Objective

MOST_PARENTS = 150  # the screen's time grows with them
LEAST_PARENT_WALD = 2  # a rule with a smaller Wald statistic is too weak to build on
CHILDREN_PER_PARENT = 4  # so that one parent does not crowd the others off the shortlist
SHORTLIST = 150  # candidates that go on to forward selection
SCREEN_DISCOUNT = 0.5  # the share of its penalty that a candidate must gain in the rough screen
NEW_RULE_DISCOUNT = 0.55  # likewise in forward selection, since its breakpoints are not tuned yet
MOST_TERMS = 4  # of one input, for a reader's sake


class PredicatePool:
    """Every predicate that the search may try, with its degrees on the rows."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self.predicates: list[Predicate] = []
        self.degrees = np.zeros((0, len(objective)), np.float32)
        self.add_factors(range(len(objective.factors)))

    def renew(self, position: int) -> None:
        """Takes up a factor's predicates again, after its direction has changed."""
        kept = [at for at, predicate in enumerate(self.predicates) if predicate.factor != position]
        self.predicates, self.degrees = [self.predicates[at] for at in kept], self.degrees[kept]
        self.add_factors([position])

    def add_factors(self, positions: Iterable[int]) -> None:
        factors = self._objective.factors
        new = [predicate for at in positions for predicate in self._objective.directions.predicates(at)]
        if new:
            self.predicates += new
            self.degrees = np.vstack([self.degrees, *(factors[each.factor].degree(each) for each in new)])


def grown(card: Scorecard, pool: PredicatePool, most_added: int, conditions: int) -> Scorecard:
    """The scorecard with more premises, or the same object if no candidate is worth adding."""
    candidates = _shortlist(card, pool, _parents(card, conditions - 1))
    added = _forward_selection(card, candidates, most_added) if candidates else []
    return card.with_premises(added) if added else card


def with_parts(card: Scorecard) -> Scorecard:
    """Also with each interaction less one clause, so that every clause must show what it adds."""
    parts = (part for each in card.premises[1:] for part in combinations(each, len(each) - 1))
    new = [part for part in parts if _is_new(part, card) and card.objective.directions.of_premise(part)]
    new = list({_unsigned(part): part for part in new}.values())
    return card.with_premises(new) if new else card


def _unsigned(premise: Premise) -> Premise:
    """Alone, a negation says nothing that the predicate and the intercept do not."""
    return premise if len(premise) != 1 else (Clause(premise[0].predicate),)


def _is_new(premise: Premise, card: Scorecard) -> bool:
    return _unsigned(premise) not in map(_unsigned, card.premises)


def _forward_selection(card: Scorecard, candidates: Sequence[Premise], most: int) -> list[Premise]:
    """Orthogonal least squares: each candidate is rated by what the rules before it cannot express.

    Nothing is refitted. Each choice extends the Cholesky factor of the Hessian by one row, and is
    projected out of the other candidates' G and H.
    """
    objective = card.objective
    degrees = np.array([objective.degree(premise) for premise in candidates])
    ridge = np.array([objective.precision(premise) for premise in candidates])
    gradients, unexplained, projections = card.beside_its_rules(degrees)
    hessians = ridge + unexplained
    signs = np.array([objective.directions.of_premise(premise) for premise in candidates])
    penalties = NEW_RULE_DISCOUNT * np.array(
        [objective.evidence.to_join(each, card.premises) for each in candidates]
    )

    added: list[Premise] = []
    while len(added) < most:
        gains = np.maximum(gradients * signs, 0) ** 2 / hessians / 2 - penalties
        best = int(gains.argmax())
        if gains[best] <= 0:
            break
        penalties[best] = np.inf  # each candidate is considered once
        ramps = Counter(ramp.factor for ramp in ramps_in([*card.premises, *added, candidates[best]]))
        if any(ramps[clause.predicate.factor] > MOST_TERMS for clause in candidates[best]):
            continue
        added.append(candidates[best])
        norm = hessians[best] ** 0.5
        overlap = (degrees @ (degrees[best] * card.row_hessians) - projections[:, best] @ projections) / norm
        gradients -= overlap * gradients[best] / norm
        hessians = np.maximum(hessians - overlap**2, ridge)
        projections = np.vstack([projections, overlap])
    return added


def _parents(card: Scorecard, longest: int) -> list[Premise]:
    """The empty premise, then the parts of the strongest rules, each also with its clauses negated."""
    hessian = card.hessian
    wald = card.points**2 * (hessian.diagonal() - hessian[0] ** 2 / hessian[0, 0])  # given the intercept
    parents: dict[Premise, None] = {(): None}  # an ordered set
    for position in np.argsort(-wald):
        if len(parents) >= MOST_PARENTS or wald[position] < LEAST_PARENT_WALD:
            break
        for length in range(1, longest + 1):
            for part in combinations(card.premises[position], length):
                parents[part] = None
                parents[tuple(Clause(predicate, not negated) for predicate, negated in part)] = None
    return list(parents)


def _shortlist(card: Scorecard, pool: PredicatePool, parents: Sequence[Premise]) -> list[Premise]:
    """The new premises that the screen rates best, with one predicate for each parent and factor."""
    predicates, gains = _screen(card, pool, parents)
    best = _best_of_each_factor(gains, predicates)
    gains = np.take_along_axis(gains, best, axis=1)  # by parent and factor
    interactions = gains[1:]  # a view, without the empty parent
    rank_among_siblings = np.argsort(np.argsort(-interactions))
    interactions[rank_among_siblings >= CHILDREN_PER_PARENT] = 0

    found, directions = [], card.objective.directions
    leaders = np.argsort(-gains, axis=None)[:SHORTLIST]
    for row, column in zip(*np.unravel_index(leaders, gains.shape), strict=True):
        parent, clause = parents[row], Clause(predicates[best[row, column]])
        if gains[row, column] > 0:
            is_opposed = bool(parent) and directions.of_clause(parent[0]) != directions.of_clause(clause)
            found.append(tuple(sorted((*parent, clause._replace(negated=is_opposed)))))
    return [each for each in dict.fromkeys(found) if _is_new(each, card) and directions.of_premise(each)]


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
    sums = [
        centred_sums(parent_degrees, degrees, card.residuals, card.row_hessians)
        for degrees in (pool.degrees, tuned_degrees)  # apart, since the pool is too large to copy
    ]
    gradients, hessians = map(np.hstack, zip(*sums, strict=True))
    signs = np.array([objective.directions.of_clause(Clause(predicate)) for predicate in predicates])
    gains = np.maximum(gradients * signs, 0) ** 2 / (hessians + ridge) / 2
    gains -= SCREEN_DISCOUNT * np.add.outer(
        [objective.evidence.for_length(len(parent) + 1) for parent in parents],
        [objective.evidence.for_shape(predicate) for predicate in predicates],
    )
    factors = np.array([predicate.factor for predicate in predicates])
    for row, parent in zip(gains, parents, strict=True):  # a rule tests each factor once
        for clause in parent:
            row[factors == clause.predicate.factor] = 0
    return predicates, gains


def _best_of_each_factor(gains: Array, predicates: Sequence[Predicate]) -> Array:
    """For each parent and factor, the position of the predicate that gains most."""
    factors = np.array([predicate.factor for predicate in predicates])
    groups = [np.flatnonzero(factors == factor) for factor in np.unique(factors)]
    return np.column_stack([group[gains[:, group].argmax(axis=1)] for group in groups])
