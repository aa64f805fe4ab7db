"""The union of straight-sided sets, exactly, as a sum of ramps whose sizes are graph nodes.

Places run from -1 to 1 over the output's range.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.fuzzy.mamdani.outlines import Outline
from fuzzyshell.fuzzy.mamdani.tables import SAME_DEGREE
from fuzzyshell.graph.nodes import ONE, ZERO, Node, clip, constant, maximum, minimum, ratio, total, where
from fuzzyshell.graph.primitives import Array

MOST_CROSSINGS = 4000  # of scaled lines, past which the kernel is the quicker way


class Edge(NamedTuple):
    """One straight piece of a union's outline.

    Going right, the union changes by sign * scale * rise between `foot` and `foot + lean * rise`.
    """

    foot: Node
    lean: float
    rise: Node
    sign: float
    scale: Node = ONE


Implied = Sequence[tuple[Node, int]]  # a height, and which set of the outline it applies to


def edges(outline: Outline, implied: Implied, implication: str, aggregation: str) -> list[Edge] | None:
    """None where there is no such form."""
    if implication not in ("min", "product") or aggregation not in ("max", "sum"):
        return None
    if (sides := outline.sides) is None:
        return None
    corners = outline.scaled(outline.corners)
    if implication == "product" and aggregation == "max":
        return _envelope(corners, sides, implied)
    cut = _scaled if implication == "product" else _clipped
    found = [edge for height, which in implied for edge in cut(corners, sides[which], height)]
    if aggregation == "max":
        for height, parts in overlaps(sides.sum(axis=2), implied):
            hidden = np.zeros_like(sides[0])
            for which, stretch in parts:
                hidden[stretch] = sides[which, stretch]
            found += [edge._replace(sign=-edge.sign) for edge in _clipped(corners, hidden, height)]
    return found


def area_and_moment(edges: Sequence[Edge]) -> tuple[Node, Node]:
    """Polynomials in each rise. Edges that share a rise share a polynomial."""
    groups: dict[tuple[Node, Node], list[Edge]] = defaultdict(list)
    for edge in edges:
        groups[edge.rise, edge.scale].append(edge)
    areas, moments = [], []
    for (rise, scale), group in groups.items():
        a1 = total(e.foot * -e.sign for e in group)
        a2 = total(-e.sign * e.lean / 2 for e in group)
        m1 = total(e.foot * e.foot * (-e.sign / 2) for e in group)
        m2 = total(e.foot * (-e.sign * e.lean / 2) for e in group)
        m3 = total(-e.sign * e.lean**2 / 6 for e in group)
        areas.append(scale * (rise * (a1 + rise * a2)))
        moments.append(scale * (rise * (m1 + rise * (m2 + rise * m3))))
    return total(areas), total(moments)


def _slopes(corners: Array, sides: Array) -> Iterator[tuple[float, float, float, float, float]]:
    """Each sloping or vertical side of one set: its foot, lean, lowest and highest degree, and direction."""
    places, degrees = np.repeat(corners, 2).tolist(), [0.0, *sides.ravel().tolist(), 0.0]
    points: list[tuple[float, float]] = []
    for x, y in zip(places, degrees, strict=True):
        if points and x == points[-1][0] and abs(y - points[-1][1]) < SAME_DEGREE:
            continue
        if len(points) > 1:
            (x0, y0), (x1, y1) = points[-2:]
            if (
                x0 < x1 < x
                and (y0 == y1) == (y1 == y)
                and abs(y0 + (y - y0) * (x1 - x0) / (x - x0) - y1) < SAME_DEGREE
            ):
                points.pop()
        points.append((x, y))
    for start, end in pairwise(points):
        if start[1] != end[1]:
            (foot, low), (head, high) = sorted((start, end), key=lambda point: point[1])
            yield foot, (head - foot) / (high - low), low, high, 1.0 if end[1] > start[1] else -1.0


def _clipped(corners: Array, sides: Array, height: Node) -> list[Edge]:
    return [
        Edge(constant(foot), lean, clip(height - low, 0, high - low) if low else minimum(height, high), sign)
        for foot, lean, low, high, sign in _slopes(corners, sides)
    ]


def _scaled(corners: Array, sides: Array, height: Node) -> list[Edge]:
    return [
        Edge(constant(foot), lean * (high - low), ONE, sign * (high - low), height)
        for foot, lean, low, high, sign in _slopes(corners, sides)
    ]


def overlaps(sizes: Array, implied: Implied) -> list[tuple[Node, list[tuple[int, int]]]]:
    """What adding the cut sets counts twice: each set, up to the greatest height of the sets above it.

    `sizes` ranks the sets on each stretch. With each height come the sets and stretches that it applies to.
    Unlike inclusion-exclusion this does not double with each set that overlaps.
    """
    hidden: dict[tuple[Node, frozenset[int]], list[tuple[int, int]]] = defaultdict(list)
    for stretch in range(sizes.shape[1]):
        present = [k for k, (_, which) in enumerate(implied) if sizes[which, stretch] > 0]
        ranking = sorted(present, key=lambda k: -sizes[implied[k][1], stretch])
        for position, k in enumerate(ranking[1:], start=1):
            above = maximum(*(implied[j][0] for j in sorted(ranking[:position])))
            hidden[minimum(implied[k][0], above), frozenset(ranking[: position + 1])].append(
                (implied[k][1], stretch)
            )
    return [(height, parts) for (height, _), parts in hidden.items()]


def _envelope(corners: Array, sides: Array, implied: Implied) -> list[Edge] | None:
    """The greatest of scaled sets. Where several overlap, each counts on the part where it is on top."""
    present = np.array([sides[which].sum(axis=1) > 0 for _, which in implied])
    crowd = present.sum(axis=0)
    if (crowd * (crowd - 1)).sum() > MOST_CROSSINGS:
        return None
    found = [
        e for height, which in implied for e in _scaled(corners, sides[which] * (crowd == 1)[:, None], height)
    ]
    for stretch in np.flatnonzero(crowd > 1):
        left, width = corners[stretch], corners[stretch + 1] - corners[stretch]
        lines: list[Any] = [
            (h, *sides[which, stretch]) for k, (h, which) in enumerate(implied) if present[k, stretch]
        ]
        for (height, first, last), (start, end) in zip(lines, _on_top(lines), strict=True):
            near, far = left + start * width, left + end * width
            found.append(Edge(near, 0, first + start * (last - first), 1, height))
            found.append(Edge(near, width, end - start, last - first, height))
            found.append(Edge(far, 0, first + end * (last - first), -1, height))
    return found


def _on_top(lines: Sequence[tuple[Node, float, float]]) -> list[tuple[Node, Node]]:
    """Between which fractions of a stretch each scaled line is the greatest. Ties go to the first."""
    starts, ends = [ZERO] * len(lines), [ONE] * len(lines)
    for k, (height, first, last) in enumerate(lines):
        for j, (other, other_first, other_last) in enumerate(lines[:k]):
            lead, trail = other * other_first - height * first, other * other_last - height * last
            crossing = ratio(abs(lead), abs(lead) + abs(trail))
            for line, leads, trails in ((j, lead >= 0, trail >= 0), (k, lead < 0, trail < 0)):
                starts[line] = maximum(starts[line], where(leads, 0, where(trails, crossing, 1)))
                ends[line] = minimum(ends[line], where(trails, 1, crossing))
    return [(start, maximum(start, end)) for start, end in zip(starts, ends, strict=True)]
