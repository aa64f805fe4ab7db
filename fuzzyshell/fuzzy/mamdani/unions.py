"""The union of one record's implied sets, as pieces from left to right, under `max` with `min` or `product`.

Each piece is level or a scaled part of one set, so only its ends have to be found.
"""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass

from fuzzyshell.fuzzy.mamdani.segments import Segment, antiderivatives, crossing, located
from fuzzyshell.fuzzy.mamdani.tables import SAME_DEGREE, Flank, Stretch

TIED = 1 - SAME_DEGREE  # of a degree: another this high counts as equal to it


@dataclass(slots=True)
class Piece:
    """Part of a union. The degree is `factor` times some segments, or `factor` itself if it has none."""

    start: float = 0.0
    end: float = 0.0
    factor: float = 0.0
    first: float = 0.0  # the degree at the start
    last: float = 0.0
    way: int = 0  # whether it rises (1) or falls (-1)
    at: int = 0  # its first segment
    segments: int = 0
    start_area: float = 0.0  # the antiderivatives at its ends
    start_moment: float = 0.0
    end_area: float = 0.0
    end_moment: float = 0.0
    area_before: float = 0.0  # of all the pieces on each side. A difference would lose a faint side.
    moment_before: float = 0.0
    area_after: float = 0.0
    moment_after: float = 0.0


def set_level(piece: Piece, start: float, end: float, degree: float) -> None:
    piece.start, piece.end, piece.factor, piece.way, piece.segments = start, end, degree, 0, 0
    piece.first = piece.last = degree
    piece.start_area = piece.start_moment = 0.0
    piece.end_area = degree * (end - start)
    piece.end_moment = piece.end_area * (start + end) / 2


def within(piece: Piece, segments: Sequence[Segment], terms: int, place: float) -> tuple[float, float, float]:
    """The antiderivatives and the degree at a place of the piece."""
    if not piece.segments:
        area = piece.factor * (place - piece.start)
        return area, area * (piece.start + place) / 2, piece.factor
    segment = segments[located(segments, piece.at, piece.segments, place)]
    area, moment, degree = antiderivatives(segment, terms, place)
    return piece.factor * area, piece.factor * moment, piece.factor * degree


def _set_flank(
    piece: Piece,
    start: float,
    end: float,
    factor: float,
    flank: Flank,
    stretch: Stretch,
    segments: Sequence[Segment],
    terms: int,
) -> None:
    if not flank.way:
        set_level(piece, start, end, factor * flank.first)
        return
    piece.start, piece.end, piece.factor = start, end, factor
    piece.way, piece.at, piece.segments = flank.way, flank.at, stretch.segments
    piece.first, piece.last = factor * flank.first, factor * flank.last
    area, moment = factor * flank.area, factor * flank.moment
    piece.start_area, piece.start_moment = (0.0, 0.0) if flank.way > 0 else (-area, -moment)
    piece.end_area, piece.end_moment = (area, moment) if flank.way > 0 else (0.0, 0.0)
    if start > stretch.start:
        piece.start_area, piece.start_moment, piece.first = within(piece, segments, terms, start)
    if end < stretch.end:
        piece.end_area, piece.end_moment, piece.last = within(piece, segments, terms, end)


def meeting(
    flank: Flank,
    factor: float,
    rival: Flank,
    rival_factor: float,
    level: float,
    count: int,
    segments: Sequence[Segment],
    terms: int,
    near: float,
) -> float:
    """`crossing` for whole flanks of `count` segments."""
    is_above = factor * flank.first - rival_factor * rival.first > level
    ends_above = factor * flank.last - rival_factor * rival.last > level
    offset = 0
    if count > 1 and is_above == ends_above:  # they meet at an end, but for rounding
        before = factor * flank.first - rival_factor * rival.first - level
        after = factor * flank.last - rival_factor * rival.last - level
        offset, count = (0 if abs(before) <= abs(after) else count - 1), 1
    while count > 1:
        half = count // 2
        own, other = segments[flank.at + offset + half].first, segments[rival.at + offset + half].first
        offset += half if (factor * own - rival_factor * other > level) == is_above else 0
        count -= half
    own_segment, other_segment = segments[flank.at + offset], segments[rival.at + offset]
    return crossing(own_segment, factor, other_segment, rival_factor, level, terms, near)


def add_cut_sets(
    pieces: Sequence[Piece],
    count: int,
    stretch: Stretch,
    flanks: Sequence[Flank],
    segments: Sequence[Segment],
    terms: int,
    heights: Sequence[float],
    near: float,
    ladder: MutableSequence[int],
) -> int:
    """Adds the pieces of one stretch under `min`, and gives their new count.

    A lower set shows only if it is cut higher. Those that are form a ladder, whose rungs are the first set,
    its cut, the second set, its cut, and so on. The union goes from rung to rung, in one direction.
    """
    shown, reached, rung, last_rung = 0, 0.0, 0, 0
    for index in range(stretch.at, stretch.at + stretch.flanks):
        flank = flanks[index]
        height, first, last = heights[flank.height], flank.first * TIED, flank.last * TIED
        if height > reached:
            ladder[shown] = index
            rung += (shown > 0 and first > reached) + (first > height)
            last_rung += (shown > 0 and last > reached) + (last > height)
            shown, reached = shown + 1, height
    if not shown:
        set_level(pieces[count], stretch.start, stretch.end, 0.0)
        return count + 1

    start, step = stretch.start, 1 if last_rung > rung else -1
    while True:
        end = stretch.end
        if rung != last_rung:
            below = min(rung, rung + step)
            flank, height = flanks[ladder[(below + 1) // 2]], heights[flanks[ladder[below // 2]].height]
            end = max(start, meeting(flank, 1.0, flank, 0.0, height, stretch.segments, segments, terms, near))
        piece, flank = pieces[count], flanks[ladder[rung // 2]]
        height = heights[flank.height]
        if not rung % 2:
            _set_flank(piece, start, end, 1.0, flank, stretch, segments, terms)
            piece.first, piece.last = min(piece.first, height), min(piece.last, height)
        # Beside a foot, a faint cut can be nearer than the next float.
        if rung % 2 or piece.end_area - piece.start_area > 2 * height * (end - start):
            set_level(piece, start, end, height)
        count += 1
        if rung == last_rung:
            return count
        start, rung = end, rung + step


def add_scaled_sets(
    pieces: Sequence[Piece],
    count: int,
    stretch: Stretch,
    flanks: Sequence[Flank],
    segments: Sequence[Segment],
    terms: int,
    heights: Sequence[float],
    near: float,
) -> int:
    """The same under `product`. The set on top gives way to the first of those that end higher."""
    top, top_first, top_last = -1, 0.0, 0.0
    for index in range(stretch.at, stretch.at + stretch.flanks):
        height = heights[flanks[index].height]
        first, last = height * flanks[index].first, height * flanks[index].last
        if first > top_first or (first == top_first and last > top_last):
            top, top_first, top_last = index, first, last
    if top < 0:
        set_level(pieces[count], stretch.start, stretch.end, 0.0)
        return count + 1

    start = stretch.start
    while top >= 0:
        flank, end, top = flanks[top], stretch.end, -1
        height = heights[flank.height]
        for index in range(stretch.at, stretch.at + stretch.flanks):
            rival = flanks[index]
            other = heights[rival.height]
            if other * rival.last > height * flank.last:
                place = start
                if other * rival.first < height * flank.first:
                    place = meeting(flank, height, rival, other, 0.0, stretch.segments, segments, terms, near)
                if place <= end:
                    end, top = max(start, place), index
        _set_flank(pieces[count], start, end, height, flank, stretch, segments, terms)
        start, count = end, count + 1
    return count
