"""Choosing a task's inputs: the screens, then a search among those that pass, with a reason for each."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.budget import Budget
from fuzzyshell.datasets.data import DataError
from fuzzyshell.datasets.features import features_by_input, standardised
from fuzzyshell.datasets.task import Task
from fuzzyshell.errors import UsageError, did_you_mean
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Model
from fuzzyshell.prose import listed, listing, plural
from fuzzyshell.selection.annealing import AnnealingStep, Subset, anneal
from fuzzyshell.selection.regression import Regression
from fuzzyshell.selection.screens import anova, collinear, dummies
from fuzzyshell.selection.stepwise import stepwise

METHODS = ("stepwise", "anneal", "screen")
MOST_ROWS = 30_000  # enough to detect any effect that matters
MOST_ANNEALED_ROWS = 10_000  # fewer, since annealing fits a model at every step
MOST_INFLATION = 10  # the textbook limit on the variance inflation factor
EXACT_COPY = 1e6  # a larger factor means that other inputs determine this one, but for rounding
SHARE_OF_TIME = 0.5  # for selection, when induction follows it


@dataclass(frozen=True)
class SelectionSettings:
    """How to choose inputs. `select` describes the fields."""

    method: str = "stepwise"
    most: int | None = None
    missing: float = 0.5
    p_value: float = 0.05
    inflation: float | None = None
    inducer: Callable[[Task], Model] | None = None  # judges subsets for annealing; a random forest if None
    steps: int = 100
    patience: int = 20

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            hint = did_you_mean(self.method, METHODS)
            raise UsageError(f"Inputs are selected by {listing(METHODS)}, not '{self.method}'.{hint}")
        if not (0 <= self.missing <= 1 and 0 < self.p_value <= 1):
            raise UsageError("The missing share and the p-value must be fractions up to 1, such as 0.05.")
        counts = {
            "number of inputs": self.most,
            "variance inflation": self.inflation,
            "number of steps": self.steps,
            "patience": self.patience,
        }
        for name, value in counts.items():
            if value is not None and not value >= 1:
                raise UsageError(f"The {name} must be 1 or more.")

    @property
    def most_inflation(self) -> float:
        """By default annealing has no limit, since collinear inputs do its models no harm."""
        return self.inflation or (math.inf if self.method == "anneal" else MOST_INFLATION)


class ColumnVerdict(NamedTuple):
    """Whether a column was chosen, and why."""

    column: str
    chosen: bool
    reason: str
    missing: float  # the share of its values
    p_value: float  # of the column alone, by analysis of variance


class InputChoice(NamedTuple):
    """The outcome of a selection."""

    positions: list[int]  # among the task's inputs, the strongest first
    verdicts: list[ColumnVerdict]  # those of the chosen columns first, in the same order
    history: list[AnnealingStep]


def choose(task: Task, settings: SelectionSettings) -> InputChoice:
    """Screens the task's inputs, and searches among those that pass. Inputs are known by position."""
    order = np.random.default_rng(task.seed).permutation(len(task.cases))
    rows = np.sort(order[: MOST_ANNEALED_ROWS if settings.method == "anneal" else MOST_ROWS])
    sample = replace(task, cases=task.cases[rows])
    blocks = _design_blocks(task, rows)
    numbers = {at: block[:, 0] for at, block in blocks.items() if not task.inputs[at].categories}

    intercept_only = Regression([], sample.cases, linear=True)
    p_values = {at: anova(block, intercept_only, at in numbers) for at, block in blocks.items()}
    missing = [float(np.isnan(column).mean()) for column in task.cases.columns]
    rejected = _screened_out(numbers, p_values, missing, settings)
    passed = sorted(blocks.keys() - rejected.keys(), key=lambda at: (p_values[at], at))

    most = settings.most or len(passed)
    history: list[AnnealingStep] = []
    why_not = f"not among the best {most}"
    if settings.method == "screen":
        chosen = dict.fromkeys(passed[:most], "passed the screens")
    else:
        entered = stepwise(
            {at: blocks[at] for at in passed}, sample.cases, settings.p_value, most, task.budget
        )
        chosen = {at: f"useful, p {formatting.p_value(p)}" for at, p in entered.items()}
        if len(chosen) < most:
            why_not = "adds nothing more"
    if settings.method == "anneal" and passed:
        best, history = anneal(
            passed,
            frozenset(chosen or passed[:1]),
            _fitness(sample, blocks, settings),
            most=most,
            steps=settings.steps,
            patience=settings.patience,
            seed=task.seed,
            budget=task.budget,
        )
        chosen = {at: "in the best set found" for at in passed if at in best}
        why_not = "not in the best set found"

    reasons = chosen | {at: why_not for at in passed if at not in chosen} | rejected
    names = [variable.column or variable.name for variable in task.inputs]
    verdicts = [
        ColumnVerdict(names[at], at in chosen, reason, missing[at], p_values[at])
        for at, reason in reasons.items()
    ]
    return InputChoice(list(chosen), verdicts, history)


def _design_blocks(task: Task, rows: Array) -> dict[int, Array]:
    """Each input's columns of the design matrix: a number's standardised features, or dummies.

    Categories are not target-encoded here. That uses every row's outcome, so it would flatter them.
    """
    blocks = {}
    for at, features in enumerate(features_by_input(task)):
        if task.inputs[at].categories:
            blocks[at] = dummies(task.cases.columns[at][rows])
        else:
            blocks[at] = standardised(np.column_stack([feature.values[rows] for feature in features]))
    return blocks


def _screened_out(
    numbers: Mapping[int, Array],
    p_values: Mapping[int, float],
    missing: Sequence[float],
    settings: SelectionSettings,
) -> dict[int, str]:
    """The inputs that fail a screen, each with the reason."""
    rejected = {at: "unrelated to the target" for at, p in p_values.items() if p > settings.p_value}
    for at, share in enumerate(missing):
        if share > settings.missing:
            rejected[at] = f"{formatting.percent(share, 0)} missing"
    varying = {at: values for at, values in numbers.items() if at not in rejected and values.any()}
    for at, factor in collinear(varying, settings.most_inflation, p_values):
        is_copy = factor > EXACT_COPY
        rejected[at] = "a copy of other inputs" if is_copy else f"too like other inputs, VIF {factor:,.0f}"
    return rejected


def _fitness(
    task: Task, blocks: Mapping[int, Array], settings: SelectionSettings
) -> Callable[[Subset], float]:
    from fuzzyshell.selection.fitness import by_forest, by_rules  # scikit-learn is slow to import

    return by_rules(task, settings.inducer) if settings.inducer else by_forest(blocks, task.cases, task.seed)


class _PartOfBudget(Budget):
    """A share of another budget, which also ends when that one is interrupted."""

    def __init__(self, whole: Budget, share: float) -> None:
        super().__init__(whole.left * share, whole.report)
        self._whole = whole

    @property
    def is_up(self) -> bool:
        return super().is_up or self._whole.is_up


def with_chosen_inputs(task: Task, settings: SelectionSettings) -> tuple[Task, str]:
    """The task with only the chosen inputs, and a note that says which they are."""
    choice = choose(replace(task, budget=_PartOfBudget(task.budget, SHARE_OF_TIME)), settings)
    if not choice.positions:
        raise DataError("Selection found no column that is related to the target. Try without --select.")
    kept = [verdict.column for verdict in choice.verdicts if verdict.chosen]
    inputs = plural(len(task.inputs), "input")
    note = f"Selection by {settings.method} kept {len(kept)} of {inputs}: {listed(kept)}."
    return task.narrowed(sorted(choice.positions)), note
