"""The columns of the data that a file does not read, and that a new rule could fairly use."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.column_types import infer_column_types
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.identifiers import names_period, words_of
from fuzzyshell.datasets.leakage import BINS, SUSPECT, explained, leaks
from fuzzyshell.datasets.naming import label_for, name_for
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Model
from fuzzyshell.prose import listed
from fuzzyshell.records import find_columns

# One value of a column that multiplies the odds by this much, and turns the usual outcome round, is stronger
# than what applicants' own facts do. It was more likely filled in while the case was decided.
TELLING_ODDS_RATIO = 10
FEWEST_TELLING_ROWS = 20
MOST_LEVELS = 20  # a column with more values has only one level, which is being missing


class SpareColumns(NamedTuple):
    """Inputs that the file could have, their columns for every row of the data, and notes for the user."""

    inputs: list[Input]
    columns: list[Array]
    notes: list[str]


def spare_columns(
    model: Model, data: Data, cases: Cases, target_headers: Collection[Any], roles: Collection[Any]
) -> SpareColumns:
    """None is protected, an identifier, a period or a leak. `roles` has the group and the weight."""
    read = {data.headers[place] for place in find_columns(model.inputs, data.headers)}
    taken = {name.casefold() for name in model.variable}
    headers = [
        header
        for header in data.headers
        if header not in {*read, *target_headers, *roles}
        and name_for(header).casefold() not in taken  # a `let` or an output, such as an earlier score
        and not names_period(header)
    ]
    found, suspects = SpareColumns([], [], []), []
    target_words = {word for header in target_headers for word in words_of(header)}
    for header in headers:
        try:
            types = infer_column_types(data, [header], cases.rows)
        except FuzzyshellError:  # nobody asked for this column, so its faults stop nothing
            continue
        for variable, column in zip(types.inputs, types.columns, strict=True):
            if (
                variable.protected
                or np.isinf(column).any()
                or variable.name in (each.name for each in found.inputs)
            ):
                continue
            is_named_alike = bool(target_words) and target_words <= set(words_of(header))
            if is_named_alike or _restates_target(column[cases.rows], cases):
                suspects.append(header)
                continue
            # The file's examples give no value for it.
            is_optional = variable.optional or bool(model.examples)
            found.inputs.append(
                replace(variable, optional=is_optional, label=variable.label or label_for(header))
            )
            found.columns.append(column)
    if suspects:
        found.notes.append(
            f"No rule was sought for {listed(suspects)}, which may be known only with the outcome. "
            "If one is known beforehand, declare it as an input."
        )
    return found


def _restates_target(column: Array, cases: Cases) -> bool:
    if leaks(column, cases):
        return True
    is_known = ~np.isnan(column)
    if not cases.is_binary:  # as a flag for investment grade restates a rating
        return explained(cases.target[is_known], column[is_known], BINS) >= SUSPECT
    is_rare = cases.target == min(np.unique(cases.target), key=lambda value: np.sum(cases.target == value))
    _, levels = np.unique(column if len(np.unique(column)) <= MOST_LEVELS else is_known, return_inverse=True)
    rare, usual = np.bincount(levels, is_rare), np.bincount(levels, ~is_rare)
    is_telling = rare * (usual.sum() - usual) >= TELLING_ODDS_RATIO * usual * (rare.sum() - rare)
    return bool(
        np.any(
            is_telling & (rare > usual) & (rare + usual >= FEWEST_TELLING_ROWS) & (rare + usual < len(cases))
        )
    )
