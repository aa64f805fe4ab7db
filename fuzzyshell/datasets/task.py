"""What a method of induction or of selection is given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.dictionary import ColumnEntry
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Output


@dataclass(frozen=True, eq=False)
class Task:
    """A prediction problem: the inputs, the training rows, the output to predict, and the user's limits."""

    inputs: tuple[Input, ...]  # without terms
    cases: Cases  # with a column for each input; NaN is a missing value, and -1 an unlisted category
    output: Output  # with its name, range and bands
    rules: int | None = None  # the number that was asked for, if any
    directions: Mapping[str, bool] = field(default_factory=dict)  # by input: whether the output must rise
    codes: Mapping[str, Array] = field(default_factory=dict)  # by input: those of every row of the data
    entries: Mapping[str, ColumnEntry] = field(default_factory=dict)  # by input: what a dictionary says of it
    lenient: bool = False  # whether the inputs take any value, or none
    seed: int = 0
    budget: Budget = field(default_factory=Budget)

    @property
    def names(self) -> list[str]:
        """The names of the output and the inputs, which nothing else in the rule base may have."""
        return [self.output.name, *(variable.name for variable in self.inputs)]

    def narrowed(self, positions: Sequence[int]) -> Task:
        """The same task with only the inputs at these positions."""
        columns = [self.cases.columns[position] for position in positions]
        inputs = tuple(self.inputs[position] for position in positions)
        return replace(self, inputs=inputs, cases=replace(self.cases, columns=columns))

    def cases_for(self, inputs: Sequence[Input]) -> Cases:
        """The rows with the columns of these inputs, in their order, ready for a rule base to score."""
        positions = {variable.name: position for position, variable in enumerate(self.inputs)}
        cases = self.narrowed([positions[variable.name] for variable in inputs]).cases
        return replace(cases, columns=list(map(self._with_codes, inputs, cases.columns)))

    def _with_codes(self, variable: Input, column: Array) -> Array:
        """The column with those special codes put back that the input does not read as missing."""
        if variable.name not in self.codes:
            return column
        codes = self.codes[variable.name][self.cases.rows]
        as_missing = [code for code in variable.missing_codes if not isinstance(code, str)]
        return np.where(np.isnan(codes) | np.isin(codes, as_missing), column, codes)
