"""The direction in which each factor may act: the one that it shows on its own, or that the user requires.

Every clause is thus for or against the target. A rule joins only clauses of one side, and its points have
their sign. So no two rules cancel, and the output is monotone in each factor that has no turn.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from fuzzyshell.candidates.predicates import Clause, Predicate, Premise, RiskFactor
from fuzzyshell.candidates.wording import is_usual
from fuzzyshell.datasets.trends import Trend, trend_of
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import variables_in

if TYPE_CHECKING:
    from fuzzyshell.induction.scorecard.objective import Objective

LEAST_CONTRAST = 1  # standard errors by which a rule's own rows must differ from the rest, in its direction
INTERACTION_CONTRAST = 3  # the same for several conditions, of which so many more are tried
TURN_CONTRAST = 6  # and if one of them lies beyond a turn, which makes the rule hard to believe
LEAST_SUPPORT = 5  # rows and groups for which a rule holds, and likewise for which it does not


class Directions:
    """The sign, 1 or -1, that the points of a clause or a premise must have. 0 forbids it."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._groups = objective, objective.groups
        self.trends: dict[str, Trend] = {}  # by variable
        self._contrasts: dict[Premise, float] = {}

    def trend(self, factor: RiskFactor) -> Trend:
        name = factor.variable.name
        if name not in self.trends:
            self.trends[name] = self._shown_by(factor) if factor.rises is None else Trend(factor.rises)
        return self.trends[name]

    def _shown_by(self, factor: RiskFactor) -> Trend:
        known = factor.is_known
        trend = trend_of(factor.values[known], self._objective.target[known], self._objective.weights[known])
        if trend.turn is None:
            return trend
        return trend._replace(turn=factor.round_near(trend.turn))

    def predicates(self, position: int) -> list[Predicate]:
        """The factor's predicates that have a direction. A ramp across a turn is parted there."""
        factor = self._objective.factors[position]
        found = []
        for predicate in self._objective.predicates(position):
            turn = self.trend(factor).turn if predicate.kind == "ramp" else None
            if turn is not None and predicate.values[0] < turn < predicate.values[1]:
                low, high = predicate.values
                found += [predicate._replace(values=ends) for ends in ((low, turn), (turn, high))]
            else:
                found.append(predicate)
        return [each for each in dict.fromkeys(found) if self.of_clause(Clause(each))]

    def within_side(self, old: Predicate, new: Predicate) -> Predicate:
        """A ramp that has moved, stopped where it would cross its factor's turn."""
        turn = self.trend(self._objective.factors[old.factor]).turn
        if turn is None:
            return new
        low, high = (np.maximum if old.values[0] >= turn else np.minimum)(new.values, turn).tolist()
        return new._replace(values=(low, high)) if low < high else old

    def on_main_side(self, ramp: Predicate) -> Predicate:
        """The part of a ramp on the side of a turn where its factor has its overall direction, if any."""
        trend = self.trend(self._objective.factors[ramp.factor])
        clip = np.maximum if trend.rises == trend.rises_after_turn else np.minimum
        low, high = clip(ramp.values, trend.turn or 0).tolist()
        return ramp._replace(values=(low, high)) if low < high else ramp

    def of_clause(self, clause: Clause) -> int:
        predicate, negated = clause
        factor = self._objective.factors[predicate.factor]
        if predicate.kind == "ramp":
            sign = self.trend(factor).sign_between(*predicate.values)
        elif predicate.kind == "among" and factor.rises is not None:  # a yes or no
            sign = 1 if factor.rises else -1
        else:
            contrast = self.contrast((Clause(predicate),))
            sign = int(np.sign(contrast)) if abs(contrast) > LEAST_CONTRAST else 0
        return -sign if negated else sign

    def of_premise(self, premise: Premise) -> int:
        """The sign that all its clauses have, if its own rows bear that out."""
        signs = {self.of_clause(clause) for clause in premise}
        if len(signs) != 1:
            return 0
        sign = signs.pop()
        if self.is_required(premise):
            return sign
        if len(premise) > 1:
            turns = any(self.is_beyond_turn(clause.predicate) for clause in premise)
            is_shown = sign * self.contrast(premise) > (TURN_CONTRAST if turns else INTERACTION_CONTRAST)
            # One that holds for most rows says "a or b" of the others, where a reader expects two rules.
            return sign if is_shown and not is_usual(self._objective.degree(premise)) else 0
        is_shown = sign * self.contrast(premise) > LEAST_CONTRAST
        if not is_shown and (side := self.side_of_turn(premise[0].predicate)) is not None:
            # Beyond a turn, the rows need only differ from those between them and the turn.
            is_shown = (
                sign * self._score_test(premise, side) > LEAST_CONTRAST
                and sign * self.contrast(premise) > -LEAST_CONTRAST
            )
        return sign if is_shown else 0

    def side_of_turn(self, predicate: Predicate) -> Array | None:
        """For a ramp of a factor that turns, which rows lie on its side of the turn."""
        factor = self._objective.factors[predicate.factor]
        if predicate.kind != "ramp" or (turn := self.trend(factor).turn) is None:
            return None
        return factor.is_known & (
            factor.values >= turn if predicate.values[0] >= turn else factor.values <= turn
        )

    def is_required(self, premise: Premise) -> bool:
        """Whether it is the user who gave it its direction, and not the rows."""
        predicate = premise[0].predicate
        is_set = self._objective.factors[predicate.factor].rises is not None
        return len(premise) == 1 and is_set and predicate.kind in ("ramp", "among")

    def contrast(self, premise: Premise) -> float:
        """How much higher the target is where the premise holds than elsewhere, in standard errors."""
        if premise not in self._contrasts:
            self._contrasts[premise] = self._score_test(premise, slice(None))
        return self._contrasts[premise]

    def _score_test(self, premise: Premise, rows: Array | slice) -> float:
        objective = self._objective
        degrees, target, weights = (
            objective.degree(premise)[rows],
            objective.target[rows],
            objective.weights[rows],
        )
        if not LEAST_SUPPORT <= degrees.sum() <= len(degrees) - LEAST_SUPPORT:
            return 0
        if self._groups is not None and _support_in_groups(degrees, self._groups[rows]) < LEAST_SUPPORT:
            return 0
        centred, deviations = (each - weights @ each / weights.sum() for each in (degrees, target))
        # The plain variance is too small for a few rows with a rare outcome, and the robust one for a few
        # rows without it.
        squares = weights * centred**2
        variance = max(squares.sum() * (weights @ deviations**2) / weights.sum(), squares @ deviations**2)
        return float(weights * centred @ deviations / variance**0.5) if variance > 0 else 0

    def is_beyond_turn(self, predicate: Predicate) -> bool:
        """Whether it is a ramp that acts against its factor's overall direction."""
        if predicate.kind != "ramp":
            return False
        trend = self.trend(self._objective.factors[predicate.factor])
        return trend.sign_between(*predicate.values) == (-1 if trend.rises else 1)

    def may_oppose(self, first: RiskFactor, second: RiskFactor) -> bool:
        """Whether two inputs may act in opposite directions, as the parts of a ratio or a difference do."""
        one, other = self.trend(first), self.trend(second)
        if one.turn is not None or other.turn is not None:
            return False
        return one.rises != other.rises or not (one.is_clear and other.is_clear)

    def admit(self, let: RiskFactor) -> bool:
        """Whether a ratio or a difference agrees with its parts. It lends an unclear part its direction."""
        trend = self.trend(let)
        first, second = variables_in(let.variable)
        needed = {first: Trend(trend.rises), second: Trend(not trend.rises)}
        if trend.turn is not None or any(
            self.trends[name].is_clear and self.trends[name][:2] != needed[name][:2] for name in needed
        ):
            del self.trends[let.variable.name]
            return False
        self.trends |= needed | {let.variable.name: Trend(trend.rises)}  # none of the three may turn later
        return True


def _support_in_groups(degrees: Array, groups: Array) -> float:
    """The groups with such a row, or with another if fewer. One country's years say little of other ones."""
    highest = np.zeros((2, groups.max() + 1), degrees.dtype)
    np.maximum.at(highest[0], groups, degrees)
    np.maximum.at(highest[1], groups, 1 - degrees)
    return float(highest.sum(axis=1).min())
