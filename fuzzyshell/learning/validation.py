"""Choosing the strength of the prior by cross-validation along a regularisation path.

Training starts under a strong prior, which holds the numbers near the written ones. It is weakened stage by
stage, each stage starting from the last, for as long as the validation rows gain.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.splits import fold_numbers
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.optimisers import Adam, Optimiser
from fuzzyshell.learning.problem import Problem

# The weakest is repeated, so that a fit to data without noise has the steps to converge.
STRENGTHS = (100, 30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, *[1e-8] * 16)
NOMINAL_STRENGTH = 1  # at which the prior deviations mean what they say
WEAKEST_FOR_ODDS = 0.01  # where the outcomes can be told apart exactly, points would grow without end
PATIENCE = 2  # stages without a gain that end the path
SMALLEST_GAIN = 0.005  # as a share of the loss, for a stage with a weak prior to count as a gain
FAST_GAIN = 0.3  # a stage that gains this share of the loss shows that the prior is still far too strong
STAGES_FOR_EPOCHS = 10  # a given number of epochs is spread over these, to last until the prior is weak
STANDARD_ERRORS = 0.5  # that a gain in validation must pass to count as more than luck
PROGRESS_PER_STAGE = 0.05  # of the work that is left, since the number of stages is not known in advance

FOLDS = 5
# One fold is enough if it has many rows, if it is fitted almost exactly, or if more would take too long.
ENOUGH_ROWS = 2500
NEARLY_EXACT = 0.005  # a mean loss; for a number, an RMSE of a tenth of the target's deviation
MOST_WORK = 2e9  # rows times the square of the number of parameters

# The strong stages are skipped where rows abound and the written numbers are no better than the mean.
ABUNDANT_ROWS = 25  # for each parameter
LOSS_OF_THE_MEAN = 0.49  # it is 0.5, less a margin for rounding


class Stage(NamedTuple):
    """A point on the learning curve. The losses are RMSE for a number, and log loss for odds."""

    fold: int
    epoch: int
    strength: float
    training: float
    validation: float
    changes: int | None = None  # how many numbers have moved; None where they all move together


@dataclass
class Schedule:
    """The method of training and its limits, with the learning curve so far."""

    method: type[Optimiser]
    budget: Budget = field(default_factory=Budget)
    epochs: int | None = None  # the most steps for each fold
    on_stage: Callable[[Stage], object] | None = None
    fewest_steps: int = 0  # of each run, even when the time is up
    history: list[Stage] = field(default_factory=list)

    def run(self, optimiser: Optimiser, strength: float, most_steps: int) -> int:
        """Takes steps at that strength until they no longer gain, and returns how many it took."""
        optimiser.set_strength(strength)
        steps = 0
        while steps < most_steps and (steps < self.fewest_steps or not self.budget.is_up):
            steps += 1
            if not optimiser.step():
                break
        return steps

    def converge(self, problem: Problem, cases: Cases, start: Array, strength: float) -> Optimiser:
        """A last fit at a known strength, with the steps of two stages."""
        optimiser = self.method(problem, cases, start)
        self.run(optimiser, strength, 2 * optimiser.STEPS)
        return optimiser

    def record(self, stage: Stage) -> None:
        """Adds a point to the learning curve, and reports it."""
        self.history.append(stage)
        self.budget.report(1 - (1 - PROGRESS_PER_STAGE) ** len(self.history))
        if self.on_stage:
            self.on_stage(stage)


class Validated(NamedTuple):
    """What validation chose."""

    strength: float
    offsets: Array  # to start the last fit from
    is_better: bool  # than the written numbers, by more than luck
    losses: dict[int, Array]  # of the rows of each fold that was used, at the best stage


class Fold:
    """The regularisation path of one fold. `offsets` and `losses` have an entry for each stage so far."""

    def __init__(self, problem: Problem, cases: Cases, folds: Array, number: int, schedule: Schedule) -> None:
        self._problem, self.number, self._schedule = problem, number, schedule
        self._optimiser = schedule.method(problem, cases[folds != number], np.zeros(len(problem.parameters)))
        self._epoch = 0
        self.validation = cases[folds == number]
        self.written_losses = problem.losses(self._optimiser.offsets, self.validation)
        self.offsets: list[Array] = []
        self.losses: list[Array] = []  # of each validation row

    def train(self, strengths: Sequence[float]) -> bool:
        """Trains through those of these stages that it has not done. False if the time ran out first."""
        problem, optimiser = self._problem, self._optimiser
        for strength in strengths[len(self.offsets) :]:
            if self.offsets and self._schedule.budget.is_up:
                return False
            self._train_stage(strength)
            self.offsets.append(optimiser.offsets)
            self.losses.append(problem.losses(optimiser.offsets, self.validation))
            training = problem.losses(optimiser.offsets, optimiser.cases)
            means = (
                problem.loss.mean(training, optimiser.cases.weights),
                problem.loss.mean(self.losses[-1], self.validation.weights),
            )
            self._schedule.record(Stage(self.number, self._epoch, strength, *means))
        return True

    def _train_stage(self, strength: float) -> None:
        optimiser, epochs = self._optimiser, self._schedule.epochs
        steps = optimiser.STEPS
        if self._is_prior_far_too_strong(strength):  # then there is no point in converging at it
            steps //= 2
        if epochs:
            steps = min(steps, math.ceil(epochs / STAGES_FOR_EPOCHS), epochs - self._epoch)
        self._epoch += self._schedule.run(optimiser, strength, steps)
        # When the epochs are spent, the conclusions still follow the weaker prior.
        if not steps and not isinstance(optimiser, Adam):
            optimiser.offsets = optimiser.refit_conclusions(optimiser.offsets, optimiser.cost)[0]

    def _is_prior_far_too_strong(self, strength: float) -> bool:
        if not self.losses:  # a path that skips the strong stages starts from poor numbers
            return strength < STRENGTHS[0]
        previous, latest = [self.written_losses, *self.losses][-2:]
        return bool(latest.sum() < (1 - FAST_GAIN) * previous.sum())


def validate(problem: Problem, cases: Cases, schedule: Schedule, seed: int) -> Validated:
    """Chooses the strongest prior that validates as well as the best one, by the standard-error rule."""
    numbers = fold_numbers(cases.target, FOLDS, cases.groups, seed)
    strengths = _strengths(problem, cases)
    folds = [Fold(problem, cases, numbers, 0, schedule)]
    best = _best_stage(folds, strengths)
    # On little or noisy data one fold's result is mostly luck, so each of the others gets its turn.
    is_clear = len(folds[0].validation) > ENOUGH_ROWS or folds[0].losses[best].mean() < NEARLY_EXACT
    is_affordable = len(cases) * len(problem.parameters) ** 2 < MOST_WORK
    if not is_clear and is_affordable and not schedule.budget.is_up:
        others = np.unique(numbers)[1:].tolist()
        folds += [Fold(problem, cases, numbers, number, schedule) for number in others]
        best = _best_stage(folds, strengths)

    weights = np.concatenate([fold.validation.weights for fold in folds])
    losses = [np.concatenate([fold.losses[stage] for fold in folds]) for stage in range(best + 1)]
    as_good = (
        stage for stage in range(best) if not _is_significant((losses[stage] - losses[best]) * weights)
    )
    chosen = next(as_good, best)
    gains = (np.concatenate([fold.written_losses for fold in folds]) - losses[chosen]) * weights
    starts = [fold.offsets[chosen] for fold in folds]
    starts.append(np.mean(starts, axis=0))
    start = min(starts, key=lambda offsets: problem.cost(offsets, cases, strengths[chosen]))
    is_better = bool(np.isfinite(gains).all() and _is_significant(gains))
    return Validated(strengths[chosen], start, is_better, {fold.number: fold.losses[best] for fold in folds})


def _strengths(problem: Problem, cases: Cases) -> list[float]:
    """The strengths that are worth trying, strongest first."""
    if problem.loss.odds:
        return [strength for strength in STRENGTHS if strength >= WEAKEST_FOR_ODDS]
    written = np.zeros(len(problem.parameters))
    if (
        len(cases) >= ABUNDANT_ROWS * len(written)
        and problem.losses(written, cases).mean() > LOSS_OF_THE_MEAN
    ):
        return [strength for strength in STRENGTHS if strength <= NOMINAL_STRENGTH]
    return list(STRENGTHS)


def _best_stage(folds: Sequence[Fold], strengths: Sequence[float]) -> int:
    """Trains the folds side by side, with early stopping, and returns the stage with the lowest loss."""
    best, lowest, stalled = 0, np.inf, 0
    for stage, strength in enumerate(strengths):
        if stalled == PATIENCE or not all(fold.train(strengths[: stage + 1]) for fold in folds):
            break
        loss = float(sum(fold.losses[stage] @ fold.validation.weights for fold in folds))
        # While the prior is strong a small gain is to be expected, and is no reason to stop.
        needed = 0 if strength >= NOMINAL_STRENGTH else SMALLEST_GAIN
        stalled = 0 if loss < lowest * (1 - needed) else stalled + 1
        if loss < lowest:
            best, lowest = stage, loss
    return best


def _is_significant(gains: Array) -> bool:
    """Whether the rows' mean gain is more than luck. It is if it is undefined, after an infinite loss."""
    return not gains.mean() <= STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
