"""The defuzzifiers that learning uses: the midpoint rule on a fixed grid, with exact derivatives.

Each result is a function of the union's degree μ in the grid's cells, so its derivative along a height or
a parameter is the sum of ∂result/∂μ times μ's own derivative. The results are within about 3e-4 of the
range. That serves a fit, whose written file is then measured by the exact defuzzifiers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fuzzyshell.fuzzy.mamdani.kernels import Aggregate
from fuzzyshell.fuzzy.operators import CONJUNCTIONS, disjoin
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.gradient import gradient
from fuzzyshell.graph.grids import GridProgram
from fuzzyshell.graph.nodes import Node, column
from fuzzyshell.graph.primitives import Array

CELLS = 40  # over the whole range, about
MOST_BETWEEN_LANDMARKS = 4  # cells that a narrow stretch gets, if few landmarks leave room for them
SWITCH_STEP = 4  # cells between the switch points that are tried
BLOCK_ENTRIES = 40_000  # cells times rows, which stay in the processor's cache
SIZE, LEFT, RIGHT, MIDDLE = range(4)


class _SampledUnion:
    """One aggregate on the grid. Its arrays have a row for each cell and a column for each record."""

    def __init__(self, aggregate: Aggregate, places: Array, parameters: Sequence[Node]) -> None:
        self.count, self._places, self._parameters = len(aggregate.which), places, parameters
        self._sets = aggregate.outline.degrees
        heights = [column(index) for index in range(self.count)]
        degrees = [column(self.count + index) for index in range(len(self._sets))]
        implied = map(CONJUNCTIONS[aggregate.implication], heights, [degrees[at] for at in aggregate.which])
        self._union, self._leaves = disjoin(aggregate.aggregation, list(implied)), heights + degrees
        self._of_sets, self._of_union = ArrayProgram(self._sets), GridProgram([self._union])

    def sets(self, values: dict[int, float]) -> list[Array]:
        """Each set's degrees, as a column, at these values of the parameters."""
        return [each[:, None] for each in self._of_sets([self._places], values)]

    def set_slopes(self, values: dict[int, float]) -> Array:
        """The derivatives of those degrees: by set, parameter and cell."""
        slopes = self._of_set_slopes([self._places], values) if self._parameters else []
        shape = len(self._sets), len(self._parameters), len(self._places)
        return np.nan_to_num(np.reshape(slopes, shape))

    def degrees(self, heights: Array, sets: list[Array]) -> Array:
        return self._of_union([*heights, *sets])[0]

    def chained(self, heights: Array, sets: list[Array], set_slopes: Array, outer: Array) -> Array:
        """The derivatives along each height and then each parameter, where `outer` is ∂result/∂μ."""
        found = [np.broadcast_to(each, outer.shape) for each in self._of_slopes([*heights, *sets, outer])]
        by_heights = [each.sum(axis=0) for each in found[: self.count]]
        return np.vstack([*by_heights, sum(map(np.matmul, set_slopes, found[self.count :]))])

    @cached_property
    def _of_set_slopes(self) -> ArrayProgram:
        return ArrayProgram([slope for each in self._sets for slope in gradient(each, self._parameters)])

    @cached_property
    def _of_slopes(self) -> GridProgram:
        return GridProgram(gradient(self._union * column(len(self._leaves)), self._leaves))


@dataclass(frozen=True, eq=False)
class Quadrature:
    """A kernel with the operands and the results of `kernels.Defuzzifier`, and with `slopes`.

    A fourth result is the middle of the two places, whose slopes cost half as much as theirs.
    It knows the centroid, the bisector and the Karnik-Mendel interval.
    """

    method: str
    aggregates: tuple[Aggregate, ...]
    parameters: tuple[Node, ...]

    def __call__(self, *operands: Array) -> Array:
        found = [self._results(unions) for _, _, unions in self._blocks(operands)]
        return np.nan_to_num(np.concatenate(found, axis=1), posinf=0, neginf=0)

    @cached_property
    def slopes(self) -> list[Callable[..., Array]]:
        """For each result, a kernel that gives its derivative along each operand."""
        return [partial(self._slopes, result) for result in (SIZE, LEFT, RIGHT, MIDDLE)]

    def _slopes(self, result: int, *operands: Array) -> Array:
        set_slopes = [each.set_slopes(self._values(operands)) for each in self._unions]
        blocks = []
        for heights, sets, unions in self._blocks(operands):
            outers = self._outer_slopes(result, unions)
            sides = list(map(_SampledUnion.chained, self._unions, heights, sets, set_slopes, outers))
            by_heights = [side[: union.count] for side, union in zip(sides, self._unions, strict=True)]
            by_parameters = sum(side[len(each) :] for side, each in zip(sides, by_heights, strict=True))
            blocks.append(np.vstack([*by_heights, by_parameters]))
        return np.nan_to_num(np.concatenate(blocks, axis=1), posinf=0, neginf=0)

    def _values(self, operands: Sequence[Array]) -> dict[int, float]:
        given = operands[len(operands) - len(self.parameters) :]
        return {node.value: each.item() for node, each in zip(self.parameters, given, strict=True)}

    def _blocks(
        self, operands: Sequence[Array]
    ) -> Iterator[tuple[list[Array], list[list[Array]], list[Array]]]:
        """For each block of records, and for each aggregate: its heights, its sets and its union."""
        count = len(operands) - len(self.parameters)
        all_heights = np.array(np.broadcast_arrays(*operands[:count])).reshape(count, -1)
        sets = [each.sets(self._values(operands)) for each in self._unions]
        rows = max(1, BLOCK_ENTRIES // len(self._places))
        for start in range(0, all_heights.shape[1], rows):
            block, first = all_heights[:, start : start + rows], self._unions[0].count
            heights = [block[:first], block[first:]][: len(self._unions)]
            yield heights, sets, list(map(_SampledUnion.degrees, self._unions, heights, sets))

    def _results(self, unions: list[Array]) -> Array:
        area, moment = self._moments @ unions[-1]
        if self.method == "centroid":
            left = right = moment / area
        elif self.method == "bisector":
            left = right = self._bisector(unions[0])[0]
        else:
            left, right = (self._end(side, *unions)[0] for side in (LEFT, RIGHT))
        return np.array([area, left, right, (left + right) / 2])

    def _outer_slopes(self, result: int, unions: list[Array]) -> list[Array]:
        """The derivatives of a result along the degree of each union in each cell."""
        widths, places = self._widths[:, None], self._places[:, None]
        if result == SIZE:
            outer = np.broadcast_to(widths, unions[-1].shape)
            return [0 * outer, outer][-len(unions) :]
        if self.method == "bisector":
            place, degree = self._bisector(unions[0])
            share_to_the_left = ((place - self._edges[:-1, None]) / widths).clip(0, 1)
            return [widths * (0.5 - share_to_the_left) / degree]
        if self.method == "centroid":
            area, moment = self._moments @ unions[0]
            return [widths * (places - moment / area) / area]
        # The switch points are at an optimum, so their own movement changes nothing.
        sides = (LEFT, RIGHT) if result == MIDDLE else (result,)
        on_lower = on_upper = np.zeros(())
        for side in sides:
            end, area = self._end(side, *unions)
            outer = (places - end) * (widths / len(sides)) / area
            beyond = np.minimum(outer, 0) if side == LEFT else np.maximum(outer, 0)
            on_lower, on_upper = on_lower + (outer - beyond), on_upper + beyond
        return [on_lower, on_upper]

    def _bisector(self, union: Array) -> tuple[Array, Array]:
        """The place that halves the area, and the degree there."""
        running = np.cumsum(self._widths[:, None] * union, axis=0)
        half, records = running[-1] / 2, np.arange(union.shape[1])
        cell = (running[:-1] < half).sum(axis=0)
        degree = union[cell, records]
        return self._edges[cell + 1] - (running[cell, records] - half) / degree, degree

    def _end(self, side: int, lower: Array, upper: Array) -> tuple[Array, Array]:
        """An end of the Karnik-Mendel interval, and the area that gives it.

        The best of a few switch points is so near that one step of their iteration finishes it.
        """
        gap, sums = upper - lower, self._moments @ lower
        areas, moments = self._running[side] @ gap + sums[:, None]
        near = (np.fmin if side == LEFT else np.fmax).reduce(moments / areas, axis=0)
        is_on_upper = self._places[:, None] <= near if side == LEFT else self._places[:, None] >= near
        area, moment = self._moments @ (gap * is_on_upper) + sums
        return np.where(area > 0, moment / area, near), area

    @cached_property
    def _edges(self) -> Array:
        """Of the cells. The landmarks are among them, so that no cell holds a step."""
        outline = self.aggregates[0].outline
        marks = outline.merged(np.array(outline.landmarks), np.empty(0))
        if len(marks) > CELLS:  # curves have many, which only show their scale
            marks = marks[np.linspace(0, len(marks) - 1, CELLS // 2).astype(np.intp)]
        shares = np.diff(marks) / (outline.high - outline.low)
        fewest = np.clip(CELLS // (2 * len(shares)), 1, MOST_BETWEEN_LANDMARKS)
        counts = np.round(shares * CELLS).clip(fewest)
        steps = np.append(0, np.cumsum(counts))
        return np.interp(np.arange(steps[-1] + 1), steps, marks)

    @cached_property
    def _places(self) -> Array:
        return (self._edges[:-1] + self._edges[1:]) / 2

    @cached_property
    def _widths(self) -> Array:
        return np.diff(self._edges)

    @cached_property
    def _moments(self) -> Array:
        """Times a union, this gives its area and its first moment."""
        return np.array([self._widths, self._widths * self._places])

    @cached_property
    def _running(self) -> dict[int, Array]:
        """The same for the cells up to every few cells, counted from the left or from the right."""
        up_to = np.tri(len(self._places))[::-SWITCH_STEP]
        return {LEFT: self._moments[:, None] * up_to, RIGHT: self._moments[:, None] * up_to[:, ::-1]}

    @cached_property
    def _unions(self) -> list[_SampledUnion]:
        return [_SampledUnion(each, self._places, self.parameters) for each in self.aggregates]
