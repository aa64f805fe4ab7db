"""fuzzyshell test"""

from collections import Counter

import typer
from rich.text import Text

from fuzzyshell.checking.examples import ExampleResult
from fuzzyshell.checking.verdicts import ExampleRun
from fuzzyshell.cli.console import out, print_json
from fuzzyshell.cli.options import Format, FormatOption, RulesArgument
from fuzzyshell.language import phrase
from fuzzyshell.model import Policy, Rule
from fuzzyshell.prose import plural
from fuzzyshell.rulebase import load

MOST_LISTED = 50


def command(rules: RulesArgument, format: FormatOption = Format.table) -> None:
    """Run a rule base's examples, and list the rules and policies that no example uses.

    The exit status is 1 if an example fails.

    Example: fuzzyshell test rulebases/mortgage.frules
    """
    rulebase = load(rules)
    run = ExampleRun.of(rulebase)
    if format == Format.json:
        print_json(run.to_dict())
    else:
        for result in run.results:
            _print_result(result, rules)
        _print_unexercised(run.unexercised, len(rulebase.model.logic))
        if run.results:
            out.print(run.verdict, style="bold red" if run.failed else "green", soft_wrap=True)
        else:
            advice = f"{rules} has no examples. Add an 'example' block, with 'given' and 'expect' lines."
            out.print(advice, style="yellow", soft_wrap=True)
    if run.failed:
        raise typer.Exit(1)


def _print_result(result: ExampleResult, name: str) -> None:
    mark = Text("pass", "green") if result.passed else Text("FAIL", "bold red")
    place = f"  {name}:{result.example.span.line}  {result.example.label or ''}"
    out.print(mark + place.rstrip(), soft_wrap=True)
    for failure in result.failures:
        out.print(f"      {failure}", soft_wrap=True)


def _print_unexercised(idle: list[Rule | Policy], total: int) -> None:
    if not idle:
        out.print("\nThe examples exercise every rule.\n")
        return
    out.print(f"\nNo example exercises {len(idle):,} of the {total:,} rules and policies:", style="yellow")
    cells = Counter(part.table.table for part in idle if isinstance(part, Rule) and part.table)
    lines = [(table.span.line, f"{table.name}  {plural(count, 'cell')}") for table, count in cells.items()]
    for part in (part for part in idle if not (isinstance(part, Rule) and part.table)):
        lines.append((part.span.line, "  ".join(filter(None, [part.name, part.label])) or phrase(part)))
    for line, words in sorted(lines)[:MOST_LISTED]:
        out.print(f"  line {line}: {words}", soft_wrap=True)
    if len(lines) > MOST_LISTED:
        out.print(f"  … and {len(lines) - MOST_LISTED:,} more. --format json lists them all.", style="dim")
    out.print()
