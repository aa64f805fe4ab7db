"""An output's sets, tabulated once for all records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from fuzzyshell.fuzzy.mamdani.segments import (
    CHEBYSHEV_NODES,
    NARROWEST,
    NOISE,
    SMOOTH,
    TERMS,
    Segment,
    antiderivatives,
    fit,
)

SAME_DEGREE = 1e-13  # degrees this close differ only by rounding
MOST_SEGMENTS = 5000  # between two turns; only noise or a formula that never settles asks for more

Sample = Callable[[list[float]], list[list[float]]]  # each set's degrees at some places


class Sets(NamedTuple):
    """The sets that one union is made of.

    Between two `turns` every set is smooth and monotone, and two implied sets cross at most once.
    """

    sample: Sample
    turns: Sequence[float]
    ways: Sequence[Sequence[int]]  # between two turns, whether each set rises (1), falls (-1) or is level
    counts: Sequence[int]  # how many heights each set has


@dataclass(slots=True)
class Flank:
    """One set between two turns. Its antiderivatives are 0 at its lower end."""

    first: float  # the degree at the start
    last: float
    way: int
    area: float
    moment: float
    at: int  # its first segment
    height: int  # its first height
    heights: int


@dataclass(slots=True)
class Stretch:
    """From one turn to the next; or a turn itself, if some set jumps there."""

    start: float
    end: float
    at: int  # its first flank. They run from the highest to the lowest, and leave out sets that are 0.
    flanks: int
    segments: int  # of each flank; their ends are the same


@dataclass(slots=True)
class Layer:
    """The stretches of one union. A type-2 output has a lower and an upper one."""

    at: int
    stretches: int
    terms: int  # 2 if every set is straight
    origin: float  # places count from here


class SetTable(NamedTuple):
    """Sets as piecewise polynomials. Each part refers to the next by position."""

    layers: list[Layer]
    stretches: list[Stretch]
    flanks: list[Flank]
    segments: list[Segment]


def tabulated(*layers: Sets) -> SetTable:
    table, height = SetTable([], [], [], []), 0
    for sets in layers:
        _add_layer(table, sets, height)
        height += sum(sets.counts)
    return table


def _add_layer(table: SetTable, sets: Sets, height: int) -> None:
    low, high = sets.turns[0], sets.turns[-1]
    # A range far from 0 would waste the digits of moments. These subtractions are exact.
    origin = low if low > high - low else high if high < low - high else 0.0
    curves = [_fitted(sets.sample, *ends, NARROWEST * (high - low)) for ends in pairwise(sets.turns)]
    at, earlier = len(table.stretches), len(table.segments)
    at_turns = zip(*sets.sample(list(sets.turns)), strict=True)
    for index, (turn, degrees) in enumerate(zip(sets.turns, at_turns, strict=True)):
        beside = [[each[-1].last for each in curves[index - 1]]] if index else []
        beside += [[each[0].first for each in curves[index]]] if index < len(curves) else []
        if any(x > y + SAME_DEGREE for side in beside for x, y in zip(degrees, side, strict=True)):
            points = [[Segment(turn, turn, x, x, turn, series=[x] + [0.0] * (TERMS - 1))] for x in degrees]
            _add_stretch(table, points, [0] * len(points), sets.counts, height, origin)
        if index < len(curves):
            _add_stretch(table, curves[index], sets.ways[index], sets.counts, height, origin)
    is_curved = any(any(segment.series[2:]) for segment in table.segments[earlier:])
    table.layers.append(Layer(at, len(table.stretches) - at, TERMS if is_curved else 2, origin))


def _fitted(sample: Sample, start: float, end: float, narrowest: float) -> list[list[Segment]]:
    """Each set's segments between two turns. They are halved until all fit, and doubled after a close fit."""
    found: list[list[Segment]] = []
    width = end - start
    while start < end:
        stop = end if end - start < 1.25 * width else start + width
        is_final = width <= narrowest or len(found) > MOST_SEGMENTS or start + width / 2 == start
        row, roughness = [], 0.0
        for first, last, *inner in sample(
            [start, stop, *(start + (stop - start) * x for x in CHEBYSHEV_NODES)]
        ):
            least = min(inner)
            # Near 0, `not` has lost most of its digits, and `somewhat` enlarges the loss.
            floor = NOISE / max(least, NOISE**0.5) if max(inner) < 2 * least else 0.0
            row.append(Segment(start, stop, series=inner))
            roughness = max(roughness, fit(row[-1], first, last, floor))
            if roughness > 1 and not is_final:
                width = (stop - start) / 2
                break
        else:
            found.append(row)
            start, width = stop, 2 * width if roughness < SMOOTH or len(found) > MOST_SEGMENTS else width
    return [list(each) for each in zip(*found, strict=True)]


def _add_stretch(
    table: SetTable,
    curves: list[list[Segment]],
    ways: Sequence[int],
    counts: Sequence[int],
    height: int,
    origin: float,
) -> None:
    flanks = []
    for segments, way, count in zip(curves, ways, counts, strict=True):
        first, last = segments[0].first, segments[-1].last
        for segment in segments:
            segment.start -= origin
            segment.end -= origin
            segment.foot -= origin
        if first or last:
            if abs(last - first) > SAME_DEGREE * max(first, last):  # the slope may have underflowed
                way = 1 if last > first else -1
            area, moment = _accumulate(segments, way >= 0)
            flanks.append(Flank(first, last, way, area, moment, len(table.segments), height, count))
            table.segments.extend(segments)
        height += count
    start, end = curves[0][0].start, curves[0][-1].end
    table.stretches.append(Stretch(start, end, len(table.flanks), len(flanks), len(curves[0])))
    table.flanks.extend(sorted(flanks, key=lambda flank: (-flank.area, -flank.first)))


def _accumulate(segments: list[Segment], rises: bool) -> tuple[float, float]:
    """Joins up the antiderivatives, from 0 at the lower end. Gives the whole area and moment."""
    area = moment = 0.0
    for segment in segments if rises else reversed(segments):
        near, far = (segment.start, segment.end) if rises else (segment.end, segment.start)
        own_area, own_moment, _ = antiderivatives(segment, TERMS, near)
        segment.area, segment.moment = area - own_area, moment - own_moment
        area, moment, _ = antiderivatives(segment, TERMS, far)
    return (area, moment) if rises else (-area, -moment)
