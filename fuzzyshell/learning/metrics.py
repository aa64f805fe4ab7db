"""Measures of a score against outcomes. Each takes weights, which is also how rows are resampled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fuzzyshell.graph.primitives import Array

Measure = Callable[[Array], dict[str, float]]
RESAMPLES = 400
MOST_RESAMPLED = 20_000


class Estimate(NamedTuple):
    """A figure with its 95% confidence interval."""

    value: float
    low: float
    high: float


def mean(values: Array, weights: Array) -> float:
    return float(values @ weights / weights.sum()) if weights.any() else np.nan


def of_numbers(predicted: Array, actual: Array) -> Measure:
    error, nonzero = np.abs(predicted - actual), actual != 0
    relative = error[nonzero] / np.abs(actual[nonzero])
    return lambda weights: {
        "rmse": mean(error**2, weights) ** 0.5,
        "mae": mean(error, weights),
        "mape": mean(relative, weights[nonzero]),
    }


def of_outcomes(predicted: Array, actual: Array, ranking: Array | None = None) -> Measure:
    """`predicted` is the chance of a 1. It orders the rows too, unless a score is given for that."""
    levels, level = np.unique(predicted if ranking is None else ranking, return_inverse=True)
    surprise = -np.log(np.where(actual == 1, predicted, 1 - predicted).clip(1e-15, 1))

    def measure(weights: Array) -> dict[str, float]:
        with np.errstate(invalid="ignore"):
            ones, zeros = (np.bincount(level, weights * side, len(levels)) for side in (actual, 1 - actual))
            ones, zeros = ones / ones.sum(), zeros / zeros.sum()
        auc = float(ones @ (zeros.cumsum() - zeros / 2))
        return {
            "auc": auc,
            "gini": 2 * auc - 1,
            "ks": float(np.abs(ones.cumsum() - zeros.cumsum()).max()),
            "brier": mean((predicted - actual) ** 2, weights),
            "log_loss": mean(surprise, weights),
        }

    return measure


def estimates(
    measure_of: Callable[[Array], Measure], weights: Array, groups: Array | None = None, seed: int = 0
) -> dict[str, Estimate]:
    """Bootstrap intervals, over whole groups if there are any. `measure_of` takes the rows to use.

    On large data a part is resampled, and its spread is scaled to the whole.
    """
    random = np.random.default_rng(seed)
    figures = measure_of(np.arange(len(weights)))(weights)
    members = np.arange(len(weights)) if groups is None else np.unique(groups, return_inverse=True)[1]
    count = int(members.max()) + 1
    used = min(count, MOST_RESAMPLED)
    members = random.permutation(count)[members]
    rows = np.flatnonzero(members < used)
    measure, members, weights = measure_of(rows), members[rows], weights[rows]
    draws = [
        measure(weights * np.bincount(random.integers(used, size=used), minlength=used)[members])
        for _ in range(RESAMPLES)
    ]
    found = {}
    for name, centre in measure(weights).items():
        values = [draw[name] for draw in draws if np.isfinite(draw[name])]
        if values and np.isfinite(figures[name]):
            low, high = figures[name] + (np.quantile(values, [0.025, 0.975]) - centre) * (used / count) ** 0.5
            found[name] = Estimate(figures[name], float(low), float(high))
    return found


def share(count: float, among: float) -> Estimate:
    """With Wilson's interval."""
    rate, z2 = count / among, 1.96**2 / among
    reach = (z2 * (rate * (1 - rate) + z2 / 4)) ** 0.5
    return Estimate(
        rate, max(0.0, (rate + z2 / 2 - reach) / (1 + z2)), min(1.0, (rate + z2 / 2 + reach) / (1 + z2))
    )
