"""Where the output sets have corners, and whether they are straight between them.

The sets are graphs of one input, the place on the output's scale, so this works for any shape or formula.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from fuzzyshell.fuzzy.mamdani.defuzzifiers import SAME_PLACE
from fuzzyshell.fuzzy.mamdani.segments import UNDERFLOW
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.gradient import gradient
from fuzzyshell.graph.nodes import ONE, Node, column, walk
from fuzzyshell.graph.primitives import Array

PLACE = column(0)
GRID_POINTS = 513  # evenly spaced, on which sign changes are looked for besides the landmarks
PROBES_A_ROUND = 2048  # about as many as NumPy evaluates for the cost of the call itself
BITS_FOUND = 46  # of a boundary within its grid cell, which with the grid's own exhausts a float
ON_LINE, ON_LINE_NEAR_ZERO = 1e-9, 1e-11  # how far rounding may move a degree off a straight side
FAINT_SET = 1e-6  # below this height, those allowances cannot tell a curve from a line
SLIVERS = np.array([1e-7, 1e-4, 1e-2])  # of a stretch: where sets that share a foot are compared
# Each of these conjunctions is g⁻¹(g(a) + g(b)). This is 1 / |g'|, from which the slope of g(degree) follows.
GENERATORS: dict[str, Callable[[Node], Node]] = {
    "product": lambda degree: degree,
    "bounded_difference": lambda degree: ONE,
    "einstein_product": lambda degree: degree * (2 - degree),
    "hamacher_product": lambda degree: degree * degree,
}


def boundary(holds: Callable[[Array], Array], inside: Array, outside: Array) -> Array:
    """For each pair of places, the last one where the test holds on the way from `inside` to `outside`.

    `holds` takes a matrix with a column for each pair. Few pairs get many probes a round, and so few rounds.
    """
    bits = int(np.clip(np.log2(PROBES_A_ROUND / max(len(inside), 1)), 1, 8))
    fractions = np.arange(1, 2**bits)[:, None] / 2**bits
    gap = outside - inside
    for _ in range(math.ceil(BITS_FOUND / bits) if len(inside) else 0):
        passed = np.logical_and.accumulate(holds(inside + fractions * gap), axis=0).sum(axis=0)
        gap = gap / 2**bits
        inside = inside + passed * gap
    return inside


def sign_changes(functions: Sequence[Node], grid: Array) -> Array:
    """The places where any of the functions crosses, reaches or leaves 0."""
    if not functions:
        return grid[:0]
    program = ArrayProgram(functions)
    signs = np.sign(program([grid]))
    which, cell = np.nonzero(signs[:, :-1] * signs[:, 1:] < 0)

    def unchanged(places: Array) -> Array:
        values = np.reshape(program([places.ravel()]), (len(functions), *places.shape))
        return values[which, :, np.arange(len(which))].T * signs[which, cell] >= 0

    crossings = boundary(unchanged, grid[cell], grid[cell + 1])
    zero = signs == 0
    touches = (zero[:, 1:-1] & ~(zero[:, :-2] & zero[:, 2:])).any(axis=0)
    return np.concatenate([grid[1:-1][touches], crossings])


def switches(degrees: Sequence[Node]) -> list[Node]:
    """Functions that are 0 wherever a degree may go over from one formula to another."""
    found = []
    for node in walk(degrees):
        if node.op in ("min", "max", "clip", "less", "at_most", "equal"):
            found += [node.args[0] - other for other in node.args[1:]]
        elif node.op == "abs":
            found.append(node.args[0])
    return [switch for switch in dict.fromkeys(found) if switch.varies]


@dataclass(frozen=True)
class Outline:
    """Some sets over the range from `low` to `high`. The landmarks are places worth a look."""

    degrees: tuple[Node, ...]
    low: float
    high: float
    landmarks: tuple[float, ...] = ()

    @cached_property
    def grid(self) -> Array:
        return self.merged(np.array(self.landmarks), np.linspace(self.low, self.high, GRID_POINTS))

    def scaled(self, places: Array) -> Array:
        """From the output's own scale, to -1 to 1."""
        return (places - self.low) / (self.high - self.low) * 2 - 1

    def merged(self, exact: Array, found: Array) -> Array:
        """The ends and these places in order, less any found place within rounding of another."""
        close = SAME_PLACE * (self.high - self.low)
        exact = np.unique([self.low, self.high, *exact[(exact > self.low) & (exact < self.high)]])
        found = np.sort(found[(found > self.low) & (found < self.high)])
        after = np.searchsorted(exact, found)
        apart = np.minimum(exact[after] - found, found - exact[after - 1]) > close
        return np.union1d(exact, found[apart & (np.diff(found, prepend=-np.inf) > close)])

    def _with(self, known: Array, functions: Sequence[Node]) -> Array:
        grid = self.merged(known, self.grid)
        found = sign_changes(functions, grid)
        on_grid = np.isin(found, grid)
        return self.merged(np.concatenate([known, found[on_grid]]), found[~on_grid])

    @cached_property
    def corners(self) -> Array:
        """Between neighbouring corners every set is smooth, and the sets keep their order."""
        own = self._with(np.empty(0), switches(self.degrees))
        return self._with(own, [a - b for a, b in combinations(self.degrees, 2) if (a - b).varies])

    @cached_property
    def turns(self) -> Array:
        """The corners, and the places where a set stops rising or falling."""
        return self._with(self.corners, [slope for slope in self.slopes if slope.varies])

    @cached_property
    def slopes(self) -> list[Node]:
        return [gradient(degree, [PLACE])[0] for degree in self.degrees]

    def ways(self, turns: Array) -> Array:
        """Between each two turns, the sign of each set's slope. It is 0 where the set is saturated."""
        middles = (turns[:-1] + turns[1:]) / 2
        ways = np.sign(np.nan_to_num(ArrayProgram(self.slopes)([middles]))).astype(int)
        left, right = self.saturations
        return np.where((middles < left[:, None]) | (middles > right[:, None]), 0, ways).T

    @cached_property
    def saturations(self) -> Array:
        """For each set, the place up to which, and the place from which, it is 1 as far as a float can tell.

        A sigmoid never reaches 1 on paper, but its maximum is a plateau to any reader.
        """
        found, width = np.array([[self.low], [self.high]]).repeat(len(self.degrees), 1), self.high - self.low
        for index, degree in enumerate(self.degrees):
            program = ArrayProgram([degree])
            for side, grid in enumerate((self.grid, self.grid[::-1])):
                beyond, *is_full = program([np.append(grid[0] + (2 * side - 1) * width, grid)])[0] == 1
                if beyond and (count := np.argmin(is_full)):
                    found[side, index] = boundary(
                        lambda places: program([places.ravel()])[0].reshape(places.shape) == 1,  # noqa: B023
                        grid[count - 1 : count],
                        grid[count : count + 1],
                    ).item()
        return found

    def with_single_crossings(self, implication: str) -> Array:
        """More turns, between which two implied sets cross at most once, as their ends then show."""
        if implication == "product" and self.sides is not None:
            return self.turns
        sets = zip(self.degrees, self.slopes, strict=True)
        rates = [slope / GENERATORS[implication](degree) for degree, slope in sets]
        turns = self._with(self.turns, [a - b for a, b in combinations(rates, 2) if (a - b).varies])
        is_zero = np.array(ArrayProgram(self.degrees)([turns])) < UNDERFLOW
        starts, ends = is_zero[:, :-1], is_zero[:, 1:]
        opens, closes = ((a & ~b).sum(axis=0) > 1 for a, b in ((starts, ends), (ends, starts)))
        slivers = np.outer(np.diff(turns), SLIVERS)
        extra = np.concatenate([(turns[:-1, None] + slivers)[opens], (turns[1:, None] - slivers)[closes]])
        return self.merged(turns, extra.ravel())

    @cached_property
    def sides(self) -> Array | None:
        """If all sets are straight: each one's degree at both ends of each stretch between corners."""
        program = ArrayProgram(self.degrees)
        left, width = self.corners[:-1], np.diff(self.corners)
        at_corners, early, late = (
            np.array(program([places])) for places in (self.corners, left + width / 4, left + width * 3 / 4)
        )
        lines = np.stack([1.5 * early - 0.5 * late, 1.5 * late - 0.5 * early], axis=-1)
        written = np.stack([at_corners[:, :-1], at_corners[:, 1:]], axis=-1)
        # A corner's own degree is exact, but belongs to one side only at a vertical edge.
        sides = np.where(np.abs(written - lines) < ON_LINE, written, lines).round(14).clip(0)
        sides = np.where((early == late)[..., None], early[..., None], sides)
        places = self.merged(self.corners, self.grid)
        places = (places[:-1] + places[1:]) / 2
        cell = np.searchsorted(left, places, side="right") - 1
        along = (places - left[cell]) / width[cell]
        expected = sides[:, cell, 0] * (1 - along) + sides[:, cell, 1] * along
        allowed = ON_LINE * np.maximum(early, late)[:, cell] + np.where(expected > 0, ON_LINE_NEAR_ZERO, 0)
        is_straight = np.all(np.abs(program([places]) - expected) <= allowed)
        # The lower bound of a type-2 curve can be so faint that it passes for straight.
        is_faint = any(0 < size < FAINT_SET for size in np.max([early, late], axis=(0, 2)))
        return sides if is_straight and not is_faint else None
