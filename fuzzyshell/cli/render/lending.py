"""The strategy table and the swap sets, in the terminal."""

from rich.table import Table
from rich.text import Text

from fuzzyshell.cli.console import out
from fuzzyshell.cli.render.measures import grid
from fuzzyshell.differences.swaps import Swaps
from fuzzyshell.evaluation.listings import Listing, outcome, strategy_listing, verdict
from fuzzyshell.evaluation.strategy import Strategy
from fuzzyshell.prose import plural


def print_strategy(strategy: Strategy, test: Strategy | None = None, is_fitted: bool = False) -> None:
    """The table, its marked cut-offs on the test rows, and how to use the one that was asked for."""
    out.print("", "Cut-offs, on all rows: not a test" if is_fitted else "Cut-offs", style="bold", sep="\n")
    out.print(strategy.summary)
    _print(strategy_listing(strategy), strategy.notes)
    if test and (marked := [each for each in test.table if each.marks]):
        out.print("", f"The marked cut-offs, on the {plural(test.rows, 'test row')}", style="bold", sep="\n")
        _print(strategy_listing(test, marked), test.test_notes)
    if best := strategy.wanted or strategy.marked("most profit"):
        out.print("", verdict(strategy, best), style="bold", sep="\n")
        if test:  # the rate on rows that a fit has used is too good
            out.print(f"On the test rows, it {outcome(test, best)}", style="bold")
        out.print(strategy.advice(best))


def print_swaps(swaps: Swaps) -> None:
    """The swap sets."""
    out.print("", f"Swap sets for {swaps.output}", style="bold", sep="\n")
    out.print(swaps.summary)
    _print(swaps.listing, swaps.notes)


def _print(listing: Listing, notes: list[str]) -> None:
    table = _table(listing)
    # A number that was cut short would be another cut-off, so a wide table runs past a narrow terminal.
    width = out.measure(table, options=out.options.update_width(10_000)).maximum
    table.width = width
    out.print("", table, crop=False)
    for note in notes:
        out.print(note, style="yellow")


def _table(listing: Listing) -> Table:
    table = grid(*listing.headers)
    table.padding = (0, 0, 0, 1)
    for line in listing.lines:
        table.add_row(*map(Text, line))
    return table
