"""Turns that a column only suggests on its own, and that the other rules bring out beyond doubt."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fuzzyshell.candidates.predicates import Clause, Premise, ramps_in
from fuzzyshell.datasets.trends import Trend
from fuzzyshell.induction.scorecard.breakpoints import with_moves
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.growing import PredicatePool

TURN_GAIN = 8  # in log likelihood, beside the other rules: four standard errors
RIDGE = 1  # a weak prior on its points, so that a handful of rows cannot make a turn


def with_confirmed_turns(card: Scorecard, pool: PredicatePool) -> Scorecard:
    """Allows each suggested turn beyond which some ramp gains much, and ends the other ramps there."""
    objective, directions = card.objective, card.objective.directions
    for position, factor in enumerate(objective.factors):
        plain = directions.trends.get(factor.variable.name)
        if plain is None or plain.suggested is None:
            continue
        turning = Trend(plain.rises, factor.round_near(plain.suggested[0]), plain.suggested[1])
        directions.trends[factor.variable.name] = turning
        sign = -1 if plain.rises else 1
        ramps = [(Clause(each),) for each in directions.predicates(position) if each.kind == "ramp"]
        against = [each for each in ramps if directions.of_premise(each) == sign]
        if not against or _best_gain(card, against, sign) < TURN_GAIN:
            directions.trends[factor.variable.name] = plain
            continue
        own = [ramp for ramp in ramps_in(card.premises) if ramp.factor == position]
        moves = {ramp: directions.on_main_side(ramp) for ramp in own}
        card = with_moves(card, moves, card.points).fit()
        pool.renew(position)
    return card


def _best_gain(card: Scorecard, premises: Sequence[Premise], sign: int) -> float:
    """The most log likelihood that one of them would add with points of that sign, by the score test."""
    gradients, unexplained, _ = card.beside_its_rules(np.array(list(map(card.objective.degree, premises))))
    return float(np.max(np.maximum(sign * gradients, 0) ** 2 / (unexplained + RIDGE) / 2))
