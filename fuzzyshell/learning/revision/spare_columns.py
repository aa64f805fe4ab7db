"""The columns of the data that a file does not read, and that a new rule could fairly use."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.column_types import infer_column_types
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.headers import are_protected, is_age, is_protected
from fuzzyshell.datasets.identifiers import names_period, words_of
from fuzzyshell.datasets.leakage import BINS, SUSPECT, explained, leaks
from fuzzyshell.datasets.naming import label_for, name_for
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Model, Variable
from fuzzyshell.prose import listed
from fuzzyshell.records import find_columns

# One value of a column that multiplies the odds by this much, and turns the usual outcome round, is stronger
# than what applicants' own facts do. It was more likely filled in while the case was decided.
TELLING_ODDS_RATIO = 10
FEWEST_TELLING_ROWS = 20
MOST_LEVELS = 20  # a column with more values is judged by its blanks, and by its two ends
ALMOST_ALL = 0.97  # the same is said of an end where this share of the rows has one outcome,
NOT_USUAL = 0.6  # unless that outcome has a greater share than this anyway
PROXY = 0.8  # the share of a protected attribute's variance that makes a column its stand-in
DISTINCT = 0.95  # the share of different whole numbers that, with such a name or order, makes an identifier


class SpareColumns(NamedTuple):
    """Inputs that the file could have, their columns for every row of the data, and notes for the user."""

    inputs: list[Input]
    columns: list[Array]
    notes: list[str]


def spare_columns(
    model: Model,
    data: Data,
    cases: Cases,
    rows: Array,
    target_headers: Collection[Any],
    roles: Collection[Any],
) -> SpareColumns:
    """None is protected, an identifier, a period or a leak. `roles` has the group and the weight.

    The `cases` are the training rows. The inputs take the values of all these `rows`, so that none is lost.
    """
    read = {data.headers[place] for place in find_columns(model.inputs, data.headers)}
    taken = {name.casefold() for name in model.variable}  # a `let` or an output may be an earlier score
    typed = [
        (header, *found)
        for header in data.headers
        if header not in {*read, *target_headers, *roles} and name_for(header).casefold() not in taken
        if not names_period(header) and (found := _typed(data, header, rows))
    ]
    protected = [
        column for each, column in zip(model.inputs, cases.columns, strict=True) if is_sensitive(each)
    ]
    protected += [column[cases.rows] for _, each, column in typed if each.protected]
    spare, suspects = SpareColumns([], [], []), []
    target_words = {word for header in target_headers for word in words_of(header)}
    for header, variable, column in typed:
        values = column[cases.rows]
        is_barred = variable.protected or any(_stands_for(values, each) for each in protected)
        if is_barred or _is_serial(header, values) or variable.name.casefold() in taken:
            continue
        if (target_words and target_words <= set(words_of(header))) or _restates_target(values, cases):
            suspects.append(header)
            continue
        taken.add(variable.name.casefold())
        is_optional = variable.optional or bool(model.examples)  # which give no value for it
        spare.inputs.append(
            replace(variable, optional=is_optional, label=variable.label or label_for(header))
        )
        spare.columns.append(column)
    if suspects:
        spare.notes.append(
            f"No rule was sought for {listed(suspects)}, which may be known only with the outcome. "
            "If one is known beforehand, declare it as an input."
        )
    return spare


def is_sensitive(variable: Variable) -> bool:
    """Whether it is marked as protected, or its name or its categories say that it should be."""
    names = (variable.name, variable.title)
    return (
        variable.protected
        or any(map(is_protected, names))
        or any(map(is_age, names))
        or are_protected(variable.categories)
    )


def _typed(data: Data, header: Any, rows: Array) -> tuple[Input, Array] | None:
    try:
        types = infer_column_types(data, [header], rows, protected=True)
    except FuzzyshellError:  # nobody asked for this column, so its faults stop nothing
        return None
    is_usable = len(types.inputs) == 1 and not np.isinf(types.columns[0][rows]).any()
    return (types.inputs[0], types.columns[0]) if is_usable else None


def _stands_for(values: Array, protected: Array) -> bool:
    is_known = ~np.isnan(values) & ~np.isnan(protected)
    pairs = ((values, protected), (protected, values))
    return bool(is_known.any()) and any(explained(a[is_known], b[is_known], BINS) >= PROXY for a, b in pairs)


def _is_serial(header: Any, values: Array) -> bool:
    if (values % 1 != 0).any() or len(np.unique(values)) < DISTINCT * len(values):
        return False
    is_sorted = abs(np.mean(np.sign(np.diff(values)))) > DISTINCT
    return bool(is_sorted) or str(header).casefold().endswith(("nr", "no", "num"))


def _restates_target(column: Array, cases: Cases) -> bool:
    if leaks(column, cases):
        return True
    is_known = ~np.isnan(column)
    if not cases.is_binary:  # as a flag for investment grade restates a rating
        return bool(is_known.any()) and explained(cases.target[is_known], column[is_known], BINS) >= SUSPECT
    is_rare = cases.target == min(np.unique(cases.target), key=lambda value: np.sum(cases.target == value))
    if len(np.unique(column)) <= MOST_LEVELS:
        return _has_telling_level(column, is_rare)
    outcomes = [each[is_known] for each in (is_rare, ~is_rare) if each.mean() < NOT_USUAL]
    return _has_telling_level(is_known, is_rare) or any(
        _has_sure_end(column[is_known], each) for each in outcomes
    )


def _has_telling_level(column: Array, is_rare: Array) -> bool:
    _, levels = np.unique(column, return_inverse=True)
    rare, usual = np.bincount(levels, is_rare), np.bincount(levels, ~is_rare)
    is_telling = rare * (usual.sum() - usual) >= TELLING_ODDS_RATIO * usual * (rare.sum() - rare)
    return bool(np.any(is_telling & (rare > usual) & (rare + usual >= FEWEST_TELLING_ROWS)))


def _has_sure_end(column: Array, is_rare: Array) -> bool:
    """As with recoveries, which only bad loans have. The end must hold a tenth of those."""
    _, levels = np.unique(column, return_inverse=True)
    rare, rows = np.bincount(levels, is_rare), np.bincount(levels)
    fewest = max(FEWEST_TELLING_ROWS, is_rare.sum() / 10)
    ends = ((rare[::step].cumsum(), rows[::step].cumsum()) for step in (1, -1))
    return any(np.any((rare >= ALMOST_ALL * rows) & (rare >= fewest)) for rare, rows in ends)
