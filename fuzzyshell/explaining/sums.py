"""Scoring a sample of coalitions, with the long sums taken out of the graph.

Where each term of a sum reads one factor, as in a linear conclusion or the exponent of a product of
Gaussians, a term has only two values for a record. One matrix product adds them up for every coalition.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import Node, column, substitute, total, walk
from fuzzyshell.graph.primitives import Array

Terms = dict[int, Node]  # of a sum, by the factor that each reads. Constants go with the first.

MOST_TERMS = 1 << 11  # that are taken out, which bounds the memory
MIXTURES_AT_ONCE = 16_384  # few enough for their sums to stay in the cache


class SampleProgram:
    """The roots for each coalition of each record. `coalitions` has a row for each factor."""

    def __init__(self, roots: Sequence[Node], factors: list[list[int]], coalitions: Array) -> None:
        sums = _long_sums(roots, factors)
        self.count, self._factors = len(sums), len(factors)
        self._terms = ArrayProgram(
            [terms.get(at, total([])) for terms in sums.values() for at in range(len(factors))]
        )
        # The rest takes the sums, and then the inputs that it still reads.
        roots = substitute(roots, {node: column(-1 - at) for at, node in enumerate(sums)})
        read = sorted(node.value for node in walk(roots) if node.op == "input" and node.value >= 0)
        places = [*range(-1, -1 - len(sums), -1), *read]
        self._rest = ArrayProgram(
            substitute(roots, {column(old): column(at) for at, old in enumerate(places)})
        )
        self._taken = {at: taken for each, taken in zip(factors, coalitions, strict=True) for at in each}
        self._read, self._matrix = read, np.vstack([coalitions, ~coalitions]).astype(float)

    def __call__(self, records: Array, baseline: Array) -> Array:
        """Roots × records × coalitions. All are NaN for a record with a term that is not finite."""
        size, width = records.shape[1], self._matrix.shape[1]
        terms = np.array(self._terms(list(np.column_stack([records, baseline])))).T
        terms = terms.reshape(size + 1, self.count, self._factors)
        found = np.empty((len(self._rest.roots), size, width))
        for start in range(0, size, step := max(1, MIXTURES_AT_ONCE // width)):
            block = slice(start, min(start + step, size))
            both = np.concatenate(np.broadcast_arrays(terms[block], terms[-1]), axis=2)
            sums = np.empty((self.count, len(both), width))
            with np.errstate(all="ignore"):  # a product for each record, so it rounds alike in any batch
                np.matmul(both, self._matrix, out=sums.transpose(1, 0, 2))
            inputs = [np.where(self._taken[at], records[at, block, None], baseline[at]) for at in self._read]
            results = self._rest([each.ravel() for each in (*sums, *inputs)])
            found[:, block] = np.reshape(results, (len(results), -1, width))
        is_finite = np.isfinite(terms).all(axis=(1, 2))
        found[:, ~(is_finite[:-1] & is_finite[-1])] = np.nan
        return found


def _long_sums(roots: Sequence[Node], factors: list[list[int]]) -> dict[Node, Terms]:
    """The outermost sums that have terms for at least half of the factors."""
    owner = {at: place for place, inputs in enumerate(factors) for at in inputs}
    reads: dict[Node, set[int]] = {}  # up to two of the factors
    split: dict[Node, Terms] = {}
    for node in (order := walk(roots)):
        own = {owner[node.value]} if node.op == "input" else set()
        reads[node] = set(sorted(own.union(*(reads[arg] for arg in node.args)))[:2])
        if len(reads[node]) < 2 and not node.is_truth and node.op != "kernel":
            split[node] = {min(reads[node], default=0): node}
        elif node.op in ("add", "subtract") and all(arg in split for arg in node.args):
            terms = split[node] = dict(split[node.args[0]])
            for at, term in split[node.args[1]].items():
                terms[at] = total([terms.get(at, 0), term if node.op == "add" else -term])
    outermost = {*roots, *(arg for node in order if node not in split for arg in node.args)}
    found = [node for node in order if node in outermost and 2 * len(split.get(node, ())) >= len(factors)]
    return {node: split[node] for node in found[: MOST_TERMS // len(factors)]}
