"""The interval back end: bounds on each node over boxes of records, for many boxes at once.

The bounds hold for what the other back ends compute. Rounding keeps order, so arithmetic on the ends needs
no margin, and an exact 0 stays exact. Library functions, which may be a few units off, are widened.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from fuzzyshell.graph.dates import calendar_place
from fuzzyshell.graph.nodes import Node, is_fixed
from fuzzyshell.graph.primitives import Array
from fuzzyshell.graph.switch_points import least_average_of_arrays

MARGIN = 1e-15


@dataclass(frozen=True, slots=True)
class Interval:
    """Bounds on a number. For a truth, `low` is whether it surely holds and `high` whether it may."""

    low: Any
    high: Any

    def __add__(self, other: Interval) -> Interval:
        return _defined(self.low + other.low, self.high + other.high)

    def __neg__(self) -> Interval:
        return Interval(-self.high, -self.low)

    def __sub__(self, other: Interval) -> Interval:
        return _defined(self.low - other.high, self.high - other.low)

    def __mul__(self, other: Interval) -> Interval:
        return _span(
            np.where(product == product, product, 0) for product in _corners(np.multiply, self, other)
        )

    def __truediv__(self, other: Interval) -> Interval:
        # A divisor that ends at 0 comes to it from its own side.
        divisor = Interval(other.low + 0.0, np.where(other.high == 0, -0.0, other.high))
        spans_zero = (other.low < 0) & (other.high > 0)
        return choose(spans_zero, EVERYTHING, _span(_corners(np.divide, self, divisor)))

    def __abs__(self) -> Interval:
        return Interval(np.maximum(np.maximum(self.low, -self.high), 0), np.maximum(-self.low, self.high))

    def __or__(self, other: Interval) -> Interval:
        return Interval(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def __and__(self, other: Interval) -> Interval:
        return Interval(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    @property
    def is_open(self) -> Any:
        """Whether it leaves more than one value possible."""
        return self.low < self.high


def exactly(value: Any) -> Interval:
    return Interval(np.asarray(value), np.asarray(value))


EVERYTHING = Interval(np.array(-np.inf), np.array(np.inf))


def choose(mask: Any, a: Interval, b: Interval) -> Interval:
    return Interval(np.where(mask, a.low, b.low), np.where(mask, a.high, b.high))


def either(truth: Interval, a: Interval, b: Interval) -> Interval:
    return choose(truth.low, a, choose(truth.high, a | b, b))


def _defined(low: Any, high: Any) -> Interval:
    return Interval(np.fmax(low, -np.inf), np.fmin(high, np.inf))


def _corners(operation: Callable[..., Any], a: Interval, b: Interval) -> list[Any]:
    return [
        operation(x, y) for x in {id(end): end for end in (a.low, a.high)}.values() for y in (b.low, b.high)
    ]


def _span(values: Iterable[Any]) -> Interval:
    listed = list(values)
    return _defined(reduce(np.fmin, listed), reduce(np.fmax, listed))


def _widened(x: Interval) -> Interval:
    return Interval(x.low * (1 - MARGIN * np.sign(x.low)), x.high * (1 + MARGIN * np.sign(x.high)))


def _rising(function: Callable[..., Any]) -> Callable[..., Interval]:
    return lambda *args: Interval(function(*(x.low for x in args)), function(*(x.high for x in args)))


def _positive(x: Interval) -> Interval:
    return Interval(np.maximum(x.low, 0.0), np.maximum(x.high, 0.0))


def power(base: Interval, exponent: Interval) -> Interval:
    size = _widened(_span(_corners(np.power, abs(base), exponent)))
    is_even, is_odd = (~exponent.is_open & (exponent.low % 2 == rest) for rest in (0, 1))
    signed = choose(is_odd & (base.high <= 0), -size, size | -size)
    return choose((base.low >= 0) | is_even, size, signed)


def _wave(function: Callable[..., Any], crest: float) -> Callable[[Interval], Interval]:
    def of(x: Interval) -> Interval:
        def passes(place: float) -> Any:
            first, last = ((end - place) / (2 * np.pi) for end in (x.low, x.high))
            margin = 1e-12 * (1 + abs(x).high)
            return np.floor(last + margin) >= first - margin

        ends = _widened(_span([function(x.low), function(x.high)]))
        return Interval(np.where(passes(crest + np.pi), -1, ends.low), np.where(passes(crest), 1, ends.high))

    return of


def _snap(x: Interval, place: Interval, low: Interval, high: Interval, slack: Interval) -> Interval:
    least, most = np.maximum(slack.low, 0), slack.high
    return Interval(
        np.where((low.low <= x.low + least) & (x.low - most <= high.low), place.low, x.low),
        np.where((low.low <= x.high + most) & (x.high - least <= high.low), place.low, x.high),
    )


def _pick(index: Interval, *choices: Interval) -> Interval:
    found = choose((index.low < 0) | (index.high >= len(choices)), exactly(0.0), Interval(np.inf, -np.inf))
    for place, choice in enumerate(choices):
        found = choose((index.low < place + 1) & (index.high >= place), found | choice, found)
    return found


def average(values: Sequence[Interval], weights: Sequence[Interval]) -> Interval:
    """Bounds on a weighted average, wherever some weight is above 0."""

    def least(ends: list[Any]) -> Array:
        arrays = [*ends, *(np.maximum(w.low, 0) for w in weights), *(w.high for w in weights)]
        size = max(np.size(array) for array in arrays)
        is_finite = reduce(np.logical_and, map(np.isfinite, arrays))
        return np.where(is_finite, least_average_of_arrays(*arrays, out=np.empty(size)), -np.inf)

    found = Interval(least([x.low for x in values]), -least([-x.high for x in values]))
    margin = 1e-12 * abs(found).high
    return found + Interval(-margin, margin)


def thirds(args: Sequence[Any]) -> list[Sequence[Any]]:
    """The values, the lower weights and the upper weights of a `least_average`."""
    count = len(args) // 3
    return [args[start : start + count] for start in (0, count, 2 * count)]


def _least_average(*args: Interval) -> Interval:
    values, lowers, uppers = thirds(args)
    found = average(values, list(map(Interval.__or__, lowers, uppers)))
    return choose(sum(upper.low for upper in uppers) > 0, found, found | exactly(0.0))


BOUNDS: dict[str, Callable[..., Interval]] = {
    "add": Interval.__add__,
    "subtract": Interval.__sub__,
    "multiply": lambda a, b: abs(a) * abs(a) if a is b else a * b,
    "divide": Interval.__truediv__,
    "negate": Interval.__neg__,
    "power": power,
    "abs": abs,
    "floor": _rising(np.floor),
    "calendar_place": _rising(lambda day: np.where(np.isfinite(day), calendar_place(day, np.floor), day)),
    "sqrt": lambda x: _rising(np.sqrt)(_positive(x)),
    "exp": lambda x: _widened(_rising(np.exp)(x)) & Interval(0, np.where(x.high <= 0, 1, np.inf)),
    "log": lambda x: _widened(_rising(np.log)(_positive(x))),
    "sin": _wave(np.sin, np.pi / 2),
    "cos": _wave(np.cos, 0),
    "min": _rising(np.minimum),
    "max": _rising(np.maximum),
    "clip": _rising(lambda x, low, high: np.minimum(np.maximum(x, low), high)),
    "where": either,
    "snap": _snap,
    "indicator": _rising(lambda truth: truth * 1.0),
    "pick": _pick,
    "least_average": _least_average,
    "less": lambda a, b: Interval(a.high < b.low, a.low < b.high),
    "at_most": lambda a, b: Interval(a.high <= b.low, a.low <= b.high),
    "equal": lambda a, b: Interval(
        (a.low >= b.high) & (a.high <= b.low), (a.low <= b.high) & (a.high >= b.low)
    ),
    "is_missing": lambda x: Interval(np.False_, np.True_),
    "and": _rising(np.logical_and),
    "or": _rising(np.logical_or),
    "not": lambda truth: Interval(~truth.high, ~truth.low),
}


def bounds(
    order: Iterable[Node], limits: Mapping[Node, Interval], known: dict[Node, Interval] | None = None
) -> dict[Node, Interval]:
    """Bounds for nodes listed after their arguments, added to those `known`. Kernels have none.

    `limits` confines any node. Where it rules out every value, that node's `low` is above its `high`.
    """
    known = {} if known is None else known
    with np.errstate(all="ignore"):
        for node in order:
            if node in known:
                continue
            if is_fixed(node):
                found = exactly(node.value)
            elif node.op in BOUNDS:
                found = BOUNDS[node.op](*[known[arg] for arg in node.args])
            else:
                found = EVERYTHING
            known[node] = found & limits[node] if node in limits else found
    return known
