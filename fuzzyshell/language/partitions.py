"""Whether crisp rows of tests put every combination of values in exactly one row.

The limits in the tests cut each variable into pieces that no test tells apart. A test is then a set of
pieces, held as the bits of an integer, and a row is a box. Overlaps are found by sweep and prune. Boxes that
do not overlap leave no hole if their volumes add up to the whole.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, reduce
from itertools import accumulate, pairwise
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import column
from fuzzyshell.meaning import Scope, stand_in_of
from fuzzyshell.model import And, CellTest, Compare, Day, Is, IsMissing, Model, Not, Number, OneOf, Or, find
from fuzzyshell.search.floats import shortened

Box = Sequence[int]  # a set of pieces for each variable


class Domain(NamedTuple):
    """The values that a variable may take. It may include some that no record gives, but leaves none out."""

    low: float
    high: float
    may_be_missing: bool

    def within(self, other: Domain) -> Domain:
        """What both allow."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Domain(low, high, self.may_be_missing and other.may_be_missing)


class Flaw(NamedTuple):
    """A value for each variable, and the rows that they are in: none, or two. NaN is a missing value."""

    values: list[float]
    rows: list[int]


class Pieces:
    """The pieces of one variable. `values` has one value of each, in rising order, then NaN for missing."""

    def __init__(self, model: Model, name: str, domain: Domain, tests: Iterable[CellTest]) -> None:
        self._scope, self._variable = Scope(model, {}), model.variable[name]
        self._stand_in = stand_in_of(self._variable)
        if self._variable.categories:
            self._known = [float(at) for at in range(int(domain.low), int(domain.high) + 1)]
        else:
            numbers: Iterator[Number | Day] = find((Number, Day), tuple(tests))
            limits = {number.value for number in numbers} | {*self._scope.landmarks(self._variable.terms)}
            limits |= set() if self._stand_in is None else {self._stand_in}
            self._known = _representatives(limits, domain, model.decimals[name])
        self.values = self._known + [math.nan] * domain.may_be_missing
        self._all_known, self._all = (1 << len(self._known)) - 1, (1 << len(self.values)) - 1
        self.passing = cache(self._passing)

    def _passing(self, test: CellTest) -> int:
        """The pieces for which the test holds."""
        if test is None:
            return self._all
        missing = self._all ^ self._all_known
        if isinstance(test, IsMissing):
            return missing if test.missing else self._all_known
        known = self._of_known(test)
        counts = self._stand_in is not None and known >> bisect_left(self._known, self._stand_in) & 1
        return known | missing if counts else known

    def _of_known(self, test: CellTest) -> int:
        variable = self._variable
        match test:
            case And(parts) | Or(parts):
                return reduce(and_ if isinstance(test, And) else or_, map(self._of_known, parts))
            case Not(inner):
                return self._all_known ^ self._of_known(inner)
            case Compare((Number(low) | Day(low), _, Number(high) | Day(high))):
                return self._compared(">=", low) & self._compared("<=", high)
            case Compare((_, Number(limit) | Day(limit)), (sign,)):
                return self._compared(sign, limit)
            case OneOf(_, categories):
                return reduce(or_, (self._compared("=", variable.categories.index(c)) for c in categories), 0)
        assert isinstance(test, Is)
        if test.term in variable.term:
            degree = self._scope.term(variable, variable.term[test.term], column(0)).lower
            (degrees,) = ArrayProgram([degree])([np.array(self._known)])
            found = sum(1 << at for at in np.flatnonzero(degrees).tolist())
        else:
            found = self._compared("=", variable.categories.index(test.term))
        return self._all_known ^ found if test.hedges.count("not") % 2 else found

    def _compared(self, sign: str, limit: float) -> int:
        below, at_most = ((1 << place(self._known, limit)) - 1 for place in (bisect_left, bisect_right))
        found = {"<": below, ">=": below, "<=": at_most, ">": at_most}.get(sign, at_most ^ below)
        return found if sign in ("<", "<=", "=") else self._all_known ^ found


def _representatives(limits: set[float], domain: Domain, decimals: int | None) -> list[float]:
    """Each limit, and a value between each two and beyond the last, where the variable has such values."""
    low, high, _ = domain
    cuts = sorted(cut for cut in {low, high, *limits} if low <= cut <= high and math.isfinite(cut)) or [0.0]
    if decimals is None:
        between = [_short_between(a, b) for a, b in pairwise(cuts)]
        found = {*cuts, *between, cuts[0] - abs(cuts[0]) - 1, cuts[-1] + abs(cuts[-1]) + 1}
    else:
        scale = 10**decimals
        steps = (math.floor(Fraction(repr(cut)) * scale) for cut in cuts)
        found = {(step + shift) / scale for step in steps for shift in (-1, 0, 1)}
    return sorted(value for value in found if low <= value <= high)


def _short_between(low: float, high: float) -> float:
    """A number near the middle that reads well in a message: 60.005 between 60 and 60.01."""
    middle = low / 2 + high / 2
    return next((each for each in shortened(middle) if low < each < high), middle)


def first_flaw(pieces: Sequence[Pieces], rows: Sequence[Sequence[CellTest]]) -> Flaw | None:
    """An overlap if there is one, or else a hole."""
    boxes = [[each.passing(test) for each, test in zip(pieces, row, strict=True)] for row in rows]
    if overlap := _overlap({at: box for at, box in enumerate(boxes) if all(box)}):
        shared = [_lowest(a & b) for a, b in zip(*(boxes[at] for at in overlap), strict=True)]
        return Flaw([each.values[at] for each, at in zip(pieces, shared, strict=True)], overlap)
    hole = _hole(boxes, [len(each.values) for each in pieces])
    return (
        None if hole is None else Flaw([each.values[at] for each, at in zip(pieces, hole, strict=True)], [])
    )


def _lowest(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def _overlap(boxes: dict[int, Box]) -> list[int]:
    """The keys of two boxes that share a piece of every variable, or none."""
    if not boxes:
        return []
    lows = np.array([[_lowest(bits) for bits in box] for box in boxes.values()])
    highs = np.array([[bits.bit_length() - 1 for bits in box] for box in boxes.values()])
    along = max(range(lows.shape[1]), key=lambda axis: len(set(lows[:, axis].tolist())))
    order = np.argsort(lows[:, along], kind="stable")
    lows, highs, keys = lows[order], highs[order], np.array(list(boxes))[order].tolist()
    ends = np.searchsorted(lows[:, along], highs[:, along], "right")
    for at, end in enumerate(ends.tolist()):
        is_near = ((lows[at + 1 : end] <= highs[at]) & (highs[at + 1 : end] >= lows[at])).all(axis=1)
        for other in (np.flatnonzero(is_near) + at + 1).tolist():
            if all(map(and_, boxes[keys[at]], boxes[keys[other]])):
                return sorted([keys[at], keys[other]])
    return []


def _hole(boxes: Sequence[Box], sizes: Sequence[int]) -> list[int] | None:
    """A piece of each variable that together are in no box, found slice by slice. No two boxes overlap."""
    found = []
    for axis, size in enumerate(sizes):
        steps = [0] * (size + 1)  # how the covered volume changes from each slice to the next
        for box in boxes:
            volume, edges = (
                math.prod(bits.bit_count() for bits in box[axis + 1 :]),
                box[axis] ^ box[axis] << 1,
            )
            while edges:
                at = _lowest(edges)
                steps[at] += volume if box[axis] >> at & 1 else -volume
                edges ^= 1 << at
        whole = math.prod(sizes[axis + 1 :])
        short = next((at for at, covered in enumerate(accumulate(steps[:size])) if covered < whole), None)
        if short is None:
            return None
        found.append(short)
        boxes = [box for box in boxes if box[axis] >> short & 1]
    return found
