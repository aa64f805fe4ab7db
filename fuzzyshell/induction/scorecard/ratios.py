"""Feature construction: ratios and differences of two inputs that explain what the rules so far do not.

Each is rated as histogram boosting rates a split, by the residuals and Hessians in bins of its values.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Literal, NamedTuple

import numpy as np

from fuzzyshell.candidates.predicates import RiskFactor
from fuzzyshell.datasets.naming import name_for, shortened, typical
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.model import Input, Let, Name, Product, Sum, variables_in

# Which pairs make sense.
FEWEST_VALUES = 16  # on an input's grid; with fewer it is a count or a code, not an amount
RELATED = 0.4  # the rank correlation from which two inputs may measure the same kind of thing
SPREAD_RANKS = np.array([0.1, 0.9])  # an input's spread is measured between these, clear of outliers
SPREAD_RATIO = 3  # a difference needs spreads within this factor, as a sign of a common unit
POSITIVE_SHARE = 0.9  # of a denominator's values, or the ratio is often undefined
MOST_PAIRS = 1_000  # with the sample below, this bounds the time of the screen

# The screen.
SAMPLE_ROWS = 1_500
BINS, FEWEST_ROWS_PER_BIN = 16, 4
RIDGE = 4  # on an interval's points: about the precision of the prior on a rule's
SECOND_EDGE_PENALTY = 1.5  # an interval in the middle has two edges with which to fit noise
TINY = 1e-12  # avoids dividing by 0 when the fit is perfect

# What is kept.
LEAST_GAIN = 10  # in log likelihood: more than the best of the pairs gains from noise
MOST_CONSIDERED, MOST_ADDED = 40, 6  # in one round; many of the leaders are near copies
DUPLICATE = 0.9  # the rank correlation from which two of them say the same
LONGEST_NAME = 40


class InputPair(NamedTuple):
    """The difference or the ratio of two inputs."""

    first: RiskFactor
    operator: Literal["-", "/"]
    second: RiskFactor

    def column(self, rows: Array | slice = slice(None)) -> Array:
        first, second = self.first.values[rows], self.second.values[rows]
        with np.errstate(all="ignore"):
            values = first - second if self.operator == "-" else first / second
        return np.where(np.isfinite(values), values, np.nan)

    @property
    def formula(self) -> Sum | Product:
        names = Name(self.first.variable.name), Name(self.second.variable.name)
        return Sum(names, "+-") if self.operator == "-" else Product(names, "*/")


def recomputed(let: Let, inputs: Sequence[RiskFactor]) -> RiskFactor:
    """A ratio or difference that was found earlier, on the rows of these inputs."""
    by_name = {factor.variable.name: factor for factor in inputs}
    first, second = variables_in(let.formula)
    pair = InputPair(by_name[first], "-" if isinstance(let.formula, Sum) else "/", by_name[second])
    return RiskFactor(let, pair.column())


def useful_ratios(card: Scorecard, taken: Sequence[str], random: np.random.Generator) -> list[RiskFactor]:
    """New factors for the pairs that gain most, with names that are not `taken`."""
    rows, chances = _importance_sample(card, random)
    pairs = _candidate_pairs(card.objective.factors, rows)
    if not pairs or len(rows) < FEWEST_ROWS_PER_BIN * BINS:
        return []
    values = np.nan_to_num([pair.column(rows) for pair in pairs], nan=np.finfo(float).max)
    orders = np.argsort(values)
    residuals, hessians = card.residuals[rows] / chances, card.row_hessians[rows] / chances
    # A sampled row stands for several, which makes the gains look more certain than they are.
    design_effect = np.mean(residuals**2) * len(rows) / (card.residuals @ card.residuals + TINY)
    gains = _best_interval_gains(values, orders, residuals, hessians) / max(1, design_effect)

    names = [*taken, *(factor.variable.name for factor in card.objective.factors)]
    found: list[RiskFactor] = []
    found_ranks: list[Array] = []
    for position in np.argsort(-gains)[:MOST_CONSIDERED]:
        if gains[position] < LEAST_GAIN or len(found) == MOST_ADDED:
            break
        ranks = np.argsort(orders[position])
        if all(abs(np.corrcoef(ranks, other)[0, 1]) < DUPLICATE for other in found_ranks):
            found_ranks.append(ranks)
            found.append(_as_factor(pairs[position], names))
            names.append(found[-1].variable.name)
    return found


def _importance_sample(card: Scorecard, random: np.random.Generator) -> tuple[Array, Array]:
    """Rows drawn in proportion to their influence on the fit, and the chance that each had to be drawn."""
    influence = (np.abs(card.residuals) + card.row_hessians).astype(float) + TINY
    chances = np.ones(len(influence))
    if len(influence) > SAMPLE_ROWS:
        chances = np.minimum(influence * SAMPLE_ROWS / influence.sum(), 1)
    rows = np.flatnonzero(random.random(len(influence)) < chances)
    return rows, chances[rows]


def _candidate_pairs(factors: Sequence[RiskFactor], rows: Array) -> list[InputPair]:
    amounts = [factor for factor in factors if _may_be_paired(factor)]
    if len(amounts) < 2:
        return []
    known = {factor.variable.formula for factor in factors if isinstance(factor.variable, Let)}
    return [pair for pair in islice(_related_pairs(amounts, rows), MOST_PAIRS) if pair.formula not in known]


def _may_be_paired(factor: RiskFactor) -> bool:
    """Inside a ratio, an input could break its required direction, or hide that it is protected."""
    if not isinstance(factor.variable, Input) or factor.categories:
        return False
    return len(factor.grid) >= FEWEST_VALUES and factor.rises is None and not factor.variable.protected


def _related_pairs(amounts: Sequence[RiskFactor], rows: Array) -> Iterator[InputPair]:
    """The most correlated come first: what is left when they cancel is what a ramp of either cannot see."""
    with np.errstate(all="ignore"):
        spearman = np.corrcoef([factor.rank(factor.values[rows]) for factor in amounts])
    closeness = np.abs(np.nan_to_num(spearman))
    spreads = [np.ptp(factor.value_at(SPREAD_RANKS)) for factor in amounts]
    is_positive = [np.mean(factor.values > 0) > POSITIVE_SHARE for factor in amounts]
    for a, b in sorted(combinations(range(len(amounts)), 2), key=lambda both: -closeness[both]):
        if closeness[a, b] < RELATED:
            return
        if spreads[a] < SPREAD_RATIO * spreads[b] and spreads[b] < SPREAD_RATIO * spreads[a]:
            yield InputPair(amounts[a], "-", amounts[b])
        if is_positive[b]:
            yield InputPair(amounts[a], "/", amounts[b])
        elif is_positive[a]:
            yield InputPair(amounts[b], "/", amounts[a])


def _best_interval_gains(values: Array, orders: Array, residuals: Array, hessians: Array) -> Array:
    """For each pair, the most log likelihood gained by giving points to one interval of its values."""
    residuals = residuals - hessians * residuals.sum() / hessians.sum()  # as if the intercept were refitted
    bin_starts = np.linspace(0, len(residuals), BINS + 1).astype(np.intp)[:-1]

    def sums_below_each_edge(per_row: Array) -> Array:
        per_bin = np.add.reduceat(per_row[orders], bin_starts, axis=1)
        return np.pad(per_bin.cumsum(axis=1), ((0, 0), (1, 0)))

    residual_sums, hessian_sums = sums_below_each_edge(residuals), sums_below_each_edge(hessians)
    start, end = np.triu_indices(BINS + 1, 1)
    gradient = residual_sums[:, end] - residual_sums[:, start]
    hessian = hessian_sums[:, end] - hessian_sums[:, start]
    gains = gradient**2 / (hessian * (1 - hessian / hessian_sums[:, -1:]) + RIDGE) / 2
    gains = gains - np.where((start > 0) & (end < BINS), SECOND_EDGE_PENALTY, 0)

    # No rule can put an edge between equal values.
    below = np.take_along_axis(values, orders[:, bin_starts[1:] - 1], axis=1)
    above = np.take_along_axis(values, orders[:, bin_starts[1:]], axis=1)
    is_edge = np.pad(below < above, ((0, 0), (1, 1)), constant_values=True)
    return np.where(is_edge[:, start] & is_edge[:, end], gains, 0).max(axis=1)


def _as_factor(pair: InputPair, taken: Sequence[str]) -> RiskFactor:
    first, second = pair.first.variable.name, pair.second.variable.name
    word = "less" if pair.operator == "-" else "over"
    name = f"{first}_{word}_{second}"
    if len(name) > LONGEST_NAME:
        name = f"{shortened(first)}_{word}_{shortened(second)}"
    column = pair.column()
    usual = typical(column[~np.isnan(column)])
    return RiskFactor(
        Let(name_for(name, taken), formula=pair.formula, optional=True, counts_as=usual), column
    )
