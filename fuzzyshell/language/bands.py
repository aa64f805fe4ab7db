"""Turns `band` lines, listed from either end, into bands that ascend."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

from fuzzyshell.language.scope import Declared, FileScope
from fuzzyshell.language.spelling import spell
from fuzzyshell.language.tokens import Syntax, leaves, said, span_of
from fuzzyshell.model import Band, PointsScale, bands_in_points

MOST_LOG_ODDS = 20  # of an edge: odds of 500 million. Further out, a probability has too few digits left.


class _Listed(NamedTuple):
    line: Syntax
    name: str
    start: float | None
    end: float | None


def build_bands(
    scope: FileScope, output: Declared, reach: tuple[float, float] | None, scale: PointsScale | None
) -> tuple[Band, ...]:
    """`reach` is the range that the output cannot leave, if there is one."""
    listed = []
    for line in output.block.all("band"):
        edge = next((number.value for number in scope.numbers(line)), None)
        start, end = (None, edge) if leaves(line, "BELOW") else (edge, None)
        listed.append(_Listed(line, said(line.children[1]), start, end))
    if not listed or output.block.damaged:
        return ()
    in_points = any(leaves(each.line, "POINTS") for each in listed)
    if in_points and not scale and output.block.all("points_scale"):  # that line has an error of its own
        return ()
    for each in listed:
        if message := _wrong_unit(each, in_points, scale):
            scope.error("bands", message, each.line)
            return ()
    reach = None if in_points else reach
    orders = [listed, listed[::-1]] if listed[0].start is None else [listed[::-1], listed]
    errors = [_error(order, *(reach or (-math.inf, math.inf))) for order in orders]
    if errors[0] and errors[1]:
        scope.error("bands", *errors[0])
        return ()
    order = orders[errors.index(None)]
    starts = [-math.inf, *(_edge(lower, upper) for lower, upper in pairwise(order))]
    bands = tuple(Band(b.name, start, span=span_of(b.line)) for b, start in zip(order, starts, strict=True))
    return bands_in_points(scale, bands) if scale and in_points else bands


def _wrong_unit(band: _Listed, in_points: bool, scale: PointsScale | None) -> str | None:
    """What is wrong with an edge, in a list that is or is not in points."""
    if (edge := band.end if band.start is None else band.start) is None:
        return None
    if not leaves(band.line, "POINTS"):
        if scale and in_points:
            return "Another band is in points, so this one must be too. Write 'points' after its number."
        if scale and not 0 <= edge <= 1:
            return f"A probability is never {spell(edge)}. Did you mean '{spell(edge)} points'?"
    elif scale is None:
        return (
            "This output has no scale of points. Remove the word 'points', or under a 'probability' "
            "add a line like: points 600 at odds 50, doubling every 20."
        )
    elif abs(scale.log_odds(edge)) > MOST_LOG_ODDS:
        low, high = sorted(round(scale.of_log_odds(side * (MOST_LOG_ODDS - 0.5))) for side in (-1.0, 1.0))
        return (
            f"{spell(edge)} points is as good as certain on this scale. Keep the edges from {low} to {high}."
        )
    return None


def _edge(lower: _Listed, upper: _Listed) -> float:
    return next((edge for edge in (lower.end, upper.start) if edge is not None), math.nan)


def _error(ascending: list[_Listed], low: float, high: float) -> tuple[str, Syntax] | None:
    fix = "List the bands upwards with 'below', or downwards with 'at least', and end with 'otherwise'."
    previous = -math.inf
    for lower, upper in pairwise(ascending):
        edge, later = _edge(lower, upper), max(lower.line, upper.line, key=span_of)
        if math.isnan(edge) or upper.start not in (None, edge):
            return f"It is unclear where '{lower.name}' ends and '{upper.name}' starts. {fix}", later
        if edge <= previous:
            return f"The bands are out of order at {spell(edge)} and {spell(previous)}. {fix}", lower.line
        previous = edge
    first, last = ascending[0], ascending[-1]
    if last.end is not None and last.end <= previous:
        return f"The bands are out of order at {spell(last.end)} and {spell(previous)}. {fix}", last.line
    fix = 'End the list with a line like: band "Name" otherwise.'
    if first.start is not None and first.start > low:
        return f"Values below {spell(first.start)} have no band. {fix}", first.line
    if last.end is not None and last.end <= high:
        return f"Values of {spell(last.end)} or more have no band. {fix}", last.line
    return None
