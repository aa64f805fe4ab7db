"""The scale on which a lender states a probability as a credit score."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from fuzzyshell.graph.nodes import Node
from fuzzyshell.graph.primitives import Array
from fuzzyshell.graph.rounding import FUZZY, ROUNDING
from fuzzyshell.model.expressions import Part

Amount = TypeVar("Amount", float, Array, Node)

ON_EDGE = 1e-10  # in log odds. Points that fall short of an edge by less are on it, as they are on paper.


@dataclass(frozen=True)
class PointsScale(Part):
    """`points 600 at odds 50, doubling every 20`. More points are always better for the applicant.

    `odds` are those of the good outcome. Every other probability and log odds here is the output's own,
    which is of the bad outcome unless `higher_is_better`.
    """

    points: float
    odds: float
    doubling: float
    higher_is_better: bool = True

    @property
    def per_log_odds(self) -> float:
        """The points for each unit that a rule adds to the output. Negative where higher is worse."""
        return (self.doubling if self.higher_is_better else -self.doubling) / math.log(2)

    @property
    def at_even_odds(self) -> float:
        """The points for a probability of one half."""
        return self.points - self.doubling * math.log2(self.odds)

    def of_log_odds(self, log_odds: Amount) -> Amount:
        """The points for what the rules add up to."""
        return self.at_even_odds + self.per_log_odds * log_odds

    def of_probability(self, probability: float) -> float:
        """The points for a value of the output, or for an array of them. They are infinite for 0 and 1."""
        with np.errstate(divide="ignore"):
            return self.of_log_odds(np.log(probability) - np.log1p(-probability))

    def log_odds(self, points: Amount) -> Amount:
        """What the rules must add up to, for these points."""
        return (points - self.at_even_odds) / self.per_log_odds

    def probability(self, points: float) -> float:
        """The value of the output at these points, or at an array of them."""
        return np.exp(-np.logaddexp(0, -self.log_odds(points)))

    def edge(self, points: float) -> float:
        """The probability that divides results with at least these points from those with fewer."""
        edge = float(self.probability(points - ON_EDGE * abs(self.per_log_odds)))
        # The engine lets a value reach an edge from just below, which here would cost the applicant.
        return edge if self.higher_is_better else edge * (1 + 2 * ROUNDING * FUZZY)
