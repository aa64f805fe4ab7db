"""The variables that rules may read, and the tests that they may make of them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Let

QUANTILES = np.array([0.002, 0.007, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.98, 0.993, 0.998])
RAMPS = ((1, 1), (2, 1), (4, 2), (7, 2), (10, 2))  # the quantiles that a ramp spans, and the step to the next
FEWEST_ROWS = 8  # beyond a breakpoint, or in a gap
BROAD = (0.05, 0.95)  # the quantiles between which an input's first ramp rises
ROUGHNESS = 0.6


class Test(NamedTuple):
    """A ramp rises between its two places. "among" holds at its places, which are values or categories."""

    factor: int
    kind: Literal["ramp", "among", "gap"]
    places: tuple[float, ...] = ()
    basic: bool = False  # part of the plain scorecard that the search starts from


class Clause(NamedTuple):
    test: Test
    negated: bool = False


Premise = tuple[Clause, ...]  # joined by `and`, and sorted


class Factor:
    """An input or a `let` on some rows. A gap has the value that it counts as, as in the written file."""

    def __init__(self, variable: Input | Let, column: Array, rises: bool | None = None) -> None:
        self.variable, self.rises = variable, rises
        self.categories = variable.categories if isinstance(variable, Input) else ()
        stand_in = variable.counts_as
        self.gaps = np.isnan(column)
        filler = self.categories.index(stand_in) if isinstance(stand_in, str) else stand_in
        self.values = np.where(self.gaps, filler or 0, column)

    def degree(self, test: Test) -> Array:
        if test.kind == "ramp":
            low, high = test.places
            return ((self.values.clip(low, high) - low) / (high - low)).astype(np.float32)
        holds = self.gaps if test.kind == "gap" else np.isin(self.values, test.places)
        return holds.astype(np.float32)

    @cached_property
    def has_unlisted(self) -> bool:
        return bool(self.categories) and bool((self.values < 0).any())

    @cached_property
    def _sorted(self) -> Array:
        return np.sort(self.values if self.gaps.all() else self.values[~self.gaps])

    def _quantiles(self, levels: Array) -> Array:
        return self._sorted[(levels * (len(self._sorted) - 1)).astype(np.intp)]

    @cached_property
    def scale(self) -> tuple[Array, Array]:
        """Values with their ranks from 0 to 1. Breakpoints move by rank, which outliers cannot stretch."""
        places = np.unique(self._quantiles(np.append(QUANTILES, np.linspace(0, 1, 21))))
        ranks = np.searchsorted(self._sorted, places) + np.searchsorted(self._sorted, places, "right")
        return places, (ranks - ranks[0]) / max(ranks[-1] - ranks[0], 1)

    @cached_property
    def knots(self) -> Array:
        """The quantiles with enough rows beyond them."""
        beyond = np.minimum(QUANTILES, 1 - QUANTILES) * len(self._sorted)
        return np.unique(self._quantiles(QUANTILES[beyond >= FEWEST_ROWS]))

    def rank(self, values: Array | tuple[float, ...]) -> Array:
        return np.interp(values, *self.scale)

    def place(self, ranks: Array) -> Array:
        return np.interp(ranks, *self.scale[::-1])

    def width(self, test: Test) -> float:
        low, high = self.rank(test.places)
        return max(high - low, 1e-3)

    def roughness(self, test: Test) -> float:
        """A steep ramp has more ways to fit noise than a gentle one, so its points are shrunk more."""
        return ROUGHNESS * (self.width(test) ** -0.5 - 1) if test.kind == "ramp" else 0

    def tests(self, index: int, target: Array) -> list[Test]:
        """Those to start from, and those to try."""
        found = list(self._of_categories(index, target) if self.categories else self._of_numbers(index))
        return [*found, Test(index, "gap")] if self.gaps.sum() >= FEWEST_ROWS else found

    def _of_categories(self, index: int, target: Array) -> Iterator[Test]:
        count, listed = len(self.categories), self.values >= 0
        for code in range(count == 2 and not self.has_unlisted, count):
            yield Test(index, "among", (code,), basic=True)
        if count <= 12:
            codes = self.values[listed].astype(np.intp)
            lift = np.bincount(codes, (target - target.mean())[listed], count)
            order = np.argsort(lift / (np.bincount(codes, minlength=count) + 10)).tolist()
            for cut in range(2, count - 1):
                yield Test(index, "among", tuple(sorted(min(order[:cut], order[cut:], key=len))))

    def _of_numbers(self, index: int) -> Iterator[Test]:
        rows, knots = len(self._sorted), self.knots
        choices = self._quantiles(np.array(BROAD)), knots, self._sorted
        broad = next(((float(c[0]), float(c[-1])) for c in choices if len(c) and c[0] < c[-1]), None)
        if broad is None:
            return
        yield Test(index, "ramp", broad, basic=True)
        last = len(knots) - 1
        ends = {
            (float(knots[start]), float(knots[min(start + span, last)]))
            for span, step in RAMPS
            for start in range(0, min(last, last - span + step), step)
        }
        yield from (Test(index, "ramp", places) for places in sorted(ends - {broad}))
        values, counts = np.unique(self._sorted, return_counts=True)
        # One value far commoner than the rest, often 0, tends to mean something of its own.
        if self.rises is None and len(values) > 30:
            for spike in values[counts > max(20, rows / 100, 5 * np.sort(counts)[-5])]:
                yield Test(index, "among", (float(spike),))
