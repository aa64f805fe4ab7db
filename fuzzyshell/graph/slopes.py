"""Bounds on how fast a node changes between any two records of a box that differ in one input.

Unlike a derivative, these see jumps: a step upward has the slope 0 to infinity.
"""

from collections.abc import Collection, Sequence
from functools import reduce
from typing import Any

import numpy as np

from fuzzyshell.graph.gradient import SLOPES
from fuzzyshell.graph.intervals import (
    EVERYTHING,
    Interval,
    average,
    bounds,
    choose,
    either,
    exactly,
    power,
    thirds,
)
from fuzzyshell.graph.nodes import Node, constant, walk

FLAT, UNIT = exactly(0.0), exactly(1.0)


def slope(
    order: Sequence[Node], along: Node, known: dict[Node, Interval], seamless: Collection[Node]
) -> Interval:
    """Of the last node, given the bounds of all. `seamless` are `where` nodes whose two branches meet."""
    slopes = {along: UNIT}
    with np.errstate(all="ignore"):
        for node in order:
            if node.op != "is_missing" and any(arg in slopes for arg in node.args):
                inner = [slopes.get(arg, FLAT) for arg in node.args]
                if node in seamless:
                    inner[0] = FLAT
                slopes[node] = choose(known[node].is_open, _chained(node, inner, known), FLAT)
    return slopes.get(order[-1], FLAT)


class Relay:
    """The slope of a root that an input reaches only through a few nodes, taken through each in turn.

    Doubt about how fast such a node moves then counts once, and not in every place that reads it.
    """

    def __init__(self, root: Node, through: Collection[Node]) -> None:
        reached = {root}
        for node in reversed(order := walk([root])):
            if node in reached and node not in through:
                reached.update(node.args)
        self._below = {node: walk([node]) for node in through if node in reached}
        self._above = [node for node in order if node in reached and node not in through]

    def is_bypassed(self, along: Node) -> bool:
        return not self._above or along in self._above

    def slope(self, along: Node, known: dict[Node, Interval], seamless: Collection[Node]) -> Interval:
        with np.errstate(all="ignore"):
            steps = [
                slope(self._above, node, known, ()) * slope(below, along, known, seamless)
                for node, below in self._below.items()
                if along in below
            ]
            return _total([FLAT, *steps])


def _chained(node: Node, slopes: list[Interval], known: dict[Node, Interval]) -> Interval:
    values = [known[arg] for arg in node.args]
    match node.op:
        case "add" | "and" | "or":
            return slopes[0] + slopes[1]
        case "subtract":
            return slopes[0] - slopes[1]
        case "not":
            return -slopes[0]
        case "indicator" | "snap":
            return slopes[0]
        case "less" | "at_most":
            return _jump(slopes[1] - slopes[0])
        case "floor" | "calendar_place":
            return _jump(slopes[0])
        case "where":
            return either(values[0], slopes[1], slopes[2]) + slopes[0] * (values[1] - values[2])
        case "max":
            return _greater(values[0], values[1], slopes[0], slopes[1])
        case "min":
            return _greater(-values[0], -values[1], slopes[0], slopes[1])
        case "abs":
            return _greater(values[0], -values[0], slopes[0], -slopes[0])
        case "clip":
            x, low, high = values
            raised = Interval(np.maximum(x.low, low.low), np.maximum(x.high, low.high))
            return _greater(-raised, -high, _greater(x, low, slopes[0], slopes[1]), slopes[2])
        case "power" if slopes[1] is FLAT:
            base, exponent = values
            has_pole = (base.low < 0) & (base.high > 0) & (exponent.low < 0)
            return choose(has_pole, EVERYTHING, exponent * power(base, exponent - UNIT)) * slopes[0]
        case "least_average":
            return _of_average(values, slopes)
        case "multiply" | "divide" | "negate" | "sqrt" | "exp" | "log" | "sin" | "cos":
            partials = [constant(partial) for partial in SLOPES[node.op](node, *node.args)]
            for partial in partials:
                _extend(known, partial)
            return _total([known[partial] * each for partial, each in zip(partials, slopes, strict=True)])
        case "power":
            _extend(known, logarithm := SLOPES["power"](node, *node.args)[1])
            base, exponent = values
            smooth = (
                exponent * power(base, exponent - UNIT) * slopes[0] + known[constant(logarithm)] * slopes[1]
            )
            return choose(base.low > 0, smooth, EVERYTHING)
    return EVERYTHING * _total([abs(each) for each in slopes])


def _extend(known: dict[Node, Interval], node: Any) -> None:
    if node not in known:
        for arg in node.args:
            _extend(known, arg)
        bounds([node], {}, known)


def _total(parts: Sequence[Interval]) -> Interval:
    return reduce(Interval.__add__, parts)


def _jump(cause: Interval) -> Interval:
    return Interval(np.where(cause.low < 0, -np.inf, 0.0), np.where(cause.high > 0, np.inf, 0.0))


def _greater(a: Interval, b: Interval, of_a: Interval, of_b: Interval) -> Interval:
    return choose(a.low >= b.high, of_a, choose(a.high <= b.low, of_b, of_a | of_b))


def _of_average(args: list[Interval], slopes: list[Interval]) -> Interval:
    """The average of the values' slopes, and each weight's pull towards its value."""
    (values, lowers, uppers), (of_values, of_lowers, of_uppers) = thirds(args), thirds(slopes)
    weights = list(map(Interval.__or__, lowers, uppers))
    mean = average(values, weights)
    rates = list(map(Interval.__or__, of_lowers, of_uppers))

    def pull(towards: Interval) -> Interval:
        return _total([(value - towards) * rate for value, rate in zip(values, rates, strict=True)])

    # Where one weight gives way to another, the second form feels less of the doubt about the mean.
    middle = exactly(np.nan_to_num(mean.low / 2 + mean.high / 2))
    pulls = pull(mean) & (pull(middle) - (mean - middle) * _total(rates))
    found = average(of_values, weights) + pulls / _total(weights)
    return choose(_total(list(uppers)).low > 0, found, EVERYTHING)


def seams(root: Node, argument: Node) -> set[Node]:
    """The `where` nodes by which the root is made from its argument."""
    return {node for node in set(walk([root])) - set(walk([argument])) if node.op == "where"}
