"""Scoring every coalition of some factors at once. They are the corners of a cube, with an axis for each.

A node is computed only along the axes that it reads. Two rewritings spare most of the work for those that
read them all, and change no more than the rounding.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_

import numpy as np

from fuzzyshell.graph.grids import GridKernel, GridProgram
from fuzzyshell.graph.nodes import ONE, Node, exp, intern, is_never_negative, kernel, substitute, total, walk
from fuzzyshell.graph.primitives import Array

Terms = list[tuple[Node, Node]]  # a sum of products: of a node on the first axes, and one on the others

FEWEST_AXES = 6  # a smaller cube is not worth rewriting
FEWEST_TERMS = 8  # for a matrix product to pay for its copying
MOST_PRODUCTS = 4  # that one multiplication may be expanded to


def cube_program(roots: Sequence[Node], factors: Sequence[Sequence[int]]) -> GridProgram:
    """The roots' program. `factors` has the inputs of each axis; the last axis is that of the records."""
    if len(factors) >= FEWEST_AXES:
        roots = _with_products_of_halves(roots, factors)
        for whole in [node for node in walk(roots) if node.op == "kernel"][::-1]:
            if not isinstance(whole.value, GridKernel):
                roots = substitute(roots, {whole: intern("kernel", whole.args, _WithoutRepeats(whole.value))})
    return GridProgram(roots)


def _with_products_of_halves(roots: Sequence[Node], factors: Sequence[Sequence[int]]) -> list[Node]:
    """Long sums of products, such as those of a TSK output, as matrix products between the cube's halves.

    With ten factors, each rule is then worked out on twice 32 corners, and not on 1,024.
    """
    half = len(factors) // 2
    side = {at: 1 if axis < half else 2 for axis, inputs in enumerate(factors) for at in inputs}
    sides: dict[Node, int] = {}  # the halves that each node reads, as bits
    split: dict[Node, Terms] = {}
    for node in (order := walk(roots)):
        own = side.get(node.value, 0) if node.op == "input" else 0
        sides[node] = reduce(or_, (sides[arg] for arg in node.args), own)
        if sides[node] < 3 and not node.is_truth:
            split[node] = [(ONE, node) if sides[node] == 2 else (node, ONE)]
        elif all(arg in split for arg in node.args) and (
            terms := _terms(node, [split[x] for x in node.args])
        ):
            split[node] = terms
    outermost = {*roots, *(arg for node in order if node not in split for arg in node.args)}
    products = {
        node: kernel(_SumOfProducts(half, len(factors)), 1, *(part for term in split[node] for part in term))[
            0
        ]
        for node in order
        if node in outermost and len(split.get(node, ())) >= FEWEST_TERMS
    }
    return substitute(roots, products)


def _terms(node: Node, args: list[Terms]) -> Terms | None:
    """The node as a sum of products, given its arguments as such. None if it is not one."""
    match node.op, args:
        case "add", [a, b]:
            return _merged(a + b)
        case "subtract", [a, b]:
            return _merged(a + [(-left, right) if right is ONE else (left, -right) for left, right in b])
        case "multiply", [a, b] if len(a) * len(b) <= MOST_PRODUCTS:
            return [(left * first, right * second) for left, right in a for first, second in b]
        case "exp", [a] if all(ONE in term for term in a):  # a product of Gaussians
            left, right = (total(term[at] for term in a if term[1 - at] is ONE) for at in (0, 1))
            if (ONE, ONE) not in a and _is_never_positive(left) and _is_never_positive(right):
                return [(exp(left), exp(right))]
    return None


def _merged(terms: Terms) -> Terms:
    """Terms that share their right part become one, and then those that share their left."""
    for _ in range(2):
        alike: dict[Node, list[Node]] = defaultdict(list)
        for other, shared in terms:
            alike[shared].append(other)
        terms = [(shared, total(others)) for shared, others in alike.items()]
    return terms


def _is_never_positive(node: Node) -> bool:
    """Otherwise one half's exponential could overflow where the whole does not."""
    if node.op == "multiply":
        return _is_never_positive(node.args[1]) and is_never_negative(node.args[0], ())
    return (
        all(map(_is_never_positive, node.args))
        if node.op == "add"
        else node.op == "constant" and node.value <= 0
    )


class _SumOfProducts(GridKernel):
    """Takes the two parts of each term in turn. Each record has a matrix product of its own."""

    def __init__(self, half: int, axes: int) -> None:
        self._corners = (2,) * half + (1,) * (axes - half), (1,) * half + (2,) * (axes - half)

    def __call__(self, *parts: Array) -> list[Array]:
        size, count = max(np.shape(part)[-1] for part in parts if np.ndim(part)), len(parts) // 2
        matrices = []
        for side, corners in enumerate(self._corners):
            stacked = np.empty((count, *corners, size))
            for row, part in zip(stacked, parts[side::2], strict=True):
                row[...] = part
            matrices.append(np.ascontiguousarray(stacked.reshape(-1, size).T).reshape(size, count, -1))
        product = matrices[0].transpose(0, 2, 1) @ matrices[1]
        shape = np.broadcast_shapes(*self._corners)
        return [np.ascontiguousarray(product.reshape(size, -1).T).reshape(*shape, size)]


class _WithoutRepeats(GridKernel):
    """A defuzzifier that skips each corner whose heights are those of a neighbour.

    Under `min` and `max`, most corners are such: a factor matters only where it is the weakest of its rule.
    """

    def __init__(self, function: Callable[..., Sequence[Array]]) -> None:
        self._function = function

    def __call__(self, *heights: Array) -> list[Array]:
        shape = np.broadcast_shapes(*map(np.shape, heights))
        heights = tuple(np.broadcast_to(each, shape) for each in heights)
        back = np.zeros(shape, np.int32)  # how far back in the flat cube an equal corner is
        for axis in (axis for axis, length in enumerate(shape[:-1]) if length == 2):
            without, with_it = ((slice(None),) * axis + (side,) for side in (0, 1))
            is_same = reduce(np.logical_and, (each[without] == each[with_it] for each in heights))
            np.maximum(back[with_it], is_same * np.int32(np.prod(shape[axis + 1 :])), out=back[with_it])
        needed = np.flatnonzero(back == 0)
        source = np.arange(back.size) - back.ravel()
        for _ in range(len(shape).bit_length()):  # each pass doubles the steps that have been followed
            source = source[source]
        found = []
        for part in self._function(*(each.ravel()[needed] for each in heights)):
            whole = np.empty(back.size)
            whole[needed] = part
            found.append(whole[source].reshape(shape))
        return found
