"""`learn`: tunes a rule base on data, and measures the written file before and after."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from fuzzyshell.budget import Budget, Progress
from fuzzyshell.datasets import provenance
from fuzzyshell.datasets.cases import Cases, account, outcome_range, read_cases
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.hashing import RowHashes
from fuzzyshell.datasets.identifiers import repeated_identifier
from fuzzyshell.datasets.odds import Odds
from fuzzyshell.datasets.targets import read_target
from fuzzyshell.differences.changes import differences
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation.chances import Link, link_to_fit
from fuzzyshell.evaluation.evaluating import TITLES, Evaluation
from fuzzyshell.evaluation.fitted import Fitted
from fuzzyshell.formatting import percent
from fuzzyshell.language import phrase
from fuzzyshell.learning.directions import DirectionCheck
from fuzzyshell.learning.fitting import Training
from fuzzyshell.learning.losses import mean_losses
from fuzzyshell.learning.notes import closing_comment, on_other_outputs, on_the_search, on_the_test
from fuzzyshell.learning.optimisers import METHODS
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.tuner import RuleBaseTuner
from fuzzyshell.learning.validation import Schedule, Stage
from fuzzyshell.model import Output, Rule
from fuzzyshell.records import find_columns
from fuzzyshell.records.types import ColumnLike, DataLike
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase

# The least that validation can work with, among the training rows.
FEWEST_ROWS, FEWEST_GROUPS, FEWEST_OF_EACH_OUTCOME = 15, 3, 2
_BLAS = ThreadpoolController()


@dataclass(eq=False, repr=False, kw_only=True)
class Learned(Fitted):
    """The result of `learn`: the tuned `rulebase`, what changed, and its figures `before` and `after`."""

    original: RuleBase  # as it was given
    link: Link  # for a yes or no: how the output stands for its probability
    history: list[Stage]  # the learning curve
    strength: float | None  # of the prior, as chosen by validation
    idle: list[Rule]  # that fire for no training row, and so stay as written
    pruned: list[Rule]
    promises: dict[str, str]  # each `require` line, and its status in the tuned file
    band_changes: dict[str, int]  # for each output with bands: how many of the rows used get another band
    is_better_on_test: bool | None  # by the loss that was fitted; None without test rows

    @property
    def improved(self) -> bool:
        """Whether the tuned file differs from the given one."""
        return self.rulebase.text != self.original.text

    @cached_property
    def changes(self) -> list[str]:
        """Each change to the file, in words."""
        return [each.words for each in differences(self.original.model, self.rulebase.model)]

    @property
    def odds(self) -> Odds | None:
        """What the scores stand for, where a yes or no was fitted to a scale of points."""
        return self.link.odds

    @property
    def loss_title(self) -> str:
        """The name of the loss that was fitted, which `history` shows."""
        return TITLES["log_loss" if self.odds or self.link.fitted_output.probability else "rmse"]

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
    seed: int = 0,
    method: str = "newton",
    epochs: int | None = None,
    seconds: float | None = None,
    linear: bool = False,
    prune: bool = False,
    progress: Progress | None = None,
    on_stage: Callable[[Stage], object] | None = None,
) -> Learned:
    """Tunes the numbers of a rule base on data. If the data cannot improve them, they stay as written.

    Args:
        rules: A rule base, or the path of its file.
        data: A table, or the path of a data file.
        target: What the output should match: a column, such as "rating" or "denied=0", or its values.
            A yes belongs to the high end of the output.
        output: The name of the output. By default it is the last one.
        holdout: The share of the rows that are test rows. They decide nothing.
        group: A column that marks rows that belong together, and so stay on one side of every split.
        weight: A column of sample weights.
        seed: For the splits. The same seed gives the same file, unless the time runs out.
        method: "newton" (Levenberg-Marquardt), "hybrid" (Jang's ANFIS rule) or "gradient" (Adam).
        epochs: The most steps for each fold.
        seconds: A time limit, after which the best numbers so far are written.
        linear: Lets a constant conclusion grow a slope for each number that its rule tests.
        prune: Removes the rules that the data can do without.
        progress: Is called with the share of the work that is done, from 0 to 1.
        on_stage: Is called with each new point of the learning curve.
    """
    _check_options(method, holdout, seed, epochs)
    budget, rules = Budget(seconds, progress), as_rulebase(rules)
    table, asked = Data.of(data, rules.model.inputs), rules.model.chosen_output(output)
    target_text = target if isinstance(target, str) else None
    rows = _Rows(rules, table, target, asked, group, weight, holdout, seed)
    link = link_to_fit(rules, asked, rows.parts["training"], was_named=output is not None)
    fitted, cases = link.fitted_output, link.cases_to_fit(rows.parts["training"]).reweighted()
    directions = DirectionCheck(rules, link, cases, target_text)
    notes = [*link.fitting_notes, *directions.check_target()]

    promises, schedule = Promises(rules), Schedule(METHODS[method], budget, epochs, on_stage)
    tuner = RuleBaseTuner(rules, Training(fitted, cases, promises, schedule, seed), linear)
    # One thread: the matrices are small, and the same seed must give the same file on any machine.
    with _BLAS.limit(limits=1):
        found = tuner.tune()
        pruned = []
    tuned = found.rulebase or rules

    # Measured as `evaluate` would, but with what the points meant on the training rows.
    parts = {part: replace(each, odds=link.odds) for part, each in rows.parts.items()}
    before = {part: Evaluation(rules, asked, each, rows.unused) for part, each in parts.items()}
    after = {part: Evaluation(tuned, asked, each, rows.unused) for part, each in parts.items()}
    is_better = _is_better(tuned, rules, link, parts["test"]) if "test" in parts else None
    if is_changed := tuned.text != rules.text:
        notes += directions.check_fit(tuned)
        notes += on_other_outputs(rules, tuned, fitted, cases)
        if is_better is not None:
            notes += on_the_test(before["test"], after["test"], is_better)
        comment = closing_comment(table.name, target_text, before, after)
        records = [*provenance.records(rules.text), rows.record()]
        tuned = tuned.with_text(provenance.with_records(tuned.text, records, comment))
    notes += on_the_search(found, budget.ran_out, is_changed)
    learned = Learned(
        rulebase=tuned,
        output=asked.name,
        before=before,
        after=after,
        test_rows=rows.cases.rows[rows.division.is_test],
        unused=rows.unused,
        notes=[*notes, *rows.division.notes, *repeated_identifier(table, rows.cases)],
        original=rules,
        link=link,
        history=schedule.history,
        strength=found.strength,
        idle=tuner.idle,
        pruned=pruned,
        promises={phrase(verdict.requirement): verdict.status for verdict in promises.verdicts(tuned)},
        band_changes=_band_changes(rules, tuned, rows.cases),
        is_better_on_test=is_better,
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


class _Rows:
    """The usable rows of the data, and their `parts`: the "training" rows, and the "test" rows if any."""

    def __init__(
        self,
        rules: RuleBase,
        data: Data,
        target: ColumnLike,
        output: Output,
        group: ColumnLike | None,
        weight: ColumnLike | None,
        holdout: float,
        seed: int,
    ) -> None:
        wanted = read_target(data, target)
        cases, self.unused = read_cases(rules, data, wanted, output, group, weight)
        self.cases, self._hashes = cases, RowHashes(data, cases.rows)
        inputs = [data.headers[place] for place in find_columns(rules.model.inputs, data.headers)]
        self._columns = self._hashes.telling_columns(inputs, wanted.headers)
        earlier = provenance.overlap(rules.text, data, cases)
        self.division = provenance.divided(earlier, self._hashes, cases, self._columns, group, holdout, seed)
        is_test = self.division.is_test
        self.parts = {"training": cases[~is_test]}
        if is_test.any():
            self.parts["test"] = cases[is_test]
        _require_enough(rules, output, self.parts["training"], self.unused)

    def record(self) -> provenance.Record:
        """What the tuned file keeps, to know these rows again."""
        return provenance.record_of(self._hashes, self._columns, self.division)


def _require_enough(rules: RuleBase, output: Output, cases: Cases, unused: dict[str, int]) -> None:
    """Rows that get the default do not count, since it does not depend on any number that is tuned."""
    cases = cases[~cases.scored(rules)[output.name].defaulted]
    if len(cases) < FEWEST_ROWS:
        shortage = f"Only {len(cases)} rows are left to train on, and at least {FEWEST_ROWS} are needed."
        raise DataError(f"{shortage} {account(unused)}".strip())
    if cases.groups is not None and (count := len(np.unique(cases.groups))) < FEWEST_GROUPS:
        raise DataError(
            f"The training rows fall in too few groups: {count}, where validation needs {FEWEST_GROUPS}."
        )
    if cases.is_binary:
        rarer = min(int(np.sum(cases.target == end)) for end in outcome_range(output))
        if rarer < FEWEST_OF_EACH_OUTCOME:
            raise DataError(f"The rarer outcome is in {rarer} of the training rows. That is too few.")


def _is_better(tuned: RuleBase, rules: RuleBase, link: Link, test: Cases) -> bool:
    output, cases = link.fitted_output, link.cases_to_fit(test)
    return mean_losses(tuned, output, cases).fitted < mean_losses(rules, output, cases).fitted


def _band_changes(rules: RuleBase, tuned: RuleBase, cases: Cases) -> dict[str, int]:
    """How many rows change band, for each output. The policies count, since they decide the band."""
    if not (banded := [output.name for output in rules.model.outputs if output.bands]):
        return {}
    before, after = map(cases.scored, (rules, tuned))
    return {name: int(np.sum(before[name].band_index != after[name].band_index)) for name in banded}
