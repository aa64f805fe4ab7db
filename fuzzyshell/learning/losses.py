"""How far results are from the target: row by row for a fit, and as means for a written file."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import Cases, outcome_range
from fuzzyshell.datasets.odds import Odds
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Output
from fuzzyshell.optimisation.logistic import logistic_derivatives, logistic_loss
from fuzzyshell.rulebase import RuleBase

SMALLEST_PROBABILITY = 1e-15  # so that one sure mistake does not make the log loss infinite
ROUNDING = 1e-12  # the share by which two equal sums may differ
SMALLEST_HESSIAN = 1e-6  # of the log loss, far out in its tails, where a Newton step would be endless
# In units. Only a greater error leads a row back into the range: noise must not pull in those at its end.
NOISE_AT_END = 0.75


class Loss(NamedTuple):
    """Log loss where the output gives `odds`, and otherwise half the squared error in the target's `unit`.

    It takes raw values: what the rules give before clamping. For a probability they are log odds.
    """

    output: Output
    unit: float
    odds: Odds | None

    @property
    def title(self) -> str:
        return "log loss" if self.odds else "squared error"

    def of(self, raw: Array, target: Array, is_leaky: bool = False) -> Array:
        """Each row's loss. It is infinite where there is no value.

        Past an end of the range the value is clamped, so the loss is flat. A leaky loss goes on growing
        there, to lead the row back, but only as a logarithm, so that one wild row cannot take over the fit.
        """
        with np.errstate(all="ignore"):
            values = self.clamped(raw)
            if self.odds:
                losses = logistic_loss(self.odds.log_odds(values), self._chances(target))
            else:
                losses = 0.5 * ((values - target) / self.unit) ** 2
            if is_leaky and len(past := np.flatnonzero(values != raw)):
                excess = (raw[past] - values[past]) / self.unit
                leak = self._leak(self._derivatives_within(values[past], target[past])[0], excess)
                losses[past] += np.abs(leak) * self.unit * np.log1p(np.abs(excess))
        return np.where(np.isnan(losses), np.inf, losses)

    def derivatives(self, raw: Array, target: Array, weights: Array) -> tuple[Array, Array]:
        """The first and second derivatives of each row's weighted leaky loss along its raw value.

        Past the range, the second derivative is chosen so that a Newton step goes the whole way back.
        """
        values = self.clamped(raw)
        first, second = self._derivatives_within(values, target)
        if len(past := np.flatnonzero(values != raw)):
            excess, at_end = raw[past] - values[past], first[past]
            first[past] = self._leak(at_end, excess) / (1 + np.abs(excess) / self.unit)
            second[past] = np.abs(first[past]) / (np.abs(at_end) / second[past] + np.abs(excess))
        return np.nan_to_num(weights * first), np.nan_to_num(weights * second)

    def clamped(self, raw: Array) -> Array:
        output = self.output
        is_clamped = output.outside != "allow" and not output.probability and not output.categories
        return raw.clip(*output.range) if output.range and is_clamped else raw

    def beside_target(self, raw: Array, target: Array) -> tuple[Array, Array]:
        """What is predicted and what is actual, on one scale: chances of a yes, or the output's own."""
        values = self.clamped(raw)
        return (self.odds.chances(values), self._chances(target)) if self.odds else (values, target)

    def mean(self, losses: Array, weights: Array) -> float:
        """The mean of rows' losses as people know it: the log loss, or the RMSE."""
        mean = float(np.average(losses, weights=weights))
        return mean if self.odds else (2 * mean) ** 0.5 * self.unit

    def _leak(self, at_end: Array, excess: Array) -> Array:
        """What remains of the derivative at the end of the range, just past it."""
        return np.sign(excess) * (at_end * np.sign(excess) - NOISE_AT_END / self.unit).clip(0)

    def _chances(self, target: Array) -> Array:
        if self.output.categories:  # the raw values are the log odds of each row's own class
            return np.ones(len(target))
        no, yes = outcome_range(self.output)
        return (target - no) / (yes - no)

    def _derivatives_within(self, values: Array, target: Array) -> tuple[Array, Array]:
        if not self.odds:
            return (values - target) / self.unit**2, np.full(len(values), self.unit**-2)
        first, second = logistic_derivatives(self.odds.log_odds(values), self._chances(target))
        return first / self.odds.points, second.clip(SMALLEST_HESSIAN) / self.odds.points**2


class MeanLosses(NamedTuple):
    """Weighted means over the rows. As tuples they sort by the loss that is fitted."""

    fitted: float  # log loss, or squared error; for a category, the share of wrong rows
    squared: float  # the Brier score, or the square of the RMSE

    def are_no_worse_than(self, other: MeanLosses) -> bool:
        return all(mine <= theirs * (1 + ROUNDING) for mine, theirs in zip(self, other, strict=True))


def mean_losses(rules: RuleBase, output: Output, cases: Cases) -> MeanLosses:
    """The losses of the file as it scores. They are infinite if it refuses a row, so refusing never pays."""
    values = cases.scored(rules)[output.name].measure
    if np.isnan(values).any():
        return MeanLosses(np.inf, np.inf)
    if output.categories:
        losses = squares = values != cases.target
    elif cases.odds or output.probability:
        predicted = cases.odds.chances(values) if cases.odds else values
        actual = cases.chances(output)
        log_yes, log_no = (np.log(each.clip(SMALLEST_PROBABILITY)) for each in (predicted, 1 - predicted))
        losses, squares = -(actual * log_yes + (1 - actual) * log_no), (predicted - actual) ** 2
    else:
        predicted = values.clip(*outcome_range(output)) if cases.is_binary else values
        losses, squares = (values - cases.target) ** 2, (predicted - cases.target) ** 2
    return MeanLosses(*(float(np.average(each, weights=cases.weights)) for each in (losses, squares)))
