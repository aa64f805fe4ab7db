"""Defuzzification that is no formula, as kernels that take each implied set's height."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyshell.fuzzy.mamdani.cuts import Cuts
from fuzzyshell.fuzzy.mamdani.edges import Edge, area_and_moment, edges
from fuzzyshell.fuzzy.mamdani.outlines import SAME_PLACE, Outline, switches
from fuzzyshell.fuzzy.mamdani.searches import NEAR, bisector, centroid_interval, maxima, precise_bisector
from fuzzyshell.fuzzy.mamdani.tolerances import PRECISE
from fuzzyshell.fuzzy.mamdani.unions import Panels, Ramps, Union, centroid
from fuzzyshell.fuzzy.operators import CONJUNCTIONS, disjoin
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import ZERO, Node, column, constant, maximum, minimum, substitute, total
from fuzzyshell.graph.primitives import Array

BLOCK_HEIGHTS = 32768
PANEL_BLOCK_ROWS = 512  # each row has hundreds of points
QUICK = 3e-8  # of the area: what a panel may miss by
EXACT = 1e-12  # the same for straight sets, whose results are promised exactly
ACCURACY = 1e-6  # of the range: what the quick routes hold


@dataclass(frozen=True)
class Aggregate:
    """Implied sets whose heights are yet to be given. `which` is each one's set in the outline."""

    outline: Outline
    which: tuple[int, ...]
    implication: str
    aggregation: str
    limits: tuple[float, ...] = ()

    def edges(self, heights: Sequence[Node]) -> list[Edge] | None:
        return edges(
            self.outline, list(zip(heights, self.which, strict=True)), self.implication, self.aggregation
        )

    def degree(self, heights: Sequence[Node]) -> Node:
        """The union at PLACE."""
        return disjoin(self.aggregation, self._implied(heights))

    def switches(self, heights: Sequence[Node]) -> list[Node]:
        """Functions of PLACE that change sign at the kinks which move with the heights."""
        of_sets = set(switches(self.outline.degrees))
        return [each for each in switches([self.degree(heights)]) if each not in of_sets]

    def margins(self, heights: Sequence[Node]) -> list[Node]:
        """How far the union at PLACE is from going over to another formula, if it has several."""
        implied = self._implied(heights)
        if self.aggregation == "bounded_sum":
            return [abs(1 - total(implied))]
        if self.aggregation != "max" or len(implied) < 2:
            return []
        best, second = implied[0], ZERO
        for each in implied[1:]:
            best, second = maximum(best, each), maximum(second, minimum(best, each))
        return [best - second]

    def _implied(self, heights: Sequence[Node]) -> list[Node]:
        sets = [self.outline.degrees[index] for index in self.which]
        return list(map(CONJUNCTIONS[self.implication], heights, sets))

    def given(self, values: dict[Node, Node]) -> Aggregate:
        degrees = tuple(substitute(self.outline.degrees, values))
        return replace(self, outline=replace(self.outline, degrees=degrees), limits=())

    def place(self, scaled: Any) -> Any:
        """From -1 to 1, to the output's own scale."""
        low, high = self.outline.low, self.outline.high
        return (low + high) / 2 + scaled * ((high - low) / 2)

    def is_doubtful(self, places: Array) -> Array:
        """Whether each result is so near a limit that it may be on the wrong side, without being on it."""
        width = self.outline.high - self.outline.low
        distances = np.abs(np.subtract.outer(self.limits, places)) / width
        return np.logical_or.reduce((distances > SAME_PLACE) & (distances < ACCURACY))

    def needs_panels(self, method: str) -> bool:
        return self._ramps is None and (method != "centroid" or self._cuts is None)

    def union(self, heights: Array, is_precise: bool, beside: Array | None = None) -> Union:
        if self._ramps is None:
            # Straight sets under these two come here only in crowds, and are still promised exactly.
            is_exact = (
                self.implication == "product" and self.aggregation == "max" and self.outline.sides is not None
            )
            program = self._degree_and_switches if is_precise else self._degree_and_margins
            return Panels.fitted(
                lambda places, rows: _sampled(program, heights, self.place(places), rows),
                self._knots,
                len(heights.T),
                PRECISE if is_precise else EXACT if is_exact else QUICK,
                beside,
            )
        table = np.empty((len(self._ramps.roots), len(heights.T)))
        self._ramps(list(heights), out=table)
        feet, runs, jumps = np.split(table[1:], 3)
        return Ramps.of(feet, runs, jumps, table[0])

    def centroid(self, heights: Array, is_precise: bool) -> tuple[Array, Array]:
        """The area, and the centroid from -1 to 1."""
        if self._cuts is not None:
            area, moment = self._cuts.precisely(heights) if is_precise else self._cuts(heights)
            return area, moment / area
        union = self.union(heights, is_precise)
        return union.area, centroid(union)

    def maxima(self, heights: Array) -> dict[str, Array]:
        def degrees(places: Array, rows: Array) -> Array:
            return _sampled(self._degree, heights, places, rows)[0]

        return maxima(degrees, self.grid, self.outline.turns, len(heights.T), self.aggregation == "max")

    @cached_property
    def grid(self) -> Array:
        """The greatest of some sets is highest where one of them is. Their sum may be highest anywhere."""
        turns = self.outline.turns
        between = (turns[:-1] + turns[1:]) / 2 if self.aggregation == "max" else self.outline.grid[::2]
        return self.outline.merged(turns, between)

    @cached_property
    def _heights(self) -> list[Node]:
        return [column(1 + index) for index in range(len(self.which))]

    @cached_property
    def _degree(self) -> ArrayProgram:
        return ArrayProgram([self.degree(self._heights)])

    @cached_property
    def _degree_and_margins(self) -> ArrayProgram:
        return ArrayProgram([self.degree(self._heights), *self.margins(self._heights)])

    @cached_property
    def _degree_and_switches(self) -> ArrayProgram:
        """Every kink has a margin of its own here, so that none can hide behind another."""
        return ArrayProgram([self.degree(self._heights), *self.switches(self._heights)])

    @cached_property
    def _cuts(self) -> Cuts | None:
        is_cut = self.implication == "min" and self.aggregation in ("max", "sum")
        return Cuts(self.outline, self.which, self.aggregation) if is_cut and self._ramps is None else None

    @cached_property
    def _ramps(self) -> ArrayProgram | None:
        found = self.edges([column(index) for index in range(len(self.which))])
        if found is None:
            return None
        runs = [edge.rise * edge.lean for edge in found]
        jumps = [edge.rise * edge.scale * edge.sign for edge in found]
        return ArrayProgram([area_and_moment(found)[0], *(edge.foot for edge in found), *runs, *jumps])

    @cached_property
    def _knots(self) -> Array:
        """The first panels. Splitting finds the rest, since no set turns within one."""
        outline = self.outline
        return outline.scaled(outline.merged(outline.turns, np.linspace(outline.low, outline.high, 9)))


def _sampled(program: ArrayProgram, heights: Array, places: Array, rows: Array) -> list[Array]:
    """At a matrix of places, whose columns belong to those rows."""
    spread = np.empty((len(heights), *places.shape))
    spread[...] = heights.take(rows, axis=1)[:, None]
    return [
        each.reshape(places.shape) for each in program([places.ravel(), *spread.reshape(len(heights), -1)])
    ]


@dataclass(frozen=True, eq=False)
class Defuzzifier:
    """A kernel of the graph that defuzzifies numerically, where there is no closed form.

    Takes the heights of one aggregate, or of a lower and an upper one, then a value for each parameter.

    Gives the size of the union, which is 0 if it is empty, then two places: the value twice, or the interval.
    """

    method: str
    aggregates: tuple[Aggregate, ...]
    parameters: tuple[Node, ...] = ()
    _settled: dict[tuple[float, ...], Defuzzifier] = field(default_factory=dict)

    def __call__(self, *operands: Array) -> Array:
        count = len(operands) - len(self.parameters)
        if self.parameters:
            return self._given(tuple(operand.item() for operand in operands[count:]))(*operands[:count])
        heights = np.array(np.broadcast_arrays(*operands)).reshape(count, -1)
        heights[~np.isfinite(heights)] = 0  # only in records that are refused anyway
        found = self._in_blocks(heights, is_precise=False)
        if len(again := np.flatnonzero(self._is_doubtful(found))):
            found[:, again] = self.precisely(heights[:, again])
        return np.where(np.isfinite(found), found, 0)

    def precisely(self, heights: Array) -> Array:
        """The slower way, right but for rounding. `heights` has a column for each record."""
        found = self._in_blocks(heights, is_precise=True)
        return np.where(np.isfinite(found), found, 0)

    def _is_doubtful(self, found: Array) -> Array:
        (size, left, right), first = found, self.aggregates[0]
        doubtful = np.isnan(left)
        if first.limits and not self.method.endswith("maxima"):  # these are precise already
            for places in (left, right, (left + right) / 2) if self.method == "karnik_mendel" else (left,):
                doubtful |= first.is_doubtful(places)
        return doubtful & (size > 0)

    def _in_blocks(self, heights: Array, is_precise: bool) -> Array:
        rows = max(16, BLOCK_HEIGHTS // len(heights))
        if not self.method.endswith("maxima") and any(
            each.needs_panels(self.method) for each in self.aggregates
        ):
            rows = min(rows, PANEL_BLOCK_ROWS)
        blocks = [heights[:, start : start + rows] for start in range(0, len(heights.T), rows)]
        return np.concatenate([self._block(block, is_precise) for block in blocks], axis=1)

    def _block(self, heights: Array, is_precise: bool) -> Sequence[Array]:
        first, last = self.aggregates[0], self.aggregates[-1]
        if self.method.endswith("maxima"):
            found = first.maxima(heights)
            return found["top"], found[self.method], found[self.method]
        if self.method == "centroid":
            area, value = first.centroid(heights, is_precise)
            return area, *[first.place(value)] * 2
        union = first.union(heights[: len(first.which)], is_precise)
        if self.method == "karnik_mendel":
            upper = last.union(heights[len(first.which) :], is_precise, beside=union.area)
            return upper.area, *map(
                first.place, centroid_interval(union, upper, SAME_PLACE if is_precise else NEAR)
            )
        turns = first.outline.scaled(first.outline.turns)
        value = first.place(precise_bisector(union, turns) if is_precise else bisector(union))
        return union.area, value, value

    def _given(self, values: tuple[float, ...]) -> Defuzzifier:
        if values not in self._settled:
            if len(self._settled) > 2 * len(values):  # room for a step along each parameter
                self._settled.clear()
            numbers = dict(zip(self.parameters, map(constant, values), strict=True))
            self._settled[values] = Defuzzifier(
                self.method, tuple(each.given(numbers) for each in self.aggregates)
            )
        return self._settled[values]
