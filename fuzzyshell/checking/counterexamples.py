"""The search for a counterexample: two records that break a requirement. Finding none proves nothing.

A point is a record as floats. A landmark is a value at which the rules change course: a corner of a term, or
a threshold.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuzzyshell.formatting import significant
from fuzzyshell.graph.nodes import NAN, walk, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Requirement
from fuzzyshell.search.floats import DIGITS, TINY, shortened
from fuzzyshell.search.points import program, varied
from fuzzyshell.search.space import Space, has_kernel

# The lines in one batch: few enough to stop soon after the time is up.
BATCH_WORK = 400_000  # lines times nodes
FEWEST_LINES, MOST_LINES = 8, 256
# The values that are tried along a line.
MOST_LANDMARKS = 400  # of the input itself, and of each derived number
OFFSET = 1e-11  # relative: a value this far from a landmark is beyond its rounding
SAME_LANDMARK = 0.1  # of that offset: between two nearer landmarks, rounding alone can flip a test
SHARES_BETWEEN = (1e-3, 0.5, 1 - 1e-3)  # of the way between two landmarks
RANDOM_BETWEEN = 2  # more values there
# A smaller drop, as a share of the value, is only rounding, or the error of a numerical integral.
TOLERANCE, INTEGRAL_TOLERANCE = 1e-9, 1e-6
SCALE_SAMPLES = 64  # points that show the size of a typical result
CLEAN_DIGITS = 15  # drops the noise that adding a power of ten leaves


class Counterexamples(NamedTuple):
    """Pairs of points, as two matrices, the worst first. The required variable is lower in `before`."""

    before: Array
    after: Array


class LineSearch:
    """A search along lines: one input moves through its range while the rest of a record stays fixed.

    The input that is `moved` is the required variable, or one that it is computed from. The search watches
    the output's value or, with `of_band`, the position of its band. Both are signed so that they should
    never drop.
    """

    def __init__(self, space: Space, requirement: Requirement, moved: str, of_band: bool = False) -> None:
        self.space, self.at = space, space.model.position[moved]
        self.values = (space.bands if of_band else space.values)(requirement.output)
        self._sign = 1 if requirement.rises else -1
        name = requirement.variable
        self._required = program([where(space.scope.missing[name], NAN, space.scope.values[name].number)])
        self._random = np.random.default_rng(0)
        value = space.circuit.results[requirement.output].value
        if has_kernel(value):  # a numerical integral, which is slow and less exact
            self.batch_size, self._tolerance = FEWEST_LINES, INTEGRAL_TOLERANCE
        else:
            affordable = BATCH_WORK // len(walk([value]))
            self.batch_size, self._tolerance = min(max(affordable, FEWEST_LINES), MOST_LINES), TOLERANCE

    @cached_property
    def typical_size(self) -> float:
        """The size of a typical result, against which rounding is judged."""
        sizes = abs(self.values(self.space.pool[:, :SCALE_SAMPLES]))
        return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else 1.0

    def counterexamples(self, points: Array) -> Counterexamples | None:
        """The greatest drop below the running maximum, on each line through these points that has one."""
        tried = self._values_to_try(points)
        lines = np.repeat(points[:, :, None], tried.shape[1], axis=2)
        lines[self.at] = tried
        results, required = self._measured(lines)
        order = np.argsort(required, axis=1, kind="stable")
        results = np.take_along_axis(np.where(np.isnan(required), np.nan, results), order, axis=1)
        peaks = np.fmax.accumulate(results, axis=1)
        drops = np.where(self._is_drop(peaks, results), peaks - results, 0)
        greatest = drops.max(axis=1)
        worst_first = np.argsort(-greatest, kind="stable")
        rows = worst_first[greatest[worst_first] > 0]
        if not len(rows):
            return None
        bottom = drops[rows].argmax(axis=1)
        columns = np.arange(tried.shape[1])
        is_peak = (results[rows] == peaks[rows, bottom][:, None]) & (columns < bottom[:, None])
        top = np.where(is_peak, columns, 0).argmax(axis=1)  # the last peak before the bottom
        return Counterexamples(lines[:, rows, order[rows, top]], lines[:, rows, order[rows, bottom]])

    def simplified(self, before: Array, after: Array) -> tuple[Array, Array]:
        """A counterexample in round numbers, with at least half of this one's drop."""
        (higher, lower), _ = self._measured(np.column_stack([before, after]))
        drop = higher - lower

        def passes(firsts: Array, seconds: Array) -> Array:
            (high, start), (low, end) = self._measured(firsts), self._measured(seconds)
            return self._is_drop(high, low) & (high - low >= drop / 2) & (start < end)

        def moved(points: Array, value: float | Array) -> Array:
            points = points.copy()
            points[self.at] = value
            return points

        def with_round_ends(before: Array, after: Array) -> tuple[Array, Array]:
            firsts = varied(before, {self.at: self._round_values(before[self.at])})
            seconds = varied(before, {self.at: self._round_values(after[self.at])})
            starts, ends = np.nonzero(passes(firsts[:, :, None], seconds[:, None, :]))
            if not len(starts):
                return before, moved(before, after[self.at])
            best = (starts + ends).argmin()
            return firsts[:, starts[best]], seconds[:, ends[best]]

        # Two values close to a threshold would leave the other inputs no room to be rounded.
        before, after = with_round_ends(before, after)
        before = self.space.simplified(before, lambda p: passes(p, moved(p, after[self.at])), keep=[self.at])
        return with_round_ends(before, after)

    def _measured(self, points: Array) -> tuple[Array, Array]:
        """The signed result and the required variable, for an array of points of any shape."""
        flat, shape = points.reshape(len(points), -1), points.shape[1:]
        return self._sign * self.values(flat).reshape(shape), self._required(flat)[0].reshape(shape)

    def _is_drop(self, high: Array, low: Array) -> Array:
        return high - low > self._tolerance * np.maximum(abs(high), self.typical_size)

    def _round_values(self, value: float) -> Array:
        """Numbers near the value, the shortest first.

        Each rounding comes with its two neighbours, since it may fall on the wrong side of a threshold.
        """
        axis = self.space.inputs[self.at]
        center = value if abs(value) > TINY else 0
        last_digits = 10.0 ** (np.floor(np.log10(abs(center) or 1)) - np.arange(DIGITS))
        options = np.array(shortened(center))[:, None] + np.outer(last_digits, [0, 1, -1])
        short = [] if axis.is_discrete else [significant(each, CLEAN_DIGITS) for each in options.ravel()]
        return axis.rounded(np.clip([*short, value], axis.low, axis.high))

    def _values_to_try(self, points: Array) -> Array:
        """A sorted row for each point: every landmark on its line, with values beside and between them."""
        axis, count = self.space.inputs[self.at], points.shape[1]
        found = [np.tile(self._thinned(axis.grid), (count, 1))]
        if axis.is_discrete:
            return found[0]
        points = points.copy()
        points[self.at] = np.where(np.isnan(points[self.at]), axis.typical, points[self.at])
        for derived, sources in self.space.derived.items():
            if self.at in sources:  # where the line crosses the derived number's landmarks
                targets = self._thinned(derived.landmarks)
                starts = np.repeat(points, len(targets), axis=1)
                moved_input = np.full(starts.shape[1], self.at)
                crossings = self.space.aimed_at(starts, derived, np.tile(targets, count), moved_input)
                found.append(crossings[self.at].reshape(count, -1))
        landmarks = np.sort(np.hstack([points[self.at, :, None], *found]))
        offsets = np.maximum(OFFSET * abs(landmarks), TINY)
        is_apart = np.diff(landmarks, prepend=-np.inf) > SAME_LANDMARK * offsets
        # A landmark that is not apart from the one before takes that one's value.
        landmarks = np.maximum.accumulate(np.where(is_apart, landmarks, -np.inf), axis=1)
        widths = np.diff(landmarks)
        shares = (*SHARES_BETWEEN, *self._random.random((RANDOM_BETWEEN, *widths.shape)))
        between = [landmarks[:, :-1] + widths * share for share in shares]
        values = np.hstack([landmarks, landmarks - offsets, landmarks + offsets, *between])
        if axis.decimals is not None:
            values = axis.rounded(np.hstack([values, axis.beside(landmarks, -1), axis.beside(landmarks, 1)]))
        return np.sort(values.clip(axis.low, axis.high))

    def _thinned(self, landmarks: Array) -> Array:
        if len(landmarks) <= MOST_LANDMARKS:
            return landmarks
        return self._random.choice(landmarks, MOST_LANDMARKS, replace=False)
