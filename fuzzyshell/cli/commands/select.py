"""fuzzyshell select"""

import shlex
from typing import Annotated

import typer

from fuzzyshell import formatting
from fuzzyshell.cli.console import out, print_json, progress
from fuzzyshell.cli.exits import INTERRUPTED
from fuzzyshell.cli.options import (
    CategoriesOption,
    CodesOption,
    DataArgument,
    EncodingOption,
    FeedOption,
    Format,
    FormatOption,
    GroupOption,
    HoldoutOption,
    IgnoreOption,
    InputsOption,
    NamesOption,
    ProtectedOption,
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
from fuzzyshell.evaluation.evaluating import TITLES, figure
from fuzzyshell.prose import plural
from fuzzyshell.selecting import select
from fuzzyshell.selection.choosing import METHODS, SelectionSettings
from fuzzyshell.selection.selected import Selected


def command(
    data: DataArgument,
    target: TargetOption,
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = "stepwise",
    most: Annotated[
        int | None, typer.Option("--most-inputs", metavar="N", min=1, help="The most inputs to choose.")
    ] = None,
    missing: Annotated[
        float,
        typer.Option(metavar="FRACTION", help="Leave out columns with a larger share of missing values."),
    ] = SelectionSettings.missing,
    p_value: Annotated[
        float, typer.Option(metavar="P", help="The significance level that a column must reach.")
    ] = SelectionSettings.p_value,
    inflation: Annotated[
        float | None,
        typer.Option(
            metavar="VIF", help="The largest variance inflation. By default 10, or none for anneal."
        ),
    ] = None,
    fitness: Annotated[
        str, typer.Option(metavar="NAME", help="For anneal: judge by forest, or by a method of induce.")
    ] = "forest",
    steps: Annotated[
        int, typer.Option(metavar="N", min=1, help="For anneal: the sets of columns to try.")
    ] = SelectionSettings.steps,
    patience: Annotated[
        int,
        typer.Option(metavar="N", min=1, help="For anneal: steps without gain before returning to the best."),
    ] = SelectionSettings.patience,
    inputs: InputsOption = None,
    ignore: IgnoreOption = None,
    categories: CategoriesOption = None,
    codes: CodesOption = None,
    protected: ProtectedOption = False,
    holdout: HoldoutOption = 0.2,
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
    """Choose the columns to use as inputs, by the training rows. Ctrl-C keeps the best choice so far.

    Example: fuzzyshell select rulebases/samples/boston_1990.csv --target denied=1
    """
    with progress("Selecting inputs") as report:
        selected = select(
            DataOptions(sheet, encoding, names, feed).sample(data, (), where, test, test_where),
            target,
            method=method,
            most=most,
            missing=missing,
            p_value=p_value,
            inflation=inflation,
            fitness=fitness,
            steps=steps,
            patience=patience,
            inputs=inputs or (),
            ignore=ignore or (),
            categories=categories or (),
            codes=codes or (),
            protected=protected,
            holdout=holdout,
            group=group,
            weight=weight,
            seed=seed,
            seconds=seconds,
            progress=report,
        )
    if format == Format.json:
        print_json(selected.to_dict())
    else:
        _print_summary(selected)
    if selected.interrupted:
        raise typer.Exit(INTERRUPTED)


def _print_summary(selected: Selected) -> None:
    task, test = selected.prepared.task, selected.prepared.test
    counts = f"{len(selected.inputs)} of {plural(len(task.inputs), 'column')}"
    out.print(
        f"{task.output.title}: {counts}, chosen on {plural(len(task.cases), 'training row')}", style="bold"
    )
    print_unused(selected.prepared.unused)
    table = grid("Column", "Missing", "ANOVA p")
    table.columns[0].overflow = "fold"
    table.add_column("Verdict")
    for column, chosen, reason, missing, p_value in selected.verdicts:
        verdict = f"{'kept' if chosen else 'out'}: {reason}"
        table.add_row(
            column,
            f"{missing:.1%}" if missing else "",
            formatting.p_value(p_value),
            verdict,
            style=None if chosen else "dim",
        )
    out.print("", table, "")
    for note in selected.notes:
        out.print(note, style="yellow")
    for metric in ("auc", "mae"):
        if metric in selected.test.get("all", ()):
            chosen_only, every = (figure(metric, selected.test[name][metric]) for name in ("chosen", "all"))
            scores = f"{TITLES[metric]} is {chosen_only} with these, and {every} with all"
            out.print(f"On {plural(len(test), 'test row')}, a random forest's {scores}.")
    if selected.inputs:
        out.print(
            f"For induce: --inputs {shlex.quote(','.join(selected.inputs))}", style="green", soft_wrap=True
        )
    else:
        out.print("No column passed. A higher --p-value lets more through.", style="yellow")
