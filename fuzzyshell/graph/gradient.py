"""Reverse-mode differentiation. A derivative is one more graph, which any back end can run."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from fuzzyshell.graph.nodes import (
    ZERO,
    Node,
    apply,
    equal,
    indicator,
    intern,
    log,
    ratio,
    total,
    walk,
    where,
)

Slopes = Callable[..., Sequence[Node | float]]
STEP = 1e-5


def _share(truth: Node) -> tuple[Node, Node]:
    return indicator(truth), indicator(~truth)


def _power(y: Node, base: Node, exponent: Node) -> tuple[Node, Node]:
    zero = equal(base, 0)
    return exponent * y / where(zero, 1, base), y * log(where(zero, 1, abs(base)))


def _clip(y: Node, x: Node, low: Node, high: Node) -> tuple[Node, Node, Node]:
    return indicator((x > low) & (x < high)), indicator(x <= low), indicator((x >= high) & (x > low))


def _least_average(y: Node, *numbers: Node) -> list[Node]:
    count = len(numbers) // 3
    values, lowers, uppers = numbers[:count], numbers[count : 2 * count], numbers[2 * count :]
    on_upper = [value <= y + 1e-13 * abs(y) for value in values]
    weights = list(map(where, on_upper, uppers, lowers))
    scale = ratio(1, total(weights))
    pulls = [(value - y) * scale for value in values]
    return [
        *(weight * scale for weight in weights),
        *(pull * indicator(~truth) for pull, truth in zip(pulls, on_upper, strict=True)),
        *(pull * indicator(truth) for pull, truth in zip(pulls, on_upper, strict=True)),
    ]


# The slope of a primitive's result y along each of its arguments.
SLOPES: dict[str, Slopes] = {
    "add": lambda y, a, b: (1, 1),
    "subtract": lambda y, a, b: (1, -1),
    "multiply": lambda y, a, b: (b, a),
    "divide": lambda y, a, b: (1 / b, -(y / b)),
    "negate": lambda y, a: (-1,),
    "power": _power,
    "abs": lambda y, a: (where(a < 0, -1, 1),),
    "floor": lambda y, a: (0,),
    "calendar_place": lambda y, a: (0,),
    "sqrt": lambda y, a: (ratio(0.5 * indicator(y > 0), y),),
    "exp": lambda y, a: (y,),
    "log": lambda y, a: (1 / a,),
    "sin": lambda y, a: (apply("cos", a),),
    "cos": lambda y, a: (-apply("sin", a),),
    "min": lambda y, a, b: _share(a < b),
    "max": lambda y, a, b: _share(a > b),
    "clip": _clip,
    "where": lambda y, truth, a, b: (0, *_share(truth)),
    "snap": lambda y, x, place, low, high, slack: (1, 0, 0, 0, 0),
    "indicator": lambda y, truth: (0,),
    "pick": lambda y, index, *choices: (0, *(indicator(equal(index, k)) for k in range(len(choices)))),
    "least_average": _least_average,
}


def _kernel_slope(part: Node, position: int) -> Node:
    """From the kernel's own `slopes`, a kernel for each of its parts, or else by a finite difference."""
    whole = part.args[0]
    if hasattr(whole.value, "slopes"):
        return intern("part", (intern("kernel", whole.args, whole.value.slopes[part.value]),), position)
    operand = whole.args[position]  # one that varies is a degree, so its step is relative
    step = STEP * abs(operand) if operand.varies else ZERO + STEP
    args = (*whole.args[:position], operand + step, *whole.args[position + 1 :])
    return ratio(intern("part", (intern("kernel", args, whole.value),), part.value) - part, step)


def gradient(root: Node, along: Sequence[Node]) -> list[Node]:
    """The slope of the root along each of those nodes, record by record."""
    order = walk([root])
    moving = set(along)
    for node in order:
        if not node.is_truth and any(arg in moving for arg in node.args):
            moving.add(node)
    shares: dict[Node, list[Node]] = defaultdict(list, {root: [ZERO + 1]})
    pulls: dict[Node, Node] = {}
    for node in reversed(order):
        if node not in moving or node not in shares:
            continue
        pull = pulls[node] = total(shares.pop(node))
        if node.op == "part":
            args = node.args[0].args
            slopes: Sequence[Node | float] = [
                _kernel_slope(node, position) if arg in moving else 0 for position, arg in enumerate(args)
            ]
        else:
            args = node.args
            slopes = SLOPES[node.op](node, *args) if args else ()
        for arg, slope in zip(args, slopes, strict=True):
            if arg in moving:
                shares[arg].append(pull * slope)
    return [pulls.get(node, ZERO) for node in along]
