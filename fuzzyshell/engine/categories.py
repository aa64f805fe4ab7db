"""Outputs that are categories: the support that the rules give each, and the one that wins."""

from collections.abc import Iterable
from typing import NamedTuple

from fuzzyshell.fuzzy.operators import disjoin
from fuzzyshell.graph.nodes import Node, constant, maximum, ratio, where
from fuzzyshell.graph.rounding import FUZZY, ROUNDING
from fuzzyshell.model import Output

TIE = 1 - FUZZY * ROUNDING  # of the greatest support: one that reaches it is equal on paper


class Vote(NamedTuple):
    """The support of each category of an output, in the order of its list."""

    output: Output
    supports: list[Node]

    @classmethod
    def of(cls, output: Output, strengths: Iterable[tuple[int, Node]]) -> "Vote":
        """`strengths` has each rule's strength, after the position of the category that it concludes."""
        shared: list[list[Node]] = [[] for _ in output.categories]
        for position, strength in strengths:
            shared[position].append(strength)
        # In an order of their own, so that the file's order cannot change even the rounding.
        ordered = (sorted(each, key=lambda node: node.rank) for each in shared)
        return cls(output, [disjoin(output.operators.aggregation, each) for each in ordered])

    @property
    def greatest(self) -> Node:
        return maximum(*self.supports)

    @property
    def winner(self) -> Node:
        """The position of the category with the most support. A tie goes to the worst, or else the first."""
        positions = range(len(self.supports))
        last, *others = positions if self.output.higher_is_better is False else reversed(positions)
        found, enough = constant(last), TIE * self.greatest
        for position in others:
            found = where(self.supports[position] >= enough, position, found)
        return found

    def grade(self, position: Node) -> Node:
        """The winner's position, leaning up to half a step towards the strongest rival on either side.

        Reasons need a number that shows how near the decision was, and never ranks a worse category higher.
        """
        below, above = (
            maximum(*(where(side * (at - position) > 0, each, 0) for at, each in enumerate(self.supports)))
            for side in (-1, 1)
        )
        return position + 0.5 * ratio(above - below, self.greatest)
