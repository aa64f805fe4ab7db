"""`induce`: from a table and a target to a written rule base, by any of the methods."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from fuzzyshell.budget import Budget, Progress
from fuzzyshell.datasets.cases import account, refusals
from fuzzyshell.datasets.codes import CodesLike
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.dictionary import DictionaryLike
from fuzzyshell.datasets.ordering import is_scale, places
from fuzzyshell.datasets.preparing import Prepared, headers_named, prepare
from fuzzyshell.datasets.provenance import with_records
from fuzzyshell.datasets.sampling import read_sample
from fuzzyshell.datasets.targets import TargetLike
from fuzzyshell.datasets.task import Task
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation.evaluating import Evaluation
from fuzzyshell.evaluation.fitted import Fitted
from fuzzyshell.feeds import FeedLike
from fuzzyshell.induction.draft import written
from fuzzyshell.induction.methods import MONOTONIC_METHODS, MethodOptions, method_named
from fuzzyshell.induction.points import PointsLike, read_scale, with_scale
from fuzzyshell.prose import listed, plural, quoted
from fuzzyshell.records.types import ColumnLike, DataLike, Names
from fuzzyshell.rulebase import RuleBase


@dataclass(eq=False, repr=False, kw_only=True)
class Induced(Fitted):
    """What `induce` returns: the new `rulebase`, its figures in `training` and `test`, and `notes`."""

    interrupted: bool  # whether Ctrl-C ended the search early
    prepared: Prepared  # the rows and the inputs, as the method was given them

    def to_dict(self) -> dict[str, Any]:
        """What `fuzzyshell induce --format json` prints."""
        from fuzzyshell.schemas import InducedJson

        return InducedJson.of(
            self,
            inputs=self.rulebase.inputs,
            rules=len(self.rulebase.rules),
            train=self.training.to_dict(),
            test=self.test and self.test.to_dict(),
        )


def induce(
    data: DataLike | Data,
    target: TargetLike,
    *,
    method: str = "scorecard",
    rules: int | None = None,
    inputs: Names = (),
    ignore: Names = (),
    categories: Names = (),
    codes: CodesLike = (),
    dictionary: DictionaryLike | None = None,
    protected: bool = False,
    lenient: bool = False,
    higher_is: str | None = None,
    points: PointsLike | None = None,
    rises: Names = (),
    falls: Names = (),
    select: str | None = None,
    most_inputs: int | None = None,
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
    **options: Unpack[MethodOptions],
) -> Induced:
    """Writes a rule base that predicts the target from the other columns of the data.

    Args:
        data: A table, or the path of a data file.
        target: A column; "column=value" for the chance of that value; or one value for each row.
        method: "scorecard", "cluster", "grid" or "evolve".
        rules: The most rules to write. Each method has its own default.
        inputs: The columns to use. By default, all that are suitable.
        ignore: Columns to leave out.
        categories: Columns whose numbers are codes, with no order.
        codes: Numbers that are special codes, in place of those that would be recognized: {"months": [-7]},
            "months=-7,-8", "months=none", or for every column [-9] or "none".
        dictionary: What the columns mean: a table or its path, or a mapping from columns to labels.
        protected: Whether to use columns such as race, sex or religion.
        lenient: Whether the rules score any record, and not only those like the training rows.
        higher_is: "better" or "worse": what a higher output is for the applicant. By default it is guessed.
        points: A scale that also gives the probability as a credit score: (600, 50, 20), or
            "600 at odds 50, doubling every 20".
        rises: Columns with which the output may only rise. For the scorecard method.
        falls: Columns with which the output may only fall. For the scorecard method.
        select: How to choose among the inputs first: "stepwise", "anneal" or "screen".
        most_inputs: The most inputs that selection may keep. Without `select`, it is stepwise.
        holdout: The share of the rows that is kept for the test.
        group: A column that marks rows which belong together. No group is both trained and tested on.
        weight: A column of sample weights.
        feed: A feed, or the path of its file, that makes inputs and other columns from those of the data.
        where: A condition, such as "year >= 2015 and purpose is not car". Only its rows are used.
        test: A table, or the path of a data file, whose rows are the test, in place of the holdout.
        test_where: A condition that picks the test rows from the data instead.
        seed: The same data and seed give the same rule base.
        seconds: A time limit. When it ends, or at the first Ctrl-C, the best rules so far are written.
        progress: Is called with the share of the work that is done, from 0 to 1.

    Options of particular methods, with their defaults:
        conditions: The most conditions in a rule. For scorecard (3) and cluster (4).
        lets: Whether rules may read the ratio or the difference of two inputs. For scorecard (True).
        type2: Whether the terms are interval type-2. For cluster (False).
        terms: The number of terms for each input. For grid (2).
        depth: The greatest depth of an expression tree. For evolve (4).
        population: The number of programs in each generation. For evolve (100).
        generations: The number of generations. For evolve (150).
    """
    budget, fit = Budget(seconds, progress), method_named(method, options)
    if rules is not None and rules < 1:
        raise UsageError("Ask for at least 1 rule.")
    if (rises or falls) and method not in MONOTONIC_METHODS:
        raise UsageError(f"The {method} method cannot keep a direction. Use the scorecard method.")
    data = read_sample(data, (), feed, where, test, test_where)
    prepared = prepare(
        data, target, inputs=inputs, ignore=ignore, categories=categories, codes=codes,
        dictionary=dictionary, protected=protected, lenient=lenient, higher_is=higher_is,
        holdout=holdout, group=group, weight=weight, seed=seed,
        amounts=[str(header) for names in (rises, falls) for header in headers_named(data, names)],
    )  # fmt: skip
    scale = None if points is None else read_scale(points, prepared.task.output)
    directions = _directions(data, prepared.task, rises, falls)
    task = replace(prepared.task, rules=rules, directions=directions, budget=budget)
    notes = [*prepared.notes, *prepared.doubts]
    with budget.catching_interrupts():
        if select or most_inputs is not None:
            from fuzzyshell.selection.choosing import SelectionSettings, with_chosen_inputs

            task, note = with_chosen_inputs(task, SelectionSettings(select or "stepwise", most_inputs))
            notes.append(note)
        draft = fit(task)
    budget.finish()
    notes += draft.notes
    if budget.interrupted or budget.ran_out:
        cause = "Interrupted" if budget.interrupted else "Time ran out"
        notes.append(f"{cause}: these are the best rules so far.")

    source = f"{len(task.cases):,} rows" + (f" of {data.name}" if data.name else "")
    if fed := [each.name for each in draft.model.inputs if data.is_fed(each.column or each.name)]:
        notes.append(f"A feed made {listed(fed)}. To score data like this, give the same --feed.")
    origin = f"Induced from {source} by the {method} method, with seed {seed}."
    rulebase = written(with_scale(draft, scale) if scale else draft, task, [origin, *notes])
    record = prepared.record(rulebase.model.inputs, method)
    rulebase = rulebase.with_text(with_records(rulebase.text + "\n", [record]))
    evaluations, refused = _evaluations(rulebase, prepared)
    return Induced(
        rulebase=rulebase,
        output=task.output.name,
        before={},
        after=evaluations,
        test_rows=data.positions[prepared.test.rows],
        unused=prepared.unused,
        notes=[*refused, *notes, *prepared.division.notes],
        interrupted=budget.interrupted,
        prepared=prepared,
    )


def _evaluations(rulebase: RuleBase, prepared: Prepared) -> tuple[dict[str, Evaluation], list[str]]:
    """The figures on the training and test rows, and a note on any that the rules refuse."""
    output, evaluations, notes = rulebase.model.outputs[0], {}, []
    for part, task in (("training", prepared.task), ("test", prepared.test_task)):
        cases = task.cases_for(rulebase.model.inputs)
        if not len(cases):
            continue
        batch = cases.scored(rulebase)
        is_refused = np.isnan(batch[output.name].value)
        if is_refused.any():
            causes = account(refusals(batch, np.flatnonzero(is_refused)))
            notes.append(
                f"The rules refuse {plural(int(is_refused.sum()), f'{part} row')}, which the figures omit: "
                f"{causes} With --lenient, they score any record."
            )
        if not is_refused.all():
            evaluations[part] = Evaluation(rulebase, output, cases[~is_refused], prepared.unused)
    return evaluations, notes


def _directions(data: Data, task: Task, rises: Names, falls: Names) -> dict[str, bool]:
    """For each input that has a required direction, whether the output must rise with it."""
    inputs = {variable.column or variable.name: variable for variable in task.inputs}
    directions: dict[str, bool] = {}
    for names, direction in ((rises, True), (falls, False)):
        for header in headers_named(data, names):
            variable = inputs.get(str(header))
            if variable is None:
                raise UsageError(
                    f"{header} is not among the inputs, so the output cannot rise or fall with it."
                )
            if variable.categories and not variable.yes_no and not is_scale(variable.categories):
                raise UsageError(_lack_of_order(header, variable.categories))
            if directions.setdefault(variable.name, direction) != direction:
                raise UsageError(f"The output cannot both rise and fall with {header}.")
    return directions


def _lack_of_order(header: object, categories: Sequence[str]) -> str:
    on_scale = places(categories)
    if others := on_scale and [name for name in categories if name not in on_scale]:
        return (
            f"The output cannot rise or fall with {header}, because its order has no place for "
            f"{quoted(others)}. Make those cells empty."
        )
    return f"{header} holds categories, which have no order. The output cannot rise or fall with it."
