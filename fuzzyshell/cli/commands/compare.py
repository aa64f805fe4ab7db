"""fuzzyshell compare"""

from typing import Annotated

import typer

from fuzzyshell.cli.console import out, print_json, progress
from fuzzyshell.cli.exits import INTERRUPTED
from fuzzyshell.cli.options import (
    DataArgument,
    EncodingOption,
    FeedOption,
    Format,
    FormatOption,
    GroupOption,
    NamesOption,
    OutputOption,
    RulesArgument,
    SecondsOption,
    SeedOption,
    SheetOption,
    TargetOption,
    TestOption,
    TestWhereOption,
    WeightOption,
    WhereOption,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.cli.render.measures import grid, print_unused
from fuzzyshell.comparing import compare
from fuzzyshell.evaluation.baselines import BASELINES
from fuzzyshell.evaluation.comparison import Comparison
from fuzzyshell.rulebase import load


def command(
    rules: RulesArgument,
    data: DataArgument,
    target: TargetOption,
    output: OutputOption = None,
    models: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help=f"Any of {', '.join(BASELINES)}; all if absent.")
    ] = None,
    folds: Annotated[int, typer.Option(metavar="N", min=2, max=100, help="For cross-validation.")] = 5,
    group: GroupOption = None,
    weight: WeightOption = None,
    seed: SeedOption = 0,
    seconds: SecondsOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    where: WhereOption = None,
    test: TestOption = None,
    test_where: TestWhereOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Set a rule base beside the usual models, on the same inputs and folds: what does readability cost?

    Example: fuzzyshell compare rulebases/mortgage.frules rulebases/samples/boston_1990.csv --target denied=0
    """
    rulebase = load(rules)
    with progress("Cross-validating") as report:
        found = compare(
            rulebase,
            DataOptions(sheet, encoding, names, feed).sample(
                data, rulebase.model.inputs, where, test, test_where
            ),
            target,
            output=output,
            models=models or tuple(BASELINES),
            folds=folds,
            group=group,
            weight=weight,
            seed=seed,
            seconds=seconds,
            progress=report,
        )
    if format == Format.json:
        print_json(found.to_dict())
    else:
        _print(found, target, group)
    if found.interrupted:
        raise typer.Exit(INTERRUPTED)


def _print(found: Comparison, target: str, group: str | None) -> None:
    grouped = f" by {group}" if group else ""
    out.print(f"{found.output} against {target}: {found.sizes}{grouped}", style="bold")
    print_unused(found.unused)
    for metric in found.metrics[:2]:  # the JSON has them all
        headers, rows = found.table(metric)
        table = grid(*headers)
        for name, cells in rows.items():
            table.add_row(*cells, style="bold" if name == found.reference else None)
        out.print("", table)
    out.print("", found.verdict, style="bold", sep="\n")
    for note in found.marked_notes:
        out.print(note, style="yellow")
