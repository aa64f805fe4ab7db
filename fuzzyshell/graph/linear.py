"""Finds linear formulas over the same values, so that NumPy can do them as one matrix product."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from fuzzyshell.graph.nodes import ONE, Node, kernel, substitute, walk
from fuzzyshell.graph.primitives import Array

FEWEST = 4  # formulas, and terms in each, for a product to pay for its copying
MOST_FORMULAS = 64
STRIP = 128  # rows


def with_matrix_products(roots: Sequence[Node]) -> list[Node]:
    order = walk(roots)
    uses = Counter([*roots, *(arg for node in order for arg in node.args)])
    inner = {arg for node in order if _is_sum(node) for arg in node.args if _is_sum(arg) and uses[arg] == 1}
    groups: dict[frozenset[Node], list[tuple[Node, dict[Node, float]]]] = defaultdict(list)
    for node in order:
        if _is_sum(node) and node not in inner and len(terms := _terms(node, inner)) > FEWEST:
            groups[frozenset(terms)].append((node, terms))
    replacements: dict[Node, Node] = {}
    for group in (group for group in groups.values() if len(group) >= FEWEST):
        values = list(group[0][1])
        for start in range(0, len(group), MOST_FORMULAS):
            formulas = dict(group[start : start + MOST_FORMULAS])
            matrix = np.array([[terms[value] for value in values] for terms in formulas.values()])
            parts = kernel(partial(_product, matrix), len(formulas), *values)
            replacements.update(zip(formulas, parts, strict=True))
    return substitute(roots, replacements) if replacements else list(roots)


def _is_sum(node: Node) -> bool:
    return node.varies and node.op in ("add", "subtract")


def _terms(root: Node, inner: set[Node]) -> dict[Node, float]:
    terms: dict[Node, float] = defaultdict(float, {ONE: 0.0})
    stack = [(root, 1.0)]
    while stack:
        node, sign = stack.pop()
        if node is root or node in inner:
            stack += [(node.args[0], sign), (node.args[1], sign if node.op == "add" else -sign)]
        elif node.op == "constant":
            terms[ONE] += sign * node.value
        elif node.op == "multiply" and node.args[1].op == "constant":
            terms[node.args[0]] += sign * node.args[1].value
        else:
            terms[node] += sign
    return terms


def _product(matrix: Array, *values: Array) -> Array:
    """In strips, which are too small for BLAS to start threads of its own. Those would fight with ours."""
    size = max(value.size for value in values)
    strips = -(-size // STRIP)
    stacked, found = np.empty((len(values), strips * STRIP)), np.empty((len(matrix), strips * STRIP))
    stacked[:, size:] = 0
    for row, value in zip(stacked[:, :size], values, strict=True):
        row[...] = value
    factors, products = (each.reshape(-1, strips, STRIP).swapaxes(0, 1) for each in (stacked, found))
    np.matmul(matrix, factors, out=products)
    return found[:, :size]
