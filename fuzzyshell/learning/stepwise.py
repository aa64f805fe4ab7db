"""Stepwise selection of the numbers that may move: a fit in which all the others stay as written.

A change must earn its place. Its *support* is the log likelihood ratio that it brings, and its *price* is
what the best of as many useless changes would bring by chance, with a margin (the risk inflation criterion).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.losses import Loss
from fuzzyshell.learning.optimisers import Newton
from fuzzyshell.learning.problem import Problem
from fuzzyshell.model import Output

# Prices, in log likelihood.
MARGIN = 2.0  # over the logarithm of the number of parameters: a needless change in one fit of twenty
START_PRICE = 3.3  # of `starts at`, which is the first suspect: a test at 1%
FURTHER_PRICE = 1.5  # of another number in a statement that changes anyway
WORTH_TRYING = 0.4  # the share of its price that a change must promise in the quadratic model

PRIOR_STRENGTH = 0.5  # a number that is known to be wrong may be farther off than the prior says
SMALLEST_DISPERSION = 1e-7  # in squared units: smaller errors are those of rounding and of quadrature
SMALLEST_GAIN = 1e-6  # for each row: what one unit of log likelihood must be worth, for the same reason
MOST_TOGETHER = 4  # numbers of one statement that may be freed in one step
MOST_STEPS = 10  # of one refit
SMALL_SURPRISE = 2  # in log likelihood: a costly step that gains what was predicted, within this, is the last
AT_BOUND = 1e-6  # in prior deviations
MOST_REFITS = 4  # on data with little noise the dispersion keeps falling, and the prior with it
NOISE_SHARES = 0.7 ** np.arange(12)
BAYES_STRENGTHS = np.logspace(-2, 4, 13)  # of the prior, at which the marginal likelihood is tried


def dispersion(loss: Loss, raw: Array, cases: Cases, direction: Array | float = 1.0) -> float:
    """How much loss makes one unit of log likelihood, for a change of the raw values in this direction.

    It is the sandwich estimate, so it takes in the size of the errors, the weights, and groups whose rows
    err alike.
    """
    first, second = loss.derivatives(raw, cases.target, cases.weights)
    scores, information = first * direction, second * direction**2
    if not information.sum() > 0:
        return SMALLEST_DISPERSION
    variance = float(scores @ scores)
    if loss.odds and cases.is_binary:  # a few rows that agree with their chances do not make them surer
        variance = max(variance, float(information @ cases.weights))
    if cases.groups is not None:
        variance = max(variance, float(np.sum(np.bincount(cases.groups, scores) ** 2)))
    return max(float(variance / information.sum()), SMALLEST_DISPERSION)


def support(loss: Loss, cases: Cases, raw: Array, other: Array) -> float:
    """The log likelihood ratio of some raw values against others."""
    losses, other_losses = (loss.of(each, cases.target) for each in (raw, other))
    gain = float(cases.weights @ other_losses - cases.weights @ losses)
    if not np.isfinite(gain):
        return math.inf if gain > 0 else -math.inf
    better = raw if gain > 0 else other
    # The rows that change may be noisier than the rest, or belong to a few groups.
    noise = max(dispersion(loss, better, cases), dispersion(loss, better, cases, raw - other))
    return gain / max(noise, SMALLEST_GAIN * len(cases))


@dataclass(frozen=True, eq=False)
class SparseFit:
    """A fit of the `free` parameters alone. The `settled` ones are free whatever they gain."""

    problem: Problem
    cases: Cases
    budget: Budget
    free: Array
    offsets: Array
    settled: Array
    least_strength: float = 0  # of the prior

    @classmethod
    def as_written(
        cls, problem: Problem, cases: Cases, budget: Budget, least_strength: float = 0
    ) -> SparseFit:
        none = np.zeros(len(problem.parameters), bool)
        return cls(problem, cases, budget, none, np.zeros(len(none)), none, least_strength)

    @cached_property
    def raw(self) -> Array:
        return self.problem.raw(self.offsets, self.cases)

    @cached_property
    def dispersion(self) -> float:
        return dispersion(self.problem.loss, self.raw, self.cases)

    @property
    def strength(self) -> float:
        """Of the prior."""
        return max(PRIOR_STRENGTH * self.dispersion, self.least_strength)

    @cached_property
    def price(self) -> float:
        """Of all its changes."""
        return self._price(self.free)

    def support(self, other: SparseFit) -> float:
        """For this fit against another on the same rows."""
        return support(self.problem.loss, self.cases, self.raw, other.raw)

    def advantage(self, other: SparseFit) -> float:
        """The same, less what its changes cost beyond the other's."""
        return self.support(other) - (self.price - other.price)

    def refitted(self, free: Array | None = None) -> SparseFit:
        """With these parameters, or its own, fitted again from where they are."""
        fit, known = self, None
        if free is not None:
            fit = replace(self, free=free, offsets=self._within(self.offsets * free))
            if free[self.free].all():  # the first step can use the derivatives that chose the new ones
                known = self._derivatives
        noise = self.dispersion if known else fit.dispersion
        for _ in range(MOST_REFITS if fit.free.any() else 0):
            fit, known = fit._converged(noise, known), None
            if fit.dispersion > noise / 2:
                break
            noise = fit.dispersion
        return fit

    def _converged(self, noise: float, known: tuple[Array, Array] | None) -> SparseFit:
        self.problem.free, strength = self.free, max(PRIOR_STRENGTH * noise, self.least_strength)
        optimiser = Newton(self.problem, self.cases, self.offsets, damping=min(strength, 1))
        optimiser.set_strength(strength)
        for step in range(MOST_STEPS):
            if self.budget.is_up or not optimiser.step(None if step else known):
                break
            if self.problem.is_costly and optimiser.surprise < SMALL_SURPRISE * noise:
                break
        return replace(self, offsets=optimiser.offsets)

    def grown(self, at_least: float | None = 0) -> SparseFit | None:
        """With the change that promises most, if it earns `at_least` this beyond its price.

        A change frees one number, or all those of a short statement. With None it frees one in any case.
        """
        if self.free.all() or self.budget.is_up:
            return None
        gains, prices = np.where(self.free, -np.inf, self._promised_gains()), self._prices_of_more()
        best = int(np.argmax(gains / prices if at_least is None else gains - prices))
        single = self.free | (np.arange(len(gains)) == best)
        if at_least is None:
            return self.refitted(single) if gains[best] > 0 else None
        changes = [(gains[best], single), *self._best_statement(gains[best] - prices[best])]
        fits = [
            self.refitted(free)
            for gain, free in changes
            if gain > WORTH_TRYING * max(self._price(free) - self.price + at_least, 0)
        ]
        fit = max(fits, key=lambda each: each.advantage(self), default=None)
        return fit if fit and fit.advantage(self) > at_least else None

    def pruned(self) -> SparseFit:
        """Without the changes that no longer earn their price, by Wald's test and then a refit."""
        fit = self
        while not fit.budget.is_up and (free := fit._without_weakest()) is not None:
            if (smaller := fit.refitted(free)).advantage(fit) < 0:
                break
            fit = smaller
        return fit

    def _without_weakest(self) -> Array | None:
        """The free parameters but the one that earns least of its price, unless that is clearly safe."""
        if not len(optional := np.flatnonzero(self.free & ~self.settled)):
            return None
        variances = np.zeros(len(self.free))
        variances[self.free] = self.covariance.diagonal()
        without = [self.free & (np.arange(len(self.free)) != index) for index in optional]
        savings = self.price - np.array([self._price(each) for each in without])
        worths = self.offsets[optional] ** 2 / variances[optional] / 2 / savings
        return without[int(worths.argmin())] if worths.min() <= 1 / WORTH_TRYING else None

    def completed(self, most: int) -> SparseFit:
        """With every change that earns its price, or with `most` of them."""
        fit = self
        for _ in range(2 * most):
            if (fit.free & ~fit.settled).sum() >= most or not (larger := fit.grown()):
                break
            fit = larger.pruned()
        return fit

    @cached_property
    def covariance(self) -> Array:
        """Of the free offsets."""
        hessian = self._derivatives[1][np.ix_(self.free, self.free)]
        return np.linalg.inv(hessian + self.strength * np.eye(len(hessian))) * self.dispersion

    def slopes(self) -> tuple[Array, Array]:
        """Of the raw values: a row for each free parameter that no constraint holds, and which those are."""
        problem, cases, constraints = self.problem, self.cases, self.problem.parameters.constraints
        is_held = (constraints.slack(self.offsets) < AT_BOUND)[:, None] & (constraints.factors != 0)
        chosen = self.free & ~np.isin(np.arange(len(self.free)), constraints.indices[is_held])
        if not chosen.any():
            return np.zeros((0, len(cases))), np.flatnonzero(chosen)
        found = problem.jacobian(problem.output.name, cases.columns, len(cases), self.offsets, chosen)
        return np.nan_to_num(found, posinf=0, neginf=0), np.flatnonzero(chosen)

    def support_for_the_rest(self) -> float:
        """For letting all the other numbers move a little: the Laplace approximation to a log Bayes factor.

        It takes the rows as independent, so where they are in groups it is only an upper bound.
        """
        (gradient, hessian), rest = self._given_the_free, ~self.free & ~self._is_start
        noise = dispersion(self.problem.loss, self.raw, replace(self.cases, groups=None))
        curvatures, directions = np.linalg.eigh(hessian[np.ix_(rest, rest)] / noise)
        squares, curvatures = (gradient[rest] @ directions / noise) ** 2, curvatures.clip(0)
        # Part of what looks like noise may be what those numbers would mend, so its size is tried too.
        shares = np.ones(1) if self.problem.loss.odds else NOISE_SHARES
        strengths = np.multiply.outer(shares, BAYES_STRENGTHS)[..., None]
        factors = squares / (curvatures + strengths) / shares[:, None, None] - np.log1p(
            curvatures / strengths
        )
        rows = self.cases.weights.sum() ** 2 / (self.cases.weights @ self.cases.weights)
        return float(np.max(factors.sum(axis=2).T - rows * (np.log(shares) + 1 / shares - 1)) / 2)

    @cached_property
    def _derivatives(self) -> tuple[Array, Array]:
        return self.problem.derivatives(self.offsets, self.cases, 0, np.ones(len(self.free), bool))

    @cached_property
    def _given_the_free(self) -> tuple[Array, Array]:
        """The gradient and the Hessian, where the free parameters make up for what the others do."""
        gradient, hessian = self._derivatives
        coupling = hessian[:, self.free]
        return gradient, hessian - coupling @ self.covariance @ coupling.T / self.dispersion

    def _promised_gains(self) -> Array:
        """The support that the quadratic model promises for freeing each parameter, within its bounds."""
        gradient, hessian = self._given_the_free
        curvatures = hessian.diagonal().clip(0) + self.strength
        steps, constraints = -gradient / curvatures, self.problem.parameters.constraints
        rooms, moves_too = constraints.slack(self.offsets).clip(0), self.free[constraints.indices]
        for side in (0, 1):
            indices, factors = constraints.indices[:, side], constraints.factors[:, side]
            is_alone = ~moves_too[:, 1 - side] | (constraints.factors[:, 1 - side] == 0)
            for index, factor, room in zip(
                indices[is_alone], factors[is_alone], rooms[is_alone], strict=True
            ):
                if factor * steps[index] < -room:
                    steps[index] = -room / factor
        return -(gradient * steps + curvatures * steps**2 / 2) / self.dispersion

    def _best_statement(self, to_beat: float) -> Iterator[tuple[float, Array]]:
        """The statement whose numbers together promise more than that, if any: a ramp's ends, say."""
        (gradient, hessian), places, found = self._given_the_free, self._lines[0], []
        for place in np.unique(places[~self.free]):
            chosen = (places == place) & ~self.free
            if 1 < chosen.sum() <= MOST_TOGETHER:
                curvatures = hessian[np.ix_(chosen, chosen)] + self.strength * np.eye(chosen.sum())
                gain = (
                    gradient[chosen] @ np.linalg.lstsq(curvatures, gradient[chosen])[0] / 2 / self.dispersion
                )
                found.append((gain - self._price(self.free | chosen) + self.price, gain, self.free | chosen))
        if found and (best := max(found, key=lambda each: each[0]))[0] > to_beat:
            yield best[1:]

    def _within(self, offsets: Array) -> Array:
        return self.problem.parameters.constraints.project(offsets, np.zeros(len(offsets)))

    @property
    def _is_start(self) -> Array:
        """Marks `starts at`, whose prior is far wider than the others'."""
        return np.array([isinstance(each.part, Output) for each in self.problem.statements], bool)

    @cached_property
    def _lines(self) -> tuple[Array, Array]:
        """Each parameter's statement, by its place in the text, and the price of changing that statement."""
        found = self.problem.statements
        usual = max(math.log(len(found) or 1) + MARGIN, FURTHER_PRICE)
        places = np.array([each.part.span.start for each in found], int)
        return places, np.where(self._is_start, min(START_PRICE, usual), usual)

    def _price(self, free: Array) -> float:
        places, prices = self._lines
        chosen = free & ~self.settled
        _, firsts = np.unique(places[chosen], return_index=True)
        return float(FURTHER_PRICE * (chosen.sum() - len(firsts)) + prices[chosen][firsts].sum())

    def _prices_of_more(self) -> Array:
        places, prices = self._lines
        return np.where(np.isin(places, places[self.free]), FURTHER_PRICE, prices)
