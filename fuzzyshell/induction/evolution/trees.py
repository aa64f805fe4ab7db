"""Expression trees, each a number or a truth, and the ways to make new ones from old."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from fuzzyshell.graph.nodes import Node, column, constant, equal, indicator, where

NUMBER, TRUTH = False, True


class Function(NamedTuple):
    gives: bool
    takes: tuple[bool, ...]
    node: Callable[..., Node]


FUNCTIONS = {
    "+": Function(NUMBER, (NUMBER, NUMBER), operator.add),
    "-": Function(NUMBER, (NUMBER, NUMBER), operator.sub),
    "*": Function(NUMBER, (NUMBER, NUMBER), operator.mul),
    "if": Function(NUMBER, (TRUTH, NUMBER, NUMBER), where),
    ">=": Function(TRUTH, (NUMBER, NUMBER), operator.ge),
    "<=": Function(TRUTH, (NUMBER, NUMBER), operator.le),
    "=": Function(TRUTH, (NUMBER, NUMBER), equal),
    "and": Function(TRUTH, (TRUTH, TRUTH), operator.and_),
    "or": Function(TRUTH, (TRUTH, TRUTH), operator.or_),
    "not": Function(TRUTH, (TRUTH,), operator.invert),
}


class Tree(NamedTuple):
    """A function of its branches, or a "constant", an input's "step", or a "test" of that step."""

    op: str
    branches: tuple[Tree, ...] = ()
    input: int = 0
    level: int = 0
    size: int = 1
    depth: int = 1

    @property
    def kind(self) -> bool:
        return FUNCTIONS[self.op].gives if self.branches else self.op == "test"

    def parts(self, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Tree]]:
        yield path, self
        for at, branch in enumerate(self.branches):
            yield from branch.parts((*path, at))

    def grafted(self, path: tuple[int, ...], scion: Tree) -> Tree:
        if not path:
            return scion
        branches = list(self.branches)
        branches[path[0]] = branches[path[0]].grafted(path[1:], scion)
        return joined(self.op, *branches)

    def node(self) -> Node:
        if self.branches:
            return FUNCTIONS[self.op].node(*(branch.node() for branch in self.branches))
        if self.op == "constant":
            return constant(self.level)
        return column(self.input) >= self.level if self.op == "test" else column(self.input)

    def number(self) -> Node:
        return indicator(self.node()) if self.kind == TRUTH else self.node()


def joined(op: str, *branches: Tree) -> Tree:
    size, depth = sum(each.size for each in branches), max(each.depth for each in branches)
    return Tree(op, branches, size=size + 1, depth=depth + 1)


class Breeder:
    """`heights` gives each input's highest step. No tree that it makes is deeper than `depth`."""

    def __init__(self, heights: Sequence[int], depth: int, random: Random) -> None:
        self.heights, self.depth, self.random = heights, depth, random
        self._names = {
            kind: [op for op, each in FUNCTIONS.items() if each.gives == kind] for kind in (NUMBER, TRUTH)
        }

    def grown(self, kind: bool, depth: int) -> Tree:
        random = self.random
        if depth > 1 and random.random() < 0.6:
            op = random.choice(self._names[kind])
            return joined(op, *(self.grown(taken, depth - 1) for taken in FUNCTIONS[op].takes))
        at = random.randrange(len(self.heights))
        if kind == TRUTH:
            return Tree("test", input=at, level=random.randint(1, self.heights[at]))
        if random.random() < 0.2:
            return Tree("constant", level=random.randint(0, self.heights[at]))
        return Tree("step", input=at)

    def new(self) -> Tree:
        return self.grown(self.random.random() < 0.6, self.random.randint(1, min(self.depth, 3)))

    def crossed(self, tree: Tree, other: Tree) -> Tree:
        """One of its parts gives way to a part of the other that fits there."""
        path, part = self.random.choice(list(tree.parts()))
        fitting = [p for _, p in other.parts() if p.kind == part.kind and p.depth + len(path) <= self.depth]
        return tree.grafted(path, self.random.choice(fitting)) if fitting else tree

    def mutated(self, tree: Tree) -> Tree:
        """One of its parts is grown anew, gains a neighbour, or as a leaf moves a level."""
        random = self.random
        path, part = random.choice(list(tree.parts()))
        room, chance = self.depth - len(path), random.random()
        if chance < 0.3 and part.op in ("test", "constant"):
            level = max(1, part.level + random.choice((-1, 1)))
            return tree.grafted(
                path, part._replace(level=min(level, self.heights[part.input]) if part.kind else level)
            )
        if chance < 0.7 and part.depth < room:
            op = random.choice(("and", "or") if part.kind == TRUTH else ("+", "-", "*"))
            return tree.grafted(path, joined(op, part, self.grown(part.kind, min(2, room - 1))))
        return tree.grafted(path, self.grown(part.kind, min(room, 3)))
