"""Symbolic arithmetic. Equal expressions are the same node, and constants fold as they meet."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any
from weakref import WeakValueDictionary
from zlib import crc32

from fuzzyshell.graph.primitives import PRIMITIVES


class Node:
    """A number or a truth value for each record. Compare nodes with `is`."""

    __slots__ = ("op", "args", "value", "rank", "varies", "is_truth", "__weakref__")
    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to the node

    def __init__(self, op: str, args: tuple[Node, ...], value: Any) -> None:
        self.op, self.args, self.value = op, args, value
        # The same in every process, so that sorting by it fixes the order of rounding.
        own = value if isinstance(value, int | float) else 0
        self.rank: int = hash((crc32(op.encode()), own, *[arg.rank for arg in args]))
        self.varies: bool = op == "input" or any(arg.varies for arg in args)
        self.is_truth: bool = op == "truth" or (op in PRIMITIVES and PRIMITIVES[op].gives_truth)

    def __repr__(self) -> str:
        return f"{self.op}({self.value})" if not self.args else f"{self.op}({len(self.args)} arguments)"

    def __bool__(self) -> bool:
        raise TypeError("A node has a value for each record: use where().")

    def __add__(self, other: Operand) -> Node:
        return apply("add", self, other)

    def __sub__(self, other: Operand) -> Node:
        return apply("subtract", self, other)

    def __rsub__(self, other: Operand) -> Node:
        return apply("subtract", other, self)

    def __mul__(self, other: Operand) -> Node:
        return apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> Node:
        return apply("divide", self, other)

    def __rtruediv__(self, other: Operand) -> Node:
        return apply("divide", other, self)

    def __pow__(self, other: Operand) -> Node:
        return apply("power", self, other)

    def __neg__(self) -> Node:
        return apply("negate", self)

    def __abs__(self) -> Node:
        return apply("abs", self)

    def __lt__(self, other: Operand) -> Node:
        return apply("less", self, other)

    def __le__(self, other: Operand) -> Node:
        return apply("at_most", self, other)

    def __gt__(self, other: Operand) -> Node:
        return apply("less", other, self)

    def __ge__(self, other: Operand) -> Node:
        return apply("at_most", other, self)

    def __and__(self, other: Node) -> Node:
        return apply("and", self, other)

    def __or__(self, other: Node) -> Node:
        return apply("or", self, other)

    def __invert__(self) -> Node:
        return apply("not", self)

    __radd__, __rmul__ = __add__, __mul__


Operand = Node | float

_nodes: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()


def intern(op: str, args: tuple[Node, ...] = (), value: Any = None) -> Node:
    key = (op, args, value)
    node = _nodes.get(key)
    if node is None:
        node = _nodes[key] = Node(op, args, value)
    return node


def constant(value: Operand) -> Node:
    if isinstance(value, Node):
        return value
    return intern("constant", value=float(value) + 0.0 if value == value else math.nan)


def column(index: int) -> Node:
    """The record's value for that input."""
    return intern("input", value=index)


def parameter(index: int) -> Node:
    """A number that is the same for every record, and is given when the graph is run."""
    return intern("parameter", value=index)


ZERO, ONE, NAN = constant(0), constant(1), constant(math.nan)
FALSE, TRUE = intern("truth", value=False), intern("truth", value=True)


def is_fixed(node: Node) -> bool:
    return node.op in ("constant", "truth")


def apply(op: str, *operands: Operand) -> Node:
    primitive = PRIMITIVES[op]
    args = tuple(map(constant, operands))
    if all(map(is_fixed, args)):
        value = primitive.fold(*[arg.value for arg in args])
        return (TRUE if value else FALSE) if primitive.gives_truth else constant(value)
    if primitive.commutes and (is_fixed(args[0]), args[0].rank) > (is_fixed(args[1]), args[1].rank):
        args = args[::-1]
    shorter = _shortcut(op, args)
    return intern(op, args) if shorter is None else shorter


_NEUTRAL = {
    "add": ZERO,
    "subtract": ZERO,
    "multiply": ONE,
    "divide": ONE,
    "power": ONE,
    "and": TRUE,
    "or": FALSE,
}
_ABSORBING = {"multiply": ZERO, "and": FALSE, "or": TRUE}


def _shortcut(op: str, args: tuple[Node, ...]) -> Node | None:
    a, b = args[0], args[-1]
    if b is _NEUTRAL.get(op):
        return a
    if b is _ABSORBING.get(op):
        return b
    match op:
        case "min" | "max" | "and" | "or" if a is b:
            return a
        case "and" if (a.op == "not" and a.args[0] is b) or (b.op == "not" and b.args[0] is a):
            return FALSE
        case "not" | "negate" if a.op == op:
            return a.args[0]
        case "subtract" if a is b:
            return ZERO
        case "subtract" if a is ZERO:
            return -b
        case "divide" if a is ZERO:
            return ZERO
        case "power" if b.op == "constant" and b.value == 2:
            return a * a
        case "multiply" if a.op == b.op == "exp":  # one exponential for a product of Gaussians
            return exp(a.args[0] + b.args[0])
        case "where" if is_fixed(a) or args[1] is b:
            return args[1] if a is TRUE else b
        case "where" if args[1] is ONE and b is ZERO:
            return indicator(a)
        case "less" if b.op == "indicator" and a is ZERO:
            return b.args[0]
        case "less" | "at_most" | "equal" if is_fixed(a) or is_fixed(b):
            return without_snap(op, a, b)
    return None


def without_snap(op: str, a: Node, b: Node, with_slack: bool = False) -> Node | None:
    """A snapped number against a fixed one is the plain number against the ends of the snap's reach."""
    limit, tested = (a, b) if is_fixed(a) else (b, a)
    x, own = tested, None
    while x.op == "snap" and (with_slack or x.args[4] is ZERO):
        own, x = x if x.args[1] is limit else own, x.args[0]
    if own is None:
        return None
    _, _, low, high, slack = own.args
    is_not_below, is_not_above = low <= x + slack, x - slack <= high
    if op == "equal":
        return is_not_below & is_not_above
    if limit is a:
        return high < x - slack if op == "less" else is_not_below
    return x + slack < low if op == "less" else is_not_above


def combine(operation: Callable[[Node, Node], Node], operands: Iterable[Operand], empty: Node) -> Node:
    """A balanced tree: shallow at any size, and rules that start alike share their first pairs."""
    nodes = [constant(operand) for operand in operands] or [empty]
    while len(nodes) > 1:
        nodes = [*map(operation, nodes[::2], nodes[1::2]), *nodes[len(nodes) // 2 * 2 :]]
    return nodes[0]


def total(operands: Iterable[Operand]) -> Node:
    return combine(Node.__add__, operands, ZERO)


def any_of(truths: Iterable[Node]) -> Node:
    return combine(Node.__or__, truths, FALSE)


def all_of(truths: Iterable[Node]) -> Node:
    return combine(Node.__and__, truths, TRUE)


def minimum(*operands: Operand) -> Node:
    return combine(lambda a, b: apply("min", a, b), operands, constant(math.inf))


def maximum(*operands: Operand) -> Node:
    return combine(lambda a, b: apply("max", a, b), operands, constant(-math.inf))


def clip(x: Operand, low: Operand = 0, high: Operand = 1) -> Node:
    return apply("clip", x, low, high)


def where(truth: Node, then: Operand, otherwise: Operand) -> Node:
    return apply("where", truth, then, otherwise)


def indicator(truth: Node) -> Node:
    return apply("indicator", truth)


def equal(a: Operand, b: Operand) -> Node:
    return apply("equal", a, b)


def is_finite(x: Node) -> Node:
    return abs(x) < math.inf


def floor(x: Operand) -> Node:
    return apply("floor", x)


def exp(x: Operand) -> Node:
    return apply("exp", x)


def log(x: Operand) -> Node:
    return apply("log", x)


def sqrt(x: Operand) -> Node:
    return apply("sqrt", x)


def logistic(x: Node) -> Node:
    return 1 / (1 + exp(-x))


def ratio(numerator: Operand, denominator: Node) -> Node:
    """A quotient for a denominator that is never negative, and is 0 only with the numerator."""
    return numerator / where(denominator > 0, denominator, 1)


def pick(index: Node, choices: Sequence[Operand]) -> Node:
    """The choice at that position, counted from 0; 0 for any other index. No choice varies by record."""
    return apply("pick", index, *choices)


def kernel(function: Callable[..., Any], parts: int, *operands: Operand) -> list[Node]:
    """Work that is no formula. `function` takes an array for each operand, and gives one for each part."""
    whole = intern("kernel", tuple(map(constant, operands)), function)
    return [intern("part", (whole,), index) for index in range(parts)]


def is_never_negative(node: Node, unsigned: Container[Node]) -> bool:
    """As far as its operation shows, given the arguments that are known never to be negative."""
    args = node.args
    match node.op:
        case "constant":
            return node.value >= 0
        case "exp" | "sqrt" | "abs" | "indicator":
            return True
        case "multiply" if args[0] is args[1]:
            return True
        case "add" | "multiply" | "divide" | "min":
            return all(arg in unsigned for arg in args)
        case "max":
            return any(arg in unsigned for arg in args)
        case "where" | "clip" | "pick":
            return all(arg in unsigned for arg in args[1:])
        case "power":
            return args[0] in unsigned
        case "snap":
            return args[0] in unsigned and args[1] in unsigned
    return False


def walk(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """Every node below the roots, each after its arguments, without going into those `known`.

    No recursion, so depth does not matter.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(roots))]
    while stack:
        for arg in stack[-1][1]:
            if arg not in seen and arg not in known:
                seen.add(arg)
                stack.append((arg, iter(arg.args)))
                break
        else:
            if (node := stack.pop()[0]) is not None:
                order.append(node)
    return order


def substitute(roots: Sequence[Node], replacements: dict[Node, Node]) -> list[Node]:
    new = dict(replacements)
    for node in walk(roots):
        if node not in new:
            args = tuple(new[arg] for arg in node.args)
            if args == node.args:
                new[node] = node
            else:
                new[node] = (
                    apply(node.op, *args) if node.op in PRIMITIVES else intern(node.op, args, node.value)
                )
    return [new[root] for root in roots]
