"""Degrees as piecewise polynomials that are right but for rounding: fitting, integrating and solving them.

This file, `unions`, `mixtures` and `defuzzifiers` run as they are, are compiled by `compiling`, and are
copied into exported modules. So they use only loops, records and the four operations, which round alike
everywhere.
"""

import math
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass, field

TERMS = 12  # of a polynomial that is not a straight line
CHEBYSHEV_NODES = tuple((1 - math.cos((index + 0.5) * math.pi / TERMS)) / 2 for index in range(TERMS))
RECIPROCALS = tuple(1 / count for count in range(1, TERMS + 2))
MISFIT = 3e-11  # of the least degree: allowed in the last two Chebyshev terms. The error is far smaller.
NOISE = 1e-15  # of a degree or a place: a few roundings
FLATTEST_FOOT = 1e-6  # of the greatest degree: a segment that sinks lower would lose its least degrees
UNDERFLOW = 1e-300
NARROWEST = 1e-9  # of the range: a segment this short is taken as it is
SMOOTH = 2.0 ** (1 - TERMS)  # a segment with this roughness would still fit at twice its length
ROUNDS = 100  # more than any search for a root takes


@dataclass(slots=True)
class Segment:
    """A degree between two places, as a polynomial in (place - foot) / run.

    The foot is the lower end, so that a faint degree beside it keeps its digits.
    """

    start: float = 0.0
    end: float = 0.0
    first: float = 0.0  # the degree at the start
    last: float = 0.0
    foot: float = 0.0
    run: float = 1.0
    area: float = 0.0  # the antiderivative at the foot
    moment: float = 0.0
    series: MutableSequence[float] = field(default_factory=lambda: [0.0] * TERMS)


def degree_and_slope(segment: Segment, terms: int, place: float) -> tuple[float, float]:
    along, series = (place - segment.foot) / segment.run, segment.series
    degree, slope = series[terms - 1], 0.0
    for power in range(terms - 2, -1, -1):
        degree, slope = degree * along + series[power], slope * along + degree
    return degree, slope / segment.run


def antiderivatives(segment: Segment, terms: int, place: float) -> tuple[float, float, float]:
    """Of the degree, and of the degree times the place. Then the degree itself."""
    length, series = place - segment.foot, segment.series
    along = length / segment.run
    if terms == 2:
        rise = series[1] * along
        degree, area, moment = series[0] + rise, series[0] + rise / 2, series[0] / 2 + rise * RECIPROCALS[2]
    else:
        degree = area = moment = 0.0
        for power in range(TERMS - 1, -1, -1):
            degree = degree * along + series[power]
            area = area * along + series[power] * RECIPROCALS[power]
            moment = moment * along + series[power] * RECIPROCALS[power + 1]
    return (
        segment.area + length * area,
        segment.moment + length * (segment.foot * area + length * moment),
        degree,
    )


def located(segments: Sequence[Segment], at: int, count: int, place: float) -> int:
    """Which of `count` neighbouring segments holds the place."""
    while count > 1:
        half = count // 2
        at += half if segments[at + half].start <= place else 0
        count -= half
    return at


def fit(segment: Segment, first: float, last: float, floor: float) -> float:
    """Turns the degrees at CHEBYSHEV_NODES, held in `series`, into their interpolating polynomial.

    `first` and `last` are the degrees at the ends, which belong to a neighbour if there is a vertical edge.
    `floor` is a misfit that only noise causes. Gives the roughness: above 1, the segment is too long.
    """
    series, width = segment.series, segment.end - segment.start
    least = greatest = series[0]
    for index in range(TERMS):
        least, greatest = min(least, series[index]), max(greatest, series[index])
    rises = series[0] <= series[TERMS - 1]
    segment.foot, segment.run = (segment.start, width) if rises else (segment.end, -width)
    for index in range(0 if rises else TERMS // 2):
        series[index], series[TERMS - 1 - index] = series[TERMS - 1 - index], series[index]

    reach = max(abs(segment.start), abs(segment.end)) / width
    noise = NOISE * (greatest + (greatest - least) * reach) + UNDERFLOW
    misfit = roughness = 0.0
    if not _is_line(series, noise):
        misfit = _interpolate(series)
        roughness = max(misfit - noise - floor, 0.0) / (MISFIT * least + UNDERFLOW)
        if least < FLATTEST_FOOT * greatest - UNDERFLOW:
            roughness = math.inf

    low, high = (first, last) if rises else (last, first)
    head, close = 0.0, 100 * (noise + misfit)
    for power in range(TERMS):
        head += series[power]
    series[0] = low if abs(series[0] - low) <= close else max(series[0], 0.0)
    head = high if abs(head - high) <= close else head
    if series[2] == 0 and series[TERMS - 1] == 0:
        series[1] = head - series[0]
    segment.first, segment.last = (series[0], head) if rises else (head, series[0])
    segment.area = segment.moment = 0.0
    return roughness


def _is_line(series: MutableSequence[float], noise: float) -> bool:
    """If these degrees lie on a line, they are replaced by its coefficients."""
    slope = (series[TERMS - 1] - series[0]) / (CHEBYSHEV_NODES[TERMS - 1] - CHEBYSHEV_NODES[0])
    start = series[0] - slope * CHEBYSHEV_NODES[0]
    for index in range(TERMS):
        if abs(series[index] - (start + slope * CHEBYSHEV_NODES[index])) > noise:
            return False
    for power in range(TERMS):
        series[power] = 0.0
    series[0], series[1] = start, slope
    return True


def _interpolate(series: MutableSequence[float]) -> float:
    """Björck and Pereyra's algorithm, from degrees to coefficients. Gives the last two Chebyshev terms."""
    for order in range(1, TERMS):
        for index in range(TERMS - 1, order - 1, -1):
            span = CHEBYSHEV_NODES[index] - CHEBYSHEV_NODES[index - order]
            series[index] = (series[index] - series[index - 1]) / span
    for order in range(TERMS - 2, -1, -1):
        for index in range(order, TERMS - 1):
            series[index] -= CHEBYSHEV_NODES[order] * series[index + 1]
    highest, second = series[TERMS - 1], series[TERMS - 2]
    return (abs(highest) + 4 * abs(second + highest * (TERMS - 1) / 2)) * 2.0 ** (3 - 2 * TERMS)


def crossing(
    segment: Segment,
    factor: float,
    rival: Segment,
    rival_factor: float,
    level: float,
    terms: int,
    near: float,
) -> float:
    """Where factor × segment = rival_factor × rival + level, or else the end that comes nearer to it.

    Newton's method in a bracket. It stops at a step under `near` times the distance to an end.
    """
    before = factor * segment.first - rival_factor * rival.first - level
    after = factor * segment.last - rival_factor * rival.last - level
    low, high = segment.start, segment.end
    if min(before, after) >= 0 or max(before, after) <= 0:
        return low if abs(before) <= abs(after) else high
    place = min(low + (high - low) * (before / (before - after)), high)
    for _ in range(ROUNDS if terms > 2 else 0):
        degree, slope = degree_and_slope(segment, TERMS, place)
        gap, slope = factor * degree - level, factor * slope
        if rival_factor:
            degree, rival_slope = degree_and_slope(rival, TERMS, place)
            gap, slope = gap - rival_factor * degree, slope - rival_factor * rival_slope
        low, high = (place, high) if (gap > 0) == (before > 0) else (low, place)
        step = gap / slope if slope else math.inf
        if abs(step) <= near * min(place - segment.start, segment.end - place) + NOISE * abs(place):
            return min(max(place - step, low), high)
        place = place - step if low < place - step < high else (low + high) / 2
    return place
