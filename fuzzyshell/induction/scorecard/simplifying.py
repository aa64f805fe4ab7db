"""Merging what a reader would take for the same thing said twice."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fuzzyshell.candidates.predicates import Clause, Predicate, graded_set, ramps_in
from fuzzyshell.induction.scorecard.breakpoints import with_moves
from fuzzyshell.induction.scorecard.card import Scorecard

TERM_PENALTY = 1  # the log likelihood that a term must add, beside one that touches it


def tabulated(card: Scorecard) -> Scorecard:
    """The scorecard with one graded set in place of several rules on the same unordered categories."""
    for position, factor in enumerate(card.objective.factors):
        own = {
            at: premise[0].predicate
            for at, premise in enumerate(card.premises)
            if len(premise) == 1 and premise[0].predicate[:2] in ((position, "among"), (position, "graded"))
        }
        if len(own) < 2 or factor.has_unlisted:
            continue
        totals = sum(card.points[at] * factor.by_category(predicate) for at, predicate in own.items())
        table = graded_set(position, np.append(totals - np.min(totals), 0))
        kept = [at for at in range(len(card.premises)) if at not in own]
        points = np.append(card.points[kept], np.ptp(totals))
        points[0] += np.min(totals)
        card = Scorecard(
            card.objective, [*(card.premises[at] for at in kept), (Clause(table),)], points
        ).fit()
    return card


def shared(card: Scorecard) -> Scorecard:
    """The scorecard with one ramp in place of two that overlap or meet, wherever that costs little."""
    refused = set()
    while pairs := [pair for pair in _overlapping_ramps(card) if pair not in refused]:
        best = min(_merged(card, *pairs[0]), key=lambda trial: trial.penalised_cost)
        if best.penalised_cost < card.penalised_cost + TERM_PENALTY * card.objective.worth:
            card = best
        else:
            refused.add(pairs[0])
    return card


def _overlapping_ramps(card: Scorecard) -> Iterator[tuple[Predicate, Predicate]]:
    """The pairs of ramps that overlap or meet on one factor, and act in one direction."""
    sign = card.objective.directions.of_clause
    for one, other in combinations(ramps_in(card.premises), 2):
        starts, ends = zip(one.values, other.values, strict=True)
        if (
            one.factor == other.factor
            and max(starts) <= min(ends)
            and sign(Clause(one)) == sign(Clause(other))
        ):
            yield one, other


def _merged(card: Scorecard, one: Predicate, other: Predicate) -> Iterator[Scorecard]:
    """With each likely ramp in place of both: either of them, their average, or one across both."""
    starts, ends = zip(one.values, other.values, strict=True)
    for values in (one.values, other.values, (sum(starts) / 2, sum(ends) / 2), (min(starts), max(ends))):
        ramp = one._replace(values=values)
        yield with_moves(card, {one: ramp, other: ramp}, card.points).fit()
