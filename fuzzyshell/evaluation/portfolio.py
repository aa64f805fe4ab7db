"""A table of applicants, scored, as one output sees it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from fuzzyshell.datasets.cases import account, refusals
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.formatting import significant
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Output
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.search.points import Given, decoded, median_point

FEWEST_FOR_A_MEDIAN = 50  # rows; the medians of fewer could point to a person
NEAREST_SHARE = 0.1  # of the rows, that count as near to a value
USUAL_QUANTILES = (0.05, 0.95)
# Quantiles are rounded to these numbers of digits, so that none is a person's exact figure.
RANGE_DIGITS, MEDIAN_DIGITS = 3, 4


class Portfolio:
    """Every row of a table with its value and band. It needs no target."""

    def __init__(self, rules: RuleBase, output: Output, data: Data) -> None:
        self.rules, self.output, self.data, self.size = rules, output, data, data.size
        self.encoded = data.encode(rules.model.inputs)
        batch = rules.score(self.encoded)
        self.values, self.bands = batch[output.name].measure, batch[output.name].band_index
        self.has_value = ~np.isnan(self.values)
        self.has_result = self.has_value | (self.bands >= 0)  # a policy can give a band without a value
        self.refusals = dict(refusals(batch, np.flatnonzero(~self.has_result)).most_common())
        # As `check --data` counts them: also the rows in which only another output fails.
        self.faults = dict(refusals(batch, np.flatnonzero(batch.is_faulty)).most_common())
        self.defaulted = int(batch[output.name].defaulted.sum())
        if not self.has_value.any():
            source = data.name or "the data"
            raise DataError(f"No row of {source} can be scored. {account(self.refusals)}".strip())

    def missing_rates(self, rows: Array | slice = slice(None)) -> dict[str, float]:
        """For each input, the share of those rows in which it has no value."""
        columns = zip(self.rules.model.inputs, self.encoded.columns, strict=True)
        return {variable.name: float(np.isnan(column[rows]).mean()) for variable, column in columns}

    @cached_property
    def band_counts(self) -> list[int]:
        """The number of rows in each band, after the policies."""
        return np.bincount(self.bands[self.bands >= 0], minlength=len(self.output.bands)).tolist()

    @cached_property
    def usual_ranges(self) -> dict[str, list[float]]:
        """For each numeric input, about where all but the outer tenth of its values lie."""
        ranges = {}
        for variable, column in zip(self.rules.model.inputs, self.encoded.columns, strict=True):
            known = column[self.has_value & ~np.isnan(column)]
            if len(known) >= FEWEST_FOR_A_MEDIAN and not variable.categories:
                ends = np.quantile(known, USUAL_QUANTILES)
                ranges[variable.name] = [significant(end, RANGE_DIGITS) for end in ends]
        return ranges

    def median_applicant(self, near: float | None) -> tuple[dict[str, Given], int] | None:
        """The medians of the rows that score nearest to a value, or of all, and how many rows that was.

        None where there are too few rows.
        """
        rows, inputs = np.flatnonzero(self.has_value), self.rules.model.inputs
        if len(rows) < FEWEST_FOR_A_MEDIAN:
            return None
        if near is not None:
            rows = rows[np.argsort(abs(self.values[rows] - near), kind="stable")]
            rows = rows[: max(FEWEST_FOR_A_MEDIAN, int(len(rows) * NEAREST_SHARE))]
        points = np.array([column[rows] for column in self.encoded.columns])
        record = {}
        for variable, median in zip(inputs, median_point(inputs, points, least_known=0.5), strict=True):
            value = median if variable.categories else significant(median, MEDIAN_DIGITS)
            record[variable.name] = decoded(variable, value)
        return record, len(rows)
