"""Degrees too small for a float: the same graph, rewritten to give their logarithms."""

import math
from collections.abc import Sequence
from functools import cache

from fuzzyshell.graph.nodes import ONE, ZERO, Node, exp, log, maximum, minimum, where

NOTHING = -1e290  # the logarithm of 0; finite, so that sums and differences of it stay defined
FAINT = 1e-100  # a total firing below this may have lost rules to underflow


def logarithms(degrees: Sequence[Node]) -> list[Node]:
    """Above a `clip`, a degree is made by the shapes and operators from parts that are never negative."""

    @cache
    def of(node: Node) -> Node:
        args = node.args
        match node.op:
            case "exp":
                return args[0]
            case "multiply":
                return of(args[0]) + of(args[1])
            case "divide":
                return of(args[0]) - of(args[1])
            case "sqrt":
                return 0.5 * of(args[0])
            case "power":
                return args[1] * _plain(args[0])
            case "min":
                return minimum(*map(of, args))
            case "max":
                return maximum(*map(of, args))
            case "add":
                a, b = map(of, args)
                return maximum(a, b) + log(1 + exp(-abs(a - b)))
            case "where":
                return where(args[0], of(args[1]), of(args[2]))
            case "indicator":
                return where(args[0], 0, NOTHING)
            case "clip" if args[0].op == "exp" and args[1] is ZERO and args[2] is ONE:
                return minimum(of(args[0]), 0)
        return _plain(node)

    return [of(degree) for degree in degrees]


def _plain(node: Node) -> Node:
    return where(node > 0, log(where(node > 0, node, 1)), NOTHING)


def rescued(degrees: Sequence[Node], strongest: float = 1) -> list[Node]:
    """The degrees, all scaled by one factor where needed so that the greatest is at least `strongest`."""
    logs = logarithms(degrees)
    top = maximum(NOTHING, *logs)
    lift = where(top > NOTHING * 1e-20, maximum(math.log(strongest) - top, 0), 0)
    return [exp(each + lift) for each in logs]
