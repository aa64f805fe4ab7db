"""Tuning the ends of all the ramps together with the points, by Levenberg-Marquardt, and rounding them.

A breakpoint is tuned as a rank from 0 to 1 among its factor's values, so every factor has the same scale.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import groupby

import numpy as np

from fuzzyshell.candidates.predicates import (
    NARROWEST,
    ROUGHNESS,
    Clause,
    Predicate,
    Premise,
    RiskFactor,
    ramps_in,
)
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Scorecard, weighted_gram
from fuzzyshell.optimisation.levenberg_marquardt import LevenbergMarquardt, Trial

TUNING_STEPS = 2  # the search tunes again in every round, so each need not converge
REFIT_STEPS = 2  # of Newton's method, on points that have moved with the breakpoints already
ATTEMPTS, DAMPING_GROWTH = 3, 5  # if three dampings fail, the breakpoints are as good as the noise allows
FEWEST_VALUES = 4  # on a factor's grid; with fewer, a breakpoint has nowhere to go

# A breakpoint is damped by BASE_DAMPING + NARROW_DAMPING / width², where width is its ramp's, in ranks.
BASE_DAMPING = 100  # with little evidence, a breakpoint moves by a tenth of the ranks or less
NARROW_DAMPING = 2  # the linear approximation holds only for moves that are small beside the ramp
LONGEST_MOVE = 0.4  # of the ramp's width in one step, so that its ends cannot cross
OUTERMOST_RANK = 0.001  # no breakpoint is moved farther out, among the outliers

# The derivative of a value by its rank is a central difference.
RANK_STEP = 0.02  # wide enough to smooth over tied values
RANK_STEP_SHARE, LEAST_RANK_STEP = 0.25, 1e-6  # but at most this share of a narrow ramp, and never 0
STEEPEST = 1e4  # a bound on the derivative next to an outlier


def tuned(card: Scorecard, steps: int = TUNING_STEPS) -> Scorecard:
    """The scorecard after that many steps on its breakpoints and points."""
    card = with_moves(card, _untangled(ramps_in(card.premises)), card.points).fit(REFIT_STEPS)
    for _ in range(steps):
        better = _step(card)
        if better is None:
            break
        card = better
    return card.fit(REFIT_STEPS)


def rounded(card: Scorecard) -> Scorecard:
    """The scorecard with round breakpoints, and its points fitted again."""
    factors = card.objective.factors
    card = with_moves(card, _untangled(ramps_in(card.premises)), card.points)
    within_side = card.objective.directions.within_side
    moves = {ramp: within_side(ramp, factors[ramp.factor].rounded(ramp)) for ramp in ramps_in(card.premises)}
    card = with_moves(card, moves, card.points)
    return with_moves(card, _untangled(ramps_in(card.premises), halfway=False), card.points).fit()


def _untangled(ramps: list[Predicate], halfway: bool = True) -> dict[Predicate, Predicate]:
    """Moves that leave no two ramps overlapping, so that `very_high` starts where `high` is fully true.

    Two that overlap come to meet halfway, or else at the end of the lower. One with no room left joins that.
    """
    moves: dict[Predicate, Predicate] = {}
    for _, group in groupby(sorted(set(ramps)), key=lambda ramp: ramp.factor):
        own = list(group)
        starts, ends = (sorted(each) for each in zip(*(ramp.values for ramp in own), strict=True))
        values = (-math.inf, -math.inf)
        for ramp, start, end, following in zip(own, starts, ends, [*starts[1:], math.inf], strict=True):
            low, high = max(start, values[1]), min(end, (end + following) / 2) if halfway else end
            values = (low, high) if low < high else values
            moves[ramp] = ramp._replace(values=values)
    return moves


def with_moves(card: Scorecard, moves: Mapping[Predicate, Predicate], points: Array) -> Scorecard:
    """With some predicates replaced. Premises that become equal are merged."""
    moves = dict(moves)
    alike: dict[Predicate, Predicate] = {}  # ramps that have come to the same place are one
    for ramp in ramps_in(card.premises):
        new = moves.get(ramp, ramp)
        moves[ramp] = alike.setdefault(new._replace(is_base=False), new)
    merged: dict[Premise, float] = {}
    for premise, value in zip(card.premises, points, strict=True):
        moved = tuple(sorted(Clause(moves.get(each, each), negated) for each, negated in premise))
        if len(moved) == 1 and moved[0].negated:  # 1 - x is the intercept less x
            merged[()] += value
            moved, value = (Clause(moved[0].predicate),), -value
        merged[moved] = merged.get(moved, 0) + value
    return Scorecard(card.objective, list(merged), np.array(list(merged.values())))


def _step(card: Scorecard) -> Scorecard | None:
    """A better scorecard, if there is one. The parameters are the points, then each ramp's two ranks."""
    factors, count = card.objective.factors, len(card.points)
    ramps = [ramp for ramp in ramps_in(card.premises) if len(factors[ramp.factor].grid) >= FEWEST_VALUES]
    if not ramps:
        return None
    ranks = np.array([factors[ramp.factor].rank(ramp.values) for ramp in ramps])
    widths = np.diff(ranks).clip(NARROWEST)
    jacobian = _jacobian(card, ramps, ranks)
    residuals, row_hessians = card.objective.derivatives(card.scores)
    prior_gradient = np.append(card.ridge * card.points, _prior_gradient(card, ramps, widths))
    downhill = jacobian @ residuals - prior_gradient
    hessian = weighted_gram(jacobian, row_hessians)

    def attempt(damping: float) -> Trial[Scorecard]:
        of_ramps = damping * (BASE_DAMPING + NARROW_DAMPING / widths**2)
        step = np.linalg.solve(hessian + np.diag(np.append(card.ridge, np.repeat(of_ramps, 2))), downhill)
        shifts = step[count:].reshape(-1, 2).clip(-LONGEST_MOVE * widths, LONGEST_MOVE * widths)
        moves = {
            ramp: card.objective.directions.within_side(
                ramp, _shifted(factors[ramp.factor], ramp, rank, shift)
            )
            for ramp, rank, shift in zip(ramps, ranks, shifts, strict=True)
        }
        untangled = _untangled(list(moves.values()))
        moves = {ramp: untangled[new] for ramp, new in moves.items()}
        moved = with_moves(card, moves, card.points + step[:count])
        return Trial(moved, moved.cost)

    better = LevenbergMarquardt(ATTEMPTS, DAMPING_GROWTH).step(card.cost, attempt)
    return better.point if better else None


def _jacobian(card: Scorecard, ramps: list[Predicate], ranks: Array) -> Array:
    """The derivatives of the rows' scores by each parameter."""
    objective = card.objective
    gradient_by_degree = {ramp: np.zeros(len(objective), np.float32) for ramp in ramps}
    for premise, points in zip(card.premises, card.points.tolist(), strict=True):
        for at, (predicate, negated) in enumerate(premise):
            if predicate in gradient_by_degree:
                other_clauses = objective.degree(premise[:at] + premise[at + 1 :])
                gradient_by_degree[predicate] += (-points if negated else points) * other_clauses

    derivatives = [*card.degrees]
    for ramp, ends in zip(ramps, ranks, strict=True):
        factor, degree = objective.factors[ramp.factor], objective.degree((Clause(ramp),))
        step = min(RANK_STEP, RANK_STEP_SHARE * (ends[1] - ends[0])) + LEAST_RANK_STEP
        # How far each end moves, in lengths of the ramp, for a unit of rank.
        rates = (factor.value_at(ends + step) - factor.value_at(ends - step)) / (
            2 * step * np.ptp(ramp.values)
        )
        low_rate, high_rate = rates.clip(0, STEEPEST).tolist()
        on_slope = np.where((degree > 0) & (degree < 1), gradient_by_degree[ramp], 0)
        # A ramp's degree d has the slopes d - 1 and -d by its two ends, in lengths of the ramp.
        derivatives += [on_slope * (degree - 1) * low_rate, on_slope * degree * -high_rate]
    return np.array(derivatives)


def _prior_gradient(card: Scorecard, ramps: list[Predicate], widths: Array) -> Array:
    """The derivatives of the prior's cost by each ramp's two ranks. A wider ramp is less rough."""
    gradient_by_roughness = dict.fromkeys(ramps, 0.0)
    for premise, points, ridge in zip(card.premises, card.points.tolist(), card.ridge, strict=True):
        roughness = sum(card.objective.roughness(clause.predicate) for clause in premise)
        for predicate, _ in premise:
            if predicate in gradient_by_roughness:
                gradient_by_roughness[predicate] += ridge * points**2 / 2 / (1 + roughness)
    # Roughness goes as ROUGHNESS / sqrt(width), whose slope is -ROUGHNESS * width^-1.5 / 2.
    gradient_by_width = (
        -np.array(list(gradient_by_roughness.values()))[:, None] * ROUGHNESS * widths**-1.5 / 2
    )
    return np.hstack([-gradient_by_width, gradient_by_width])


def _shifted(factor: RiskFactor, ramp: Predicate, ranks: Array, shifts: Array) -> Predicate:
    reached = (ranks + shifts).clip(min(OUTERMOST_RANK, ranks[0]), max(1 - OUTERMOST_RANK, ranks[1]))
    low, high = np.where(reached == ranks, ramp.values, factor.value_at(reached)).tolist()
    return ramp._replace(values=(low, high)) if low < high else ramp
