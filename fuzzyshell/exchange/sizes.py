"""How large and how small each node can be, so that exported code guards only what needs it."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fuzzyshell.engine import Circuit
from fuzzyshell.fuzzy.logarithms import FAINT
from fuzzyshell.graph.intervals import BOUNDS, Interval
from fuzzyshell.graph.nodes import FALSE, Node, is_fixed, walk
from fuzzyshell.model import Input

SMALLEST_INPUT = 1e-280
TINY, HUGE = 1e-305, 1e300  # past these, a result may be taken for 0 or for infinite
GROWING = ("multiply", "divide", "power", "exp")


class Size(NamedTuple):
    """Bounds on a node's value and magnitude, which tell whether it can overflow or underflow."""

    low: float
    high: float
    least: float  # the least magnitude that the exact result has, where it is not 0
    may_be_nan: bool = False

    @property
    def most(self) -> float:
        return max(-self.low, self.high)

    @property
    def may_be_zero(self) -> bool:
        return self.low <= 0 <= self.high

    @property
    def may_be_infinite(self) -> bool:
        return self.most == math.inf


ANYTHING = Size(-math.inf, math.inf, 0, True)


def may_be_huge(variable: Input) -> bool:
    limits = variable.limits if variable.outside != "allow" else None
    return limits is None or max(map(abs, limits)) > HUGE


def size_of_input(variable: Input) -> Size:
    """Of the values that are not refused."""
    if variable.categories:
        return Size(-1, len(variable.categories), 1)
    if variable.limits and variable.outside == "refuse":
        return Size(*variable.limits, 1 if variable.is_date else SMALLEST_INPUT)
    return Size(-sys.float_info.max, sys.float_info.max, SMALLEST_INPUT)


def of_inputs(circuit: Circuit) -> dict[Node, Size]:
    return {circuit.columns[variable.name]: size_of_input(variable) for variable in circuit.model.inputs}


def sizes(roots: Sequence[Node], given: Mapping[Node, Size]) -> dict[Node, Size]:
    found = dict(given)
    with np.errstate(all="ignore"):
        for node in walk(roots):
            if node not in found:
                found[node] = _size(node, [found[arg] for arg in node.args])
    return found


def may_fade(circuit: Circuit) -> bool:
    """Whether all of an output's rules can be lost to underflow, so that the careful graph is needed."""
    if circuit.faint is FALSE:
        return False
    model = circuit.model
    outputs = [
        [rule.weight for rule in result.contributions]
        for name, result in circuit.results.items()
        if model.kind(name) != "scorecard"
    ]
    size = sizes([end for weights in outputs for weight in weights for end in weight], of_inputs(circuit))
    return any(
        any(size[end].least < TINY for weight in weights for end in weight)
        and not any(size[lower].low > FAINT for lower, _ in weights)
        for weights in outputs
    )


def _size(node: Node, args: list[Size]) -> Size:
    if node.is_truth:
        return Size(0, 1, 1)
    if is_fixed(node):
        value = node.value
        return Size(value, value, abs(value) or math.inf) if value == value else ANYTHING
    if node.op == "part":  # a kernel gives finite numbers
        return Size(-HUGE, HUGE, 0)
    if node.op not in BOUNDS or node.op == "least_average":
        return ANYTHING
    low, high = _ends(node, args)
    if node.op in GROWING:
        low, high = -math.inf if low < -HUGE else low, math.inf if high > HUGE else high
    least = max(_least(node.op, args), low, -high)
    return Size(low, high, least, any(arg.may_be_nan for arg in args) or _makes_nan(node, args))


def _ends(node: Node, args: list[Size]) -> tuple[float, float]:
    if node.op == "divide" and args[1].may_be_zero:  # the graph never divides by 0
        most = args[0].most / args[1].least if args[1].least else math.inf
        return 0 if min(args[0].low, args[1].low) >= 0 else -most, most
    ends = {arg: Interval(*map(np.float64, size[:2])) for arg, size in zip(node.args, args, strict=True)}
    found = BOUNDS[node.op](*(ends[arg] for arg in node.args))
    return float(found.low), float(found.high)


def _least(op: str, args: list[Size]) -> float:
    a, b = args[0], args[-1]
    match op:
        case "add" | "subtract":
            if op == "add" and min(a.low, b.low) >= 0:
                return min(a.least, b.least)
            alone = [x.least for x, other in ((a, b), (b, a)) if other.may_be_zero]
            return min([max(a.least, b.least) * 2**-54, *alone])  # what is left when they nearly cancel
        case "multiply":
            return a.least * b.least if a.least and b.least else 0
        case "divide":
            return a.least / b.most if b.most else 0
        case "power":
            return min(a.least, 1) ** b.high if b.low >= 0 else 0
        case "sqrt":
            return math.sqrt(a.least)
        case "exp":
            return 0
        case "log" | "sin" | "cos":
            return min(a.least / 2, 1e-20) if op == "sin" else 1e-20
        case "snap":
            return min(a.least, args[1].least)
        case "floor" | "calendar_place":
            return 1
    return min(arg.least for arg in args)


def _makes_nan(node: Node, args: list[Size]) -> bool:
    a, b = args[0], args[-1]
    match node.op:
        case "add":
            return (a.high == math.inf == -b.low) or (b.high == math.inf == -a.low)
        case "subtract":
            return a.high == math.inf == b.high or a.low == -math.inf == b.low
        case "multiply" if node.args[0] is not node.args[1]:
            return any(x.may_be_infinite and (y.may_be_zero or y.least < TINY) for x, y in ((a, b), (b, a)))
        case "divide":
            return a.may_be_infinite and b.may_be_infinite
        case "sin" | "cos":
            return a.may_be_infinite
    return False
