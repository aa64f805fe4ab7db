"""Defuzzification that is no formula, as kernels that take each implied set's height."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fuzzyshell.fuzzy.mamdani.defuzzifiers import Recipe, defuzzified, most_pieces
from fuzzyshell.fuzzy.mamdani.edges import Edge, edges
from fuzzyshell.fuzzy.mamdani.outlines import Outline
from fuzzyshell.fuzzy.mamdani.tables import Sets, SetTable, tabulated
from fuzzyshell.fuzzy.operators import ROLES
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import Node, constant, substitute, walk
from fuzzyshell.graph.primitives import Array

if TYPE_CHECKING:
    from fuzzyshell.fuzzy.mamdani.compiling import CompiledDefuzzifier

METHODS = (*ROLES["defuzzification"], "karnik_mendel")
ACCURACY = 1e-6  # of the range: what is promised of every value
PATIENCE = 0.15  # seconds of plain Python that a process spends, or foresees, before it compiles
MAY_COMPILE = os.environ.get("NUMBA_DISABLE_JIT", "0") in ("0", "")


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

    def given(self, values: dict[Node, Node]) -> Aggregate:
        degrees = tuple(substitute(self.outline.degrees, values))
        return replace(self, outline=replace(self.outline, degrees=degrees))

    def alone(self, index: int) -> Aggregate:
        """One set with one height, whose union no aggregation changes."""
        outline = replace(self.outline, degrees=(self.outline.degrees[index],))
        return Aggregate(outline, (0,), self.implication, "max")

    def place(self, scaled: Any) -> Any:
        """From -1 to 1, to the output's own scale."""
        low, high = self.outline.low, self.outline.high
        return (low + high) / 2 + scaled * ((high - low) / 2)

    @cached_property
    def sets(self) -> Sets:
        outline, program = self.outline, ArrayProgram(self.outline.degrees)
        is_envelope = self.aggregation == "max" and self.implication != "min"
        turns = outline.with_single_crossings(self.implication) if is_envelope else outline.turns
        turns = outline.merged(turns, outline.saturations.ravel())

        def sample(places: list[float]) -> list[list[float]]:
            return [each.tolist() for each in program([np.array(places)])]

        counts = np.bincount(self.which, minlength=len(outline.degrees))
        return Sets(sample, turns.tolist(), outline.ways(turns).tolist(), counts.tolist())


@dataclass(frozen=True, eq=False)
class Defuzzifier:
    """A kernel of the graph that defuzzifies numerically, where there is no closed form.

    Takes the heights of one aggregate, or of a lower and an upper one, then a value for each parameter.
    Gives the size of the union, which is 0 if it is empty, then two places: the value twice, or the interval.
    It runs as plain Python until that has cost about as much as compiling would. The results are the same.
    """

    method: str
    aggregates: tuple[Aggregate, ...]
    parameters: tuple[Node, ...] = ()
    _settled: dict[tuple[float, ...], Defuzzifier] = field(default_factory=dict)
    patience: ClassVar[float] = PATIENCE if MAY_COMPILE else math.inf

    def __call__(self, *operands: Array) -> Array:
        count = len(operands) - len(self.parameters)
        if self.parameters:
            return self._given(tuple(operand.item() for operand in operands[count:]))(*operands[:count])
        heights = np.array(np.broadcast_arrays(*operands), float).reshape(count, -1)
        found, size = np.empty((3, len(heights.T))), len(heights.T)
        for row in range(size):
            if Defuzzifier.patience <= 0:
                found[:, row:] = self.compiled.many(heights[:, row:])
                break
            found[:, row] = self.plainly(heights[:, row].tolist(), rows_left=size - row)
        return found

    def one(self, *heights: float) -> Sequence[float]:
        """The same for one record."""
        if Defuzzifier.patience <= 0:
            return self.compiled.one(*heights)
        return self.plainly(heights, rows_left=1)

    def plainly(self, heights: Sequence[float], rows_left: int = 0) -> Sequence[float]:
        """Without compiling. It uses up patience: all of it, if the rows that are left would."""
        recipe, table, start = self.recipe, self.table, perf_counter()
        found = defuzzified(recipe, table, heights)
        if rows_left:
            seconds = perf_counter() - start
            Defuzzifier.patience -= PATIENCE if seconds * rows_left > 4 * PATIENCE else seconds
        return found

    @cached_property
    def table(self) -> SetTable:
        return tabulated(*(each.sets for each in self.aggregates))

    @cached_property
    def recipe(self) -> Recipe:
        first = self.aggregates[0]
        return Recipe(
            METHODS.index(self.method),
            ROLES["implication"].index(first.implication),
            ROLES["aggregation"].index(first.aggregation),
            most_pieces(self.table, self._heights),
        )

    @cached_property
    def compiled(self) -> CompiledDefuzzifier:
        def compiled() -> CompiledDefuzzifier:
            from fuzzyshell.fuzzy.mamdani.compiling import CompiledDefuzzifier

            return CompiledDefuzzifier(self.recipe, self.table, self._heights)

        # On a thread of its own, so that a search's budget of processor time does not pay for it.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(compiled).result()

    @property
    def _heights(self) -> int:
        return sum(len(each.which) for each in self.aggregates)

    def _given(self, values: tuple[float, ...]) -> Defuzzifier:
        if values not in self._settled:
            if len(self._settled) > 2 * len(values):  # room for a step along each parameter
                self._settled.clear()
            numbers = dict(zip(self.parameters, map(constant, values), strict=True))
            self._settled[values] = Defuzzifier(
                self.method, tuple(each.given(numbers) for each in self.aggregates)
            )
        return self._settled[values]


def compile_kernels(roots: Iterable[Node]) -> list[CompiledDefuzzifier]:
    """Compiles at once what these nodes need, for a process in which no later record should wait."""
    found = [node.value for node in walk(roots) if isinstance(node.value, Defuzzifier) and MAY_COMPILE]
    if found:
        Defuzzifier.patience = 0
    return [each.compiled for each in found]
