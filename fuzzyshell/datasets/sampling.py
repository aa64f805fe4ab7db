"""The rows that the user asks for: those that meet a condition, and a test of the user's own choosing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from fuzzyshell.datasets.cases import Cases, account
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.hashing import DISTINCT_WITHOUT_OTHERS, RowHashes, count_distinct
from fuzzyshell.datasets.months import first_days, known_cells
from fuzzyshell.errors import UsageError, did_you_mean
from fuzzyshell.feeds import Feed, FeedLike
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language.feeds import FeedLine, parse_condition
from fuzzyshell.model import Input, Span
from fuzzyshell.prose import listed
from fuzzyshell.records import Encoded, complaint
from fuzzyshell.records.keys import plain_key
from fuzzyshell.records.types import DataLike

MOST_SUGGESTED = 1000  # distinct cells among which a misspelt word is looked for

_VERDICT = Input("the condition")


def read_sample(
    source: DataLike | Data,
    inputs: Sequence[Input] = (),
    feed: FeedLike | None = None,
    where: str | None = None,
    test: DataLike | None = None,
    test_where: str | None = None,
) -> Data:
    """The data with its feed, only the rows that meet `where`, and the test rows marked.

    The feed and `where` apply to the `test` table too.
    """
    if test is not None and test_where is not None:
        raise UsageError("--test and --test-where both give the test rows. Keep one.")
    data = Data.of(source, inputs, feed)
    if not data.size and (where or test_where):
        raise DataError(f"{data.name or 'The data'} has no rows.")
    if test is not None:
        data = data.with_test(Data(test, inputs, feed=data.feed))
    if where is not None:
        data, holds, _ = _tested(data, where, "--where")
        data = data.keeping(holds, "values that --where rules out")
        data.where = where
        if not data.size:
            raise DataError(" ".join([f"No row meets --where {where}.", *data.notes]))
    if test_where is not None:
        data, holds, columns = _tested(data, test_where, "--test-where")
        data.is_test, data.test_columns = holds, columns
        if holds.all() or not holds.any():
            which = "Every" if holds.any() else "No"
            message = f"{which} row meets --test-where {test_where}, but it must pick only some."
            raise DataError(" ".join([message, *data.notes]))
    return data if test is None else _without_copies_of_test(data)


def _tested(data: Data, text: str, option: str) -> tuple[Data, Array, list[Any]]:
    """The rows that the condition can decide, whether each of those meets it, and the columns it reads."""
    condition, nowhere = parse_condition(text, option), Span(0, 0, 0, 0)
    lines = [
        FeedLine(_VERDICT.name, nowhere, 0, condition, word="1"),
        FeedLine(_VERDICT.name, nowhere, 0, word="0"),
    ]
    encoded = Feed(text, option, lines).to([_VERDICT]).encode(partial(_with_periods_as_days, data))
    (verdicts,) = encoded.columns
    for row in np.flatnonzero(np.isinf(verdicts)).tolist():
        raise DataError(f"{option} fails in {data.place(row)}: {complaint(_VERDICT, encoded.cell(0, row))}")
    notes = [note for each in condition.columns for note in _on_absent_words(data, each, option)]
    is_decided = ~np.isnan(verdicts)
    data = data.keeping(is_decided, f"a missing value that {option} needs")
    data.notes = [*data.notes, *notes]
    return data, verdicts[is_decided] == 1, [data.header(each.name) for each in condition.columns]


def _with_periods_as_days(data: Data, columns: Sequence[Input]) -> Encoded:
    """The columns of a condition. Beside a date, a month such as Dec-2018 stands for its first day."""
    encoded = data.read_all(columns)
    for at, (column, days) in enumerate(zip(columns, encoded.columns, strict=True)):
        is_unread = column.is_date and np.isinf(days).any()
        if is_unread and (found := first_days(known_cells(data, column.name, days))):
            encoded.columns[at] = found[0]
    return encoded


def _on_absent_words(data: Data, column: Input, option: str) -> list[str]:
    """A word that no row has may be misspelt, and then the rows that were meant are on the wrong side."""
    if not column.categories or column.yes_no:
        return []
    values = data.read(column)
    absent = [word for at, word in enumerate(column.categories) if not (values == at).any()]
    cells = list(dict.fromkeys(map(str, data.cells(column.name))))[:MOST_SUGGESTED] if absent else []
    return [
        f"{option} names '{word}', but no row has that for {column.name}.{did_you_mean(word, cells)}"
        for word in absent
    ]


def _without_copies_of_test(data: Data) -> Data:
    """Leaves out the rows that the test table has too, as when it was cut from the data.

    Where rows are often equal anyway, equal rows are different applicants, and they stay.
    """
    assert data.is_test is not None
    is_test, hashes = data.is_test, RowHashes(data, np.arange(data.size))
    if is_test.all() or not is_test.any():
        return data
    # A few columns mostly show that there are no copies, which saves reading them all.
    for columns in (hashes.telling_columns(hashes.plain_columns(data.headers), ()), map(str, data.headers)):
        keys = hashes.of_rows(list(columns))
        if not (is_copy := ~is_test & np.isin(keys, keys[is_test])).any():
            return data
    if count_distinct(keys[~is_test]) < DISTINCT_WITHOUT_OTHERS * np.sum(~is_test):
        repeats = np.unique(keys[~is_test], return_counts=True)[1]
        # The Good-Turing estimate of the chance that a new row equals one of these.
        by_chance = 1 - np.sum(repeats == 1) / repeats.sum()
        if np.isin(keys[is_test], keys[~is_test]).mean() < (1 + by_chance) / 2 or by_chance > 0.5:
            data = copy(data)
            data.notes = [*data.notes, "Many rows are equal, so it is not known if the test rows are new."]
            return data
    return data.keeping(~is_copy, "a copy among the test rows")


def given_test(data: Data, cases: Cases, unused: dict[str, int]) -> Array | None:
    """True for those of the usable rows that the user has set apart, or None if the user gave no test."""
    if data.is_test is None:
        return None
    if not (is_test := data.is_test[cases.rows]).any():
        raise DataError(f"None of the test rows can be used. {account(unused)}".strip())
    return is_test


def unmeasured_test(data: Data, cases: Cases) -> Array | None:
    """True for the user's test rows that are not among the usable ones. None if the user gave no test."""
    if data.is_test is None:
        return None
    return data.is_test & (np.bincount(cases.rows, minlength=data.size) == 0)


def for_fitting(data: Data, cases: Cases, unused: dict[str, int]) -> tuple[Cases, dict[str, int]]:
    """The rows without those that would train on a group of the user's test, and the new counts."""
    if (is_test := given_test(data, cases, unused)) is None:
        return cases, unused
    if cases.groups is not None and (shared := ~is_test & np.isin(cases.groups, cases.groups[is_test])).any():
        cases, is_test = cases[~shared], is_test[~shared]
        unused = dict(Counter(unused) + Counter({"a --group that is in the test too": int(shared.sum())}))
    if is_test.all():
        raise DataError(f"Only test rows are left, and none to train on. {account(unused)}".strip())
    return cases, unused


def without_test(data: Data) -> Data:
    """The same rows, none of them marked."""
    unmarked = copy(data)
    unmarked.is_test = None
    return unmarked


def spent_columns(data: Data, target_headers: Collection[Any]) -> dict[Any, str]:
    """The columns that serve another purpose, and so are no inputs unless asked for; with the reason."""
    found = dict.fromkeys(data.test_columns, "what picks the test rows")
    if feed := data.feed:
        sources = {key: feed.reads(key) - {key} for key in feed.lines}
        renamed = {key for keys in sources.values() if len(keys) == 1 for key in keys} - set(feed.lines)
        behind = set[str]().union(*(feed.reads(str(header)) for header in target_headers))
        for header in (each for each in data.headers if each not in target_headers):
            key = plain_key(header)
            if behind and (key in behind or (sources.get(key) and sources[key] <= behind)):
                found[header] = "what the target is made from"
            elif key in renamed:
                found[header] = "replaced by the feed"
    return found


def notes_on_spent(spent: dict[Any, str]) -> list[str]:
    return [
        f"Left out as {reason}: {listed(header for header in spent if spent[header] == reason)}."
        for reason in dict.fromkeys(spent.values())
    ]
