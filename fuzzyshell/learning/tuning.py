"""`learn`: tunes a rule base on data, and measures the written file before and after."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from fuzzyshell.budget import Budget, Progress
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.identifiers import repeated_identifier
from fuzzyshell.datasets.odds import Odds
from fuzzyshell.datasets.sampling import read_sample
from fuzzyshell.differences.changes import differences
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation.chances import Link, link_to_fit
from fuzzyshell.evaluation.evaluating import TITLES
from fuzzyshell.evaluation.fitted import Fitted
from fuzzyshell.feeds import FeedLike
from fuzzyshell.formatting import percent
from fuzzyshell.learning.changes import NumberChange, with_changes
from fuzzyshell.learning.coverage import check_coverage, with_coverage
from fuzzyshell.learning.directions import DirectionCheck
from fuzzyshell.learning.examining import Examiner
from fuzzyshell.learning.fitting import Training
from fuzzyshell.learning.notes import (
    closing_comment,
    on_revisions,
    on_the_search,
)
from fuzzyshell.learning.optimisers import METHODS, one_thread
from fuzzyshell.learning.promises import BrokenPromises, Promises
from fuzzyshell.learning.revision.advice import Advice, Adviser
from fuzzyshell.learning.revision.suggestions import Suggestion
from fuzzyshell.learning.rows import Rows, with_repeats_grouped
from fuzzyshell.learning.tuner import tune
from fuzzyshell.learning.validation import Schedule, Stage
from fuzzyshell.model import Rule
from fuzzyshell.records.types import ColumnLike, DataLike
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase

SEARCH_SHARE = 0.6  # of a time limit, for the suggestions that are to be applied
ADVICE_SECONDS = 30  # for those that are only shown, unless a limit is given

Revise = bool | Callable[[Suggestion], bool] | list[Suggestion]


@dataclass(eq=False, repr=False, kw_only=True)
class Learned(Fitted):
    """The result of `learn`: the tuned `rulebase`, what changed, and its figures `before` and `after`."""

    original: RuleBase  # as it was given
    link: Link  # for a yes or no: how the output stands for its probability
    history: list[Stage]  # the learning curve
    strength: float | None  # of the prior, where validation chose to move all the numbers
    number_changes: list[NumberChange]  # with their evidence, by what each gains
    applied: list[Suggestion]
    idle: list[Rule]  # that fire for no training row, and so stay as written
    promises: dict[str, str]  # each `require` line, and its status in the tuned file
    band_changes: dict[str, int]  # for each output with bands: how many of the rows used get another band
    is_better_on_test: bool | None  # by the loss that was fitted; None without test rows
    adviser: Adviser
    examiner: Examiner
    _start: RuleBase  # the given rules with the revisions, before any number changed
    file_notes: list[str]  # those of the notes that depend on the numbers

    def with_only(self, changes: Collection[NumberChange]) -> Learned:
        """The result with only these of the `number_changes`, measured again on the same rows.

        Nothing is fitted again, so the guarantees of `learn` may not hold, and an interval from `coverage`
        is left out. `broken_promises` tells what the new file breaks.
        """
        kept = [each for each in self.number_changes if each in changes]
        if len(kept) == len(self.number_changes):
            return self
        found = self.examiner.examine(with_changes(self._start, self.rulebase, kept))
        notes = [*found.file_notes, *(each for each in self.notes if each not in self.file_notes)]
        return replace(self, **found._asdict(), number_changes=kept, notes=notes)

    @property
    def broken_promises(self) -> BrokenPromises:
        """What the given rules keep, and the new file does not. Only `with_only` can break anything."""
        return self.adviser.promises.broken_by(self.rulebase)

    @property
    def advice(self) -> Advice:
        """The suggestions, with notes on what was not searched. The search runs on first use."""
        return self.adviser.advice

    @property
    def suggestions(self) -> list[Suggestion]:
        """What numbers cannot mend in the given rules, the best first."""
        return self.advice.suggestions

    @property
    def remaining(self) -> list[Suggestion]:
        """The suggestions that the tuned file does not follow."""
        return [
            each for each in self.suggestions if each not in self.applied and not each.is_in(self.rulebase)
        ]

    @property
    def pruned(self) -> list[Rule]:
        """The rules that were removed."""
        revisions = (each.revision for each in self.applied if each.revision)
        return [each.old for each in revisions if each.old and not each.new]

    @property
    def improved(self) -> bool:
        """Whether the tuned file differs from the given one."""
        return self.rulebase.text != self.original.text

    @cached_property
    def changes(self) -> list[str]:
        """Each change to the file, in words: any revisions, and then new numbers by what each gains."""
        places = {each.words: place for place, each in enumerate(self.number_changes)}
        found = [each.words for each in differences(self.original.model, self.rulebase.model)]
        return sorted(found, key=lambda words: places.get(words, -1))

    @property
    def odds(self) -> Odds | None:
        """What the scores stand for, where a yes or no was fitted to a scale of points."""
        return self.link.odds

    @property
    def loss_title(self) -> str:
        """The name of the loss that was fitted, which `history` shows."""
        output = self.link.fitted_output
        return TITLES["log_loss" if self.odds or output.probability or output.categories else "rmse"]

    @property
    def band_summary(self) -> str:
        """`band_changes` in words."""
        if not self.band_changes:
            return "No row changes band, since the file has no bands."
        rows, lines = sum(each.rows for each in self.before.values()), []
        for name, count in self.band_changes.items():
            verb = "changes" if count == 1 else "change"
            lines.append(f"{count:,} of {rows:,} rows ({percent(count / rows)}) {verb} band for {name}.")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """What `fuzzyshell learn --format json` prints."""
        from fuzzyshell.schemas import LearnedJson

        return LearnedJson.of(
            self,
            rows={part: each.rows for part, each in self.after.items()},
            before={part: each.figures for part, each in self.before.items()},
            after={part: each.figures for part, each in self.after.items()},
            better_on_test=self.is_better_on_test,
            loss=self.loss_title,
            idle=[rule.title for rule in self.idle],
            pruned=[rule.title for rule in self.pruned],
            number_changes=[each.to_dict() for each in self.number_changes],
            applied=[each.to_dict() for each in self.applied],
            suggestions=[each.to_dict() for each in self.suggestions],
            notes=[*self.notes, *self.advice.notes],
        )


def learn(
    rules: RulesLike,
    data: DataLike | Data,
    target: ColumnLike,
    *,
    output: str | None = None,
    holdout: float = 0.2,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    feed: FeedLike | None = None,
    where: str | None = None,
    test: DataLike | None = None,
    test_where: str | None = None,
    seed: int = 0,
    method: str = "newton",
    epochs: int | None = None,
    seconds: float | None = None,
    linear: bool = False,
    prune: bool = False,
    revise: Revise = False,
    coverage: float | None = None,
    progress: Progress | None = None,
    on_stage: Callable[[Stage], object] | None = None,
) -> Learned:
    """Changes the numbers of a rule base that the data contradicts, and suggests what numbers cannot mend.

    Args:
        rules: A rule base, or the path of its file.
        data: A table, or the path of a data file.
        target: What the output should match: a column, such as "rating" or "denied=0", or its values.
            A yes belongs to the high end of the output. For a category, the values are its categories.
        output: The name of the output. By default it is the last one.
        holdout: The share of the rows that are test rows. They decide nothing.
        group: A column that marks rows that belong together, and so stay on one side of every split.
        weight: A column of sample weights.
        feed: A feed, or the path of its file, that makes inputs and other columns from those of the data.
        where: A condition, such as "year >= 2015 and purpose is not car". Only its rows are used.
        test: A table, or the path of a data file, whose rows are the test, in place of the holdout.
        test_where: A condition that picks the test rows from the data instead.
        seed: For the splits. The same seed gives the same file, unless the time runs out.
        method: "newton" (Levenberg-Marquardt), "hybrid" (Jang's ANFIS rule) or "gradient" (Adam).
        epochs: The most steps for each fold.
        seconds: A time limit, after which the best numbers so far are written.
        linear: Lets a constant conclusion grow a slope for each number that its rule tests.
        prune: Removes the rules that do nothing, or harm.
        revise: Applies the suggestions. A function is asked about each, and says whether to apply it.
            A list holds those to apply, from an earlier run on the same rules and data.
        coverage: The share of new rows whose target the output's interval is to hold, such as 0.8.
        progress: Is called with the share of the work that is done, from 0 to 1.
        on_stage: Is called with each new point of the learning curve.
    """
    _check_options(method, holdout, seed, epochs)
    budget, rules = Budget(seconds, progress), as_rulebase(rules)
    asked = rules.model.chosen_output(output)
    table = read_sample(data, rules.model.inputs, feed, where, test, test_where)
    target_text = target if isinstance(target, str) else None
    rows = Rows(rules, table, target, asked, group, weight, holdout, seed)
    link = link_to_fit(rules, asked, rows.parts["training"], was_named=output is not None)
    fitted, cases = (
        link.fitted_output,
        link.cases_to_fit(with_repeats_grouped(rows.parts["training"])).reweighted(),
    )
    if coverage is not None:
        check_coverage(coverage, fitted, cases)
    if linear and fitted.categories:
        raise UsageError(f"{fitted.name} is a category, so it has no slopes to grow. Leave out --linear.")
    directions = DirectionCheck(rules, link, cases, target_text)
    notes = [*rows.cases.notes, *link.fitting_notes, *directions.check_target()]

    promises, schedule = Promises(rules), Schedule(METHODS[method], budget, epochs, on_stage)
    adviser = Adviser(rules, rows, link, promises, seed, SEARCH_SHARE * budget.left, prune and bool(revise))
    wanted = _wanted(adviser, revise, prune, budget)
    with one_thread():
        result = tune(rules, Training(fitted, cases, promises, schedule, seed), rows, wanted, linear)
        tuned, cases = result.rulebase, rows.for_revised(result.rulebase, cases)
        if coverage is not None:
            tuned = with_coverage(tuned, fitted.name, cases, coverage, result.fit.refit, seed)
    adviser.seconds = ADVICE_SECONDS if seconds is None else budget.left

    comment = partial(closing_comment, table.name, target_text, group=group, weight=weight)
    examiner = Examiner(rules, asked, rows, link, cases, promises, directions, comment)
    found = examiner.examine(tuned, is_fitted=result.rulebase is not rules)
    notes += found.file_notes
    notes += on_the_search(result.fit, budget.ran_out, result.rulebase.text != rules.text)
    notes += on_revisions(wanted, result.applied)
    learned = Learned(
        **found._asdict(),
        output=asked.name,
        test_rows=table.positions[rows.cases.rows[rows.division.is_test]],
        unused=rows.unused,
        notes=[*notes, *rows.division.notes, *repeated_identifier(table, rows.cases, rules.model.inputs)],
        original=rules,
        link=link,
        history=schedule.history,
        strength=result.fit.strength,
        number_changes=result.changes,
        applied=result.applied,
        idle=result.idle,
        adviser=adviser,
        examiner=examiner,
        _start=result.start,
    )
    budget.report(1)
    return learned


def _check_options(method: str, holdout: float, seed: int, epochs: int | None) -> None:
    if method not in METHODS:
        raise UsageError(f"There is no method '{method}'. Choose one of {', '.join(METHODS)}.")
    if not 0 <= holdout < 1:
        raise UsageError("The holdout is a fraction below 1, such as 0.2.")
    if seed < 0:
        raise UsageError("The seed is a whole number from 0 up.")
    if epochs is not None and epochs < 1:
        raise UsageError("Ask for at least 1 epoch.")


def _wanted(adviser: Adviser, revise: Revise, prune: bool, budget: Budget) -> list[Suggestion]:
    """The suggestions to apply. A category's cells are tuned as numbers are, without `revise`."""
    if isinstance(revise, list):
        return [each for each in revise if each.can_apply]
    found = adviser.advice.suggestions if revise else replace(adviser, prune=True).removals() if prune else []
    if not revise and adviser.link.fitted_output.categories:
        found = [*(each for each in adviser.advice.suggestions if each.is_for_cell), *found]
    with budget.paused():  # a person may be answering
        return [each for each in found if each.can_apply and (not callable(revise) or revise(each))]
