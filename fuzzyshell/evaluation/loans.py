"""How the applicants of a table turned out, and what approving some of them would have brought."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.targets import Target
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation import intervals
from fuzzyshell.evaluation.intervals import Estimate, Sampling
from fuzzyshell.evaluation.metrics import Roc
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input
from fuzzyshell.prose import listing
from fuzzyshell.records.types import ColumnLike

Amount = float | ColumnLike  # of money: the same for every loan, or each loan's own


class Tally(NamedTuple):
    """Some of the applicants. The share, the bad rate and the profit are weighted."""

    rows: int
    share: float  # of all the applicants
    known: int  # the rows whose outcome is known, from which the bad rate and the profit come
    bad_rate: Estimate | None
    profit: float | None


@dataclass(frozen=True, eq=False)
class Loans:
    """The weight, the outcome and the profit of each row of a table.

    A row without an outcome, such as an applicant who was declined, still counts as an applicant.
    """

    weights: Array  # 0 for a row that does not count
    is_known: Array
    is_bad: Array
    groups: Array | None = None  # of rows that belong together
    profits: Array | None = None  # 0 where the outcome is not known
    bad: str = ""  # what a bad loan is, in words; empty without outcomes
    objection: str = ""  # if the target seems to name the opposite outcome

    def among(self, rows: Array) -> Loans:
        """The same table, in which only the rows that are true here count."""
        return replace(self, weights=self.weights * rows)

    def tally(self, chosen: Array) -> Tally:
        """The figures of the rows that are true in `chosen`."""
        rows = np.flatnonzero(chosen & (self.weights > 0))
        known = rows[self.is_known[rows]]
        share = float(self.weights[rows].sum() / self.weights[self.weights > 0].sum())
        profit = None if self.profits is None else float(self.profits[known] @ self.weights[known])
        return Tally(len(rows), share, len(known), self.rate(self.is_bad, known), profit)

    def rate(self, hits: Array, rows: Array) -> Estimate | None:
        """The weighted share of hits among the rows at these positions. None if none of them counts."""
        rows = rows[self.weights[rows] > 0]
        return intervals.rate(hits, self.weights, self.groups, rows) if len(rows) else None


def read_loans(
    portfolio: Portfolio,
    target: Target | None = None,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    gain: Amount | None = None,
    loss: Amount | None = None,
    applicants: Array | None = None,
) -> Loans:
    """The loans of a portfolio. They have outcomes for a yes or no, if the output has a direction.

    As everywhere, the high end of the output stands for yes. So where higher is better, a no is bad.
    The rows that count are the `applicants`, which by default are those with a result.
    """
    data, output = portfolio.data, portfolio.output
    nothing = np.zeros(data.size, bool)
    weights = np.nan_to_num(data.weights(weight)) * (
        portfolio.has_result if applicants is None else applicants
    )
    if not weights.any():
        raise DataError("No row that can be scored has a weight above 0.")
    loans = Loans(weights, nothing, nothing, data.groups(group))
    if gain is not None and not (target and target.is_binary):
        raise UsageError("A profit needs a target that is a yes or no, such as --target defaulted=0.")
    if target is None or not target.is_binary or output.higher_is_better is None:
        return loans
    is_known, is_bad = ~np.isnan(target.values), target.values == (0 if output.higher_is_better else 1)
    loans = replace(loans, is_known=is_known, is_bad=is_bad, bad=_bad(target, not output.higher_is_better))
    if gain is not None and loss is not None:
        is_counted = is_known & (loans.weights > 0)
        gains = _amounts(data, gain, "gain", is_counted & ~is_bad)
        loans = replace(loans, profits=gains - _amounts(data, loss, "loss", is_counted & is_bad))
    if _is_reversed(portfolio, target, loans):
        objection = (
            f"A higher {output.name} is {'better' if output.higher_is_better else 'worse'}, so the target "
            f"must name the {'good' if output.higher_is_better else 'bad'} outcome, and {target.name} seems "
            "to name the other. Write the outcome in the target, as in defaulted=0 or defaulted=1."
        )
        loans = replace(loans, objection=objection)
    return loans


def _bad(target: Target, is_yes: bool) -> str:
    if target.yes:
        has_neither = target.is_neither is not None and target.is_neither.any()
        verb = "is" if is_yes else "is an outcome other than" if has_neither else "is not"
        return f"{target.headers[0]} {verb} {listing(target.yes)}"
    return f"{target.name} is {'1 or yes' if is_yes else '0 or no'}"


def _is_reversed(portfolio: Portfolio, target: Target, loans: Loans) -> bool:
    """Whether the AUC is below a half by more than chance."""
    rows = np.flatnonzero(loans.is_known & portfolio.has_value & (loans.weights > 0))
    if not len(rows):
        return False
    auc = Roc(portfolio.values[rows], target.values[rows] == 1, loans.weights[rows]).auc()
    groups = None if loans.groups is None else loans.groups[rows]
    return auc.value < 0.5 and Sampling(len(rows), groups).estimate(auc).high < 0.5


def _amounts(data: Data, given: Amount, what: str, is_needed: Array) -> Array:
    """The gain or the loss of each row that needs one, and 0 for the others."""
    if isinstance(given, int | float | np.number):
        amount = float(given)
    elif isinstance(given, str) and given not in data.headers and not any(map(str.isalpha, given)):
        amount = float(Data({what: [given]}).read(Input(what))[0])
    else:
        source, name = data.beside(given, what)
        amounts = np.where(is_needed, source.read(Input(name)), 0)
        if len(wrong := np.flatnonzero(~np.isfinite(amounts) | (amounts < 0))):
            raise DataError(f"The {what} in {source.place(wrong[0])} is not a number from 0 up.")
        return amounts
    if not 0 <= amount < math.inf:
        raise UsageError(
            f"The {what} is '{given}'. Give a plain number from 0 up, such as 1500, or a column."
        )
    return amount * is_needed
