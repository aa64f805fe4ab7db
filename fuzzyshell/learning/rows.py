"""The rows of one run of `learn`: the usable ones, the test rows among them, and the unread columns."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from fuzzyshell.datasets import provenance
from fuzzyshell.datasets.cases import Cases, account, on_scale, outcome_range, read_cases, usable_rows
from fuzzyshell.datasets.classes import target_for
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.hashing import RowHashes
from fuzzyshell.datasets.sampling import for_fitting, spent_columns
from fuzzyshell.learning.revision.spare_columns import SpareColumns, spare_columns
from fuzzyshell.model import Output
from fuzzyshell.prose import plural
from fuzzyshell.records import find_columns
from fuzzyshell.records.types import ColumnLike
from fuzzyshell.rulebase import RuleBase

# The least that validation can work with, among the training rows.
FEWEST_ROWS, FEWEST_GROUPS, FEWEST_OF_EACH_OUTCOME = 15, 3, 2
# Equal inputs are copies if there are many different ones, many repeat, and their targets hardly differ.
FEWEST_ORIGINALS, MOST_ORIGINAL, MIXED = 100, 0.8, 0.01


class Rows:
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
        self._rules, self._data, self._output, self._roles = rules, data, output, (group, weight)
        self.positions = data.positions
        self._target = wanted = target_for(output, data, target)
        cases, self.unused = for_fitting(data, *read_cases(rules, data, wanted, output, group, weight))
        self.cases, self._hashes = cases, RowHashes(data, cases.rows)
        inputs = [data.headers[place] for place in find_columns(rules.model.inputs, data.headers)]
        self._columns = self._hashes.telling_columns(inputs, wanted.headers)
        if data.is_test is None:
            earlier, columns = provenance.overlap(rules.text, data, cases), self._columns
            self.division = provenance.divided(earlier, self._hashes, cases, columns, group, holdout, seed)
        else:
            self.division = provenance.divided_as_given(rules.text, data, cases, data.is_test[cases.rows])
        is_test = self.division.is_test
        self.parts = {"training": cases[~is_test]}
        if is_test.any():
            self.parts["test"] = cases[is_test]
        _require_enough(rules, output, self.parts["training"], self.unused)

    def record(self) -> provenance.Record:
        """What the tuned file keeps, to know these rows again."""
        return provenance.record_of(self._hashes, self._columns, self.division)

    @cached_property
    def spare(self) -> SpareColumns:
        roles = [self._data.header(name) for name in self._roles if isinstance(name, str)]
        roles += spent_columns(self._data, self._target.headers)
        return spare_columns(
            self._rules.model,
            self._data,
            self.parts["training"],
            self.cases.rows,
            self._target.headers,
            roles,
        )

    def for_revised(self, revised: RuleBase, cases: Cases) -> Cases:
        """Some of the rows, with a column for each input that a revision has added after the file's own."""
        if not (added := revised.inputs[len(cases.columns) :]):
            return cases
        spare = dict(zip((each.name for each in self.spare.inputs), self.spare.columns, strict=True))
        return replace(cases, columns=[*cases.columns, *(spare[name][cases.rows] for name in added)])

    def with_unanswered(self) -> Cases:
        """The training rows, and those that would be among them if a rule fired for them."""
        training, split = self.parts["training"], self.division.split
        if not self.unused or ("test" in self.parts and split is None):
            return training
        cases, _ = usable_rows(self._data, self._target, *self._roles)
        columns = [column[cases.rows] for column in self._data.encode(self._rules.model.inputs).columns]
        (is_refused,) = self._rules.engine.view(lambda circuit: [circuit.refused]).many(columns, len(cases))
        is_unanswered = ~is_refused & ~np.isin(cases.rows, self.cases.rows)
        if not is_unanswered.any():
            return training
        if split and "test" in self.parts:
            is_unanswered &= ~split.test_rows(RowHashes(self._data, cases.rows), cases.target)
        cases = replace(cases, columns=columns)[is_unanswered | np.isin(cases.rows, training.rows)]
        return on_scale(cases, self._output, self._target.name)


def _require_enough(rules: RuleBase, output: Output, cases: Cases, unused: dict[str, int]) -> None:
    """Rows that get the default do not count, since it does not depend on any number that is tuned."""
    cases = cases[~cases.scored(rules)[output.name].defaulted]
    if len(cases) < FEWEST_ROWS:
        shortage = f"That leaves {plural(len(cases), 'row')} to train on, and it takes {FEWEST_ROWS} or more."
        raise DataError(f"{shortage} {account(unused)}".strip())
    if cases.groups is not None and (count := len(np.unique(cases.groups))) < FEWEST_GROUPS:
        raise DataError(
            f"The training rows fall in too few groups: {count}, where validation needs {FEWEST_GROUPS}."
        )
    if cases.is_binary:
        rarer = min(int(np.sum(cases.target == end)) for end in outcome_range(output))
        if rarer < FEWEST_OF_EACH_OUTCOME:
            raise DataError(f"The rarer outcome is in {rarer} of the training rows. That is too few.")


def with_repeats_grouped(cases: Cases) -> Cases:
    """The same rows. If they are copies of far fewer, as after a careless join, each original is a group."""
    if cases.groups is not None or not cases.columns:
        return cases
    keys = np.random.default_rng(0).normal(size=len(cases.columns)) @ np.nan_to_num(cases.columns, nan=np.pi)
    distinct, groups = np.unique(keys, return_inverse=True)
    if not FEWEST_ORIGINALS <= len(distinct) <= MOST_ORIGINAL * len(cases):
        return cases
    with_targets = len(np.unique(groups + 1j * cases.target))
    return replace(cases, groups=groups) if with_targets - len(distinct) <= MIXED * len(distinct) else cases
