"""Preparing a table for `induce` and `select`: its usable rows, its test rows, its inputs and its output."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.datasets.cases import Cases, usable_rows
from fuzzyshell.datasets.codes import CodesLike, declared_codes
from fuzzyshell.datasets.column_types import infer_column_types
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.dictionary import ColumnEntry, DictionaryLike, read_dictionary
from fuzzyshell.datasets.hashing import RowHashes
from fuzzyshell.datasets.identifiers import repeated_identifier
from fuzzyshell.datasets.leakage import leakage_notes
from fuzzyshell.datasets.outputs import declare_output, with_direction
from fuzzyshell.datasets.provenance import Division, Record, record_of
from fuzzyshell.datasets.sampling import for_fitting, notes_on_spent, spent_columns
from fuzzyshell.datasets.splits import split_by_hash
from fuzzyshell.datasets.targets import TargetLike, read_target
from fuzzyshell.datasets.task import Task
from fuzzyshell.errors import UsageError
from fuzzyshell.model import Input
from fuzzyshell.prose import plural
from fuzzyshell.records.types import ColumnLike, Names

FEWEST_ROWS = 10  # to train on; fewer cannot even show a column's type and range


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table that is ready for modelling. The task holds the training rows, and `test` the others."""

    task: Task
    test: Cases
    notes: list[str]
    doubts: list[str]  # notes on the output, which matter only to a rule base
    unused: dict[str, int]  # how many rows were left out, for each reason
    hashes: RowHashes
    division: Division
    target_headers: tuple[Any, ...]

    @property
    def test_task(self) -> Task:
        """The task, with the test rows in place of the training rows."""
        return replace(self.task, cases=self.test)

    def record(self, inputs: Sequence[Input], method: str) -> Record:
        """Which rows were fitted. They are known by columns that the rules read, as later data has those."""
        headers = [variable.column or variable.name for variable in inputs]
        columns = self.hashes.telling_columns(headers, self.target_headers)
        return record_of(self.hashes, columns, self.division, method=method)


def prepare(
    data: Data,
    target: TargetLike,
    *,
    inputs: Names = (),
    ignore: Names = (),
    categories: Names = (),
    amounts: Names = (),
    codes: CodesLike = (),
    dictionary: DictionaryLike | None = None,
    protected: bool = False,
    lenient: bool = False,
    higher_is: str | None = None,
    holdout: float = 0.2,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    seed: int = 0,
) -> Prepared:
    """Sets the test rows aside, and declares the inputs and the output from the other rows.

    The arguments are those of `induce`. The numbers of the columns in `amounts` never code categories.
    """
    if not 0 <= holdout < 1:
        raise UsageError("The holdout must be a fraction from 0 to below 1, such as 0.2.")
    if seed < 0:
        raise UsageError("The seed must be a whole number, 0 or more.")
    wanted = read_target(data, target)
    cases, unused = for_fitting(data, *usable_rows(data, wanted, group, weight))

    hashes, is_test, split = RowHashes(data, cases.rows), np.zeros(len(cases), bool), None
    if data.is_test is not None:
        is_test = data.is_test[cases.rows]
    elif holdout and len(cases):
        # The split does not depend on the choice of inputs, so `select` and `induce` have the same one.
        plain = hashes.plain_columns([header for header in data.headers if header not in wanted.headers])
        columns = hashes.telling_columns(plain, wanted.headers)
        is_test, split = split_by_hash(hashes, cases, columns, group, holdout, seed)
    train, test = cases[~is_test], cases[np.flatnonzero(is_test)]
    _require_something_to_learn(wanted.name, train, len(test) if data.is_test is None else 0)

    roles = [name for name in (group, weight) if isinstance(name, str)]
    excluded = {*wanted.headers, *headers_named(data, roles), *headers_named(data, ignore)}
    candidates = [header for header in headers_named(data, inputs) or data.headers if header not in excluded]
    spent = {} if inputs else spent_columns(data, wanted.headers)
    spent = {header: reason for header, reason in spent.items() if header in candidates}
    candidates = [header for header in candidates if header not in spent]
    for header in candidates:
        data.require_made(header)
    entries = {} if dictionary is None else read_dictionary(dictionary, data.headers)
    found = infer_column_types(
        data,
        candidates,
        train.rows,
        cases=train,
        amounts=headers_named(data, amounts),
        codes=declared_codes(data, codes),
        dictionary=entries,
        lenient=lenient,
        protected=protected,
        insisted=bool(inputs),
        categories=headers_named(data, categories),
    )
    if not found.inputs:
        raise DataError(" ".join(["No column is left to predict from.", *found.notes]))
    train = replace(train, columns=[column[train.rows] for column in found.columns])
    test = replace(test, columns=[column[test.rows] for column in found.columns])
    output = declare_output(data, wanted, train, [variable.name for variable in found.inputs], entries)
    output, doubts = with_direction(output, train, higher_is)
    by_text = {str(header): entry for header, entry in entries.items()}
    by_input = {each.name: by_text.get(each.column or each.name, ColumnEntry()) for each in found.inputs}
    return Prepared(
        task=Task(
            found.inputs, train, output, codes=found.codes, entries=by_input, lenient=lenient, seed=seed
        ),
        test=test,
        notes=[*cases.notes, *notes_on_spent(spent), *found.notes, *leakage_notes(found.inputs, train)],
        doubts=doubts,
        unused=unused,
        hashes=hashes,
        division=Division(is_test, split, repeated_identifier(data, cases)),
        target_headers=wanted.headers,
    )


def headers_named(data: Data, names: Names) -> list[Any]:
    """The distinct headers that the names stand for. A comma parts two names, unless a header has it."""
    parts = []
    for name in [names] if isinstance(names, str) else names:
        if name in data.headers:
            parts.append(name)
        else:
            parts += [part.strip() for part in name.split(",") if part.strip()]
    return list(dict.fromkeys(map(data.header, parts)))


def _require_something_to_learn(target: str, train: Cases, test_rows: int) -> None:
    if len(train) < FEWEST_ROWS:
        message = f"Fitting needs at least {FEWEST_ROWS} rows to learn from, not {len(train)}."
        if len(train) + test_rows >= FEWEST_ROWS:
            message += f" --holdout 0 adds the {plural(test_rows, 'test row')}."
        raise DataError(message)
    if train.target.min() == train.target.max():
        value = formatting.exact(train.target[0] + 0)  # adding 0 turns -0 into 0
        raise DataError(f"{target} is {value} in every row. Choose a target that varies.")
