"""How a rule base does on one part of the rows, such as a group or a period."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fuzzyshell.evaluation import metrics
from fuzzyshell.evaluation.evaluating import Evaluation
from fuzzyshell.evaluation.intervals import Estimate
from fuzzyshell.evaluation.loans import Loans
from fuzzyshell.graph.primitives import Array

FEWEST_SHOWN = 10  # rows; the name or the rates of fewer could point to a person
BLANK = "(blank)"  # the name of the part without a value


class Performance(NamedTuple):
    """The agreement with the target in some rows. All but the first two are only for a yes or no."""

    rows: int  # that have an outcome
    metric: Estimate | None  # the AUC; or the RMSE of a number, or the accuracy of a category
    predicted: float | None = None  # the mean chance of a yes
    actual: Estimate | None = None  # the share of yes
    bad_rate: Estimate | None = None  # among the approved
    good_approved: Estimate | None = None  # the approval rate of those who turned out well

    def of_no(self) -> Performance:
        """The same, with the predicted and the actual share of no in place of those of yes."""
        if self.predicted is None or self.actual is None:
            return self
        value, low, high = self.actual
        return self._replace(predicted=1 - self.predicted, actual=Estimate(1 - value, 1 - high, 1 - low))

    @property
    def is_miscalibrated(self) -> bool:
        """Whether the predicted share of yes lies outside the interval of the actual one."""
        if self.predicted is None or self.actual is None:
            return False
        return not self.actual.low <= self.predicted <= self.actual.high


class Measurer:
    """Measures any part of a table's rows, given as their positions. What rests on too few is None."""

    def __init__(self, loans: Loans, passed: Array | None, evaluation: Evaluation | None) -> None:
        self.loans, self.passed, self._evaluation = loans, passed, evaluation
        self._place = np.full(len(loans.weights), -1)  # of each row in the evaluation
        if evaluation:
            self._place[evaluation.positions] = np.arange(evaluation.rows)

    def approval_rate(self, rows: Array) -> Estimate | None:
        """The share that is approved, of the rows that have a result."""
        return None if self.passed is None else self._rate(self.passed, rows)

    def performance(self, rows: Array) -> Performance | None:
        """The performance on those of the rows that were evaluated."""
        evaluation, loans, rows = self._evaluation, self.loans, rows[self._place[rows] >= 0]
        if evaluation is None or len(rows) < FEWEST_SHOWN:
            return None
        places = self._place[rows]
        found = Performance(len(rows), evaluation.agreement(places))
        if evaluation.is_binary:
            predicted = metrics.mean(evaluation.chances[places], evaluation.weights[places])
            found = found._replace(predicted=predicted, actual=evaluation.rate_of_yes(places))
        if self.passed is None or not loans.bad or loans.objection:
            return found
        return found._replace(
            bad_rate=self._rate(loans.is_bad, rows[self.passed[rows]]),
            good_approved=self._rate(self.passed, rows[~loans.is_bad[rows]]),
        )

    def _rate(self, hits: Array, rows: Array) -> Estimate | None:
        return (
            self.loans.rate(hits, rows)
            if np.count_nonzero(self.loans.weights[rows]) >= FEWEST_SHOWN
            else None
        )


def rows_of_each(member: Array, count: int) -> list[Array]:
    """The positions of the rows in each of `count` parts, from the part of each row."""
    return np.split(np.argsort(member, kind="stable"), np.bincount(member, minlength=count).cumsum()[:-1])
