"""The cost that is minimised: the loss on the rows, the prior, and penalties for broken promises."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.odds import Odds
from fuzzyshell.engine import Circuit, Engine, View
from fuzzyshell.fuzzy.mamdani.quadrature import Quadrature
from fuzzyshell.graph.gradient import gradient as differentiate
from fuzzyshell.graph.nodes import NAN, ZERO, Node, any_of, parameter, walk, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.losses import SMALLEST_PROBABILITY, Loss
from fuzzyshell.learning.parameters import Parameters
from fuzzyshell.learning.statements import StatementNumbers, statements_of
from fuzzyshell.model import Model, Output

JACOBIAN_ENTRIES = 2 << 20  # held at a time: 16 MB, however many rows there are
SMALLEST_BLOCK = 4096  # rows; with fewer, the time goes to Python and not to NumPy
LARGEST_JACOBIAN = 16 << 20  # entries, even if that leaves a block fewer rows
KEPT_LOSSES = 4  # a search often asks again about a point that it has just tried
MANY_PARAMETERS = 256  # from here on, single precision saves a Hessian more time than the conversion takes


class Penalty(NamedTuple):
    """Soft constraints: in each row, the output at `above` less the output at `below` reaches a margin.

    A requirement has both records. An example has one, and its bound is the margin.
    """

    output: str
    above: list[Array] | None  # the encoded columns of the records
    below: list[Array] | None
    margins: Array
    unit: float  # in which a violation is measured


class Problem:
    """The cost of a rule base as a function of its offsets, with the derivatives.

    The prior is a ridge penalty on the offsets, times a `strength`. `Loss` explains `unit` and `odds`.
    """

    # Single precision serves a Hessian with no entry above this times the strength: the prior then outweighs
    # the rounding a hundredfold.
    LARGEST_SINGLE = 1e5

    def __init__(
        self, model: Model, output: Output, parameters: Parameters, unit: float, odds: Odds | None = None
    ) -> None:
        self.model, self.output, self.parameters = model, output, parameters
        self.loss = Loss(output, unit, Odds(0, 1) if output.probability else odds)
        self.penalties: list[Penalty] = []
        self.penalty_weight = 0.0
        self.free = np.ones(len(parameters), bool)  # the optimisers leave the others where they are
        self._engine = Engine(model, parameters.nodes())
        # Without a cycle through these, a problem's buffers are freed as soon as a search has done with it.
        weak_self = weakref.proxy(self)
        self._view = cache(partial(Problem._new_view, weak_self))
        self._total_loss = lru_cache(KEPT_LOSSES)(partial(Problem._new_total_loss, weak_self))

    @cached_property
    def statements(self) -> list[StatementNumbers]:
        """Where each parameter is first written."""
        return statements_of(self.parameters, self.model)

    @cached_property
    def is_costly(self) -> bool:
        """Whether each row needs a quadrature or a search for switch points, and not just a formula."""
        nodes = walk([self._engine.circuit.results[self.output.name].raw])
        return any(
            node.varies and (isinstance(node.value, Quadrature) or node.op == "least_average")
            for node in nodes
        )

    # The cost

    def cost(self, offsets: Array, cases: Cases, strength: float) -> float:
        """The regularised loss and the penalties."""
        violations = [self._slack(penalty, offsets).clip(None, 0) for penalty in self.penalties]
        penalty = 0.5 * self.penalty_weight * sum(each @ each for each in violations)
        return self.regularised_loss(offsets, cases, strength) + penalty

    def regularised_loss(self, offsets: Array, cases: Cases, strength: float) -> float:
        """The weighted sum of the leaky losses, and the prior."""
        loss = self._total_loss(offsets.tobytes(), cases)
        return float(loss + 0.5 * strength * offsets @ self.prior_gradient(offsets))

    def _new_total_loss(self, offsets: bytes, cases: Cases) -> float:
        return float(self.losses(np.frombuffer(offsets), cases, is_leaky=True) @ cases.weights)

    def prior_gradient(self, offsets: Array) -> Array:
        """The gradient of the prior at a strength of 1."""
        return offsets

    def prior_hessian(self, chosen: Array) -> Array:
        """The Hessian of the prior at a strength of 1, for the chosen parameters."""
        return np.eye(int(chosen.sum()))

    def losses(self, offsets: Array, cases: Cases, is_leaky: bool = False) -> Array:
        """Each row's loss, for the value that the file would give. It is infinite if it would give none."""
        return self.loss.of(self.raw(offsets, cases), cases.target, is_leaky)

    def raw(self, offsets: Array, cases: Cases) -> Array:
        """The output's raw values."""
        return self._view(None).many(self._columns(cases), len(cases), offsets)[0]

    def slopes(self, offsets: Array, cases: Cases, chosen: Array) -> Array:
        """The Jacobian of `raw`."""
        return self.jacobian(None, self._columns(cases), len(cases), offsets, chosen)

    def _slack(self, penalty: Penalty, offsets: Array) -> Array:
        """By how many units each row passes its margin; negative where it does not."""
        above, below = (
            0 if records is None else self._raw_values(penalty.output, records, len(penalty.margins), offsets)
            for records in (penalty.above, penalty.below)
        )
        return np.nan_to_num((above - below - penalty.margins) / penalty.unit)

    # Its derivatives. `chosen` marks the parameters that they are taken with respect to.

    def gradient(self, offsets: Array, cases: Cases, strength: float, chosen: Array) -> Array:
        """The gradient of the whole cost."""
        gradient = strength * self.prior_gradient(offsets)[chosen]
        for block_gradient, _, _ in self._blocks(offsets, cases, chosen):
            gradient += block_gradient
        slack, jacobian = self.linearised_penalties(offsets, chosen)
        return gradient + self.penalty_weight * (slack.clip(None, 0) @ jacobian)

    def derivatives(
        self, offsets: Array, cases: Cases, strength: float, chosen: Array
    ) -> tuple[Array, Array]:
        """The gradient and the Gauss-Newton Hessian of the regularised loss."""
        if self.is_costly and not chosen.all():  # a few derivatives take as long as all, which are compiled
            gradient, hessian = self.derivatives(offsets, cases, strength, np.ones(len(chosen), bool))
            return gradient[chosen], hessian[np.ix_(chosen, chosen)]
        gradient = strength * self.prior_gradient(offsets)[chosen]
        hessian = strength * self.prior_hessian(chosen)
        for block_gradient, jacobian, row_hessians in self._blocks(offsets, cases, chosen):
            gradient += block_gradient
            jacobian *= np.sqrt(row_hessians)
            hessian += _gram(jacobian, self.LARGEST_SINGLE * strength)
        return gradient, hessian

    def linearised_penalties(self, offsets: Array, chosen: Array) -> tuple[Array, Array]:
        """The slack of the soft constraints that are nearest to violation, and its Jacobian."""
        count = int(chosen.sum())
        slacks, jacobians = [np.zeros(0)], [np.zeros((0, count))]
        for penalty in self.penalties:
            slack = self._slack(penalty, offsets)
            rows = np.argsort(slack, kind="stable")[: JACOBIAN_ENTRIES // len(chosen)]
            difference = np.zeros((count, len(rows)))
            for sign, records in ((1, penalty.above), (-1, penalty.below)):
                if records is not None:
                    columns = [column[rows] for column in records]
                    difference += sign * self.jacobian(penalty.output, columns, len(rows), offsets, chosen)
            slacks.append(slack[rows])
            jacobians.append(np.nan_to_num(difference.T / penalty.unit, posinf=0, neginf=0))
        return np.concatenate(slacks), np.concatenate(jacobians)

    def jacobian(
        self, output: str | None, columns: list[Array], size: int, offsets: Array, chosen: Array
    ) -> Array:
        """The derivatives of an output's raw values: a row for each parameter, a column for each record."""
        table = np.empty((1 + int(chosen.sum()), size))
        self._view(output, chosen.tobytes()).many(columns, size, offsets, out=table)
        return table[1:]

    def _blocks(self, offsets: Array, cases: Cases, chosen: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each block of rows: the gradient of its loss, its Jacobian, and each row's second derivative.

        The Jacobians share their memory, so each must be used before the next is asked for.
        """
        view, height = self._view(None, chosen.tobytes()), 1 + int(chosen.sum())
        block_size = max(SMALLEST_BLOCK, JACOBIAN_ENTRIES // height)
        block_size = min(len(cases), block_size, LARGEST_JACOBIAN // height)
        memory = np.empty(height * block_size)
        for start in range(0, len(cases), block_size):
            size = min(block_size, len(cases) - start)
            rows, table = slice(start, start + size), memory[: height * size].reshape(height, size)
            view.many([column[rows] for column in self._columns(cases)], size, offsets, out=table)
            raw, jacobian = table[0], table[1:]
            first, second = self.loss.derivatives(raw, cases.target[rows], cases.weights[rows])
            if not np.isfinite(gradient := jacobian @ first).all():
                gradient = np.nan_to_num(jacobian, copy=False, posinf=0, neginf=0) @ first
            yield gradient, jacobian, second

    # The graph

    def _raw_values(self, output: str, columns: list[Array], size: int, offsets: Array) -> Array:
        return self._view(output).many(columns, size, offsets)[0]

    def _columns(self, cases: Cases) -> list[Array]:
        return cases.columns

    def _fitted(self, circuit: Circuit, parameters: Sequence[Node]) -> list[Node]:
        """What the loss takes, and its derivatives."""
        return raw_and_slopes(circuit, self.output.name, parameters)

    def _new_view(self, name: str | None, chosen: bytes = b"") -> View:
        """An output's raw value and slopes, or for None the `_fitted`. A mask of bytes can be hashed."""
        parameters = [parameter(int(index)) for index in np.flatnonzero(np.frombuffer(chosen, bool))]
        if name is None:
            return self._engine.view(lambda circuit: self._fitted(circuit, parameters))
        return self._engine.view(lambda circuit: raw_and_slopes(circuit, name, parameters))


def _gram(jacobian: Array, largest_single: float) -> Array:
    """J Jᵀ. Its precision only shapes a step: where a fit ends is decided by the gradient and the cost."""
    if len(jacobian) >= MANY_PARAMETERS and np.vecdot(jacobian, jacobian).max() < largest_single:
        jacobian = jacobian.astype(np.float32)
    return jacobian @ jacobian.T


def raw_and_slopes(circuit: Circuit, name: str, parameters: Sequence[Node] = ()) -> list[Node]:
    """An output's raw value, which is NaN where it has none, and then its derivatives."""
    result, output = circuit.results[name], circuit.model.output[name]
    raw = result.ranked if output.categories else result.raw
    derivatives = differentiate(raw, parameters)
    if output.default is not None:
        default = output.default.value
        if output.probability:
            default = logit(np.clip(default, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY))
        raw = where(result.fired, raw, float(default))
        derivatives = [each if each is ZERO else where(result.fired, each, 0) for each in derivatives]
    return [where(lacks_value(circuit, name), NAN, raw), *derivatives]


def lacks_value(circuit: Circuit, name: str) -> Node:
    """For rows whose inputs were found good at the start, since no parameter changes that."""
    refused = any_of(each.fails for each in circuit.checks if each.kind in ("undefined", "undecided"))
    return refused | circuit.results[name].void
