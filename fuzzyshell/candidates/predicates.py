"""The variables that rules may read, and the predicates that they may apply to them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from fuzzyshell.datasets.naming import roundest
from fuzzyshell.datasets.ordering import are_numbers, is_scale, places
from fuzzyshell.datasets.trends import has_no_order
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

DEGREE_STEPS = 5  # the degrees in a table of categories are fifths, which is as fine as data can tell
PRIOR_ROWS = 20  # at the overall mean, added to each category so that small ones sort near the middle
FEWEST_IN_CATEGORY = 15  # rows; smaller categories are pooled, and always go together

# Rounding may move a breakpoint by the lesser of these.
ROUNDING_SHARE = 0.2  # of its ramp
ROUNDING_RANKS = 0.03  # the distance that holds this share of the rows,
OUTLIER_RANKS = 0.005  # not counting these at either end;
LEAST_ROUNDING = 0.2  # but always by this much of the first


class Predicate(NamedTuple):
    """A membership function of one factor.

    A "ramp" rises from 0 to 1 between its two values, which for ordered categories are their positions.
    "among" holds for the categories at its values. "graded" has a degree for each category, and a last one
    for those that are not listed. "missing" holds where the factor has no value, and "code" where it has
    that special code.
    """

    factor: int  # a position among the objective's factors
    kind: Literal["among", "code", "graded", "missing", "ramp"]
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
    `codes` has each row's special code, or NaN. A row with one has NaN in `column`.
    """

    def __init__(
        self, variable: Input | Let, column: Array, rises: bool | None = None, codes: Array | None = None
    ) -> None:
        self.variable, self.rises, self.codes = variable, rises, codes
        self.categories = variable.categories if isinstance(variable, Input) else ()
        self.is_known = ~np.isnan(column)
        usual = variable.counts_as
        imputed = self.categories.index(usual) if isinstance(usual, str) else usual
        self.values = np.where(self.is_known, column, imputed or 0)
        self.common_codes: list[float] = []  # a rarer one counts as missing
        self.missing = ~self.is_known
        if codes is not None:
            distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
            self.common_codes = distinct[counts >= FEWEST_ROWS].tolist()
            self.missing &= ~np.isin(codes, self.common_codes)

    def degree(self, predicate: Predicate) -> Array:
        if predicate.kind == "ramp":
            low, high = predicate.values
            return ((self.values.clip(low, high) - low) / (high - low)).astype(np.float32)
        if predicate.kind == "graded":
            return np.array(predicate.values, np.float32)[self.values.astype(np.intp)]
        if predicate.kind == "missing":
            return self.missing.astype(np.float32)
        among = self.codes if predicate.kind == "code" and self.codes is not None else self.values
        return np.isin(among, predicate.values).astype(np.float32)

    def by_category(self, predicate: Predicate) -> Array:
        """The predicate's degree for each of the categories."""
        codes = np.arange(len(self.categories))
        if predicate.kind == "ramp":
            return np.interp(codes, predicate.values, (0, 1))
        return (
            np.array(predicate.values[:-1])
            if predicate.kind == "graded"
            else np.isin(codes, predicate.values).astype(float)
        )

    @cached_property
    def has_unlisted(self) -> bool:
        """Whether some rows have a category that the input does not list."""
        return bool(self.categories) and bool((self.values < 0).any())

    @cached_property
    def _sorted(self) -> Array:
        return np.sort(self.values[self.is_known] if self.is_known.any() else self.values)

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
        low, high = (self.round_near(end, ROUNDING_SHARE * np.ptp(ramp.values)) for end in ramp.values)
        if low == high:  # it lies between two whole numbers
            low = float(math.floor(sum(ramp.values) / 2))
            high = low + 1
        return ramp._replace(values=(low, high))

    def round_near(self, value: float, farthest: float = math.inf) -> float:
        """A round number that few rows lie between it and the value."""
        rank = self.rank((value,))
        above = self.value_at((rank + ROUNDING_RANKS).clip(0, 1 - OUTLIER_RANKS))
        below = self.value_at((rank - ROUNDING_RANKS).clip(OUTLIER_RANKS, 1))
        # At the end of the values few rows lie beyond, so any small move will do.
        reach = max(abs(above - below).item() / 2, LEAST_ROUNDING * farthest if farthest < math.inf else 0)
        tolerance = 0 if self.categories else min(reach, farthest)
        near = roundest(value, tolerance)
        return float(round(near)) if (self.values == self.values.round()).all() else near

    def predicates(self, position: int, target: Array) -> list[Predicate]:
        """The base predicates of this factor, and the others that the search may try."""
        has_ramps = not self.categories or self.is_ordinal(target)
        found = list(self._of_numbers(position) if has_ramps else self._of_categories(position, target))
        found += [Predicate(position, "code", (code,)) for code in self.common_codes]
        if self.missing.sum() >= FEWEST_ROWS:
            found.append(Predicate(position, "missing"))
        return found

    def is_ordinal(self, target: Array) -> bool:
        """Whether its categories are listed along one scale, which the target does not flatly contradict."""
        if not self.categories or self.has_unlisted or not is_scale(self.categories):
            return False
        known = self.values[self.is_known]
        return self.rises is not None or not has_no_order(known, target[self.is_known], np.ones(len(known)))

    @cached_property
    def levels(self) -> Array:
        """For each category, and last for the unlisted ones, a number that it shares with those pooled."""
        counts = np.bincount(self.values.astype(np.intp) % (len(self.categories) + 1))
        counts = np.pad(counts, (0, len(self.categories) + 1 - len(counts)))
        is_pooled = counts < FEWEST_IN_CATEGORY
        is_pooled[-1] = True
        for name in places(self.categories):  # it has neighbours to go with
            is_pooled[self.categories.index(name)] = False
        return np.unique(np.where(is_pooled, len(counts), np.arange(len(counts))), return_inverse=True)[1]

    def _effects(self, target: Array) -> Array:
        """How far each category, and last an unlisted one, moves the target. A scale keeps its order."""
        of_rows = self.levels[self.values.astype(np.intp)]
        rows = np.bincount(of_rows, minlength=self.levels[-1] + 1)
        effects = np.bincount(of_rows, target - target.mean(), len(rows)) / (rows + PRIOR_ROWS)
        scale = {} if are_numbers(self.categories) else places(self.categories)
        on_scale = [self.levels[self.categories.index(name)] for name in sorted(scale, key=scale.__getitem__)]
        if on_scale and not is_scale(self.categories):  # which the target would have contradicted
            effects[on_scale] = _monotone(effects[on_scale], rows[on_scale] + PRIOR_ROWS)
        return effects.clip(effects[rows > 0].min(), effects[rows > 0].max())[self.levels]

    def _of_categories(self, position: int, target: Array) -> Iterator[Predicate]:
        """As in CART, each split of the categories when they are sorted by their mean target."""
        if len(self.categories) == 2 and not self.has_unlisted:
            yield Predicate(position, "among", (1,), is_base=True)
            return
        effects = self._effects(target)
        for cut in np.unique(effects if self.has_unlisted else effects[:-1])[1:]:
            is_above = effects >= cut
            chosen = np.flatnonzero(is_above != is_above[-1])  # the side without the unlisted categories
            yield Predicate(position, "among", tuple(chosen.tolist()))

    def graded(self, position: int, target: Array) -> Iterator[Predicate]:
        """Fuzzy sets of unordered categories, with degrees in step with their mean targets.

        An unlisted category has the degree 0 in every term. If there are such, each side of them has a set.
        """
        if not self.categories or self.is_ordinal(target):
            return
        effects = self._effects(target)
        sides = (
            (effects - effects[-1], effects[-1] - effects) if self.has_unlisted else [effects - effects.min()]
        )
        for side in sides:
            table = graded_set(position, side.clip(0))
            if np.mod(table.values[:-1], 1).any():  # or else it is one of the splits
                yield table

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

    def _base_ramp(self) -> tuple[float, float] | None:
        """The ends of a ramp across most rows. It reaches farther out if nearly all rows share a value."""
        for values in (self._quantiles(BASE_RAMP_QUANTILES), self.knots, self._sorted):
            if len(values) and values[0] < values[-1]:
                return float(values[0]), float(values[-1])
        return None


def graded_set(position: int, effects: Array) -> Predicate:
    """The fuzzy set of a factor's categories whose degrees are in step with these effects, from 0 up."""
    degrees = (effects / (effects.max() or 1) * DEGREE_STEPS).round() / DEGREE_STEPS
    return Predicate(position, "graded", tuple(degrees.tolist()), is_base=True)


def _monotone(effects: Array, weights: Array) -> Array:
    """The nearest effects that only rise or only fall: isotonic regression."""
    fits = [isotonic_regression(effects, weights=weights, increasing=rises).x for rises in (True, False)]
    return min(fits, key=lambda fit: weights @ (fit - effects) ** 2)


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


def factors_in(premises: Sequence[Premise]) -> set[int]:
    """The positions of the factors that they read."""
    return {clause.predicate.factor for premise in premises for clause in premise}
