"""The operations that a graph is made of, each with its NumPy form and its plain Python form."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzyshell.graph.dates import calendar_place
from fuzzyshell.graph.switch_points import least_average, least_average_of_arrays

Array = NDArray[Any]


@dataclass(frozen=True)
class Primitive:
    """One operation of a graph, in its NumPy form and its plain Python form."""

    array: Callable[..., Any]  # takes the arguments, and fills and returns `out`
    python: str  # {0} is the first argument, {all} every one, {rest} the {count} after the first
    commutes: bool = False
    gives_truth: bool = False

    def fold(self, *values: float) -> float:
        result = np.empty(1, bool if self.gives_truth else float)
        with np.errstate(all="ignore"):
            self.array(*values, out=result)
        return result.item()


def _where(truth: Array, then: Array, otherwise: Array, out: Array) -> Array:
    out[...] = np.where(truth, then, otherwise)
    return out


def _indicator(truth: Array, out: Array) -> Array:
    out[...] = truth
    return out


def _clip(x: Array, low: Array, high: Array, out: Array) -> Array:
    return np.asarray(x).clip(low, high, out)


def _snap(x: Array, place: Array, low: Array, high: Array, slack: Array, out: Array) -> Array:
    has_slack = np.ndim(slack) > 0 or slack != 0
    above, below = (x + slack, x - slack) if has_slack else (x, x)
    is_near = (low <= above) & (below <= high)
    if out is not x:
        out[...] = x
    np.copyto(out, place, where=is_near)
    return out


def _calendar_place(day: Array, out: Array) -> Array:
    out[...] = calendar_place(day, np.floor)
    return out


def _pick(index: Array, *choices: Array, out: Array) -> Array:
    place = np.where((index >= 0) & (index < len(choices)), index, len(choices)).astype(np.intp)
    out[...] = np.hstack([*choices, 0.0])[place]
    return out


PRIMITIVES: dict[str, Primitive] = {
    "add": Primitive(np.add, "{0} + {1}", commutes=True),
    "subtract": Primitive(np.subtract, "{0} - {1}"),
    "multiply": Primitive(np.multiply, "{0} * {1}", commutes=True),
    "divide": Primitive(np.divide, "{0} / {1}"),
    "negate": Primitive(np.negative, "-{0}"),
    "power": Primitive(np.power, "power({0}, {1})"),
    "abs": Primitive(np.absolute, "abs({0})"),
    "floor": Primitive(np.floor, "{0} // 1.0"),
    "calendar_place": Primitive(_calendar_place, "calendar_place({0})"),
    "sqrt": Primitive(np.sqrt, "sqrt({0})"),
    "exp": Primitive(np.exp, "exp({0})"),
    "log": Primitive(np.log, "log({0})"),
    "sin": Primitive(np.sin, "sin({0})"),
    "cos": Primitive(np.cos, "cos({0})"),
    "min": Primitive(np.minimum, "{1} if {1} < {0} or {1} != {1} else {0}", commutes=True),
    "max": Primitive(np.maximum, "{1} if {1} > {0} or {1} != {1} else {0}", commutes=True),
    "clip": Primitive(_clip, "{1} if {0} < {1} else {2} if {0} > {2} else {0}"),
    "where": Primitive(_where, "{1} if {0} else {2}"),
    # A number, or the place that it is taken for while it lies within some slack of two fixed ends.
    "snap": Primitive(_snap, "{1} if {2} <= {0} + {4} and {0} - {4} <= {3} else {0}"),
    "indicator": Primitive(_indicator, "1.0 if {0} else 0.0"),
    "pick": Primitive(_pick, "({rest},)[int({0})] if 0.0 <= {0} < {count} else 0.0"),
    # The least weighted average of n values, given as the values, n lower weights and n upper weights.
    "least_average": Primitive(least_average_of_arrays, "least_average({all})"),
    "less": Primitive(np.less, "{0} < {1}", gives_truth=True),
    "at_most": Primitive(np.less_equal, "{0} <= {1}", gives_truth=True),
    "equal": Primitive(np.equal, "{0} == {1}", commutes=True, gives_truth=True),
    "is_missing": Primitive(np.isnan, "{0} != {0}", gives_truth=True),
    "and": Primitive(np.logical_and, "{0} and {1}", commutes=True, gives_truth=True),
    "or": Primitive(np.logical_or, "{0} or {1}", commutes=True, gives_truth=True),
    "not": Primitive(np.logical_not, "not {0}", gives_truth=True),
}

# All that the Python forms refer to.
PYTHON_NAMES: dict[str, Any] = {
    "power": math.pow,
    "least_average": least_average,
    "calendar_place": calendar_place,
    **{name: getattr(math, name) for name in ("sqrt", "exp", "log", "sin", "cos", "inf", "nan")},
}
