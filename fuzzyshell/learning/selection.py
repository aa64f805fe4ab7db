"""Choosing what changes: the fewest numbers that validate about as well as moving them all."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import Cases, balanced_sample
from fuzzyshell.datasets.splits import fold_numbers
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.stepwise import SparseFit
from fuzzyshell.learning.tunable import outputs_leading_to
from fuzzyshell.learning.validation import FOLDS, STANDARD_ERRORS, Schedule, Stage, Validated, validate
from fuzzyshell.model import Model, Output

MOST_CHANGES = 20  # numbers; a longer list is no easier to review than a fit of them all
MOST_PARAMETERS = 1000  # past these, each step of the selection costs as much as a whole fit
ROWS_FOR_EACH = 15  # of those, to choose the prior by. The last fit has all the rows.
MOST_ROWS = 30_000  # what more rows would show is too slight to matter
MOST_MAMDANI_ROWS = 13_000  # for the steps of a search, since each row is then a sum over a grid
FEW_ROWS, AMPLE_SUPPORT = 2500, 50  # that many are enough, if they give this log Bayes factor
SOME_SUPPORT = 0.25  # a log Bayes factor; with less, the other numbers have nothing to gain
SUPPORT_FOR_GAIN = 0.1  # a gain in validation comes with at least this share of itself in that factor
LARGE_SHARE = 1 / 3  # of the numbers: where so many must move, forward selection may have gone astray
# The share of the loss by which a few changes may validate worse than the best fit. A short list is made
# longer to come very near. Moving every number must gain much more to be worth reading.
VERY_NEAR, SHORT_LIST = 0.005, 8
NEAR = 0.015
SURELY_NEAR = 0.03  # with a standard error: among many sizes one passes by luck, if the rows are too few
CLEAR_ERRORS = 2  # standard errors that a gain below that needs, to be worth moving every number


class FreeNumbers(NamedTuple):
    """The parameters that move, with where to start their last fit and the strength of its prior."""

    free: Array
    offsets: Array
    strength: float

    @classmethod
    def of(cls, fit: SparseFit) -> FreeNumbers:
        return cls(fit.free, fit.offsets, fit.strength)


Selection = Callable[[Problem, Cases, Schedule, int], FreeNumbers]  # the last is the seed


def all_numbers(problem: Problem, cases: Cases, schedule: Schedule, seed: int) -> FreeNumbers:
    """Every parameter, under the prior that validates best; or none, if the written numbers do as well."""
    problem.free = np.ones(len(problem.parameters), bool)
    validated = validate(problem, cases, schedule, seed)
    return FreeNumbers(problem.free & validated.is_better, validated.offsets, validated.strength)


def few_numbers(problem: Problem, cases: Cases, schedule: Schedule, seed: int) -> FreeNumbers:
    """Those that the data clearly contradicts, and as many more as validation asks for, which may be all."""
    sample = balanced_sample(cases, affordable_rows(problem.model, problem.output))
    if is_blank(problem, sample):
        return all_numbers(problem, cases, schedule, seed)
    if (count := len(problem.parameters)) > MOST_PARAMETERS:
        return all_numbers(problem, balanced_sample(cases, ROWS_FOR_EACH * count), schedule, seed)
    whole, sample = sample, _enough_rows(problem, sample, schedule)
    folds = fold_numbers(sample.target, FOLDS, sample.groups, seed)
    path = _Path(problem, sample, folds, 0, schedule)
    while path.fits[-1].free.sum() < MOST_CHANGES and path.extend(only_if_clear=True):
        pass
    clear = replace(path.fits[-1], cases=sample).refitted().pruned().completed(MOST_CHANGES)
    if clear.free.sum() >= MOST_CHANGES or clear.free.all():
        return all_numbers(problem, sample, schedule, seed)
    if schedule.budget.is_up or not _may_gain_more(clear):
        return FreeNumbers.of(
            clear if sample is whole else replace(clear, cases=whole).refitted().completed(MOST_CHANGES)
        )

    problem.free = np.ones(len(problem.parameters), bool)
    best = validate(problem, sample, schedule, seed)
    size = _enough_changes(clear, best, folds, schedule) if best.is_better else 0
    if size is None:
        return FreeNumbers(np.ones(len(problem.parameters), bool), best.offsets, best.strength)
    # Changes that are not clear are held back as firmly as in the best fit.
    fit = replace(clear, least_strength=best.strength) if size > clear.free.sum() else clear
    while fit.free.sum() < size and (larger := fit.grown(at_least=None)):
        fit = larger
    return FreeNumbers.of(fit)


def _enough_rows(problem: Problem, cases: Cases, schedule: Schedule) -> Cases:
    """Where rows are costly and the numbers far off, a sample shows what must change."""
    if not problem.is_costly or len(cases) <= 2 * FEW_ROWS:
        return cases
    few = balanced_sample(cases, FEW_ROWS)
    return (
        few
        if SparseFit.as_written(problem, few, schedule.budget).support_for_the_rest() > AMPLE_SUPPORT
        else cases
    )


def _may_gain_more(clear: SparseFit) -> bool:
    """Whether a fit of all the numbers has any chance to be noticeably better."""
    loss = float(clear.problem.losses(clear.offsets, clear.cases) @ clear.cases.weights)
    least = max(SOME_SUPPORT, SUPPORT_FOR_GAIN * VERY_NEAR * loss / clear.dispersion)
    return bool(clear.free.mean() >= LARGE_SHARE or clear.support_for_the_rest() > least)


def _enough_changes(clear: SparseFit, best: Validated, folds: Array, schedule: Schedule) -> int | None:
    """The fewest that validate about as well as the best fit, if a few do."""
    paths = [_Path(clear.problem, clear.cases, folds, fold, schedule, best.strength) for fold in best.losses]
    rows = clear.cases[np.concatenate([np.flatnonzero(folds == fold) for fold in best.losses])]
    lowest, count = np.concatenate(list(best.losses.values())), int(clear.free.sum())

    def excess(size: int) -> tuple[float, float]:
        return _excess(np.concatenate([path.losses(size) for path in paths]), lowest, rows)

    if count and (first := excess(count))[0] <= STANDARD_ERRORS * first[1]:
        return count
    # Among groups, a change that is not clear tends to fit a single group.
    longest = min(MOST_CHANGES, len(clear.free) // 2) if rows.groups is None else 0
    for allowed, most in ((VERY_NEAR, min(SHORT_LIST, longest)), (NEAR, longest)):
        for size in range(count, max(most, count) + 1):
            share, error = excess(size)
            if share <= allowed and share + error <= SURELY_NEAR:
                return size
            # Each change gains less than those before it, so that pace is the best to hope for.
            if size >= count + 2 and share - (most - size) * (excess(size - 2)[0] - share) / 2 > NEAR:
                break
    share, error = excess(count)
    return count if count and share <= min(SURELY_NEAR, CLEAR_ERRORS * error) else None


def affordable_rows(model: Model, output: Output) -> int:
    """How many rows the steps of a search may take."""
    kinds = {model.kind(each.name) for each in outputs_leading_to(model, output)}
    return MOST_MAMDANI_ROWS if "mamdani" in kinds else MOST_ROWS


def is_blank(problem: Problem, cases: Cases) -> bool:
    """Whether the rules as written give every row nearly the same, as a network does before training."""
    raw = problem.raw(np.zeros(len(problem.parameters)), cases)
    return bool(np.ptp(raw) <= 1e-9 * problem.loss.unit) and len(problem.parameters) > MOST_CHANGES / 2


class _Path:
    """Forward selection on one fold's training rows. `fits` has the fit after each change so far."""

    def __init__(
        self,
        problem: Problem,
        cases: Cases,
        folds: Array,
        number: int,
        schedule: Schedule,
        strength: float = 0,
    ) -> None:
        self._number, self._schedule, self._validation = number, schedule, cases[folds == number]
        self.fits: list[SparseFit] = []
        self._losses: list[Array] = []
        self._add(SparseFit.as_written(problem, cases[folds != number], schedule.budget, strength))

    def extend(self, only_if_clear: bool) -> bool:
        """Makes one more change, and says whether there was one."""
        if larger := self.fits[-1].grown(0 if only_if_clear else None):
            self._add(larger)
        return larger is not None

    def losses(self, changes: int) -> Array:
        """Of the validation rows, after that many changes or as many as there are."""
        while len(self.fits) <= changes and self.extend(only_if_clear=False):
            pass
        return self._losses[: changes + 1][-1]

    def _add(self, fit: SparseFit) -> None:
        loss, changes = fit.problem.loss, int(fit.free.sum())
        self.fits.append(fit)
        self._losses.append(fit.problem.losses(fit.offsets, self._validation))
        training = loss.mean(loss.of(fit.raw, fit.cases.target), fit.cases.weights)
        validation = loss.mean(self._losses[-1], self._validation.weights)
        self._schedule.record(Stage(self._number, changes, fit.strength, training, validation, changes))


def _excess(losses: Array, lowest: Array, rows: Cases) -> tuple[float, float]:
    """The share by which the rows' losses pass the lowest, and its standard error. A group is one case."""
    excess = (losses - lowest) * rows.weights / (lowest @ rows.weights)
    if rows.groups is not None:
        excess = np.bincount(np.unique(rows.groups, return_inverse=True)[1], excess)
    return float(excess.sum()), float(excess.std() * len(excess) ** 0.5)
