"""Defuzzification that is no formula, in plain Python, to be copied into exported modules."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

Degree = Callable[[float], float]


class Sets(NamedTuple):
    """`union(place, *heights)`, for so many heights. No set turns between two of the places."""

    union: Callable[..., float]
    heights: int
    places: Sequence[float]
    on_grid: bool = False  # whether the union is highest at one of the places


def defuzzified(method: str, heights: Sequence[float], *sets: Sets) -> tuple[float, float, float]:
    """The size of the union, which is 0 if it is empty, then the value twice, or the ends of the interval."""
    heights = [height if math.isfinite(height) else 0.0 for height in heights]
    first, last = sets[0], sets[-1]
    early, late = heights[: first.heights], heights[-last.heights :]
    low, high = first.places[0], first.places[-1]
    if method.endswith("maxima"):
        top, place = _maxima(method, lambda x: first.union(x, *early), first.places, first.on_grid)
        return top, place, place
    union = Region(lambda x: first.union(x, *early), first.places, 1e-15 if method == "bisector" else 1e-10)
    if method == "karnik_mendel":
        lower, union = union, Region(lambda x: last.union(x, *late), last.places, 1e-10, union.area)
    if not union.area > 0:
        return 0.0, low, low
    if method == "karnik_mendel":  # where the upper set on one side balances the lower set on the other
        left = _boundary(lambda x: union.part(low, x, x)[1] + lower.part(x, high, x)[1] >= 0, low, high)
        right = _boundary(lambda x: lower.part(low, x, x)[1] + union.part(x, high, x)[1] <= 0, high, low)
    elif method == "bisector":  # in a gap every place halves the area, and the gap's middle is taken
        half = union.area * (0.5 - 5e-14)
        left = _boundary(lambda x: union.part(low, x, x)[0] < half, low, high)
        left = right = (left + _boundary(lambda x: union.part(x, high, x)[0] < half, high, low)) / 2
    else:
        left = right = low + union.part(low, high, low)[1] / union.area
    return union.area * 2 / (high - low), left, right


# Five Lobatto points from 0 to 1. The ends are drawn in a little, since a panel may end at a vertical edge.
_POINTS = [(1e-10, 1 / 20), (0.5 - (3 / 28) ** 0.5, 49 / 180), (0.5, 16 / 45)]
_POINTS_AND_WEIGHTS = _POINTS + [(1 - point, weight) for point, weight in _POINTS[:2]]


class Region:
    """The area under a degree, in panels that are halved until that changes nothing.

    `beside` is a smaller area that this one will be weighed against; then its thin ends matter too.
    """

    def __init__(self, degree: Degree, places: Sequence[float], tolerance: float, beside: float = 0) -> None:
        self.degree = degree
        self.panels: list[tuple[float, float, float, float]] = []
        rough = [self._panel(a, b) for a, b in pairwise(places)]
        for _ in range(45):
            scale = beside or sum(panel[2] for panel in self.panels + rough)
            halved, rough = rough, []
            for a, b, area, moment in halved:
                left, right = self._panel(a, (a + b) / 2), self._panel((a + b) / 2, b)
                misfit = abs(left[2] + right[2] - area) * (b - a)
                misfit += abs(left[3] + right[3] + right[2] * (right[0] - a) - moment)
                # Past a thousand panels at once, what is left to find is rounding.
                fits = misfit <= tolerance * max(scale, area) * (b - a) or len(halved) > 1000
                (self.panels if fits else rough).extend([left, right])
        self.panels += rough
        self.area = math.fsum(panel[2] for panel in self.panels)

    def part(self, start: float, end: float, about: float) -> tuple[float, float]:
        """The area between two places, and its moment about a third."""
        area = moment = 0.0
        for a, b, own_area, own_moment in self.panels:
            if a < end and b > start:
                if a < start or b > end:
                    a, b, own_area, own_moment = self._panel(max(a, start), min(b, end))
                area += own_area
                moment += own_moment + own_area * (a - about)
        return area, moment

    def _panel(self, a: float, b: float) -> tuple[float, float, float, float]:
        """Its ends, its area, and its moment about `a`."""
        area = moment = 0.0
        inner = math.nextafter(a, b), math.nextafter(b, a)
        for point, weight in _POINTS_AND_WEIGHTS:
            share = weight * self.degree(min(max(a + point * (b - a), inner[0]), inner[1]))
            area += share
            moment += share * point
        return a, b, area * (b - a), moment * (b - a) ** 2


def _boundary(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    """The last place where the test holds, on the way from `inside` to `outside`."""
    for _ in range(46):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


def _maxima(method: str, degree: Degree, grid: Sequence[float], on_grid: bool) -> tuple[float, float]:
    """The greatest degree, and the smallest, the largest or the mean of the places that have it."""
    found = {place: degree(place) for place in grid}
    top, around = max(found.values()), [grid[0], *grid, grid[-1]]
    for before, place, after in [] if on_grid else zip(around, grid, around[2:], strict=False):
        drop = found[place] - min(found[before], found[after])
        if found[place] >= max(found[before], found[after]) and drop > 0 and found[place] + 2 * drop >= top:
            peak = _peak(degree, before, place, after)
            found[peak] = degree(peak)
    level = top if on_grid else max(found.values()) * (1 - 4e-15)
    if not level > 0:
        return 0.0, grid[0]
    places = sorted(found)
    runs = []
    for is_top, group in groupby(range(len(places)), lambda at: found[places[at]] >= level):
        if is_top:
            run = list(group)
            ends = (run[0], max(run[0] - 1, 0)), (run[-1], min(run[-1] + 1, len(places) - 1))
            runs.append([_boundary(lambda x: degree(x) >= level, places[a], places[b]) for a, b in ends])
    if method != "mean_of_maxima":
        return level, runs[0][0] if method == "smallest_of_maxima" else runs[-1][1]
    has_plateau = any(b - a > 1e-6 * (grid[-1] - grid[0]) for a, b in runs)
    weights = [b - a if has_plateau else 1 for a, b in runs]
    return level, sum(weight * (a + b) / 2 for weight, (a, b) in zip(weights, runs, strict=True)) / sum(
        weights
    )


def _peak(degree: Degree, low: float, best: float, high: float) -> float:
    for _ in range(44):
        probes = [low, (low + best) / 2, best, (best + high) / 2, high]
        at = max((2, 1, 3), key=lambda at: degree(probes[at]))
        low, best, high = probes[at - 1 : at + 2]
    return best
