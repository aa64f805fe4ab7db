"""The 95% confidence interval of any figure, from all its rows, with weights and groups.

The variance comes from each row's influence, added up within groups: for AUC it is DeLong's. A normal curve
with that variance is too narrow when outcomes are rare, and has no width when no row was wrong. So each end
is a quantile of the beta or gamma distribution with that mean and variance, after half a row has been
added at that end's extreme. For a plain rate this is close to Jeffreys' interval, and for a loss to Fay and
Feuer's gamma interval.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyshell.evaluation.metrics import Metric, Sample, share
from fuzzyshell.graph.primitives import Array

TAIL = 0.025  # on each side
UNSEEN = 0.5  # rows added at an extreme, as in Jeffreys' prior
# Kolmogorov's 5% point is 2.72 standard errors of the middle cut-off, where one fixed cut-off needs 1.96.
BEST_OF_MANY = 2.72 / 1.96
FEW_ROWS = 30  # below this a rate is mostly chance
ALL = 1 - 1e-9  # a share that is the whole, but for rounding


class Estimate(NamedTuple):
    """A figure with its 95% confidence interval."""

    value: float
    low: float
    high: float


class Sampling:
    """How the rows were drawn: one by one, or in whole groups. Either is called a unit."""

    def __init__(self, rows: int, groups: Array | None = None) -> None:
        self._units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
        self._count, self._has_groups = int(self._units.max()) + 1, groups is not None

    def estimate(self, metric: Metric) -> Estimate:
        """The metric with its interval."""
        from scipy.special import ndtr, ndtri, stdtrit

        samples = metric.samples
        if self.effective_size(samples) * ALL < 1:  # one row or one group says nothing about the next
            low, high = 0.0, 1.0 if metric.is_share else samples[0].highest
        else:
            # Student's t allows for a variance that is judged from few groups.
            critical = -stdtrit(self.degrees_of_freedom(samples), TAIL) if self._has_groups else -ndtri(TAIL)
            variance = self.variance(samples)
            if self._has_groups:  # a few can agree by luck, so they never count for more than their rows
                variance = max(variance, Sampling(len(self._units)).variance(samples))
            added_weights = [self._added_weight(sample) for sample in samples]
            tail = ndtr(-critical * BEST_OF_MANY if metric.is_maximum else -critical)
            low = _quantile(metric, variance, added_weights, tail, is_upper=False)
            high = _quantile(metric, variance, added_weights, ndtr(-critical), is_upper=True)
        return Estimate(
            metric.value, metric.scale(min(low, metric.mean)), metric.scale(max(high, metric.mean))
        )

    def variance(self, samples: Sequence[Sample]) -> float:
        """The variance of the mean: the sandwich estimate, with Bell and McCaffrey's correction."""
        influences = np.zeros(self._count)
        for sample in samples:
            deviations = sample.values - sample.values @ sample.shares
            others = 1 - self._by_unit(sample, sample.shares).clip(0, ALL)
            influences += self._by_unit(sample, sample.shares * deviations) / np.sqrt(others)
        return float(influences @ influences)

    def effective_size(self, samples: Sequence[Sample]) -> float:
        """Kish's effective number of rows or groups, in the sample that has fewest."""
        return min(1 / float(np.sum(self._by_unit(each, each.shares) ** 2)) for each in samples)

    def degrees_of_freedom(self, samples: Sequence[Sample]) -> float:
        """The degrees of freedom of `variance`."""
        return max(self.effective_size(samples) - 1, 1)

    def _by_unit(self, sample: Sample, amounts: Array) -> Array:
        return np.bincount(self._units[sample.rows], amounts, self._count)

    def _added_weight(self, sample: Sample) -> float:
        """The share of one more draw: from a row's up to a whole group's, as far as its rows are alike."""
        of_row, of_group = float(sample.shares @ sample.shares), 1 / self.effective_size([sample])
        if not self._has_groups or np.ptp(sample.values) == 0:
            return of_group
        spread = sample.shares @ (sample.values - sample.values @ sample.shares) ** 2
        return float(np.clip(self.variance([sample]) / spread, of_row, of_group))


def rate(hits: Array, weights: Array, groups: Array | None, rows: Array) -> Estimate:
    """The share of hits among the chosen `rows`."""
    metric = share(hits[rows], weights[rows])
    return Sampling(len(hits[rows]), None if groups is None else groups[rows]).estimate(metric)


def _quantile(
    metric: Metric, variance: float, added_weights: list[float], tail: float, is_upper: bool
) -> float:
    """One end of the interval of the figure's mean, which leaves a chance of `tail` beyond it."""
    from scipy.special import betaincinv, gammainccinv, gammaincinv

    mean = metric.mean
    for sample, added in zip(metric.samples, added_weights, strict=True):
        extreme = sample.highest if is_upper else sample.lowest
        influence = added / (1 + UNSEEN * added) * (extreme - metric.mean)
        mean, variance = mean + UNSEEN * influence, variance + UNSEEN * influence**2
    if variance == 0 or mean <= 0 or (metric.is_share and mean >= 1):
        return metric.mean
    if not metric.is_share:
        inverse = gammainccinv if is_upper else gammaincinv
        return float(inverse(mean**2 / variance, tail) * variance / mean)
    # The beta distribution with this mean and variance, by the method of moments.
    size = max(mean * (1 - mean) / variance - 1, 1)
    if is_upper:
        return float(1 - betaincinv((1 - mean) * size, mean * size, tail))
    return float(betaincinv(mean * size, (1 - mean) * size, tail))
