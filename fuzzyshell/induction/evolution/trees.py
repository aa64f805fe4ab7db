"""Strongly typed expression trees, and the genetic operators that make new trees from old."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Literal, NamedTuple

from fuzzyshell.graph.nodes import Node, column, constant, equal, indicator, where

Kind = Literal["number", "boolean"]
Path = tuple[int, ...]  # the branch to take at each node, from the root

NEW_DEPTH = 3  # of a random tree at most; deeper ones come only from breeding
OPERAND_DEPTH = 2  # of the operand that a mutation adds
BRANCH_CHANCE = 0.6  # that a random node is a function; trees stay small, as every node has a penalty
CONSTANT_CHANCE = 0.2  # that a random numeric leaf is a constant, which is useless on its own
BOOLEAN_CHANCE = 0.6  # that a new tree is a condition, which reads better than a formula
# One draw chooses the kind of mutation. A kind that does not apply gives its chance to the next.
SHIFT_BELOW, EXTEND_BELOW = 0.3, 0.7


class TreeFunction(NamedTuple):
    """A function that a tree may apply: its types, and how to build its node of the computation graph."""

    gives: Kind
    takes: tuple[Kind, ...]
    node: Callable[..., Node]


FUNCTIONS = {
    "+": TreeFunction("number", ("number", "number"), operator.add),
    "-": TreeFunction("number", ("number", "number"), operator.sub),
    "*": TreeFunction("number", ("number", "number"), operator.mul),
    "if": TreeFunction("number", ("boolean", "number", "number"), where),
    ">=": TreeFunction("boolean", ("number", "number"), operator.ge),
    "<=": TreeFunction("boolean", ("number", "number"), operator.le),
    "=": TreeFunction("boolean", ("number", "number"), equal),
    "and": TreeFunction("boolean", ("boolean", "boolean"), operator.and_),
    "or": TreeFunction("boolean", ("boolean", "boolean"), operator.or_),
    "not": TreeFunction("boolean", ("boolean",), operator.invert),
}
_GIVING = {
    kind: [op for op, function in FUNCTIONS.items() if function.gives == kind]
    for kind in ("number", "boolean")
}


class Tree(NamedTuple):
    """An expression: one of FUNCTIONS applied to its branches, or a leaf.

    A "constant" leaf is the number `level`. A "step" is the level of a discretised input, and a "test" is
    whether that input has reached `level`.
    """

    op: str
    branches: tuple[Tree, ...] = ()
    input: int = 0
    level: int = 0
    size: int = 1  # in nodes
    depth: int = 1

    @property
    def kind(self) -> Kind:
        if self.branches:
            return FUNCTIONS[self.op].gives
        return "boolean" if self.op == "test" else "number"

    def subtrees(self, path: Path = ()) -> Iterator[tuple[Path, Tree]]:
        """This tree and every tree within it, each with its path."""
        yield path, self
        for at, branch in enumerate(self.branches):
            yield from branch.subtrees((*path, at))

    def with_subtree(self, path: Path, subtree: Tree) -> Tree:
        """A copy with that subtree in place of the one at the path."""
        if not path:
            return subtree
        branches = list(self.branches)
        branches[path[0]] = branches[path[0]].with_subtree(path[1:], subtree)
        return applied(self.op, *branches)

    def node(self) -> Node:
        """The tree as a computation graph."""
        if self.branches:
            return FUNCTIONS[self.op].node(*(branch.node() for branch in self.branches))
        if self.op == "constant":
            return constant(self.level)
        return column(self.input) >= self.level if self.op == "test" else column(self.input)

    def numeric_node(self) -> Node:
        """The same, with true and false as 1 and 0."""
        return indicator(self.node()) if self.kind == "boolean" else self.node()


def applied(op: str, *branches: Tree) -> Tree:
    """The tree that applies a function to these branches."""
    size, depth = sum(each.size for each in branches), max(each.depth for each in branches)
    return Tree(op, branches, size=size + 1, depth=depth + 1)


class Breeder:
    """A source of random, crossed and mutated trees, none deeper than `depth`."""

    def __init__(self, top_levels: Sequence[int], depth: int, random: Random) -> None:
        self._top_levels, self._depth, self.random = top_levels, depth, random  # a top level for each input

    def new(self) -> Tree:
        kind: Kind = "boolean" if self.random.random() < BOOLEAN_CHANCE else "number"
        return self._grown(kind, self.random.randint(1, min(self._depth, NEW_DEPTH)))

    def leaves(self) -> list[Tree]:
        """The level of each input."""
        return [Tree("step", input=at) for at in range(len(self._top_levels))]

    def _grown(self, kind: Kind, depth: int) -> Tree:
        """A random tree, by Koza's grow method."""
        random = self.random
        if depth > 1 and random.random() < BRANCH_CHANCE:
            op = random.choice(_GIVING[kind])
            return applied(op, *(self._grown(argument, depth - 1) for argument in FUNCTIONS[op].takes))
        at = random.randrange(len(self._top_levels))
        if kind == "boolean":
            return Tree("test", input=at, level=random.randint(1, self._top_levels[at]))
        if random.random() < CONSTANT_CHANCE:
            return Tree("constant", level=random.randint(0, self._top_levels[at]))
        return Tree("step", input=at)

    def crossed(self, tree: Tree, donor: Tree) -> Tree:
        """Subtree crossover: a random subtree is replaced by one of the donor's that fits there."""
        path, old = self.random.choice(list(tree.subtrees()))
        room = self._depth - len(path)
        fitting = [new for _, new in donor.subtrees() if new.kind == old.kind and new.depth <= room]
        return tree.with_subtree(path, self.random.choice(fitting)) if fitting else tree

    def mutated(self, tree: Tree) -> Tree:
        """A random subtree is shifted by a level, extended with one more operand, or grown anew."""
        random = self.random
        path, old = random.choice(list(tree.subtrees()))
        room, draw = self._depth - len(path), random.random()
        if draw < SHIFT_BELOW and old.op in ("test", "constant"):
            level = max(1, old.level + random.choice((-1, 1)))
            if old.op == "test":
                level = min(level, self._top_levels[old.input])
            new = old._replace(level=level)
        elif draw < EXTEND_BELOW and old.depth < room:
            op = random.choice(("and", "or") if old.kind == "boolean" else ("+", "-", "*"))
            new = applied(op, old, self._grown(old.kind, min(OPERAND_DEPTH, room - 1)))
        else:
            new = self._grown(old.kind, min(room, NEW_DEPTH))
        return tree.with_subtree(path, new)
