"""What is minimised: the loss on the rows, the distance from the written numbers, and broken guards."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fuzzyshell.engine import Circuit, Engine, View
from fuzzyshell.graph.gradient import gradient
from fuzzyshell.graph.nodes import NAN, Node, parameter, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.cases import Cases
from fuzzyshell.learning.knobs import Knobs
from fuzzyshell.model import Model, Output

JACOBIAN_BYTES = 16 << 20


class Guard(NamedTuple):
    """For each row, the output at `above` less the output at `below` should reach the row's margin.

    A promise has both records. An example has one, and a margin that is its bound.
    """

    output: str
    above: list[Array] | None
    below: list[Array] | None
    margins: Array
    unit: float


class Problem:
    def __init__(self, model: Model, output: Output, knobs: Knobs, unit: float) -> None:
        self.output, self.knobs, self.unit = output, knobs, unit
        self.guards: list[Guard] = []
        self.stiffness = 0.0
        self.free = np.ones(len(knobs), bool)  # the others stay where they are
        self._engine = Engine(model, knobs.nodes())
        self._view = cache(self._new_view)

    def _new_view(self, name: str, along: bytes = b"") -> View:
        def select(circuit: Circuit) -> list[Node]:
            result = circuit.results[name]
            parameters = [parameter(int(index)) for index in np.flatnonzero(np.frombuffer(along, bool))]
            return [where(result.fired, result.raw, NAN), *gradient(result.raw, parameters)]

        return self._engine.view(select)

    def raw(self, name: str, columns: list[Array], size: int, setting: Array) -> Array:
        return self._view(name).many(columns, size, setting)[0]

    def _linearised(
        self, name: str, columns: list[Array], table: Array, setting: Array, along: Array
    ) -> Array:
        """Fills the table: a row of raw values, then a row of slopes for each knob."""
        self._view(name, along.tobytes()).many(columns, table.shape[1], setting, out=table)
        return table

    def slopes(self, name: str, columns: list[Array], setting: Array) -> Array:
        """Of one record, along the free knobs."""
        return self._linearised(name, columns, np.empty((1 + self.free.sum(), 1)), setting, self.free)[1:]

    def losses(self, setting: Array, cases: Cases) -> Array:
        """For each row; infinite where the setting leaves it without a value."""
        raw = self.raw(self.output.name, cases.columns, len(cases), setting)
        with np.errstate(all="ignore"):
            if self.output.probability:
                losses = np.logaddexp(0, raw) - cases.target * raw
            else:
                losses = 0.5 * self._errors(raw, cases.target) ** 2
        return np.where(np.isnan(losses), np.inf, losses)

    def _errors(self, raw: Array, target: Array) -> Array:
        """Past an end of the range the value is clamped, which is free only if the target is there too."""
        if self.output.range and self.output.outside != "allow":
            low, high = self.output.range
            raw = np.where(
                target >= high, np.minimum(raw, target), np.where(target <= low, np.maximum(raw, target), raw)
            )
        return (raw - target) / self.unit

    def misfit(self, setting: Array, cases: Cases, strength: float) -> float:
        return float(self.losses(setting, cases) @ cases.weights + 0.5 * strength * setting @ setting)

    def cost(self, setting: Array, cases: Cases, strength: float) -> float:
        shortfalls = [self._slack(guard, setting).clip(None, 0) for guard in self.guards]
        return self.misfit(setting, cases, strength) + 0.5 * self.stiffness * sum(
            each @ each for each in shortfalls
        )

    def derivatives(
        self, setting: Array, cases: Cases, strength: float, along: Array, curved: bool = True
    ) -> tuple[Array, Array]:
        """The slope of the loss and prior along those knobs, and if asked their Gauss-Newton curvature."""
        slope = strength * setting[along]
        curvature = strength * np.eye(len(slope) * curved)
        for rows, raw, jacobian in self._blocks(setting, cases, along):
            target, weights = cases.target[rows], cases.weights[rows]
            if self.output.probability:
                chance = expit(raw)
                pull, bend = chance - target, (chance * (1 - chance)).clip(1e-6)
            else:
                errors = self._errors(raw, target)
                pull, bend = errors / self.unit, ((errors != 0) | (raw == target)) / self.unit**2
            pull = np.nan_to_num(weights * pull)
            if not np.isfinite(share := jacobian @ pull).all():
                share = np.nan_to_num(jacobian, copy=False, posinf=0, neginf=0) @ pull
            slope += share
            if curved:
                jacobian *= np.sqrt(np.nan_to_num(weights * bend))
                curvature += jacobian @ jacobian.T
        return slope, curvature

    def _blocks(self, setting: Array, cases: Cases, along: Array) -> Iterator[tuple[slice, Array, Array]]:
        height = 1 + int(along.sum())
        size = min(len(cases), max(256, JACOBIAN_BYTES // (8 * height)))
        memory = np.empty(height * size)
        for start in range(0, len(cases), size):
            rows = slice(start, min(start + size, len(cases)))
            table = memory[: height * (rows.stop - start)].reshape(height, -1)
            self._linearised(
                self.output.name, [column[rows] for column in cases.columns], table, setting, along
            )
            yield rows, table[0], table[1:]

    def _slack(self, guard: Guard, setting: Array) -> Array:
        above, below = (
            0 if side is None else self.raw(guard.output, side, len(guard.margins), setting)
            for side in (guard.above, guard.below)
        )
        return np.nan_to_num((above - below - guard.margins) / guard.unit)

    def tight_guards(self, setting: Array, along: Array) -> tuple[Array, Array]:
        """The slack of the guards nearest to breaking, and a row of its slopes for each."""
        slacks, slopes = [np.zeros(0)], [np.zeros((0, int(along.sum())))]
        for guard in self.guards:
            slack = self._slack(guard, setting)
            rows = np.argsort(slack, kind="stable")[: JACOBIAN_BYTES // (8 * len(along))]
            table = np.empty((1 + int(along.sum()), len(rows)))
            change = np.zeros_like(table)
            for sign, side in ((1, guard.above), (-1, guard.below)):
                if side is not None:
                    change += sign * self._linearised(
                        guard.output, [c[rows] for c in side], table, setting, along
                    )
            slacks.append(slack[rows])
            slopes.append(np.nan_to_num(change[1:].T / guard.unit, posinf=0, neginf=0))
        return np.concatenate(slacks), np.concatenate(slopes)
