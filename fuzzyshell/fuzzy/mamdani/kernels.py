"""Defuzzification that is no formula, as kernels that take each implied set's height."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyshell.fuzzy.mamdani.cuts import Cuts
from fuzzyshell.fuzzy.mamdani.edges import Edge, area_and_moment, edges
from fuzzyshell.fuzzy.mamdani.outlines import Outline
from fuzzyshell.fuzzy.mamdani.searches import bisector, centroid_interval, maxima
from fuzzyshell.fuzzy.mamdani.unions import Panels, Ramps, Union, centroid
from fuzzyshell.fuzzy.operators import CONJUNCTIONS, disjoin
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import ZERO, Node, column, constant, maximum, minimum, substitute, total
from fuzzyshell.graph.primitives import Array

BLOCK_HEIGHTS = 32768
PANEL_BLOCK_ROWS = 512  # each row has hundreds of points


@dataclass(frozen=True)
class Aggregate:
    """Implied sets whose heights are yet to be given. `which` is each one's set in the outline."""

    outline: Outline
    which: tuple[int, ...]
    implication: str
    aggregation: str
    is_passing: bool = False  # the sets of one step of learning, which no table would pay for

    def edges(self, heights: Sequence[Node]) -> list[Edge] | None:
        return edges(
            self.outline, list(zip(heights, self.which, strict=True)), self.implication, self.aggregation
        )

    def degree(self, heights: Sequence[Node]) -> Node:
        """The union at PLACE."""
        return disjoin(self.aggregation, self._implied(heights))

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
        return replace(self, outline=replace(self.outline, degrees=degrees), is_passing=True)

    def place(self, scaled: Any) -> Any:
        """From -1 to 1, to the output's own scale."""
        low, high = self.outline.low, self.outline.high
        return (low + high) / 2 + scaled * ((high - low) / 2)

    def needs_panels(self, method: str) -> bool:
        return self._ramps is None and (method != "centroid" or self._cuts is None)

    def union(self, heights: Array, beside: Array | None = None) -> Union:
        if self._ramps is None:
            # Straight sets under these two come here only in crowds, and are still promised exactly.
            is_exact = (
                self.implication == "product" and self.aggregation == "max" and self.outline.sides is not None
            )
            return Panels.fitted(
                lambda places, rows: _sampled(self._degree_and_margins, heights, self.place(places), rows),
                self._knots,
                len(heights.T),
                1e-12 if is_exact else 3e-8,
                beside,
            )
        table = np.empty((len(self._ramps.roots), len(heights.T)))
        self._ramps(list(heights), out=table)
        feet, runs, jumps = np.split(table[1:], 3)
        return Ramps.of(feet, runs, jumps, table[0])

    def centroid(self, heights: Array) -> tuple[Array, Array]:
        """The area, and the centroid from -1 to 1."""
        if self._cuts is not None:
            area, moment = self._cuts(heights)
            return area, moment / area
        union = self.union(heights)
        return union.area, centroid(union)

    def maxima(self, heights: Array) -> dict[str, Array]:
        def degrees(places: Array, rows: Array) -> Array:
            return _sampled(self._degree, heights, places, rows)[0]

        return maxima(degrees, self.grid, len(heights.T), self.aggregation == "max")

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
    def _cuts(self) -> Cuts | None:
        is_cut = self.implication == "min" and self.aggregation in ("max", "sum") and not self.is_passing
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
    """Takes the heights of one aggregate, or of a lower and an upper one, then a value for each parameter.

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
        rows = max(16, BLOCK_HEIGHTS // count)
        if not self.method.endswith("maxima") and any(
            each.needs_panels(self.method) for each in self.aggregates
        ):
            rows = min(rows, PANEL_BLOCK_ROWS)
        blocks = [heights[:, start : start + rows] for start in range(0, len(heights.T), rows)]
        found = np.concatenate([self._block(block) for block in blocks], axis=1)
        return np.where(np.isfinite(found), found, 0)

    def _block(self, heights: Array) -> Sequence[Array]:
        first, last = self.aggregates[0], self.aggregates[-1]
        if self.method.endswith("maxima"):
            found = first.maxima(heights)
            return found["top"], found[self.method], found[self.method]
        if self.method == "centroid":
            area, value = first.centroid(heights)
            return area, *[first.place(value)] * 2
        union = first.union(heights[: len(first.which)])
        if self.method == "karnik_mendel":
            upper = last.union(heights[len(first.which) :], beside=union.area)
            return upper.area, *map(first.place, centroid_interval(union, upper))
        value = first.place(bisector(union))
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
