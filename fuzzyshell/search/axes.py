"""One direction in the space of records, and the values along it that are worth trying."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fuzzyshell.graph.nodes import Node
from fuzzyshell.graph.primitives import Array
from fuzzyshell.search.floats import next_floats

ROUNDING_STEPS = 512  # floats, or about 1e-13: past the rounding that any comparison allows for
FAR = 100  # an open end is tried at this many times the spread of the landmarks
BLIND_SPREAD = 100.0  # stands in for that spread where no number gives one
EXACT = 2.0**52  # a larger float has no fraction
ON_GRID = 0.25  # the share of random values that lie exactly on the grid, where edge cases are


@dataclass(frozen=True, eq=False)
class Axis:
    """An input, whether an input is missing, or a number derived from inputs.

    Its `landmarks` are the numbers at which the rule base says that something changes: the corners of its
    terms, and the thresholds that it is compared with.
    """

    node: Node
    low: float
    high: float
    landmarks: Array  # sorted, and between `low` and `high`
    is_discrete: bool = False
    # The exact floats at which some comparison flips. Rounding puts them just beside a landmark.
    exact_thresholds: Array = field(default_factory=lambda: np.empty(0))
    decimals: int | None = None  # the most decimal places that its values have, if that is known

    def rounded(self, values: Array, how: Callable[[Array], Array] = np.round) -> Array:
        """The nearest values that the axis has."""
        if self.decimals is None:
            return values
        scale = 10.0**self.decimals
        return np.where(abs(values) * scale < EXACT, how(values * scale) / scale + 0.0, values)

    @cached_property
    def split_points(self) -> Array:
        """Where a proof splits the axis."""
        if self.decimals is not None:
            return np.union1d(
                self.rounded(self.landmarks, np.floor), self.rounded(self.landmarks, np.ceil)
            ).clip(self.low, self.high)
        return (
            self.landmarks if self.node.op == "input" else np.union1d(self.landmarks, self.exact_thresholds)
        )

    def beside(self, values: Array, side: int) -> Array:
        """The next value on that side. An input that is within rounding of a landmark counts as on it."""
        near = next_floats(values, side, ROUNDING_STEPS if self.node.op == "input" else 1)
        if self.decimals is None:
            return near
        step = self.rounded(values + side * 0.75 * 10.0**-self.decimals)
        return np.where(step == values, near, step)

    @cached_property
    def grid(self) -> Array:
        """The landmarks and both ends. An open end gets two values, well beyond the last landmark."""
        known = [*self.landmarks, *filter(math.isfinite, (self.low, self.high))] or [0.0]
        first, last = min(known), max(known)
        spread = max(last - first, abs(first), abs(last)) or BLIND_SPREAD
        far = [first - FAR * spread, first - spread, last + spread, last + FAR * spread]
        return np.unique(self.rounded(np.clip([*known, *far], self.low, self.high)))

    @cached_property
    def fine_grid(self) -> Array:
        """The grid, with the middles of its intervals and the neighbours of the split points."""
        if self.is_discrete:
            return self.grid
        beside = [self.beside(self.split_points, side) for side in (-1, 1)]
        middles = self.rounded(self.grid[:-1] / 2 + self.grid[1:] / 2)
        return np.unique(np.concatenate([self.grid, middles, *beside]).clip(self.low, self.high))

    @cached_property
    def typical(self) -> float:
        """The value to take where any will do."""
        if self.is_discrete:
            return 0.0
        return float(self.rounded(np.median(self.landmarks if len(self.landmarks) else self.grid)))

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Random values. Each interval of the grid is as likely as any other, however short it is."""
        grid = self.grid
        on = random.choice(grid, count)
        if self.is_discrete:
            return on
        between = np.interp(random.uniform(0, len(grid) - 1, count), np.arange(len(grid)), grid)
        return np.where(random.random(count) < ON_GRID, on, self.rounded(between))
