"""Weighted averages and sums of conclusions, for type-1 and interval type-2 degrees."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzzyshell.fuzzy.shapes import Bounds
from fuzzyshell.graph.nodes import TRUE, Node, apply, is_fixed, maximum, minimum, ratio, total, where


class Crisp(NamedTuple):
    """What the rules give, before the output's range and default."""

    value: Node
    fired: Node
    interval: Bounds | None = None


def middle(bounds: Bounds) -> Node:
    return bounds[0] if bounds[0] is bounds[1] else (bounds[0] + bounds[1]) * 0.5


def between(interval: Bounds, fired: Node) -> Crisp:
    return Crisp(middle(interval), fired, interval)


def average(weights: Sequence[Node], values: Sequence[Node]) -> Crisp:
    mass = total(weights)
    return Crisp(ratio(total(map(Node.__mul__, weights, values)), mass), mass > 0)


def karnik_mendel(weights: Sequence[Bounds], values: Sequence[Bounds]) -> Crisp:
    lowers, uppers = zip(*weights, strict=True)
    left = apply("least_average", *(low for low, _ in values), *lowers, *uppers)
    right = -apply("least_average", *(-high for _, high in values), *lowers, *uppers)
    return between((left, right), total(uppers) > 0)


def blend(lower: Crisp, upper: Crisp, shares: Bounds) -> Crisp:
    q, p = shares
    return Crisp(q * where(lower.fired, lower.value, upper.value) + p * upper.value, upper.fired)


def points(start: Node, weights: Sequence[Bounds], values: Sequence[Bounds], type2: bool) -> Crisp:
    least, most = zip((start, start), *map(_scaled, weights, values), strict=True)
    interval = total(least), total(most)
    return Crisp(middle(interval), TRUE, interval if type2 else None)


def _scaled(weight: Bounds, value: Bounds) -> Bounds:
    low, high = value
    if low is high and is_fixed(low):
        return (weight[0] * low, weight[1] * low) if low.value >= 0 else (weight[1] * low, weight[0] * low)
    return minimum(weight[0] * low, weight[1] * low), maximum(weight[0] * high, weight[1] * high)
