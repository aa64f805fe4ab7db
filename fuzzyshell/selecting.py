"""`select`: chooses inputs on the training rows, and measures the choice on the test rows.

It stands above both `selection` and `induction`, because it can judge inputs by inducing rules on them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fuzzyshell.budget import Budget, Progress
from fuzzyshell.datasets.codes import CodesLike
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.preparing import prepare
from fuzzyshell.datasets.sampling import read_sample
from fuzzyshell.datasets.targets import TargetLike
from fuzzyshell.datasets.task import Task
from fuzzyshell.errors import UsageError
from fuzzyshell.feeds import FeedLike
from fuzzyshell.induction.methods import method_named
from fuzzyshell.model import Model
from fuzzyshell.records.types import ColumnLike, DataLike, Names
from fuzzyshell.selection.choosing import SelectionSettings, choose
from fuzzyshell.selection.selected import Selected

GRID_INPUTS = 4  # the most by default when a grid judges them, since its rules double with each input


def select(
    data: DataLike | Data,
    target: TargetLike,
    *,
    method: str = "stepwise",
    most: int | None = None,
    missing: float = SelectionSettings.missing,
    p_value: float = SelectionSettings.p_value,
    inflation: float | None = None,
    fitness: str = "forest",
    steps: int = SelectionSettings.steps,
    patience: int = SelectionSettings.patience,
    inputs: Names = (),
    ignore: Names = (),
    categories: Names = (),
    codes: CodesLike = (),
    protected: bool = False,
    holdout: float = 0.2,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    feed: FeedLike | None = None,
    where: str | None = None,
    test: DataLike | None = None,
    test_where: str | None = None,
    seed: int = 0,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> Selected:
    """Chooses the columns that are worth using as inputs.

    Every method starts with three screens: missing values, analysis of variance, and variance inflation.
    `data`, `target` and the arguments from `inputs` on are those of `induce`. With the same values,
    `induce` has the same test rows.

    Args:
        method: "stepwise" (forward stepwise regression), "anneal" (simulated annealing), or "screen"
            (only the screens).
        most: The most columns to choose.
        missing: The largest share of missing values that a column may have.
        p_value: The significance level for the analysis of variance, and for entry into the regression.
        inflation: The largest variance inflation factor. By default 10, and no limit for annealing.
        fitness: For annealing, the model that judges a set of columns: "forest", or a method of `induce`.
        steps: For annealing, the number of sets to try.
        patience: For annealing, the number of steps without gain before it returns to the best set.
    """
    budget, inducer = Budget(seconds, progress), _inducer(fitness)
    if inducer and method != "anneal":
        raise UsageError("Only annealing has a fitness. Add --method anneal.")
    if fitness == "grid" and most is None:
        most = GRID_INPUTS
    settings = SelectionSettings(method, most, missing, p_value, inflation, inducer, steps, patience)
    data = read_sample(data, (), feed, where, test, test_where)
    prepared = prepare(
        data, target, inputs=inputs, ignore=ignore, categories=categories, codes=codes,
        protected=protected, lenient=True, holdout=holdout, group=group, weight=weight, seed=seed,
    )  # fmt: skip
    prepared = replace(prepared, task=replace(prepared.task, budget=budget))
    with budget.catching_interrupts():
        choice = choose(prepared.task, settings)
    notes = [*prepared.notes, *prepared.division.notes]
    if budget.interrupted or budget.ran_out:
        cause = "Interrupted" if budget.interrupted else "Time ran out"
        notes.append(f"{cause}: this is the best choice so far.")
    budget.finish()
    return Selected(choice, prepared, notes)


def _inducer(fitness: str) -> Callable[[Task], Model] | None:
    if fitness == "forest":
        return None
    fit = method_named(fitness, {})
    return lambda task: fit(task).model
