"""Rounding and counting as on paper, where 100 * 0.07 is 7 and 2.675 is halfway between 2.67 and 2.68."""

from collections.abc import Callable

from fuzzyshell.graph.dates import MONTH
from fuzzyshell.graph.nodes import ZERO, Node, apply, floor, minimum, where
from fuzzyshell.graph.rounding import ROUNDING

MOST_REACH = 1e-3  # of a unit. However large a number is, a fraction that can be seen in it is meant.
_MONTHS_IN = {"months": 1, "years": 12}


def rounded(function: str, x: Node, slack: Node = ZERO, digits: int = 0) -> Node:
    """`floor`, `ceil` or `round`, whose halves go away from 0. `slack` is what cancellation adds to x."""
    scale = 10.0 ** abs(digits)  # exact, unlike a negative power of ten
    x, slack = (each * scale if digits >= 0 else each / scale for each in (x, slack))
    reach = minimum(ROUNDING * abs(x) + slack, MOST_REACH)
    if function == "floor":
        return floor(x + reach)
    if function == "ceil":
        return _negated(floor(reach - x))
    whole = _symmetric(lambda size: floor(size + (reach + 0.5)), x)
    return whole / scale if digits >= 0 else whole * scale


def completed(unit: str, start: Node, end: Node) -> Node:
    """The completed days, months or years from one date to another. Backwards they are negative."""
    if unit == "days":
        return end - start
    distance = apply("calendar_place", end) - apply("calendar_place", start)
    return _symmetric(lambda size: floor(size / (MONTH * _MONTHS_IN[unit])), distance)


def is_rounded(x: Node, decimals: int) -> Node:
    """Whether x has no more decimal places than that."""
    scaled = x * 10.0**decimals
    return abs(scaled - floor(scaled + 0.5)) <= minimum(ROUNDING * abs(scaled), MOST_REACH)


def _symmetric(whole: Callable[[Node], Node], x: Node) -> Node:
    """A function of the size of x, with the sign of x."""
    return where(x < 0, _negated(whole(-x)), whole(x))


def _negated(whole: Node) -> Node:
    """Never the negative zero, which would print as -0."""
    return 1 - (whole + 1)
