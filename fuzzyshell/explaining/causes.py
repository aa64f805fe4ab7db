"""The policies and factors that a notice can name, and the choice of the four that it does name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fuzzyshell.explaining.factors import protected_variables
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import ZERO, Node, column, constant, floor, maximum, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Let, Policy

PROTECTED = " (protected)"
MOST_REASONS = 4  # the usual limit in a notice of adverse action
STEPS = 1e10  # into which the greatest effect is cut; anything smaller is rounding
LEAST_SCALE = 1e-3  # of the reference's total: stands in for the greatest effect where all are smaller


class Causes:
    """The policies, and then the factors. A reason is a position among them.

    `total` is the reference's, which tells how small an effect can be and still be no rounding error.
    """

    def __init__(self, ranker: Ranker, total: float) -> None:
        self.ranker, self._least_scale = ranker, max(abs(total) * LEAST_SCALE, 1e-200)
        policies, factors, protected = (
            ranker.model.policies,
            ranker.factors,
            protected_variables(ranker.model),
        )
        self.parts: list[Policy | Input | Let] = [*policies, *(each.variable for each in factors)]
        self.protected = [not isinstance(each, Policy) and each.name in protected for each in self.parts]
        lines = [*(each.reason for each in policies), *(each.reason for each in factors)]
        self.codes = [line.code if line else None for line in lines]
        # A protected input did count, so it is marked, not hidden.
        self.labels = [
            (line and line.text or part.title) + PROTECTED * is_protected
            for part, line, is_protected in zip(self.parts, lines, self.protected, strict=True)
        ]

    def chosen(self, held: Sequence[Node], effects: Sequence[Node]) -> list[Node]:
        """The position of each of the four reasons, or -1, from the policies that hold and the effects.

        Each cause gets a whole number whose high digits are its weight and whose low ones its position. So
        maxima alone put them in order, in SQL as in Python, and equal costs come in the order of the file.
        """
        greatest = maximum(self._least_scale, *map(abs, effects))
        costs = [floor(-self.ranker.sign * each / greatest * STEPS + 0.5) for each in effects]
        weights = [
            where(holds, STEPS + x, 0) if x else ZERO for holds, x in zip(held, self._severity(), strict=True)
        ]
        weights += costs if self.ranker.is_directed else []
        base = 1 << len(weights).bit_length()
        by_code: dict[str | int, list[Node]] = defaultdict(list)  # a notice gives a code once
        for at, weight in enumerate(weights):
            by_code[self.codes[at] or at].append(weight * base + (base - 1 - at))
        keys, found = [maximum(*each) for each in by_code.values()], []
        top = maximum(0, *keys)
        for _ in range(MOST_REASONS):
            found.append(where(top >= base, (base - 1) - (top - floor(top / base) * base), constant(-1)))
            top = maximum(0, *(where(key < top, key, 0) for key in keys))
        return found

    def index(self, held: Array, effects: Array) -> Array:
        """The same for many records, from a row for each policy and one for each factor."""
        columns = [*held.astype(float), *np.nan_to_num(effects)] or [np.empty(effects.shape[1])]
        return np.array(self._program(columns)).astype(np.intp)

    @cached_property
    def _program(self) -> ArrayProgram:
        columns, count = list(map(column, range(len(self.parts)))), len(self.ranker.model.policies)
        return ArrayProgram(self.chosen([each > 0 for each in columns[:count]], columns[count:]))

    def _severity(self) -> list[int]:
        """Each policy's weight: greater for a worse band, and 0 if it is on another output."""
        bands, name = self.ranker.bands, self.ranker.output.name
        return [
            max((len(bands) - bands.index(cap.band) for cap in policy.caps if cap.output == name), default=0)
            for policy in self.ranker.model.policies
        ]
