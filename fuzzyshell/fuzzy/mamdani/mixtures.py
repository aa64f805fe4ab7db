"""The union under any other operators. It is fitted afresh for each record, between its kinks."""

import math
from collections.abc import MutableSequence, Sequence
from typing import NamedTuple

from fuzzyshell.fuzzy.mamdani.segments import (
    CHEBYSHEV_NODES,
    NOISE,
    SMOOTH,
    TERMS,
    UNDERFLOW,
    Segment,
    antiderivatives,
    degree_and_slope,
    fit,
    located,
)
from fuzzyshell.fuzzy.mamdani.tables import SAME_DEGREE, Flank, Stretch
from fuzzyshell.fuzzy.mamdani.unions import Piece, meeting, set_level

# In the order of `operators.CONJUNCTIONS` and `operators.AGGREGATIONS`, which tests compare with these.
MIN, PRODUCT, BOUNDED_DIFFERENCE, EINSTEIN_PRODUCT, HAMACHER_PRODUCT = range(5)
MAX, PROBABILISTIC_SUM, BOUNDED_SUM, EINSTEIN_SUM, HAMACHER_SUM, SUM = range(6)
ON_PAPER = 1e-12  # degrees whose sum is this near to 1 add up to 1
FULL_DIGITS = 1e-8  # a Newton step of this share leaves only rounding
HALVINGS = 54  # take any stretch down to the last digit of a float
STEEP = 1e-7  # of the degree: what a polynomial may miss its ends by
PATIENT_SEGMENTS = 100  # between two kinks
EASING = 1.05
BOTH_WAYS = 2  # some sets rise and others fall
SPARE_PIECES = 4 * TERMS  # the most that one segment is cut into


class Mixture(NamedTuple):
    """One record's implied sets on one stretch."""

    stretch: Stretch
    flanks: Sequence[Flank]
    segments: Sequence[Segment]
    terms: int
    heights: Sequence[float]
    implication: int
    aggregation: int


def implied(implication: int, a: float, b: float) -> float:
    if implication == MIN:
        return min(a, b)
    if implication == PRODUCT:
        return a * b
    if implication == BOUNDED_DIFFERENCE:
        excess = min(a, b) - (1 - max(a, b))
        return excess if excess > ON_PAPER * min(a, b) else 0.0
    if implication == EINSTEIN_PRODUCT:
        return a * b / (1 + (1 - a) * (1 - b))
    return a * (b / (a + b * (1 - a))) if a > 0 else 0.0


def aggregated(aggregation: int, a: float, b: float) -> float:
    """A bounded sum is not bounded yet."""
    if aggregation == MAX:
        return max(a, b)
    if aggregation == PROBABILISTIC_SUM:
        return a + b * (1 - a)
    if aggregation == EINSTEIN_SUM:
        return (a + b) / (1 + a * b)
    if aggregation == HAMACHER_SUM:
        differ = a * (1 - b) + b * (1 - a)
        return 1.0 if max(a, b) >= 1 else differ / (differ + (1 - a) * (1 - b))
    return a + b


def _degree(mixture: Mixture, place: float, only: int = -1) -> tuple[float, int]:
    """The union at a place, or `only` one flank's part in it. Also the flank that last raised it."""
    stretch, flanks, segments, terms, heights, implication, aggregation = mixture
    first = flanks[stretch.at].at
    offset = located(segments, first, stretch.segments, place) - first
    degree, top = 0.0, stretch.at
    for index in range(stretch.at, stretch.at + stretch.flanks):
        flank, own, before = flanks[index], -1.0, degree
        for height in range(flank.height, flank.height + flank.heights):
            if heights[height] > 0 and (only < 0 or only == index):
                if own < 0:
                    own = _degree_of(segments[flank.at + offset], terms, place)
                degree = aggregated(aggregation, degree, implied(implication, heights[height], own))
        top = index if degree > before else top
    return degree, top


def _degree_of(segment: Segment, terms: int, place: float) -> float:
    """Exact at the ends, and never beyond them."""
    if place <= segment.start or place >= segment.end:
        return segment.first if place <= segment.start else segment.last
    degree = degree_and_slope(segment, terms, place)[0]
    return min(max(degree, min(segment.first, segment.last)), max(segment.first, segment.last))


def add_mixed_sets(
    pieces: Sequence[Piece],
    count: int,
    fitted: Sequence[Segment],
    mixture: Mixture,
    kinks: MutableSequence[float],
    narrowest: float,
    room: int,
    needs_summits: bool,
) -> int:
    """Adds the pieces of one stretch, and gives their new count, which is above `room` if they do not fit.

    A piece's segment has the same position in `fitted`, or is that of an earlier piece.
    """
    stretch = mixture.stretch
    if not stretch.flanks:
        set_level(pieces[count], stretch.start, stretch.end, 0.0)
        return count + 1
    _find_cuts(mixture, kinks)
    start = stretch.start
    while count <= room:
        end = stretch.end
        for index in range(stretch.at, stretch.at + stretch.flanks):
            flank = mixture.flanks[index]
            for height in range(flank.height, flank.height + flank.heights):
                end = min(end, kinks[height]) if kinks[height] > start else end
        if mixture.aggregation == MAX:
            end = _overtaken(mixture, start, end)
        way = _way(mixture, kinks, start, end)
        if not way or start == end:
            degree = _degree(mixture, (start + end) / 2)[0]
            is_bounded = mixture.aggregation == BOUNDED_SUM and degree > 1 - ON_PAPER
            set_level(pieces[count], start, end, 1.0 if is_bounded else degree)
            count += 1
        else:
            count = _add_curve(
                pieces, count, fitted, mixture, start, end, way, narrowest, room, needs_summits
            )
        start = end
        if start >= stretch.end:
            break
    return count


def _add_curve(
    pieces: Sequence[Piece],
    count: int,
    fitted: Sequence[Segment],
    mixture: Mixture,
    start: float,
    end: float,
    way: int,
    narrowest: float,
    room: int,
    needs_summits: bool,
) -> int:
    """The union between two kinks, in segments that are halved until they fit."""
    width, earlier = end - start, count
    floor = NOISE if mixture.implication == BOUNDED_DIFFERENCE else 0.0
    while start < end and count <= room:
        segment = fitted[count]
        segment.start, segment.end = start, end if end - start < 1.25 * width else start + width
        if count - earlier > PATIENT_SEGMENTS:  # the sets are down to their noise, so ask for less and less
            floor = max(floor, NOISE * max(mixture.heights)) * EASING
        roughness = _fit_union(mixture, segment, floor)
        if roughness > 1 and width > narrowest and start + width / 2 > start:
            width = (segment.end - start) / 2
        else:
            start, width = segment.end, 2 * width if roughness < SMOOTH else width
            count = _add_segment(pieces, count, mixture, segment, way, needs_summits)
    return count


def _cut_level(mixture: Mixture, height: float) -> float:
    """The degree of a set at which its implied set has a kink."""
    return height if mixture.implication == MIN else 1 - height


def _find_cuts(mixture: Mixture, kinks: MutableSequence[float]) -> None:
    """For each height, the place of that kink, or else infinity."""
    stretch, flanks, segments, terms, heights, implication, _ = mixture
    for index in range(stretch.at, stretch.at + stretch.flanks):
        flank = flanks[index]
        low, high = min(flank.first, flank.last), max(flank.first, flank.last)
        for height in range(flank.height, flank.height + flank.heights):
            level, kinks[height] = _cut_level(mixture, heights[height]), math.inf
            if implication in (MIN, BOUNDED_DIFFERENCE) and low < level < high:
                count = stretch.segments
                kinks[height] = meeting(flank, 1.0, flank, 0.0, level, count, segments, terms, FULL_DIGITS)


def _way(mixture: Mixture, kinks: Sequence[float], start: float, end: float) -> int:
    """Which way the implied sets that count go between two kinks."""
    stretch, flanks, _, _, heights, implication, aggregation = mixture
    way, has_plateau = 0, False
    top = _degree(mixture, (start + end) / 2)[1] if aggregation == MAX else -1
    for index in range(stretch.at, stretch.at + stretch.flanks):
        flank = flanks[index]
        for height in range(flank.height, flank.height + flank.heights):
            if not heights[height] > 0 or top not in (-1, index):
                continue
            low, high = min(flank.first, flank.last), max(flank.first, flank.last)
            if kinks[height] < math.inf:
                low = high = flank.first if kinks[height] > start else flank.last
            level = _cut_level(mixture, heights[height])
            is_cut = (
                low >= level if implication == MIN else implication == BOUNDED_DIFFERENCE and high < level
            )
            if flank.way and not is_cut:
                way = flank.way if way in (0, flank.way) else BOTH_WAYS
            else:
                has_plateau = True
    may_be_level = way == BOTH_WAYS or (way != 0 and has_plateau)
    return 0 if may_be_level and _is_level(mixture, start, end) else way


def _overtaken(mixture: Mixture, start: float, end: float) -> float:
    """The first place at which the set that is on top at `start` no longer is, or else `end`."""
    top = _degree(mixture, start)[1]
    for halving in range(HALVINGS):
        middle = (start + end) / 2 if halving else end
        if _degree(mixture, middle, top)[0] < _degree(mixture, middle)[0] * (1 - ON_PAPER):
            end = middle if middle > start else end
        elif halving:
            start = middle
        else:
            break
    return end


def _is_level(mixture: Mixture, start: float, end: float) -> bool:
    """Whether the union is level but for rounding, as where slopes cancel or far tails tilt a plateau."""
    first = _degree(mixture, start)[0]
    for index in range(1, TERMS, 3):
        if (
            abs(_degree(mixture, start + (end - start) * CHEBYSHEV_NODES[index])[0] - first)
            > SAME_DEGREE * first
        ):
            return False
    return True


def _fit_union(mixture: Mixture, segment: Segment, floor: float) -> float:
    start, end, series = segment.start, segment.end, segment.series
    first, last = _degree(mixture, start)[0], _degree(mixture, end)[0]
    is_straight = mixture.terms == 2 and mixture.implication <= BOUNDED_DIFFERENCE
    is_straight &= mixture.aggregation in (MAX, BOUNDED_SUM, SUM)
    for index in range(TERMS):
        share = CHEBYSHEV_NODES[index]
        if is_straight:
            series[index] = first * (1 - share) + last * share
        else:
            series[index] = _degree(mixture, start + (end - start) * share)[0]
    roughness = fit(segment, first, last, floor)
    # There is no vertical edge within a stretch, so an end that differs hides a steep part.
    is_joined = (
        abs(segment.first - first) + abs(segment.last - last) <= STEEP * max(first, last) + floor + UNDERFLOW
    )
    segment.first, segment.last = first, last
    return roughness if is_joined else math.inf


def _add_segment(
    pieces: Sequence[Piece], count: int, mixture: Mixture, segment: Segment, way: int, needs_summits: bool
) -> int:
    """As one piece, or as several that each go one way, where summits or a bound call for that."""
    at, start, rises = count, segment.start, way > 0
    if way == BOTH_WAYS and (needs_summits or mixture.aggregation == BOUNDED_SUM):
        before, rises = start, degree_and_slope(segment, TERMS, start)[1] > 0
        for probe in range(1, TERMS + 1):
            place = min(segment.start + (segment.end - segment.start) * probe / TERMS, segment.end)
            if (degree_and_slope(segment, TERMS, place)[1] > 0) != rises:
                end = _change(segment, 1, 0.0, before, place)
                count = _add_monotone(pieces, count, mixture, segment, at, start, end, rises)
                start, rises = end, not rises
            before = place
    return _add_monotone(pieces, count, mixture, segment, at, start, segment.end, rises)


def _add_monotone(
    pieces: Sequence[Piece],
    count: int,
    mixture: Mixture,
    segment: Segment,
    at: int,
    start: float,
    end: float,
    rises: bool,
) -> int:
    low, high = start, end
    first = segment.first if start == segment.start else _degree(mixture, start)[0]
    last = segment.last if end == segment.end else _degree(mixture, end)[0]
    if mixture.aggregation == BOUNDED_SUM:
        if max(first, last) > 1 + ON_PAPER:
            bound = start if rises else end
            if min(first, last) < 1:
                bound = _change(segment, 0, 1.0, start, end)
            low, high = (start, bound) if rises else (bound, end)
        first, last = min(first, 1.0), min(last, 1.0)
    if start < low:
        set_level(pieces[count], start, low, 1.0)
        count += 1
    if low < high:
        piece = pieces[count]
        piece.start, piece.end, piece.factor, piece.way = low, high, 1.0, 1 if rises else -1
        piece.first, piece.last, piece.at, piece.segments = first, last, at, 1
        piece.start_area, piece.start_moment, _ = antiderivatives(segment, TERMS, low)
        piece.end_area, piece.end_moment, _ = antiderivatives(segment, TERMS, high)
        count += 1
    if high < end:
        set_level(pieces[count], high, end, 1.0)
        count += 1
    return count


def _change(segment: Segment, order: int, level: float, low: float, high: float) -> float:
    """Where the degree (order 0) or its slope (order 1) passes the level, by bisection."""
    is_above = degree_and_slope(segment, TERMS, low)[order] > level
    while high - low > NOISE * (segment.end - segment.start) and low < (low + high) / 2 < high:
        middle = (low + high) / 2
        if (degree_and_slope(segment, TERMS, middle)[order] > level) == is_above:
            low = middle
        else:
            high = middle
    return high
