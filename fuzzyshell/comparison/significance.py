"""Intervals for figures, and tests of the differences between two models on the same rows.

A figure is kept with each row's influence on it. The spread of the influences gives its standard error, and
that of their differences a paired test. For AUC this is DeLong's test.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import stats

from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.metrics import Estimate


class Figure(NamedTuple):
    value: float
    influences: Array


class Difference(NamedTuple):
    """With its 95% confidence interval, and its two-sided p-value."""

    value: float
    low: float
    high: float
    p_value: float


def mean(values: Array, weights: Array) -> Figure:
    shares = weights / weights.sum()
    value = float(values @ shares)
    return Figure(value, shares * (values - value) * (len(values) / max(len(values) - 1, 1)) ** 0.5)


def root_mean(values: Array, weights: Array) -> Figure:
    square = mean(values, weights)
    return Figure(square.value**0.5, square.influences / (2 * square.value**0.5 or 1))


def auc(scores: Array, outcomes: Array, weights: Array) -> Figure:
    level, influences = np.unique(scores, return_inverse=True)[1], np.empty(len(scores))
    for own in (outcomes == 0, outcomes == 1):
        others = np.bincount(level, weights * ~own) / weights[~own].sum()
        beaten = (others.cumsum() - others / 2)[level[own]]
        value, influences[own] = mean(np.where(outcomes[own] == 1, beaten, 1 - beaten), weights[own])
    return Figure(value, influences)


class Sampling:
    """How the rows were drawn: one by one, or in whole groups."""

    def __init__(self, rows: int, groups: Array | None = None) -> None:
        self._groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        self._count = rows if self._groups is None else int(self._groups.max()) + 1
        self._law = stats.norm() if groups is None else stats.t(self._count - 1)

    def error(self, influences: Array) -> float:
        if self._groups is None:
            return float(np.linalg.norm(influences))
        return float(
            np.linalg.norm(np.bincount(self._groups, influences)) * (self._count / (self._count - 1)) ** 0.5
        )

    def estimate(self, figure: Figure, highest: float = np.inf) -> Estimate:
        reach = float(self._law.ppf(0.975)) * self.error(figure.influences)
        return Estimate(figure.value, max(figure.value - reach, 0.0), min(figure.value + reach, highest))

    def paired(self, first: Figure, second: Figure) -> Difference:
        return self._difference(first.value - second.value, self.error(first.influences - second.influences))

    def two_proportions(self, first: Figure, second: Figure) -> Difference:
        """The pooled z test, on as many independent rows as these are worth. It ignores the pairing."""
        pooled, size = (first.value + second.value) / 2, len(first.influences)
        spread = sum(each.value * (1 - each.value) for each in (first, second))
        errors = sum(self.error(each.influences) ** 2 for each in (first, second)) * (size - 1) / size
        worth = spread / errors if errors > 1e-20 else self._count
        return self._difference(first.value - second.value, max(2 * pooled * (1 - pooled) / worth, 0) ** 0.5)

    def _difference(self, value: float, error: float) -> Difference:
        reach = float(self._law.ppf(0.975)) * error
        p_value = 2 * self._law.sf(abs(value) / error) if error > 1e-12 * abs(value) else float(value == 0)
        return Difference(value, value - reach, value + reach, float(p_value))
