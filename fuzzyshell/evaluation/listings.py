"""The strategy table and the swap sets as text, the same for the terminal, notebooks and pages."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from fuzzyshell.evaluation.loans import Tally
from fuzzyshell.evaluation.strategy import Choice, Strategy
from fuzzyshell.formatting import exact, fixed, percent
from fuzzyshell.language import spell

WHOLE_FROM = 1000  # a column of profits that reaches this has no cents


class Listing(NamedTuple):
    """A table of text: its headers, and the cells of each line."""

    headers: list[str]
    lines: list[list[str]]


def strategy_listing(strategy: Strategy, choices: Sequence[Choice] | None = None) -> Listing:
    """The strategy table, or some of its lines. The last column has the marks."""
    choices = strategy.table if choices is None else choices
    columns = {"Cut-off": [written_edge(each.cutoff) for each in choices]}
    if strategy.output.scale:
        columns["Points"] = [written_edge(each.points) for each in choices]
    columns["Approved"] = [percent(each.approval_rate) for each in choices]
    columns["Rows"] = [exact(each.rows) for each in choices]
    if strategy.loans.bad:
        columns |= outcome_columns(choices)
    return listing_of(columns | {"": [", ".join(each.marks) for each in choices]})


def outcome_columns(lines: Sequence[Choice | Tally]) -> dict[str, list[str]]:
    """The bad rate with its interval, and where they matter, the number of outcomes and the profit."""
    columns = {}
    if any(each.known < each.rows for each in lines):
        columns["Outcomes"] = [exact(each.known) for each in lines]
    rates = [each.bad_rate for each in lines]
    places = 2 if any(rate and 0 < rate.high < 0.02 for rate in rates) else 1
    columns["Bad rate"] = [percent(rate.value, places) if rate else "" for rate in rates]
    columns["95% interval"] = [
        f"{percent(rate.low, places)} to {percent(rate.high, places)}" if rate else "" for rate in rates
    ]
    if profits := [each.profit for each in lines if each.profit is not None]:
        columns["Profit"] = [
            fixed(each, 0 if max(map(abs, profits)) >= WHOLE_FROM else 2) for each in profits
        ]
    return columns


def listing_of(columns: dict[str, list[str]]) -> Listing:
    """The table with these columns, by their headers."""
    return Listing(list(columns), [list(line) for line in zip(*columns.values(), strict=True)])


def verdict(strategy: Strategy, choice: Choice) -> str:
    """One choice as a sentence."""
    return f"Approving {strategy.approval(choice).words} {outcome(strategy, choice)}"


def outcome(strategy: Strategy, choice: Choice) -> str:
    """What a choice does on the strategy's rows, as the end of a sentence."""
    tally = strategy.loans.tally(strategy.approves(choice))
    text = f"takes {percent(tally.share)} of the rows"
    return f"{text}, with a bad rate of {percent(tally.bad_rate.value, 2)}." if tally.bad_rate else f"{text}."


def written_edge(number: float | None) -> str:
    """A cut-off as a rule file takes it."""
    return "any" if number is None else spell(number, False)
