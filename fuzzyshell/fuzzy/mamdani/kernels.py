"""Defuzzification that is no formula, as kernels that take each implied set's height."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fuzzyshell.fuzzy.mamdani.edges import Edge, area_and_moment, edges
from fuzzyshell.fuzzy.mamdani.outlines import Outline
from fuzzyshell.fuzzy.mamdani.searches import bisector, centroid_interval, maxima
from fuzzyshell.fuzzy.mamdani.unions import Degrees, Panels, Ramps, Union, centroid
from fuzzyshell.fuzzy.operators import CONJUNCTIONS, disjoin
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import Node, column, constant, substitute
from fuzzyshell.graph.primitives import Array

BLOCK_HEIGHTS = 8192


@dataclass(frozen=True)
class Aggregate:
    """Implied sets whose heights are yet to be given. `which` is each one's set in the outline."""

    outline: Outline
    which: tuple[int, ...]
    implication: str
    aggregation: str

    def edges(self, heights: Sequence[Node]) -> list[Edge] | None:
        return edges(
            self.outline, list(zip(heights, self.which, strict=True)), self.implication, self.aggregation
        )

    def degree(self, heights: Sequence[Node]) -> Node:
        """The union at PLACE."""
        sets = [self.outline.degrees[index] for index in self.which]
        return disjoin(self.aggregation, map(CONJUNCTIONS[self.implication], heights, sets))

    def given(self, values: dict[Node, Node]) -> Aggregate:
        degrees = tuple(substitute(self.outline.degrees, values))
        return replace(self, outline=replace(self.outline, degrees=degrees))

    def place(self, scaled: Any) -> Any:
        """From -1 to 1, to the output's own scale."""
        low, high = self.outline.low, self.outline.high
        return (low + high) / 2 + scaled * ((high - low) / 2)

    def union(self, heights: Array, beside: Array | None = None) -> Union:
        if self._ramps is None:
            at = self.degrees(heights)
            is_crowded = (self.implication, self.aggregation) == (
                "product",
                "max",
            ) and self.outline.sides is not None
            tolerance = 1e-12 if is_crowded else 1e-8  # straight sets are promised exactly
            return Panels.fitted(
                lambda places, rows: at(self.place(places), rows),
                self._knots,
                len(heights.T),
                tolerance,
                beside,
            )
        table = np.empty((len(self._ramps.roots), len(heights.T)))
        self._ramps(list(heights), out=table)
        feet, runs, jumps = np.split(table[1:], 3)
        return Ramps.of(feet, runs, jumps, table[0])

    def degrees(self, heights: Array) -> Degrees:
        def at(places: Array, rows: Array) -> Array:
            spread = np.empty((len(heights), *places.shape))
            spread[...] = heights.take(rows, axis=1)[:, None]
            return self._degree([places.ravel(), *spread.reshape(len(heights), -1)])[0].reshape(places.shape)

        return at

    def maxima(self, heights: Array) -> dict[str, Array]:
        return maxima(self.degrees(heights), self.grid, len(heights.T), self.aggregation == "max")

    @cached_property
    def grid(self) -> Array:
        """The greatest of some sets is highest where one of them is. Their sum may be highest anywhere."""
        turns = self.outline.turns
        between = (turns[:-1] + turns[1:]) / 2 if self.aggregation == "max" else self.outline.grid[::2]
        return self.outline.merged(turns, between)

    @cached_property
    def _degree(self) -> ArrayProgram:
        return ArrayProgram([self.degree([column(1 + index) for index in range(len(self.which))])])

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
        blocks = [heights[:, start : start + rows] for start in range(0, len(heights.T), rows)]
        return np.nan_to_num(np.concatenate([self._block(block) for block in blocks], axis=1), copy=False)

    def _block(self, heights: Array) -> Sequence[Array]:
        first, last = self.aggregates[0], self.aggregates[-1]
        if self.method.endswith("maxima"):
            found = first.maxima(heights)
            return found["top"], found[self.method], found[self.method]
        union = first.union(heights[: len(first.which)])
        if self.method == "karnik_mendel":
            upper = last.union(heights[len(first.which) :], beside=union.area)
            return upper.area, *map(first.place, centroid_interval(union, upper))
        value = first.place(bisector(union) if self.method == "bisector" else centroid(union))
        return union.area, value, value

    def _given(self, values: tuple[float, ...]) -> Defuzzifier:
        if values not in self._settled:
            if len(self._settled) > 4 * len(values):  # room for a step each way along each parameter
                self._settled.clear()
            numbers = dict(zip(self.parameters, map(constant, values), strict=True))
            self._settled[values] = Defuzzifier(
                self.method, tuple(each.given(numbers) for each in self.aggregates)
            )
        return self._settled[values]
