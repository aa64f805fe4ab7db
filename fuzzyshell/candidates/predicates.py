"""The variables that rules may read, and the predicates that they may apply to them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fuzzyshell.datasets.naming import roundest
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Let

# Where a ramp may start or end: at the deciles, and more finely in the tails, where risk gathers.
KNOT_QUANTILES = np.array([0.002, 0.007, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.98, 0.993, 0.998])
RANK_QUANTILES = np.append(KNOT_QUANTILES, np.linspace(0, 1, 21))  # enough to interpolate ranks between
BASE_RAMP_QUANTILES = np.array([0.05, 0.95])  # nearly a straight line, but flat among the outliers
# Ramps to try, from steep to gentle: how many knots each spans, and how many lie between their starts.
RAMP_SPANS = ((1, 1), (2, 1), (4, 2), (7, 2), (10, 2))
FEWEST_ROWS = 8  # beyond a knot, or with a missing value; fewer give no usable estimate
ROUGHNESS = 0.6  # how much harder the points of steep ramps are shrunk
NARROWEST = 1e-3  # a ramp's width in ranks counts as at least this, to keep its roughness finite

MOST_GROUPED = 12  # categories; of more, some grouping would always fit by chance
PRIOR_ROWS = 10  # at the overall mean, added to each category so that rare ones sort near the middle

# A spike is one value far more common than the rest, often 0. It tends to be a special code.
SPIKE_DISTINCT = 30  # a column needs more distinct values than this for one to stand out
SPIKE_ROWS, SPIKE_SHARE = 20, 0.01  # a spike has more rows than both
SPIKE_RATIO, SPIKE_RIVAL = 5, 5  # and over 5 times the rows of the 5th most common value

# Rounding may move a breakpoint by the lesser of these.
ROUNDING_SHARE = 0.1  # of its ramp
ROUNDING_RANKS = 0.02  # the distance that holds this share of the rows,
OUTLIER_RANKS = 0.005  # not counting these at either end


class Predicate(NamedTuple):
    """A membership function of one factor.

    A "ramp" rises from 0 to 1 between its two values. "among" holds at its values, which are numbers or
    the codes of categories. "missing" holds where the factor has no value.
    """

    factor: int  # a position among the objective's factors
    kind: Literal["among", "missing", "ramp"]
    values: tuple[float, ...] = ()
    is_base: bool = False  # part of the plain regression that the search starts from


class Clause(NamedTuple):
    """A predicate or its negation."""

    predicate: Predicate
    negated: bool = False


Premise = tuple[Clause, ...]  # joined by `and`, and sorted so that equal premises compare equal


class RiskFactor:
    """An input or a `let` with its values on the training rows: a scorecard's characteristic.

    A missing value is replaced by the one that it counts as in the written file. `rises` says which way
    the output is required to move with the factor, if there is a requirement.
    """

    def __init__(self, variable: Input | Let, column: Array, rises: bool | None = None) -> None:
        self.variable, self.rises = variable, rises
        self.categories = variable.categories if isinstance(variable, Input) else ()
        self.missing = np.isnan(column)
        usual = variable.counts_as
        imputed = self.categories.index(usual) if isinstance(usual, str) else usual
        self.values = np.where(self.missing, imputed or 0, column)

    def degree(self, predicate: Predicate) -> Array:
        if predicate.kind == "ramp":
            low, high = predicate.values
            return ((self.values.clip(low, high) - low) / (high - low)).astype(np.float32)
        holds = self.missing if predicate.kind == "missing" else np.isin(self.values, predicate.values)
        return holds.astype(np.float32)

    @cached_property
    def has_unlisted(self) -> bool:
        """Whether some rows have a category that the input does not list."""
        return bool(self.categories) and bool((self.values < 0).any())

    @cached_property
    def _sorted(self) -> Array:
        return np.sort(self.values if self.missing.all() else self.values[~self.missing])

    def _quantiles(self, levels: Array) -> Array:
        return self._sorted[(levels * (len(self._sorted) - 1)).astype(np.intp)]

    @cached_property
    def grid(self) -> Array:
        """The distinct values between which ranks are interpolated."""
        return np.unique(self._quantiles(RANK_QUANTILES))

    @cached_property
    def _grid_ranks(self) -> Array:
        midranks = self._sorted.searchsorted(self.grid) + self._sorted.searchsorted(self.grid, "right")
        return (midranks - midranks[0]) / max(midranks[-1] - midranks[0], 1)

    def rank(self, values: Array | tuple[float, ...]) -> Array:
        """The empirical distribution function. Breakpoints move by rank, which outliers cannot stretch."""
        return np.interp(values, self.grid, self._grid_ranks)

    def value_at(self, ranks: Array) -> Array:
        """The inverse of `rank`."""
        return np.interp(ranks, self._grid_ranks, self.grid)

    @cached_property
    def knots(self) -> Array:
        """The values at which a new ramp may start or end."""
        rows_beyond = np.minimum(KNOT_QUANTILES, 1 - KNOT_QUANTILES) * len(self._sorted)
        return np.unique(self._quantiles(KNOT_QUANTILES[rows_beyond >= FEWEST_ROWS]))

    def roughness(self, predicate: Predicate) -> float:
        """The extra shrinkage of a ramp: a steep one has more ways to fit noise than a gentle one."""
        if predicate.kind != "ramp":
            return 0
        low, high = self.rank(predicate.values)
        return ROUGHNESS * (max(high - low, NARROWEST) ** -0.5 - 1)

    def rounded(self, ramp: Predicate) -> Predicate:
        """The ramp with round ends, which are whole numbers if all the values are."""
        ranks = self.rank(ramp.values)
        above = self.value_at((ranks + ROUNDING_RANKS).clip(0, 1 - OUTLIER_RANKS))
        below = self.value_at((ranks - ROUNDING_RANKS).clip(OUTLIER_RANKS, 1))
        tolerances = np.minimum(np.abs(above - below) / 2, ROUNDING_SHARE * np.ptp(ramp.values))
        low, high = map(roundest, ramp.values, tolerances)
        if (self.values == self.values.round()).all() and round(low) < round(high):
            low, high = round(low), round(high)
        return ramp._replace(values=(float(low), float(high)))

    def predicates(self, position: int, target: Array) -> list[Predicate]:
        """The base predicates of this factor, and the others that the search may try."""
        found = list(self._of_categories(position, target) if self.categories else self._of_numbers(position))
        if self.missing.sum() >= FEWEST_ROWS:
            found.append(Predicate(position, "missing"))
        return found

    def _of_categories(self, position: int, target: Array) -> Iterator[Predicate]:
        """Each category alone; then, as in CART, each split of the categories sorted by their mean target."""
        count, listed = len(self.categories), self.values >= 0
        first = 1 if count == 2 and not self.has_unlisted else 0  # of two, one dummy says everything
        for code in range(first, count):
            yield Predicate(position, "among", (code,), is_base=True)
        if count <= MOST_GROUPED:
            codes = self.values[listed].astype(np.intp)
            excess = np.bincount(codes, (target - target.mean())[listed], count)
            order = np.argsort(excess / (np.bincount(codes, minlength=count) + PRIOR_ROWS)).tolist()
            for cut in range(2, count - 1):
                smaller_side = min(order[:cut], order[cut:], key=len)
                yield Predicate(position, "among", tuple(sorted(smaller_side)))

    def _of_numbers(self, position: int) -> Iterator[Predicate]:
        base = self._base_ramp()
        if base is None:
            return
        yield Predicate(position, "ramp", base, is_base=True)
        knots, last = self.knots, len(self.knots) - 1
        ramps = {
            (float(knots[start]), float(knots[min(start + span, last)]))
            for span, step in RAMP_SPANS
            for start in range(0, min(last, last - span + step), step)
        }
        for ends in sorted(ramps - {base}):
            yield Predicate(position, "ramp", ends)
        if self.rises is None:  # points for one value alone would break a direction
            for spike in self._spikes():
                yield Predicate(position, "among", (spike,))

    def _base_ramp(self) -> tuple[float, float] | None:
        """The ends of a ramp across most rows. It reaches farther out if nearly all rows share a value."""
        for values in (self._quantiles(BASE_RAMP_QUANTILES), self.knots, self._sorted):
            if len(values) and values[0] < values[-1]:
                return float(values[0]), float(values[-1])
        return None

    def _spikes(self) -> list[float]:
        values, counts = np.unique(self._sorted, return_counts=True)
        if len(values) <= SPIKE_DISTINCT:
            return []
        rival = np.sort(counts)[-SPIKE_RIVAL]
        return values[counts > max(SPIKE_ROWS, SPIKE_SHARE * len(self._sorted), SPIKE_RATIO * rival)].tolist()


def is_base(premise: Premise) -> bool:
    """Whether it belongs to the plain regression that the search starts from."""
    return len(premise) == 1 and premise[0].predicate.is_base


def is_interaction(premise: Premise) -> bool:
    """Whether it joins several clauses."""
    return len(premise) > 1


def ramps_in(premises: list[Premise]) -> list[Predicate]:
    """The distinct ramps, in the order in which they first appear."""
    predicates = (clause.predicate for premise in premises for clause in premise)
    return list(dict.fromkeys(predicate for predicate in predicates if predicate.kind == "ramp"))
