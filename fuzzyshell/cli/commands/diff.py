"""fuzzyshell diff"""

from typing import Annotated

import typer
from rich.text import Text

from fuzzyshell.cli.console import out, print_json
from fuzzyshell.cli.lending_options import (
    ApprovalRateOption,
    BadRateOption,
    CutoffOption,
    GainOption,
    LossOption,
)
from fuzzyshell.cli.options import (
    DataOption,
    EncodingOption,
    FeedOption,
    Format,
    FormatOption,
    GroupOption,
    NamesOption,
    OutputOption,
    SheetOption,
    WeightOption,
    WhereOption,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.cli.render.lending import print_swaps
from fuzzyshell.cli.render.measures import print_unused
from fuzzyshell.differences.impact import Impact, diff
from fuzzyshell.formatting import rounded
from fuzzyshell.prose import plural

MOST_ROWS = 20
_MARKS = {"added": Text("+", "green"), "removed": Text("-", "red"), "changed": Text("~", "yellow")}


def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The earlier .frules file.", show_default=False)],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later .frules file.", show_default=False)],
    data: DataOption = None,
    target: Annotated[
        str | None, typer.Option(metavar="T", help="The outcome, as for evaluate. It gives the swap sets.")
    ] = None,
    output: OutputOption = None,
    group: GroupOption = None,
    weight: WeightOption = None,
    cutoff: CutoffOption = None,
    approval_rate: ApprovalRateOption = None,
    bad_rate: BadRateOption = None,
    gain: GainOption = None,
    loss: LossOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    where: WhereOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Say in words what changed between two rule bases, and with --data which rows change band.

    With --target, it also says who is newly approved or declined, and how those loans did.

    Example: fuzzyshell diff rulebases/mortgage.frules rulebases/mortgage_tuned.frules
    """
    comparison = diff(
        old,
        new,
        DataOptions(sheet, encoding, names, feed).optional(data),
        target,
        where=where,
        output=output,
        group=group,
        weight=weight,
        cutoff=cutoff,
        approval_rate=approval_rate,
        bad_rate=bad_rate,
        gain=gain,
        loss=loss,
    )
    if format == Format.json:
        print_json(comparison.to_dict() | {"error": None})
        return
    for each in comparison.differences:
        side = "old line" if each.kind == "removed" else "line"
        place = f"{side} {each.span.line}: " if each.span.line else ""
        out.print(_MARKS[each.kind] + " " + Text(place, "dim") + f"{each.words}.", soft_wrap=True)
    count = len(comparison.differences)
    same = "No differences, apart from any in layout, comments and order."
    out.print(f"{plural(count, 'difference')}." if count else same, style="bold")
    print_unused(comparison.unused)
    for impact in comparison.impacts:
        _print_impact(impact)
    if data is not None and not comparison.impacts:
        out.print("The two rule bases have no output in common to compare on the data.")
    if comparison.swaps:
        print_swaps(comparison.swaps)


def _print_impact(impact: Impact) -> None:
    out.print(f"\n{impact.headline}.", style="bold")
    for (old, new), count in impact.migration.items():
        if old != new:
            out.print(f"  {count:>7,}  {old or 'no result'} -> {new or 'no result'}", soft_wrap=True)
    if impact.rises or impact.falls:
        change = f"The value rises in {plural(impact.rises, 'row')} and falls in {impact.falls:,}."
        sign = "+" if impact.largest_change > 0 else ""
        out.print(f"{change} The largest change is {sign}{rounded(impact.largest_change)}.", soft_wrap=True)
    if impact.unscored:
        out.print(
            f"Neither gives a value for {plural(impact.unscored, 'row')}. `check --data` says why.",
            soft_wrap=True,
        )
    for move in impact.moves[:MOST_ROWS]:
        before, after = _result(move.old_band, move.old_value), _result(move.new_band, move.new_value)
        if impact.is_category:
            before, after = _result(move.old_band, None), _result(move.new_band, None)
        out.print(f"  row {move.row}: {before} -> {after}", soft_wrap=True)
    if len(impact.moves) > MOST_ROWS:
        out.print(
            f"  … and {len(impact.moves) - MOST_ROWS:,} more. --format json lists them all.", style="dim"
        )


def _result(band: str | None, value: float | None) -> str:
    if value is None:
        return band or "no result"
    return f"{band} ({rounded(value)})" if band else rounded(value)
