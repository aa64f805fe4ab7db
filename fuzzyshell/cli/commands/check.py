"""fuzzyshell check"""

from collections import Counter
from typing import Annotated

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from fuzzyshell import formatting
from fuzzyshell.checking.usage import Usage
from fuzzyshell.checking.verdicts import CheckedFile, check_file
from fuzzyshell.cli.console import diagnostic_text, out, print_json
from fuzzyshell.cli.options import (
    DataOption,
    EncodingOption,
    FeedOption,
    Format,
    FormatOption,
    NamesOption,
    RulesArgument,
    SheetOption,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.prose import plural

MOST_OF_A_KIND = 10
MOST_RULES_LISTED = 100


def command(
    rules: RulesArgument,
    data: DataOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=86_400,
            metavar="N",
            help="The time limit for the searches. By default 0.8 to 10 seconds, more for more rules.",
        ),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Find errors and weak spots in a rule base, each with its line and a record that shows it.

    It looks for records where no rule fires, and for rules that never fire or contradict each other.

    It looks for bands that no record reaches, missing values that help an applicant, and protected inputs.

    It proves each `require` line, or gives records that break it.

    With --data, it tells how often each rule fires, and which rows would be refused.

    The exit status is 1 if there are errors, and 0 if there are only warnings.

    Example: fuzzyshell check rulebases/mortgage.frules
    """
    checked = check_file(rules, DataOptions(sheet, encoding, names, feed).optional(data), seconds=seconds)
    if format == Format.json:
        print_json(checked.to_dict())
    else:
        if checked.usage:
            _print_usage(checked.usage)
        _print_findings(checked)
        style = "bold red" if checked.errors else "yellow" if checked.warnings else "green"
        out.print(checked.verdict, style=style, soft_wrap=True)
    if checked.errors:
        raise typer.Exit(1)


def _print_findings(checked: CheckedFile) -> None:
    """Requirements and errors in the text are all shown. Of each other kind, only the first few are."""
    proved = [finding for finding in checked.findings if finding.code == "promise-proved"]
    for finding in proved:
        out.print(f"{checked.name}:{finding.span.line}: {finding.message}", style="green", soft_wrap=True)
    if proved:
        out.print()
    seen = Counter[str]()
    for finding in checked.findings:
        if finding.code == "promise-proved":
            continue
        if checked.rules and not finding.code.startswith("promise"):
            seen[finding.code] += 1
        if seen[finding.code] <= MOST_OF_A_KIND:
            out.print(diagnostic_text(finding.render(checked.text, checked.name)), end="\n\n", soft_wrap=True)
    for code, count in seen.items():
        if (more := count - MOST_OF_A_KIND) > 0:
            note = f"… and {more:,} more of the kind '{code}'. --format json lists them all."
            out.print(note, style="dim", end="\n\n", soft_wrap=True)


def _print_usage(used: Usage) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in ("Line", "Rule", "Rows", "Share", "Mean strength"):
        table.add_column(header, justify="left" if header == "Rule" else "right", overflow="fold")
    shown = sorted(used.uses, key=lambda use: -use.rows)[:MOST_RULES_LISTED]
    for rule, rows, strength in sorted(shown, key=lambda use: use.rule.span):
        figures = (
            f"{rows:,}",
            formatting.percent(rows / max(used.size, 1)),
            formatting.degree((strength, strength)) if rows else "",
        )
        table.add_row(str(rule.span.line), Text(rule.name or rule.label or ""), *figures)
    out.print(table)
    if len(used.uses) > len(shown):
        out.print(f"… and {len(used.uses) - len(shown):,} that fire less often.", style="dim")
    out.print(f"\n{len(used.errors):,} of {plural(used.size, 'row')} would be refused.\n")
