"""Hedges, and the operators that `use` can choose."""

from collections.abc import Callable, Iterable

from fuzzyshell.graph.nodes import (
    ONE,
    ZERO,
    Node,
    combine,
    constant,
    logistic,
    maximum,
    minimum,
    ratio,
    sqrt,
    where,
)
from fuzzyshell.graph.rounding import FUZZY, ROUNDING, snap

Operator = Callable[[Node, Node], Node]

HEDGES: dict[str, Callable[[Node], Node]] = {
    "very": lambda degree: degree * degree,
    "extremely": lambda degree: degree * degree * degree,
    "somewhat": sqrt,
}


def complement(degree: Node) -> Node:
    """1 - degree, without rounding to 0 where a sigmoid or a complement is nearly 1."""
    if degree.op == "subtract" and degree.args[0] is ONE:
        return degree.args[1]
    if degree.op == "divide" and degree.args[0] is ONE and degree.args[1].op == "add":
        odds, one = degree.args[1].args
        if one is ONE and odds.op == "exp":
            return logistic(odds.args[0])
    return 1 - degree


def probabilistic_sum(a: Node, b: Node) -> Node:
    return a + b * (1 - a)


def bounded_difference(a: Node, b: Node) -> Node:
    """Exactly 0 for degrees that add up to 1 on paper."""
    lesser = minimum(a, b)
    return maximum(snap(lesser - (1 - maximum(a, b)), 0, FUZZY * ROUNDING * lesser), 0)


def hamacher_sum(a: Node, b: Node) -> Node:
    # (a + b - 2ab) / (1 - ab), as sums that keep their digits near 0 and near 1.
    differ = a * (1 - b) + b * (1 - a)
    return where(minimum(a, b) >= 1, 1, ratio(differ, differ + (1 - a) * (1 - b)))


CONJUNCTIONS: dict[str, Operator] = {
    "min": minimum,
    "product": Node.__mul__,
    "bounded_difference": bounded_difference,
    "einstein_product": lambda a, b: a * b / (1 + (1 - a) * (1 - b)),
    "hamacher_product": lambda a, b: a * ratio(b, probabilistic_sum(a, b)),
}

DISJUNCTIONS: dict[str, Operator] = {
    "max": maximum,
    "probabilistic_sum": probabilistic_sum,
    "bounded_sum": lambda a, b: minimum(snap(a + b, 1, constant(FUZZY * ROUNDING)), 1),
    "einstein_sum": lambda a, b: (a + b) / (1 + a * b),
    "hamacher_sum": hamacher_sum,
}

AGGREGATIONS: dict[str, Operator] = {**DISJUNCTIONS, "sum": Node.__add__}

# The first choice for a role is its default.
ROLES: dict[str, tuple[str, ...]] = {
    "and": tuple(CONJUNCTIONS),
    "or": tuple(DISJUNCTIONS),
    "implication": tuple(CONJUNCTIONS),
    "aggregation": tuple(AGGREGATIONS),
    "defuzzification": ("centroid", "bisector", "mean_of_maxima", "smallest_of_maxima", "largest_of_maxima"),
    "type_reduction": ("karnik_mendel", "center_of_sets", "nie_tan", "blend"),
}


def conjoin(choice: str, degrees: Iterable[Node]) -> Node:
    return combine(CONJUNCTIONS[choice], degrees, ONE)


def at_least(count: int, degrees: Iterable[Node]) -> Node:
    """The degree that is that many places from the top, by an insertion network of minima and maxima."""
    top: list[Node] = []
    for degree in degrees:
        for place, held in enumerate(top):
            top[place], degree = maximum(held, degree), minimum(held, degree)
        top = [*top, degree][:count]
    return top[count - 1]


def disjoin(choice: str, degrees: Iterable[Node]) -> Node:
    return combine(AGGREGATIONS[choice], degrees, ZERO)
