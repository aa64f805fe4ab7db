"""Fitting an output that is a category to a column of classes.

The winning category has no gradient. So the supports become chances by a softmax, and the fit is the usual
one for a yes or no, in which every row is a yes: the chance of the row's own class is to be high.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.odds import Odds
from fuzzyshell.engine import Circuit
from fuzzyshell.graph.gradient import gradient
from fuzzyshell.graph.nodes import (
    NAN,
    Node,
    column,
    constant,
    equal,
    exp,
    log,
    maximum,
    parameter,
    ratio,
    total,
    where,
)
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.parameters import Parameters
from fuzzyshell.learning.problem import Problem, lacks_value
from fuzzyshell.learning.tunable import LOG_ODDS_UNIT, SAMPLE_ROWS
from fuzzyshell.model import Model, Output
from fuzzyshell.rulebase import RuleBase

SHARPNESSES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # of the softmax, on supports as shares of the greatest
NOISES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)  # the share of rows with a random class
CLEAR = 2.5  # standard errors, by which the rows that become right must outnumber those that become wrong


class ClassProblem(Problem):
    """Its raw values are the log odds of each row's own class.

    The softmax is the one that suits the `guide` best. Under a flatter one, the fit would gain by making
    terms sharper, though that changes no decision.
    """

    def __init__(
        self, model: Model, output: Output, parameters: Parameters, cases: Cases, guide: RuleBase
    ) -> None:
        super().__init__(model, output, parameters, LOG_ODDS_UNIT, Odds(0, 1))
        view = guide.engine.view(lambda circuit: [_log_odds(circuit, output, parameter(0), parameter(1))])
        sample = cases.sample(SAMPLE_ROWS)

        def loss(softmax: tuple[float, float]) -> float:
            (raw,) = view.many(self._columns(sample), len(sample), np.array(softmax))
            return float(self.loss.of(raw, sample.target) @ sample.weights)

        self._softmax = min(product(SHARPNESSES, NOISES), key=loss)

    def _columns(self, cases: Cases) -> list[Array]:
        return [*cases.columns[: len(self.model.inputs)], cases.target]

    def _fitted(self, circuit: Circuit, parameters: Sequence[Node]) -> list[Node]:
        raw = _log_odds(circuit, self.output, *map(constant, self._softmax))
        return [where(lacks_value(circuit, self.output.name), NAN, raw), *gradient(raw, parameters)]


def _log_odds(circuit: Circuit, output: Output, sharpness: Node, noise: Node) -> Node:
    """Of the class in the column after the inputs. A category counts for what the policies make of it."""
    actual, supports = column(len(circuit.model.inputs)), circuit.scope.supports[output.name]
    shares = [exp(sharpness * (ratio(each, maximum(*supports)) - 1)) for each in supports]
    right = total(
        where(equal(circuit.band(output.name, constant(position)), actual), share, 0)
        for position, share in enumerate(shares)
    )
    chance = (1 - noise) * right / total(shares) + noise / len(shares)
    return log(chance) - log(1 - chance)


def is_clearly_better(tuned: RuleBase, written: RuleBase, output: Output, cases: Cases) -> bool:
    """Sharper terms raise the chances without changing a decision, which is no reason to change a file."""
    return clarity(are_right(written, output, cases), are_right(tuned, output, cases), cases) > CLEAR


def are_right(rules: RuleBase, output: Output, cases: Cases) -> Array:
    """Whether each row gets its class."""
    return cases.scored(rules)[output.name].measure == cases.target


def clarity(before: Array, after: Array, cases: Cases, rows: Array | slice = slice(None)) -> float:
    """By how many standard errors more of these rows are right: McNemar's test, with weights and groups."""
    gains = cases.weights[rows] * (after.astype(float) - before)
    if cases.groups is not None:
        gains = np.bincount(np.unique(cases.groups[rows], return_inverse=True)[1], gains)
    return float(gains.sum() / (np.linalg.norm(gains) or 1))
