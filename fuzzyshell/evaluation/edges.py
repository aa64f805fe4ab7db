"""Round numbers that divide some scores exactly as a band edge at that number would."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fuzzyshell.engine.margins import band_edge
from fuzzyshell.graph.primitives import Array
from fuzzyshell.graph.rounding import ROUNDING

# Of the greatest score. The engine takes a score that is just under an edge to be on it, by a margin that
# depends on the rules. No edge is put this near above a score, so that the margin decides nothing.
CLEARANCE = 1e-9
MOST_TAKEN = 0.03  # of the mean distance between scores; more would leave no room in a crowd of them
MOST_DIGITS = 12  # as `formatting.exact` prints
FEWEST_DIGITS = 3  # of a number that only restates another


class Unit(NamedTuple):
    """What an edge is written in: the functions from a score to that number, and back."""

    of_score: Callable[[float], float] = float
    to_score: Callable[[float], float] = float


class EdgePlaces:
    """The places where an edge can stand among scores. Gap k has the k lowest levels below it.

    A level is a score, or several that only rounding sets apart. `level` has that of each score.
    """

    def __init__(self, scores: Array, error: float = 0) -> None:
        """`error` is how far a score may move once the engine works it out beside an edge."""
        self._scores, position = np.unique(scores, return_inverse=True)
        size = float(np.abs(self._scores).max(initial=0) or 1)
        error = min(error, MOST_TAKEN * size / max(len(self._scores), 1))
        self._clearance = max(CLEARANCE * size, error)
        # Room for a clearance on each side, and for an edge between them.
        starts_level = np.diff(self._scores, prepend=-np.inf) > 3 * self._clearance
        self._starts = np.flatnonzero(starts_level)
        self.level, self.levels = (np.cumsum(starts_level) - 1)[position], len(self._starts)

    def middles(self, gaps: Array) -> Array:
        """The score in the middle of each gap. The two outer gaps give the lowest and the highest score."""
        above = np.append(self._starts, len(self._scores))[gaps]
        return self._scores[(above - 1).clip(0)] / 2 + self._scores[above.clip(0, len(self._scores) - 1)] / 2

    def roundest(self, gap: int, others: tuple[int, int], unit: Unit) -> float:
        """The number with fewest digits that stands in an inner gap, or in one from and to the `others`."""
        first, last = (self._starts[each] for each in (min(gap, *others), max(gap, *others)))
        return self._rounded(unit.of_score(float(self.middles(np.array(gap)))), first, last, unit, 1)

    def restated(self, edge: float, unit: Unit) -> float:
        """An edge in that unit, with as few digits as leave every score on its side."""
        below = int(np.searchsorted(self._scores, band_edge(edge)))
        return self._rounded(unit.of_score(edge), below, below, unit, FEWEST_DIGITS)

    def _rounded(self, ideal: float, first: int, last: int, unit: Unit, fewest: int) -> float:
        """The roundest number near the ideal that has from `first` to `last` of the scores below it."""
        if not math.isfinite(ideal):
            return float(ideal)
        leading = math.floor(math.log10(abs(ideal) or 1))
        for digits in range(fewest, MOST_DIGITS + 1):
            exponent = leading + 1 - digits
            steps = ideal / 10.0**exponent
            for whole in sorted({math.floor(steps), math.ceil(steps)}, key=lambda each: abs(each - steps)):
                number = float(f"{whole}e{exponent}")
                if self._is_between(unit.to_score(number), first, last, is_exact=unit == Unit()):
                    return number
        return float(ideal)

    def _is_between(self, edge: float, first: int, last: int, is_exact: bool) -> bool:
        """An edge may be on a score, which then lies above it, unless it was converted from another unit."""
        reach = edge - ROUNDING / 2 * abs(edge) if is_exact else edge + self._clearance
        surely_below, perhaps_below = np.searchsorted(self._scores, [edge - self._clearance, reach])
        return bool(first <= surely_below == perhaps_below <= last)
