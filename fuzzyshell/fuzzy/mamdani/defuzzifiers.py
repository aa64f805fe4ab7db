"""The centroid, the bisector, the maxima and the Karnik-Mendel interval of one record's union."""

import math
from collections import defaultdict
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from fuzzyshell.fuzzy.mamdani.mixtures import (
    BOUNDED_SUM,
    FULL_DIGITS,
    MAX,
    MIN,
    PRODUCT,
    SPARE_PIECES,
    SUM,
    Mixture,
    add_mixed_sets,
    implied,
)
from fuzzyshell.fuzzy.mamdani.segments import NARROWEST, ROUNDS, TERMS, Segment
from fuzzyshell.fuzzy.mamdani.tables import SAME_DEGREE, Layer, SetTable
from fuzzyshell.fuzzy.mamdani.unions import TIED, Piece, add_cut_sets, add_scaled_sets, within

# In the order of `operators.ROLES["defuzzification"]`, then the type reduction.
CENTROID, BISECTOR, MEAN_OF_MAXIMA, SMALLEST_OF_MAXIMA, LARGEST_OF_MAXIMA, KARNIK_MENDEL = range(6)
HALF_DIGITS = 1e-4  # enough for a step towards a kink, whose error counts in an area only as its square
HALF = 0.5 - 1e-12  # of the area: a place with this much on each side is a bisector
GAP_MIDDLE = 1e-3  # of the range: how far that allowance can move the middle of a gap
NARROWEST_PLATEAU = 1e-6  # of the range: anything narrower counts as a single place
SAME_PLACE = 1e-13  # of the range: places this close differ only by rounding
CRAWL = 2000  # rounds: in a Gaussian's tail the switch point gains only a factor of e in each
HALLEY_ROUNDS = 4  # these may overshoot. Later ones are Newton's, which cannot.


@dataclass(slots=True)
class Recipe:
    """How one output is defuzzified."""

    method: int
    implication: int
    aggregation: int
    room: int  # for the pieces of one union


class Scratch(NamedTuple):
    """Room to work in."""

    pieces: Sequence[Piece]
    fitted: Sequence[Segment]
    ladder: MutableSequence[int]
    kinks: MutableSequence[float]


class Union(NamedTuple):
    """The pieces from `at` up to `stop`, with their whole area and moment."""

    at: int
    stop: int
    terms: int
    area: float
    moment: float


def defuzzified(recipe: Recipe, table: SetTable, heights: Sequence[float]) -> tuple[float, float, float]:
    """`defuzzify` with room of its own."""
    room: list[Any] = [defaultdict(Piece), defaultdict(Segment), {}, {}]
    return defuzzify(recipe, table, list(heights), Scratch(*room))


def defuzzify(
    recipe: Recipe, table: SetTable, heights: MutableSequence[float], scratch: Scratch
) -> tuple[float, float, float]:
    """The size of the union, which is 0 if it is empty. Then the value twice, or the ends of the interval."""
    method, layer, pieces = recipe.method, table.layers[0], scratch.pieces
    low, high = table.stretches[layer.at].start, table.stretches[layer.at + layer.stretches - 1].end
    ceiling = 0.0
    for index in range(len(heights)):
        height = heights[index] = heights[index] if 0 < heights[index] < math.inf else 0.0
        ceiling = max(ceiling, height) if recipe.aggregation == MAX else ceiling + height
    is_maxima = MEAN_OF_MAXIMA <= method <= LARGEST_OF_MAXIMA
    aggregation = _keep_highest(recipe, table, heights) if is_maxima else recipe.aggregation
    is_mixed = aggregation != MAX or recipe.implication > PRODUCT
    segments = scratch.fitted if is_mixed else table.segments
    lower = upper = Union(0, 0, 0, 0.0, 0.0)
    for index in range(len(table.layers)):
        layer = table.layers[index]
        found = _union(
            recipe, aggregation, table, layer, heights, scratch, upper.stop, is_mixed, is_maxima, high - low
        )
        if found.stop - found.at > recipe.room:
            raise RuntimeError("The union of an output's sets has too many pieces to be measured.")
        lower, upper = upper, found

    size, left = upper.area * 2 / (high - low), low
    if is_maxima:
        size, left = _maxima(method, upper, pieces, table, aggregation != MAX, high - low)
    if not size > 0:
        return 0.0, 0.0, 0.0
    if method == CENTROID:
        left = min(max(upper.moment / upper.area, low), high)
    elif method == BISECTOR:
        left = _bisector(upper, pieces, segments, table, high - low)
    right = left
    if method == KARNIK_MENDEL:
        left = _switch_point(upper, lower, pieces, segments, -1, ceiling)
        right = _switch_point(lower, upper, pieces, segments, 1, ceiling)
    return size, left + layer.origin, right + layer.origin


def _keep_highest(recipe: Recipe, table: SetTable, heights: MutableSequence[float]) -> int:
    """Gives the aggregation to find the maxima by. If that is `max`, drops the sets that cannot reach them.

    The sums that stay within 1 of themselves reach it only where a set does, and then act as `max`.
    """
    if recipe.aggregation in (BOUNDED_SUM, SUM):
        return recipe.aggregation
    top = 0.0
    for index in range(len(table.flanks)):
        flank = table.flanks[index]
        for height in range(flank.height, flank.height + flank.heights):
            top = max(top, implied(recipe.implication, heights[height], max(flank.first, flank.last)))
    if recipe.aggregation != MAX and top < 1:
        return recipe.aggregation
    for index in range(len(heights)):
        heights[index] = heights[index] if heights[index] >= top * TIED else 0.0
    for index in range(len(table.flanks)):
        flank = table.flanks[index]
        for height in range(flank.height + 1, flank.height + flank.heights):
            heights[flank.height], heights[height] = max(heights[flank.height], heights[height]), 0.0
    return MAX


def _union(
    recipe: Recipe,
    aggregation: int,
    table: SetTable,
    layer: Layer,
    heights: Sequence[float],
    scratch: Scratch,
    at: int,
    is_mixed: bool,
    is_maxima: bool,
    width: float,
) -> Union:
    pieces, flanks, segments, terms = scratch.pieces, table.flanks, table.segments, layer.terms
    near, stop = FULL_DIGITS if is_maxima else HALF_DIGITS, at
    for index in range(layer.at, layer.at + layer.stretches):
        stretch = table.stretches[index]
        if is_mixed:
            mixture = Mixture(stretch, flanks, segments, terms, heights, recipe.implication, aggregation)
            room, narrowest = at + recipe.room, NARROWEST * width
            stop = add_mixed_sets(
                pieces, stop, scratch.fitted, mixture, scratch.kinks, narrowest, room, is_maxima
            )
            if stop > room:
                break
        elif recipe.implication == MIN:
            stop = add_cut_sets(pieces, stop, stretch, flanks, segments, terms, heights, near, scratch.ladder)
        else:
            stop = add_scaled_sets(pieces, stop, stretch, flanks, segments, terms, heights, near)

    area = moment = area_after = moment_after = 0.0
    for index in range(at, stop):
        piece = pieces[index]
        piece.area_before, piece.moment_before = area, moment
        area += piece.end_area - piece.start_area
        moment += piece.end_moment - piece.start_moment
        piece = pieces[at + stop - 1 - index]
        piece.area_after, piece.moment_after = area_after, moment_after
        area_after += piece.end_area - piece.start_area
        moment_after += piece.end_moment - piece.start_moment
    return Union(at, stop, TERMS if is_mixed else terms, area, moment)


def most_pieces(table: SetTable, heights: int) -> int:
    """Room for one union: far more than has been seen, since each kink may need several segments."""
    return 4 * len(table.segments) + 2 * len(table.stretches) * (heights + 1) + 100 * (heights + SPARE_PIECES)


def _bisector(
    union: Union, pieces: Sequence[Piece], segments: Sequence[Segment], table: SetTable, width: float
) -> float:
    """In a gap every place halves the area, and the gap's middle is taken."""
    early = late = union.at
    for index in range(union.at + 1, union.stop):
        early += pieces[index].area_before < union.area * HALF
        late += pieces[index].area_before < union.area * (1 - HALF)
    if early == late:
        return _reaching(pieces[early], segments, union.terms, union.area / 2, width)
    left = _reaching(pieces[early], segments, union.terms, union.area * HALF, width)
    right = _reaching(pieces[late], segments, union.terms, union.area * (1 - HALF), width)
    found, exact = (left + right) / 2, _amid_turns(table, left, right)
    return exact if abs(exact - found) < GAP_MIDDLE * width else found


def _amid_turns(table: SetTable, left: float, right: float) -> float:
    """Halfway between the first and the last turn from `left` to `right`. NaN if there is none."""
    first, last = math.inf, -math.inf
    for index in range(len(table.stretches)):
        for turn in (table.stretches[index].start, table.stretches[index].end):
            if left <= turn <= right:
                first, last = min(first, turn), max(last, turn)
    return (first + last) / 2


def _reaching(piece: Piece, segments: Sequence[Segment], terms: int, area: float, width: float) -> float:
    """The place of the piece with that much area to its left, by Newton's method in a bracket."""
    low, high, wanted = piece.start, piece.end, area - piece.area_before
    whole = piece.end_area - piece.start_area
    place = low + (high - low) * min(wanted / whole, 1.0) if whole > 0 else low
    for _ in range(ROUNDS if piece.segments else 0):
        found, _, degree = within(piece, segments, terms, place)
        excess = found - piece.start_area - wanted
        low, high = (place, high) if excess < 0 else (low, place)
        step = excess / degree if degree > 0 else math.inf
        if abs(step) <= FULL_DIGITS * min(place - piece.start, piece.end - place) + SAME_PLACE * width:
            return min(max(place - step, low), high)
        place = place - step if low < place - step < high else (low + high) / 2
    return place


def _switch_point(
    left: Union, right: Union, pieces: Sequence[Piece], segments: Sequence[Segment], way: int, ceiling: float
) -> float:
    """The place that is the centroid of one union on its left and the other on its right.

    Karnik and Mendel's iteration is Newton's method, and goes the `way` of the upper union. Short steps do
    not prove the place near, since a faint set may lie far beyond a strong one's foot. Kantorovich's bound
    does, or else a probe that has passed it.
    """
    upper, lower = (left, right) if way < 0 else (right, left)
    outermost = upper.at if way < 0 else upper.stop - 1
    while pieces[outermost].end_area <= pieces[outermost].start_area:
        outermost -= way
    edge = pieces[outermost].start if way < 0 else pieces[outermost].end
    if not lower.area > 0:
        return edge
    low, high = pieces[upper.at].start, pieces[upper.stop - 1].end
    near, place = SAME_PLACE * (high - low), upper.moment / upper.area
    on_left, on_right = (left.at + left.stop) // 2, (right.at + right.stop) // 2
    for turn in range(CRAWL):
        probe = min(max(place + way * near, low), high)
        on_left, on_right = _holding(pieces, on_left, probe), _holding(pieces, on_right, probe)
        before, after = pieces[on_left], pieces[on_right]
        left_area, left_moment, left_degree = within(before, segments, left.terms, probe)
        right_area, right_moment, right_degree = within(after, segments, right.terms, probe)
        area = (left_area - before.start_area + before.area_before) + (
            after.end_area - right_area + after.area_after
        )
        moment = (left_moment - before.start_moment + before.moment_before) + (
            after.end_moment - right_moment + after.moment_after
        )
        if not area > 0:
            return place
        step = moment / area - probe
        bend = abs(step) * ceiling / area
        if bend < 0.3 and abs(step) * bend < near:
            return probe + step
        if turn > HALLEY_ROUNDS and way * step <= 0:
            return place
        correction = step * (left_degree - right_degree) / (2 * area)
        place = probe + (step / (1 + correction) if turn < HALLEY_ROUNDS and abs(correction) < 0.3 else step)
        place = max(place, edge) if way < 0 else min(place, edge)
    return place


def _holding(pieces: Sequence[Piece], index: int, place: float) -> int:
    """The piece that holds the place, looked for from another."""
    while pieces[index].start > place:
        index -= 1
    while pieces[index].end < place:
        index += 1
    return index


def _maxima(
    method: int,
    union: Union,
    pieces: Sequence[Piece],
    table: SetTable,
    is_sum: bool,
    width: float,
) -> tuple[float, float]:
    """The greatest degree, and the smallest, the largest or the mean of the places that have it."""
    top = 0.0
    for index in range(union.at, union.stop):
        top = max(top, pieces[index].first, pieces[index].last)
    # A sum is taken at its kinks, and places far from 0 have fewer digits.
    tied = top * (TIED - SAME_DEGREE * abs(table.layers[0].origin) / width if is_sum else TIED)
    smallest, largest, index = math.inf, -math.inf, union.at
    summits = places = length = moment = 0.0
    while index < union.stop:
        if max(pieces[index].first, pieces[index].last) < tied:
            index += 1
            continue
        first = pieces[index]
        start, end, index = _summit(union, pieces, index, tied)
        if is_sum and start == end:  # rounding moves the summit of a flat top, so a turn that is as high wins
            last = pieces[index - 1]
            left = first.start if first.first >= tied else first.end
            turn = _amid_turns(table, left, last.end if last.last >= tied else last.start)
            start = end = start if math.isnan(turn) else turn
        smallest, largest = min(smallest, start), max(largest, end)
        summits, places = summits + 1, places + (start + end) / 2
        if end - start > NARROWEST_PLATEAU * width:
            length, moment = length + (end - start), moment + (end - start) * (start + end) / 2
    if method == MEAN_OF_MAXIMA:
        return top, moment / length if length else places / summits
    return top, smallest if method == SMALLEST_OF_MAXIMA else largest


def _summit(union: Union, pieces: Sequence[Piece], first: int, tied: float) -> tuple[float, float, int]:
    """The ends of the maximum that this piece reaches, and the next piece after it.

    Rounding ties many places around a smooth summit, so only level pieces make a plateau.
    """
    start = end = pieces[first].start
    has_plateau = False
    for index in range(first, union.stop):
        piece = pieces[index]
        if index > first and piece.first < tied:
            return start, end, index
        if not piece.way:
            start, end, has_plateau = start if has_plateau else piece.start, piece.end, True
        elif piece.way > 0 and not has_plateau:
            start = end = piece.end
        elif piece.way < 0 and piece.last < tied:
            return start, end, index + 1
    return start, end, union.stop
