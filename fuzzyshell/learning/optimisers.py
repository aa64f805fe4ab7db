"""The methods that lower the cost. Each keeps the constraints, and none steps to an undefined loss.

They move `offsets`: how far each parameter is from its written value, in deviations of its prior.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from functools import cached_property, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.problem import Problem
from fuzzyshell.optimisation.levenberg_marquardt import GOOD_GAIN_RATIO, LevenbergMarquardt, Trial
from fuzzyshell.optimisation.quadratic import solve_qp

MOST_SOLVED = 2500  # parameters; past this, solving equations costs more time than it saves
STEP_LENGTHS = (1, 0.5, 0.2, 0.05)  # to try in turn, where the loss is not quadratic in the conclusions
_BLAS = ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """For fitting: the matrices are small, and the same seed must give the same file on any machine."""
    return _BLAS.limit(limits=1)


class Optimiser(ABC):
    """A run of one method on some rows. `offsets` is where it stands, and `cost` is the cost there."""

    STEPS: int  # how many it gets at each strength of the prior

    def __init__(self, problem: Problem, cases: Cases, offsets: Array) -> None:
        self.problem, self.cases, self.offsets = problem, cases, offsets
        self.strength, self.cost = 0.0, np.inf

    @abstractmethod
    def step(self) -> bool:
        """Takes one step, and says whether more steps at this strength look worth while."""

    def set_strength(self, strength: float) -> None:
        """Sets the strength of the prior. This must come before the first step."""
        self.strength = strength
        self.cost = self.cost_at(self.offsets)

    def cost_at(self, offsets: Array) -> float:
        """The cost of other offsets, on the same rows and at the same strength."""
        return self.problem.cost(offsets, self.cases, self.strength) if np.isfinite(offsets).all() else np.inf

    def refit_conclusions(self, offsets: Array, cost: float) -> tuple[Array, float]:
        """The offsets with the linear parameters solved by least squares, and their cost, if it is lower."""
        linear = self.problem.parameters.is_linear & self.problem.free
        if linear.any() and len(linear) <= MOST_SOLVED and np.isfinite(cost):
            gradient, hessian = self.problem.derivatives(offsets, self.cases, self.strength, linear)
            step = self._quadratic_minimum(offsets, linear, gradient, hessian) - offsets
            for length in STEP_LENGTHS:
                trial = offsets + length * step
                if (trial_cost := self.cost_at(trial)) < cost:
                    return trial, trial_cost
        return offsets, cost

    def _quadratic_minimum(self, offsets: Array, chosen: Array, gradient: Array, hessian: Array) -> Array:
        """The minimum of the quadratic model and the linearised penalties, within the constraints."""
        constraints = self.problem.parameters.constraints
        hard = self._constraint_matrix[:, chosen], -constraints.slack(offsets).clip(0)
        slack, jacobian = self.problem.linearised_penalties(offsets, chosen)
        root_weight = self.problem.penalty_weight**0.5
        moved = offsets.copy()
        moved[chosen] += solve_qp(hessian, gradient, hard, (root_weight * jacobian, -root_weight * slack))
        return constraints.project(moved, offsets) if len(constraints.violating(moved)) else moved

    @cached_property
    def _constraint_matrix(self) -> Array:
        return self.problem.parameters.constraints.matrix()

    def _gradient(self, chosen: Array) -> Array:
        """The gradient of the cost, with 0 for the parameters that are not chosen."""
        gradient = np.zeros(len(self.offsets))
        if chosen.any():
            gradient[chosen] = self.problem.gradient(self.offsets, self.cases, self.strength, chosen)
        return gradient

    def _projected(self, step: Array) -> Array:
        """Where a step leads, once it is brought within the constraints."""
        return self.problem.parameters.constraints.project(self.offsets + step, self.offsets)


class Newton(Optimiser):
    """Levenberg-Marquardt on all parameters at once.

    Where a step gains much less than predicted, the conclusions are solved again for the new premises, as
    in variable projection.
    """

    STEPS = 5
    LINEAR_DAMPING = 1e-4  # relative to the premises'; the quadratic model is nearly exact for conclusions
    HALVINGS = 6
    CONVERGED = 5e-4  # a step that gains a smaller share of the cost is the last

    def __init__(self, problem: Problem, cases: Cases, offsets: Array, damping: float = 1) -> None:
        super().__init__(problem, cases, offsets)
        self._method = LevenbergMarquardt(attempts=5, growth=6, damping=damping)
        self.surprise = 0.0  # how far the last step's gain was from that of the quadratic model

    def step(self, known: tuple[Array, Array] | None = None) -> bool:
        """`known` may have the gradient and the Hessian of the bare loss here, for all the parameters."""
        before, problem, free = self.cost, self.problem, self.problem.free
        if known is None:
            derivatives = problem.derivatives(self.offsets, self.cases, self.strength, free)
        else:
            derivatives = (
                known[0][free] + self.strength * problem.prior_gradient(self.offsets)[free],
                known[1][np.ix_(free, free)] + self.strength * problem.prior_hessian(free),
            )
        # The prior is already a damping of `strength`, so less than that would change nothing.
        if trial := self._method.step(before, partial(self._trial, *derivatives), self.strength):
            self.offsets, self.cost = trial.point, trial.cost
            self.surprise = abs(before - trial.cost - (trial.predicted_gain or 0))
        return before - self.cost > self.CONVERGED * before

    def _trial(self, gradient: Array, hessian: Array, damping: float) -> Trial[Array]:
        free = self.problem.free
        scaling = np.where(self.problem.parameters.is_linear[free], self.LINEAR_DAMPING, 1)
        offsets = self._quadratic_minimum(self.offsets, free, gradient, hessian + np.diag(damping * scaling))
        step, cost = (offsets - self.offsets)[free], self.cost_at(offsets)
        # Far from its minimum the log loss is nearly straight, and a Newton step goes much too far.
        for _ in range(self.HALVINGS if self.problem.loss.odds else 0):
            if cost < self.cost:
                break
            offsets = (self.offsets + offsets) / 2
            step, cost = step / 2, self.cost_at(offsets)
        predicted_gain = -(gradient @ step + 0.5 * step @ hessian @ step)
        if self.cost - cost < GOOD_GAIN_RATIO * predicted_gain:
            offsets, cost = self.refit_conclusions(offsets, cost)
        return Trial(offsets, cost, predicted_gain)


class Hybrid(Optimiser):
    """Jang's hybrid rule for ANFIS: least squares for the conclusions, then a gradient step for the premises.

    The step has a set length, which grows while the cost falls and shrinks when it does not.
    """

    STEPS = 3
    ATTEMPTS, GROWTH, SHRINKAGE = 3, 1.5, 0.4  # three failures leave a sixteenth of the length
    _length = 0.5  # in prior deviations

    def step(self) -> bool:
        self.offsets, self.cost = self.refit_conclusions(self.offsets, self.cost)
        premises = ~self.problem.parameters.is_linear & self.problem.free
        if (gradient := self._gradient(premises)).any():
            self._step_down(gradient)
        # With no premises, squared error is solved in one step. Log loss takes several.
        return bool(premises.any()) or self.problem.loss.odds is not None

    def _step_down(self, gradient: Array) -> None:
        for _ in range(self.ATTEMPTS):
            trial = self._projected(-self._length * gradient / np.linalg.norm(gradient))
            if (cost := self.cost_at(trial)) < self.cost:
                self.offsets, self.cost = trial, cost
                self._length *= self.GROWTH
                return
            self._length *= self.SHRINKAGE


class Adam(Optimiser):
    """Projected gradient descent on all parameters, by Kingma and Ba's Adam, with an adaptive rate."""

    STEPS = 40
    MEAN_DECAY, SQUARE_DECAY = 0.9, 0.99  # the second is below the usual 0.999, since runs are short
    EPSILON = 1e-12  # for a parameter that has no gradient
    RATE_GROWTH, RATE_SHRINKAGE = 1.02, 0.9  # after a step that lowers the cost, and one that does not
    SMALLEST_RATE, LARGEST_RATE = 1e-4, 0.2  # in prior deviations
    MOST_CLIMB = 1.05  # momentum may raise the cost by this factor in a step

    _rate, _count = 0.1, 0
    _mean: Array | float = 0.0
    _square: Array | float = 0.0

    def step(self) -> bool:
        gradient = self._gradient(self.problem.free)
        self._count += 1
        self._mean = self.MEAN_DECAY * self._mean + (1 - self.MEAN_DECAY) * gradient
        self._square = self.SQUARE_DECAY * self._square + (1 - self.SQUARE_DECAY) * gradient**2
        mean = self._mean / (1 - self.MEAN_DECAY**self._count)
        square = self._square / (1 - self.SQUARE_DECAY**self._count)
        trial = self._projected(-self._rate * mean / (np.sqrt(square) + self.EPSILON))
        cost = self.cost_at(trial)
        if cost < self.cost:
            self._rate = min(self._rate * self.RATE_GROWTH, self.LARGEST_RATE)
        else:
            self._rate = max(self._rate * self.RATE_SHRINKAGE, self.SMALLEST_RATE)
        if cost < self.MOST_CLIMB * self.cost:
            self.offsets, self.cost = trial, cost
        return True


METHODS: dict[str, type[Optimiser]] = {"newton": Newton, "hybrid": Hybrid, "gradient": Adam}


def affordable(method: type[Optimiser], parameter_count: int) -> type[Optimiser]:
    """The method, or Adam if there are too many parameters to solve equations for."""
    return method if parameter_count <= MOST_SOLVED else Adam
