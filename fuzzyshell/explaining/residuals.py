"""Partial evaluation: what is left of a rule base's graph when some of the inputs are known."""

from __future__ import annotations

import math
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from itertools import islice

import numpy as np

from fuzzyshell.engine import Check, Circuit
from fuzzyshell.graph.intervals import Interval, bounds
from fuzzyshell.graph.nodes import FALSE, TRUE, Node, apply, constant, intern, is_fixed, walk
from fuzzyshell.graph.primitives import PRIMITIVES
from fuzzyshell.search.space import Space

MOST_DERIVED = 16  # axes that samples are aimed at. Each costs a bisection, for every question.


def is_about_data(check: Check) -> bool:
    """Whether the check says what a valid record is. The others are about the rules."""
    return check.kind in ("input", "assumed")


class Residual:
    """A function from each node to its residual: the same node for the records that have the known values.

    A node becomes a constant if its arguments do, or if interval arithmetic leaves it only one value.
    The unknown inputs are taken to be valid, and `invalid` says where they are not.
    """

    def __init__(self, space: Space, circuit: Circuit, known: Mapping[int, float]) -> None:
        self.circuit, self.known, self._whole = circuit, known, space
        self._limits = {
            axis.node: Interval(np.float64(axis.low), np.float64(axis.high)) for axis in space.inputs
        }
        self._bounds: dict[Node, Interval] = {}
        self._residuals = {space.inputs[at].node: constant(value) for at, value in known.items()}
        self.invalid = FALSE
        for check in filter(is_about_data, circuit.checks):
            if not is_fixed(fails := self(check.fails)):
                self._residuals[check.fails] = FALSE
                if check.kind != "input":  # the axes already keep to the ranges
                    self.invalid |= fails

    def __call__(self, root: Node) -> Node:
        for node in walk([root], self._residuals):
            self._residuals[node] = self._folded(node, tuple(self._residuals[arg] for arg in node.args))
        return self._residuals[root]

    def _folded(self, node: Node, args: tuple[Node, ...]) -> Node:
        if node.op == "part" and all(map(is_fixed, args[0].args)):
            with np.errstate(all="ignore"):
                parts = args[0].value(*(np.array([arg.value]) for arg in args[0].args))
            return constant(np.asarray(parts[node.value]).item())
        if node.op not in PRIMITIVES:
            return intern(node.op, args, node.value)
        if node.op == "less" and args[1] is constant(math.inf) and args[0].varies:
            return TRUE  # as in the proofs of `check`: a range may be endless, but each number is finite
        folded = apply(node.op, *args)
        if is_fixed(folded):
            return folded
        low, high = self.ends(folded)
        if low != high:
            return folded
        return (TRUE if low else FALSE) if folded.is_truth else constant(low)

    def ends(self, residual: Node) -> tuple[float, float]:
        """Bounds on a residual, over all valid values of the unknown inputs."""
        found = bounds(walk([residual], self._bounds), self._limits, self._bounds)[residual]
        return np.asarray(found.low).item(), np.asarray(found.high).item()

    def space(self) -> Space:
        """The input space in which to sample and to search residuals. Its points lack the known values."""
        whole, space = self._whole, copy(self._whole)
        space.missing = {at: axis for at, axis in whole.missing.items() if at not in self.known}
        space.may_underflow = False  # where it could, `circuit` is the careful one
        derived = {
            node: (axis, [at for at in sources if at not in self.known])
            for axis, sources in whole.derived.items()
            if (node := self(axis.node)).varies and node.op != "input"
        }
        space.derived = {
            replace(axis, node=node): sources
            for node, (axis, sources) in islice(derived.items(), MOST_DERIVED)
        }
        return space


def inputs_of(nodes: list[Node]) -> list[int]:
    """The positions of the inputs that the nodes depend on."""
    return sorted(node.value for node in walk(nodes) if node.op == "input")
