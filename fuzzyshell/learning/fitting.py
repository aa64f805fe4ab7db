"""From a rule base and rows to the same text with better numbers, all its promises kept."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import RuleBaseError, splice
from fuzzyshell.learning.cases import Cases
from fuzzyshell.learning.methods import Descent, Newton, affordable
from fuzzyshell.learning.problem import Problem
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.rounding import rounded_values
from fuzzyshell.learning.survey import find_knobs, unit_of
from fuzzyshell.learning.validation import Choice, Schedule, validate
from fuzzyshell.model import Output, Rule
from fuzzyshell.rulebase import RuleBase

GUARD_ROUNDS = 6
STIFFNESSES = (
    1,
    10,
    100,
    1000,
    10_000,
)  # for each row of data; a fit that meets a stiff guard at once gets stuck
RETREATS = (0.9, 0.75, 0.5, 0.25, 0.1)  # shares of the way from the written numbers to the fitted ones


class Fit(NamedTuple):
    rulebase: RuleBase | None  # None if the written numbers are to stay
    verdict: str  # why they are, or what limited the fit
    choice: Choice | None = None


def fit(
    rules: RuleBase,
    output: Output,
    cases: Cases,
    idle: Sequence[Rule],
    promises: Promises,
    schedule: Schedule,
    seed: int,
) -> Fit:
    knobs = find_knobs(rules, output, cases, idle, promises.requirements)
    if not len(knobs):
        return Fit(None, f"No number that leads to {output.name} can move, so the file is as it was.")
    schedule.method = affordable(schedule.method, len(knobs))
    problem = Problem(rules.model, output, knobs, unit_of(rules, output, cases, is_target=True))
    choice = validate(problem, cases, schedule, seed)
    if not choice.is_better:
        return Fit(
            None, "Tuning did not beat the original on the validation rows, so its numbers are kept.", choice
        )
    descent = schedule.method(problem, cases, choice.setting)
    schedule.run(descent, choice.strength, 2 * descent.STEPS)

    for attempt in range(GUARD_ROUNDS):
        tuned = _written(rules, descent, attempt // 2)
        if tuned is None:
            break
        breaches = promises.broken_by(tuned)
        if not breaches:
            return _if_better(tuned, descent, "", choice)
        if not (guards := list(promises.guards(breaches, cases, attempt))):
            break
        problem.guards += guards
        for stiffness in STIFFNESSES[2 * bool(attempt) :]:
            problem.stiffness = stiffness * len(cases)
            descent = affordable(Newton, len(knobs))(problem, cases, descent.setting)
            schedule.run(descent, choice.strength, 2 * descent.STEPS)

    fitted = descent.setting
    for share in RETREATS:
        tuned = _spliced(rules, problem, rounded_values(descent, share * fitted, 1, refit=False))
        if tuned is not None and not promises.broken_by(tuned):
            verdict = f"To keep the file's promises, the numbers moved only {share:.0%} of the way."
            return _if_better(tuned, descent, verdict, choice, share * fitted)
    return Fit(
        None, "Every better fit broke a promise of the file, so the original numbers are kept.", choice
    )


def _written(rules: RuleBase, descent: Descent, fewest_digits: int) -> RuleBase | None:
    return _spliced(rules, descent.problem, rounded_values(descent, descent.setting, fewest_digits))


def _spliced(rules: RuleBase, problem: Problem, values: Array) -> RuleBase | None:
    try:
        return RuleBase(splice(rules.text, problem.knobs.changes(values)), rules.name)
    except RuleBaseError:  # such as type-2 bounds that have come to cross
        return None


def _if_better(
    tuned: RuleBase, descent: Descent, verdict: str, choice: Choice, setting: Array | None = None
) -> Fit:
    problem, cases = descent.problem, descent.cases
    settings = (np.zeros(len(problem.knobs)), descent.setting if setting is None else setting)
    before, after = (problem.losses(each, cases) @ cases.weights for each in settings)
    if after < before:
        return Fit(tuned, verdict, choice)
    return Fit(None, "No better fit keeps the file's promises, so the original numbers are kept.", choice)
