"""Feature construction: ratios and differences of two inputs that explain what the rules so far do not.

Each is rated as histogram boosting rates a split, by the residuals and Hessians in bins of its values.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Literal, NamedTuple

import numpy as np

from fuzzyshell.candidates.predicates import RiskFactor
from fuzzyshell.datasets.naming import LONGEST_NAME, in_sentence, name_for
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.objective import Objective
from fuzzyshell.model import Call, Input, Let, Name, Number, Product, Sum, find, variables_in

# Which pairs make sense.
FEWEST_VALUES = 16  # on an input's grid; with fewer it is a count or a code, not an amount
RELATED = 0.4  # the rank correlation from which two inputs may measure the same kind of thing
SPREAD_RANKS = np.array([0.1, 0.9])  # an input's spread is measured between these, clear of outliers
SPREAD_RATIO = 3  # a difference needs spreads within this factor, as a sign of a common unit
POSITIVE_SHARE = 0.9  # of a denominator's values, or the ratio is often undefined
MOST_TIED = 0.15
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


class InputPair(NamedTuple):
    """The difference or the ratio of two inputs."""

    first: RiskFactor
    operator: Literal["-", "/"]
    second: RiskFactor
    floor: float = 0  # of a denominator, so that the ratio is always defined and keeps its direction

    def column(self, rows: Array | slice = slice(None)) -> Array:
        first, second = self.first.values[rows], self.second.values[rows]
        return first - second if self.operator == "-" else first / np.maximum(second, self.floor)

    @property
    def formula(self) -> Sum | Product:
        first, second = Name(self.first.variable.name), Name(self.second.variable.name)
        if self.operator == "-":
            return Sum((first, second), "+-")
        return Product((first, Call("max", (second, Number(self.floor)))), "*/")


def recomputed(let: Let, inputs: Sequence[RiskFactor]) -> RiskFactor:
    """A ratio or difference that was found earlier, on the rows of these inputs."""
    by_name = {factor.variable.name: factor for factor in inputs}
    first, second = variables_in(let.formula)
    floors = [number.value for number in find(Number, let.formula)]
    pair = InputPair(by_name[first], "/" if floors else "-", by_name[second], *floors)
    return RiskFactor(let, pair.column())


def useful_ratios(card: Scorecard, taken: Sequence[str], random: np.random.Generator) -> list[RiskFactor]:
    """New factors for the pairs that gain most, with names that are not `taken`."""
    rows, chances = _importance_sample(card, random)
    pairs = _candidate_pairs(card.objective, rows)
    if not pairs or len(rows) < FEWEST_ROWS_PER_BIN * BINS:
        return []
    values = np.array([pair.column(rows) for pair in pairs])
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
            factor = _as_factor(pairs[position], names)
            if card.objective.directions.admit(factor):
                found_ranks.append(ranks)
                found.append(factor)
                names.append(factor.variable.name)
    return found


def _importance_sample(card: Scorecard, random: np.random.Generator) -> tuple[Array, Array]:
    """Rows drawn in proportion to their influence on the fit, and the chance that each had to be drawn."""
    influence = (np.abs(card.residuals) + card.row_hessians).astype(float) + TINY
    chances = np.ones(len(influence))
    if len(influence) > SAMPLE_ROWS:
        chances = np.minimum(influence * SAMPLE_ROWS / influence.sum(), 1)
    rows = np.flatnonzero(random.random(len(influence)) < chances)
    return rows, chances[rows]


def _candidate_pairs(objective: Objective, rows: Array) -> list[InputPair]:
    factors, directions = objective.factors, objective.directions
    amounts = [factor for factor in factors if _may_be_paired(factor)]
    if len(amounts) < 2:
        return []
    known = {factor.variable.formula for factor in factors if isinstance(factor.variable, Let)}
    opposed = (
        pair for pair in _related_pairs(amounts, rows) if directions.may_oppose(pair.first, pair.second)
    )
    return [pair for pair in islice(opposed, MOST_PAIRS) if pair.formula not in known]


def _may_be_paired(factor: RiskFactor) -> bool:
    """Inside a ratio, an input could hide that it is protected, or put a special code on a ramp."""
    if not isinstance(factor.variable, Input) or factor.categories or factor.common_codes:
        return False
    return len(factor.grid) >= FEWEST_VALUES and not factor.variable.protected


def _related_pairs(amounts: Sequence[RiskFactor], rows: Array) -> Iterator[InputPair]:
    """The most correlated come first: what is left when they cancel is what a ramp of either cannot see."""
    with np.errstate(all="ignore"):
        spearman = np.corrcoef([factor.rank(factor.values[rows]) for factor in amounts])
    closeness = np.abs(np.nan_to_num(spearman))
    spreads = [np.ptp(factor.value_at(SPREAD_RANKS)) for factor in amounts]
    is_positive = [np.mean(factor.values > 0) > POSITIVE_SHARE for factor in amounts]
    medians = [np.median(factor.values) for factor in amounts]
    is_signed = [factor.values.min() < 0 for factor in amounts]
    for a, b in sorted(combinations(range(len(amounts)), 2), key=lambda both: -closeness[both]):
        if closeness[a, b] < RELATED:
            return
        if np.mean(amounts[a].values[rows] == amounts[b].values[rows]) > MOST_TIED:
            continue
        if spreads[a] < SPREAD_RATIO * spreads[b] and spreads[b] < SPREAD_RATIO * spreads[a]:
            yield InputPair(amounts[a], "-", amounts[b])
        if is_signed[a] or is_signed[b]:  # a ratio would move both ways with its denominator
            continue
        if is_positive[b] and (medians[b] >= medians[a] or not is_positive[a]):  # a part over its whole
            yield InputPair(amounts[a], "/", amounts[b], _floor(amounts[b]))
        elif is_positive[a]:
            yield InputPair(amounts[b], "/", amounts[a], _floor(amounts[a]))


def _floor(denominator: RiskFactor) -> float:
    """The power of ten below its least positive value."""
    return float(10 ** np.floor(np.log10(denominator.values[denominator.values > 0].min())))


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
    first, second = pair.first.variable, pair.second.variable
    word = "less" if pair.operator == "-" else "over"
    name = f"{first.name}_{word}_{second.name}"
    if len(name) > LONGEST_NAME:
        name = "difference" if pair.operator == "-" else "ratio"
    label = f"{first.title} {word} {in_sentence(second.title)}"
    return RiskFactor(Let(name_for(name, taken), label, formula=pair.formula), pair.column())
