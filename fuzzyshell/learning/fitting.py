"""One fit: from a rule base and rows to the same text with better numbers, all its promises kept."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.formatting import percent
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import RuleBaseError, splice
from fuzzyshell.learning.changes import Measured, measured
from fuzzyshell.learning.classes import ClassProblem, is_clearly_better
from fuzzyshell.learning.coverage import Refit
from fuzzyshell.learning.losses import MeanLosses, mean_losses
from fuzzyshell.learning.optimisers import Newton, Optimiser, affordable
from fuzzyshell.learning.penalties import parameters_behind, penalties_for
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.rounding import rounded_values
from fuzzyshell.learning.selection import Selection, all_numbers, few_numbers
from fuzzyshell.learning.tunable import find_parameters, target_unit
from fuzzyshell.learning.validation import Schedule
from fuzzyshell.model import Example, Is, Output, Rule
from fuzzyshell.rulebase import RuleBase

# The fewest digits in each attempt to keep the promises. Rounding may be what breaks one, so they rise.
ATTEMPT_DIGITS = (0, 0, 1, 1, 2, 2, 2, 2)
FINER_DIGITS = (3, 6)  # to try where rounding would cost more than the fit gained
LAST_ATTEMPT_WITH_PREMISES = 2  # counted from 0; after it, a broken requirement leaves only the conclusions
# For each row of data. They rise by steps, since a fit that meets a heavy penalty at once gets stuck.
FIRST_PENALTY_WEIGHTS = (1, 10, 100, 1000, 10_000)
LATER_PENALTY_WEIGHTS = (100, 1000, 10_000)  # the fit is then nearly within the promises already
WEAKEST_WITH_PENALTIES = 0.03  # under a weaker prior, the fit would only dodge the penalised records
CLEARLY_BETTER = 0.2  # the share of the training loss that is worth changing every number for
ALL_KEPT = "The data does not clearly contradict any number, so they are all kept."
BACKTRACKING = (0.9, 0.75, 0.5, 0.25, 0.1)  # shares of the way from the written numbers to the fitted ones


@dataclass(frozen=True, eq=False)
class Training:
    """What all the fits of one run of `learn` have in common."""

    output: Output
    cases: Cases  # the training rows
    promises: Promises
    schedule: Schedule
    seed: int

    def losses(self, rules: RuleBase) -> MeanLosses:
        """The losses of a rule base on the training rows."""
        return mean_losses(rules, self.output, self.cases)


class Fit(NamedTuple):
    """The result of a fit."""

    rulebase: RuleBase | None  # None if the written numbers are to stay
    note: str = ""  # for the user: why they stay, or what limited the fit
    strength: float | None = None  # of the prior, where all the numbers moved together
    measures: Mapping[int, Measured] = {}  # of the statements that have changed
    refit: Refit | None = None  # of the same numbers


def fit(rules: RuleBase, training: Training, idle: Sequence[Rule] = (), held: Collection[Is] = ()) -> Fit:
    """Tunes the numbers of the rules, except those of the `idle` ones and of the `held` terms."""
    output, cases, promises = training.output, training.cases, training.promises
    parameters = find_parameters(
        rules, output, cases, idle, promises.requirements, promises.outputs_with_gaps, held=held
    )
    if not len(parameters):
        return Fit(None, f"No number that leads to {output.name} can change, so the file is as it was.")
    schedule = replace(training.schedule, method=affordable(training.schedule.method, len(parameters)))
    training = replace(training, schedule=schedule)
    if output.categories:
        return _fit_classes(rules, training, partial(ClassProblem, rules.model, output, parameters, cases))
    unit = target_unit(output, cases)
    return _best_fit(rules, training, partial(Problem, rules.model, output, parameters, unit, cases.odds))


def _fit_classes(rules: RuleBase, training: Training, guided_by: Callable[[RuleBase], Problem]) -> Fit:
    """The first fit shows how sharply the classes part. The second starts again with that knowledge."""
    output, cases = training.output, training.cases
    first = _best_fit(rules, training, partial(guided_by, rules))
    if not first.rulebase:
        return first
    if not is_clearly_better(first.rulebase, rules, output, cases):
        return Fit(None, ALL_KEPT)
    unrecorded = replace(training, schedule=replace(training.schedule, history=[]))
    second = _best_fit(rules, unrecorded, partial(guided_by, first.rulebase))
    is_as_good = second.rulebase and not is_clearly_better(first.rulebase, second.rulebase, output, cases)
    return second if is_as_good else first


def _best_fit(rules: RuleBase, training: Training, new_problem: Callable[[], Problem]) -> Fit:
    problem = new_problem()
    found = _fit(rules, training, problem, few_numbers if training.schedule.method is Newton else all_numbers)
    if any(each.above and each.below for each in problem.penalties) and found.strength is None:
        # A requirement stood in the way of the few changes. With all numbers free there may be a way.
        other = _fit(rules, training, new_problem(), all_numbers)
        loss = training.losses(found.rulebase or rules).fitted
        if other.rulebase and training.losses(other.rulebase).fitted < (1 - CLEARLY_BETTER) * loss:
            return other
    return found


def _fit(rules: RuleBase, training: Training, problem: Problem, select: Selection) -> Fit:
    cases, parameters = training.cases, problem.parameters
    free, offsets, strength = select(problem, cases, training.schedule, training.seed)
    shown_strength = strength if free.all() else None
    if not free.any():
        return Fit(None, ALL_KEPT)

    problem.free = free
    final = _FinalFit(rules, training, problem, strength)
    candidates = [final.run(offsets)]
    if final.broken_examples:
        # Bending the fit around an example can cost more than leaving alone what the example depends on.
        problem.free = free & ~parameters_behind(rules, final.broken_examples, problem)
        problem.penalties = []
        if problem.free.any():
            candidates.append(final.run(np.zeros(len(parameters))))
    if not (best := min(filter(None, candidates), key=lambda candidate: candidate.losses, default=None)):
        note = (
            "No fit both does better and keeps the file's requirements and examples, so its numbers are kept."
        )
        return Fit(None, note, shown_strength)

    def refit(rows: Cases, others: Cases) -> Array:
        schedule = replace(training.schedule, budget=Budget())
        return problem.raw(
            schedule.converge(problem, rows, parameters.offsets(best.values), strength).offsets, others
        )

    problem.free = free
    measures = measured(problem, cases, best.values, strength, best.rulebase.model)
    return Fit(best.rulebase, best.note, shown_strength, measures, refit)


class _Candidate(NamedTuple):
    """A tuned file, with its parameters' rounded values and its losses."""

    rulebase: RuleBase
    values: Array
    losses: MeanLosses
    note: str = ""


class _FinalFit:
    """The fit on all the training rows, brought within the file's promises by the penalty method.

    Each rounded file goes to the verifier. What it breaks becomes a penalty, and the fit is repeated.
    """

    def __init__(self, rules: RuleBase, training: Training, problem: Problem, strength: float) -> None:
        self._rules, self._training, self._problem, self._strength = rules, training, problem, strength
        self._written_losses = training.losses(rules)
        self.broken_examples: list[Example] = []  # by any attempt

    def run(self, start: Array) -> _Candidate | None:
        """The first file that breaks no promise and is no worse than the written one, if there is one."""
        problem, training = self._problem, self._training
        optimiser = training.schedule.converge(problem, training.cases, start, self._strength)
        for attempt, digits in enumerate(ATTEMPT_DIGITS):
            candidate = self._rounded(optimiser, optimiser.offsets, digits)
            if candidate is None:
                break
            broken = training.promises.broken_by(candidate.rulebase)
            if not broken and self._is_no_worse(candidate):
                return candidate
            self.broken_examples += broken.examples
            penalties = list(penalties_for(self._rules, broken, training.cases, attempt))
            if not penalties:
                break
            problem.penalties += penalties
            offsets, is_linear = optimiser.offsets, problem.parameters.is_linear
            if attempt == LAST_ATTEMPT_WITH_PREMISES and broken.requirements and is_linear.any():
                # Violations hide beside breakpoints that keep moving. With those fixed, the rest is convex.
                problem.free = problem.free & is_linear
                offsets = problem.parameters.offsets(candidate.values)
            optimiser = self._penalised(offsets, LATER_PENALTY_WEIGHTS if attempt else FIRST_PENALTY_WEIGHTS)
        return self._backtracked(optimiser)

    def _penalised(self, offsets: Array, weights: Sequence[float]) -> Optimiser:
        """Fits again under each weight of the penalties in turn."""
        problem, cases = self._problem, self._training.cases
        schedule = replace(self._training.schedule, method=affordable(Newton, len(offsets)))
        self._strength = max(self._strength, WEAKEST_WITH_PENALTIES)
        for weight in weights:
            problem.penalty_weight = weight * len(cases)
            optimiser = schedule.converge(problem, cases, offsets, self._strength)
            offsets = optimiser.offsets
        return optimiser

    def _backtracked(self, optimiser: Optimiser) -> _Candidate | None:
        """The last resort: moves the numbers only as far toward the fit as keeps every promise."""
        promises = self._training.promises
        for share in BACKTRACKING:
            candidate = self._rounded(optimiser, share * optimiser.offsets, fewest_digits=1, refit=False)
            if candidate and self._is_no_worse(candidate) and not promises.broken_by(candidate.rulebase):
                return candidate._replace(
                    note=f"The numbers moved only {percent(share, 0)} of the way to the best fit. "
                    "Going further would break a requirement or an example, open a gap, or fit worse."
                )
        return None

    def _rounded(
        self, optimiser: Optimiser, offsets: Array, fewest_digits: int, refit: bool = True
    ) -> _Candidate | None:
        """The file with these numbers, rounded. None if it does not load."""
        rules = self._rules
        for digits in (fewest_digits, *FINER_DIGITS):
            values = rounded_values(optimiser, offsets, digits, refit)
            try:
                tuned = rules.with_text(splice(rules.text, self._problem.parameters.changes(values)))
            except RuleBaseError:  # such as type-2 bounds that have come to cross
                return None
            candidate = _Candidate(tuned, values, self._training.losses(tuned))
            if self._is_no_worse(candidate):
                break
        return candidate

    def _is_no_worse(self, candidate: _Candidate) -> bool:
        return candidate.losses.are_no_worse_than(self._written_losses)
