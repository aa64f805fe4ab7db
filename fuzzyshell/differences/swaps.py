"""Swap sets: who is newly approved or newly declined under other rules, and how those loans did."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from fuzzyshell.datasets import provenance
from fuzzyshell.datasets.cases import usable_rows
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.targets import Target, TargetLike, read_target
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation.cutoffs import Approval, approval, require_direction
from fuzzyshell.evaluation.listings import Listing, listing_of, outcome_columns
from fuzzyshell.evaluation.loans import Loans, Tally, read_loans
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.evaluation.strategy import Goal, strategy_for
from fuzzyshell.formatting import exact, percent
from fuzzyshell.model import Output
from fuzzyshell.prose import plural
from fuzzyshell.records.types import ColumnLike
from fuzzyshell.rulebase import RuleBase

TITLES = {
    "newly_approved": "Newly approved",
    "newly_declined": "Newly declined",
    "both_approve": "Both approve",
    "both_decline": "Both decline",
    "old_approves": "All that the old approves",
    "new_approves": "All that the new approves",
}


@dataclass(frozen=True)
class Swaps:
    """The swap sets of two rule bases. A row that one of them refuses is not approved by it."""

    output: str
    old_cutoff: str  # in words
    new_cutoff: str
    bad: str  # what a bad loan is, in words
    sets: dict[str, Tally]  # by the names in `TITLES`
    notes: list[str]
    newly_approved: list[int] = field(repr=False)  # the rows, counted from 1
    newly_declined: list[int] = field(repr=False)

    @property
    def summary(self) -> str:
        """What the sets count, in two sentences."""
        approved = f"Approved means {self.new_cutoff}"
        if self.old_cutoff != self.new_cutoff:
            approved += f" under the new rules, and {self.old_cutoff} under the old"
        return f"{approved}. Bad means that {self.bad}."

    @property
    def listing(self) -> Listing:
        """The sets as a table of text."""
        tallies = list(self.sets.values())
        columns = {
            "": [TITLES[name] for name in self.sets],
            "Rows": [exact(each.rows) for each in tallies],
            "Share": [percent(each.share) for each in tallies],
        }
        return listing_of(columns | outcome_columns(tallies))

    def to_dict(self) -> dict[str, Any]:
        """The `swaps` in the JSON of `diff`."""
        from fuzzyshell.schemas.lending import SwapsJson

        return SwapsJson.of(self)


def swap_sets(
    old: RuleBase,
    new: RuleBase,
    data: Data,
    target: TargetLike,
    output: str | None,
    group: ColumnLike | None,
    weight: ColumnLike | None,
    cutoff: str | float | None,
    goal: Goal,
) -> Swaps:
    """The swap sets at each file's own band, at one cut-off, or where each meets the goal."""
    chosen = new.model.chosen_output(output)
    before, after = Portfolio(old, _counterpart(old, chosen), data), Portfolio(new, chosen, data)
    wanted = read_target(data, target)
    if not wanted.is_binary:
        raise DataError(f"Swap sets need a yes or no, and {wanted.name} is not. Write it as in defaulted=0.")
    loans = read_loans(
        after, wanted, group, weight, goal.gain, goal.loss, before.has_result | after.has_result
    )
    if loans.objection:
        raise DataError(loans.objection)
    was, now = (_approval(each, loans, cutoff, goal) for each in (before, after))
    sets = {
        "newly_approved": now.passed & ~was.passed,
        "newly_declined": was.passed & ~now.passed,
        "both_approve": was.passed & now.passed,
        "both_decline": ~was.passed & ~now.passed,
        "old_approves": was.passed,
        "new_approves": now.passed,
    }
    tallies = {name: loans.tally(rows) for name, rows in sets.items()}
    swapped = [(data.positions[sets[name] & (loans.weights > 0)] + 1).tolist() for name in list(sets)[:2]]
    notes = [*data.notes, *wanted.notes]
    notes += _notes(tallies["newly_approved"], int((loans.weights == 0).sum()))
    if fitted := [side for side, each in (("old", before), ("new", after)) if _was_fitted(each, wanted)]:
        which = " and the ".join(fitted)
        notes.append(f"The {which} rules were fitted on rows of this data, so they look too good here.")
    return Swaps(chosen.name, was.words, now.words, loans.bad, tallies, notes, *swapped)


def _counterpart(old: RuleBase, output: Output) -> Output:
    """The old file's output of that name, or its only one."""
    outputs = old.model.outputs
    alike = [each for each in outputs if each.name.casefold() == output.name.casefold()]
    if not alike and len(outputs) > 1:
        raise UsageError(
            f"The old rules have no output {output.name}. Choose one that both have with --output."
        )
    found = (alike or outputs)[0]
    require_direction(found)
    require_direction(output)
    return found


def _approval(portfolio: Portfolio, loans: Loans, cutoff: str | float | None, goal: Goal) -> Approval:
    has_rate = goal.approval_rate is not None or goal.bad_rate is not None
    strategy = strategy_for(portfolio, loans, cutoff, goal) if has_rate else None
    return strategy.approval(strategy.wanted) if strategy and strategy.wanted else approval(portfolio, cutoff)


def _was_fitted(portfolio: Portfolio, target: Target) -> bool:
    cases, _ = usable_rows(portfolio.data, target)
    return provenance.overlap(portfolio.rules.text, portfolio.data, cases).status == "fitted"


def _notes(newly_approved: Tally, left_out: int) -> list[str]:
    notes = (
        [f"Left out {plural(left_out, 'row')} with no weight, or no result from either."] if left_out else []
    )
    if unknown := newly_approved.rows - newly_approved.known:
        notes.append(
            f"The outcome is not known for {unknown:,} of the newly approved, so their risk is not measured."
        )
    return notes
