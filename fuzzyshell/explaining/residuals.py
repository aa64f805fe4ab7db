"""Partial evaluation: what is left of a rule base's graph when some of the inputs are known."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import compress, count, islice

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.engine import Check, Circuit
from fuzzyshell.graph.intervals import Interval, bounds
from fuzzyshell.graph.nodes import FALSE, TRUE, Node, apply, constant, intern, is_fixed, walk
from fuzzyshell.graph.primitives import PRIMITIVES, Array
from fuzzyshell.search.boxes import Search, satisfy
from fuzzyshell.search.points import Predicate, predicate, program
from fuzzyshell.search.space import Space, has_kernel

MOST_DERIVED = 16  # axes that samples are aimed at. Each costs a bisection, for every question.
# The work is counted and not timed, so that the same answers lead to the same question on any machine.
MOST_ROUNDS, PROOF_WORK = 18, 60_000  # of branch and bound; nodes times rounds
MOST_LEMMAS, LEMMA_NODES = 12, 1_000  # checks that are tried for a lemma, and the size of one
LEMMA_SAMPLES, LEMMA_ROUNDS = 256, 30  # a lemma is proved only once, so it may take longer


def is_about_data(check: Check) -> bool:
    """Whether the check says what a valid record is. The others are about the rules."""
    return check.kind in ("input", "assumed")


class Residual:
    """A function from each node to its residual: the same node for the records that have the known values.

    A node becomes a constant if its arguments do, or if interval arithmetic leaves it only one value.
    The unknown inputs are taken to be valid, and `invalid` says where they are not. `never` has conditions
    that hold for no valid record.
    """

    def __init__(
        self, space: Space, circuit: Circuit, known: Mapping[int, float], never: Collection[Node] = ()
    ) -> None:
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
        for each in never:  # only now, because a known value that breaks an assumption must still show
            if self._residuals.get(each) is not TRUE:
                self._residuals |= {each: FALSE, ~each: TRUE}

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

    def search(self, goal: Node, passes: Predicate, rounds: int = MOST_ROUNDS) -> Search:
        """Looks for a valid record at which a residual holds, with a fixed amount of work."""
        goal &= ~self.invalid
        rounds = min(PROOF_WORK // len(walk([goal])), rounds)
        return satisfy(self.space, goal, Budget(rounds, clock=count().__next__), passes)

    def is_sure(self, residual: Node, rounds: int = MOST_ROUNDS) -> bool:
        """Whether it is proved that a residual holds for every valid record."""
        if is_fixed(residual):
            return residual is TRUE
        return self.search(~residual, predicate(~residual & ~self.invalid), rounds).is_complete

    def hold_at(self, residuals: list[Node], points: Array) -> list[bool]:
        """Whether each holds at all the valid points, if there are any. That leaves few to prove."""
        invalid, *held = program([self.invalid, *residuals])(points)
        return [bool((each | invalid).all() and not invalid.all()) for each in held]

    @cached_property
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


def lemmas(space: Space) -> set[Node]:
    """Checks that no valid record fails, such as that no cell of a complete table fires.

    One search for all of them would split on all their inputs at once. So each is proved alone, with the help
    of the earlier ones.
    """
    never: set[Node] = set()
    residual = Residual(space, space.circuit, {})
    checks = [check.fails for check in space.circuit.checks if not is_fixed(residual(check.fails))]
    if not checks:
        return never
    points = residual.space.sample(LEMMA_SAMPLES, np.random.default_rng(0))
    small = [fails for fails in checks if len(walk([fails])) <= LEMMA_NODES and not has_kernel(fails)]
    for fails in islice(
        compress(small, residual.hold_at([~residual(each) for each in small], points)), MOST_LEMMAS
    ):
        if residual.is_sure(~residual(fails), LEMMA_ROUNDS):
            never.add(fails)
            residual = Residual(space, space.circuit, {}, never)
    return never


def inputs_of(nodes: list[Node]) -> list[int]:
    """The positions of the inputs that the nodes depend on."""
    return sorted(node.value for node in walk(nodes) if node.op == "input")
