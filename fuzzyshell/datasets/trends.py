"""How the target moves along a column on its own: up, down, with one turn, or in no order at all.

The column's values are put in bins, and each shape is fitted to the bins' means by isotonic regression.
Evidence is in units of log likelihood, in the normal approximation: half a chi-squared statistic.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import chdtri as chi_squared_for_tail

from fuzzyshell.graph.primitives import Array

# Twentieths, and finer in the tails, where risk gathers.
BIN_QUANTILES = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
FEWEST_IN_BIN = 15  # rows; the normal approximation fails for fewer
NEIGHBOUR_SHARE = 0.15  # of the rows on each side of a value, with which it is compared
CLEAR_CORRELATION = 2  # standard errors, from which the rank correlation settles the direction

# A turn needs both: evidence that chance almost never gives, and a real share of the column's whole effect.
TURN_EVIDENCE, TURN_SHARE = 10, 0.1
SUGGESTED_TURN = 3  # evidence that is worth a second look, beside other columns
# Values have no order if they leave every shape with one turn by this much, beyond chance and as a share.
DISORDER_CHANCE, DISORDER_SHARE = 1e-4, 0.25


class Trend(NamedTuple):
    """Whether the target rises with a column on the whole, and the value at which it turns, if it does."""

    rises: bool
    turn: float | None = None
    rises_after_turn: bool = False
    is_clear: bool = True  # whether the rows show any direction beyond doubt
    suggested: tuple[float, bool] | None = None  # a turn with less evidence, and whether it rises after it

    def sign_between(self, low: float, high: float) -> int:
        """1 if the target rises all the way between these values, -1 if it falls, and 0 if it turns."""
        if self.turn is None:
            return 1 if self.rises else -1
        after = 1 if self.rises_after_turn else -1
        return after if low >= self.turn else -after if high <= self.turn else 0


class _Bins(NamedTuple):
    medians: Array  # of the column
    means: Array  # of the standardised target
    weights: Array

    def evidence(self, rises: bool, part: slice = slice(None)) -> float:
        """What a monotone fit to these bins gains over the overall mean."""
        fitted = isotonic_regression(self.means[part], weights=self.weights[part], increasing=rises).x
        return float(self.weights[part] @ fitted**2 / 2)

    def best_turn(self) -> tuple[float, float, bool]:
        """Unimodal regression: its evidence, the value at its peak or trough, and whether it ends rising."""
        evidence, split, rises = max(
            (self.evidence(not rises, slice(split)) + self.evidence(rises, slice(split, None)), split, rises)
            for split in range(1, len(self.means))
            for rises in (False, True)
        )
        is_before = (self.means[split - 1] < self.means[split]) == rises
        return evidence, float(self.medians[split - is_before]), rises


def effective_weights(weights: Array) -> Array:
    """Weights that add up to Kish's effective sample size: unequal ones carry less evidence."""
    weights = weights / weights.max()
    return weights * weights.sum() / (weights @ weights)


def trend_of(values: Array, target: Array, weights: Array) -> Trend:
    """The trend of the target along these values. The weights add up to the effective number of rows."""
    bins = _binned(values, target, weights, BIN_QUANTILES)
    if len(bins.means) < 2:
        return Trend(bool(len(values) and (values - values.mean()) * weights @ target > 0))
    ranks = bins.weights.cumsum() - bins.weights / 2
    ranks -= np.average(ranks, weights=bins.weights)
    correlation = bins.weights * ranks @ bins.means / np.sqrt(bins.weights @ ranks**2)  # in standard errors
    rising, falling = bins.evidence(True), bins.evidence(False)
    rises = bool(correlation > 0 if abs(correlation) > CLEAR_CORRELATION else rising > falling)
    turning, turn, rises_after = bins.best_turn()
    gain = turning - (rising if rises else falling)
    if gain > max(TURN_EVIDENCE, TURN_SHARE * turning):
        return Trend(rises, turn, rises_after)
    is_clear = abs(correlation) > CLEAR_CORRELATION or max(rising, falling) > TURN_EVIDENCE
    return Trend(rises, is_clear=is_clear, suggested=(turn, rises_after) if gain > SUGGESTED_TURN else None)


def stands_apart(value: float, values: Array, target: Array, weights: Array) -> bool:
    """Whether the target at this one value is clearly not where the values beside it would put it."""
    order = np.argsort(values, kind="stable")
    first, last = values[order].searchsorted(value), values[order].searchsorted(value, "right")
    reach = int(NEIGHBOUR_SHARE * len(values))
    own, before, after = order[first:last], order[max(first - reach, 0) : first], order[last : last + reach]
    steps = [_step(own, side, target, weights) for side in (before, after) if len(side) >= FEWEST_IN_BIN]
    signs = [1, -1]
    if len(steps) == 1:  # at the end of a column, only a step against the trend of the other values counts
        rises = trend_of(*(np.delete(each, own) for each in (values, target, weights))).rises
        signs = [1 if rises == (len(before) < len(after)) else -1]
    return any(min((sign * step for step in steps), default=0) > np.sqrt(2 * TURN_EVIDENCE) for sign in signs)


def _step(rows: Array, others: Array, target: Array, weights: Array) -> float:
    """How much higher the target is in these rows than in the others, in standard errors."""
    one, other = (np.average(target[each], weights=weights[each]) for each in (rows, others))
    variance = target[np.append(rows, others)].var() * (1 / weights[rows].sum() + 1 / weights[others].sum())
    return float((one - other) / np.sqrt(variance)) if variance else 0.0


def has_no_order(values: Array, target: Array, weights: Array) -> bool:
    """Whether the target jumps up and down from each of a few values to the next, as it does along codes."""
    bins = _binned(values, target, weights, None)
    if len(bins.means) < 4:  # any three fit one turn
        return False
    whole = bins.weights @ bins.means**2 / 2
    by_chance = chi_squared_for_tail(len(bins.means) - 3, DISORDER_CHANCE) / 2
    return bool(whole - bins.best_turn()[0] > max(by_chance, DISORDER_SHARE * whole))


def _binned(values: Array, target: Array, weights: Array, quantiles: Array | None) -> _Bins:
    """Bins that end at the quantiles, or one for each value. A small bin joins the next."""
    if not len(values) or not np.ptp(target):
        return _Bins(*np.zeros((3, 0)))
    order = np.argsort(values, kind="stable")
    values, target, weights = values[order], target[order], weights[order]
    edges = np.unique(values if quantiles is None else values[(quantiles * len(values)).astype(np.intp)])
    starts = [0]
    for start in np.union1d(values.searchsorted(edges), values.searchsorted(edges, "right")).tolist():
        if min(start - starts[-1], len(values) - start) >= FEWEST_IN_BIN:
            starts.append(start)
    centred = target - np.average(target, weights=weights)
    standardised = centred / np.sqrt(np.average(centred**2, weights=weights))
    totals = np.add.reduceat(weights, starts)
    middles = (np.array(starts) + [*starts[1:], len(values)]) // 2
    return _Bins(values[middles], np.add.reduceat(weights * standardised, starts) / totals, totals)
