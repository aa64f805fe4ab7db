"""The gain of many premises at once, without fitting any. Gains are in units of the loss."""

from __future__ import annotations

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.losses import Loss

STRENGTHS = np.array(
    [0.04, 0.15, 0.4, 1], np.float32
)  # at which a rule's effect is measured; it is linear between
RIDGE = 1e-6  # of the largest curvature, so that equal directions can be factorised
WORST = 1e6  # stands for the loss of a row that would have no value


class Expansion:
    """The loss around some raw values, to second order, where the free parameters can make up for a change.

    `slopes` has the derivatives of the raw values along each of those parameters.
    """

    def __init__(self, loss: Loss, cases: Cases, raw: Array, slopes: Array) -> None:
        self.gradients, self.hessians = loss.derivatives(raw, cases.target, cases.weights)
        hessian = (slopes * self.hessians) @ slopes.T
        hessian += (RIDGE * hessian.diagonal().max(initial=0) + 1e-300) * np.eye(len(hessian))
        # The same directions, orthonormal under the rows' Hessians.
        self.basis = np.linalg.inv(np.linalg.cholesky(hessian)) @ slopes  # `solve` is slow on so many rows
        self.steps = self.basis @ self.gradients
        self.loss = float(loss.of(raw, cases.target).clip(None, WORST) @ cases.weights)

    @property
    def lowest(self) -> float:
        """The loss once those parameters have been fitted again."""
        return self.loss - float(self.steps @ self.steps) / 2


class PointsRater:
    """For a scorecard, by a score test.

    For each row of degrees it gives the gain of a rule with that premise, and the best multiple of the
    points whose `effect` is given.
    """

    def __init__(self, expansion: Expansion, effect: Array, ridge: float) -> None:
        gradients = expansion.gradients - expansion.hessians * (expansion.steps @ expansion.basis)
        self._linear = (np.vstack([gradients, expansion.basis * expansion.hessians]) * effect).astype(
            np.float32
        )
        self._squared, self._ridge = (expansion.hessians * effect**2).astype(np.float32), ridge

    def __call__(self, degrees: Array) -> tuple[Array, Array]:
        sums = (degrees @ self._linear.T).astype(float)
        whole = (degrees**2 @ self._squared).astype(float)
        # Single precision leaves a trace of a premise that the free parameters can express.
        curvatures = np.maximum(whole - (sums[:, 1:] ** 2).sum(axis=1), 1e-4 * whole) + self._ridge
        return sums[:, 0] ** 2 / curvatures / 2, -sums[:, 0] / curvatures


class TableRater:
    """For an average or a union, from each row's raw value under each conclusion at each of `STRENGTHS`.

    For each row of degrees it gives the gain of a rule with that premise, and its best conclusion's position.
    """

    def __init__(self, loss: Loss, cases: Cases, raw: Array, table: Array) -> None:
        def losses(values: Array) -> Array:
            return loss.of(values, cases.target).clip(None, WORST) * cases.weights

        gains = losses(raw) - np.array([[losses(values) for values in each] for each in table])
        self._knots = np.append(np.float32(0), STRENGTHS[:-1])
        slopes = np.diff(gains, axis=1, prepend=0) / (STRENGTHS - self._knots)[:, None]
        self._hinges = np.diff(slopes, axis=1, prepend=0).transpose(1, 2, 0).astype(np.float32)

    def gains(self, degrees: Array) -> Array:
        """With a column for each conclusion."""
        hinges = zip(self._knots, self._hinges, strict=True)
        return np.sum(
            [np.maximum(degrees - knot, 0) @ weights for knot, weights in hinges], axis=0, dtype=float
        )

    def __call__(self, degrees: Array) -> tuple[Array, Array]:
        gains = self.gains(degrees)
        return gains.max(axis=1), gains.argmax(axis=1)
