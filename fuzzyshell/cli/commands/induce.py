"""fuzzyshell induce"""

from typing import Annotated

import typer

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
    columns_option,
    refuse_to_overwrite,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.cli.render.measures import print_unused, side_by_side
from fuzzyshell.files import replacing
from fuzzyshell.induction.inducing import Induced, induce
from fuzzyshell.induction.methods import METHODS
from fuzzyshell.prose import plural


def command(
    data: DataArgument,
    target: TargetOption,
    file: Annotated[
        str, typer.Option("-o", metavar="FILE", help="The rule file to write.", show_default=False)
    ],
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")] = "scorecard",
    rules: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="The most rules to write. For scorecard, 30 by default."),
    ] = None,
    conditions: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="The most conditions in a rule. By default 3, or 4 for cluster."
        ),
    ] = None,
    no_lets: Annotated[
        bool, typer.Option("--no-lets", help="For scorecard: use no ratios or differences of inputs.")
    ] = False,
    type2: Annotated[
        bool, typer.Option("--type2", help="For cluster: give the terms uncertain centers.")
    ] = False,
    terms: Annotated[
        int | None, typer.Option(metavar="N", min=2, help="For grid: the terms for each input. By default 2.")
    ] = None,
    depth: Annotated[
        int | None, typer.Option(metavar="N", help="For evolve: the greatest depth of a tree. By default 4.")
    ] = None,
    population: Annotated[
        int | None,
        typer.Option(metavar="N", help="For evolve: the programs in a generation. By default 100."),
    ] = None,
    generations: Annotated[
        int | None, typer.Option(metavar="N", help="For evolve: the number of generations. By default 150.")
    ] = None,
    select: Annotated[
        str | None, typer.Option(metavar="NAME", help="Choose inputs first: stepwise, anneal or screen.")
    ] = None,
    most_inputs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most inputs to choose.")
    ] = None,
    inputs: InputsOption = None,
    ignore: IgnoreOption = None,
    categories: CategoriesOption = None,
    codes: CodesOption = None,
    dictionary: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A table with a label or a description for each column."),
    ] = None,
    protected: ProtectedOption = False,
    lenient: Annotated[
        bool, typer.Option("--lenient", help="Score any record, even one unlike the training rows.")
    ] = False,
    higher_is: Annotated[
        str | None,
        typer.Option(metavar="WORD", help="better or worse: what a higher output is for the applicant."),
    ] = None,
    points: Annotated[
        str | None,
        typer.Option(
            metavar="SCORE,ODDS,DOUBLING",
            help="Also give a credit score. 600,50,20 is 600 points at odds 50, doubling every 20.",
        ),
    ] = None,
    rises: Annotated[
        list[str] | None, columns_option("--rises", "The output may only rise with these.")
    ] = None,
    falls: Annotated[
        list[str] | None, columns_option("--falls", "The output may only fall with these.")
    ] = None,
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
    """Write a rule base from data. Ctrl-C stops the search and keeps the best rules so far.

    Example: fuzzyshell induce rulebases/samples/boston_1990.csv --target denied=1 -o induced.frules
    """
    refuse_to_overwrite(file, data, dictionary, feed, test)
    # The file is opened first, so that an unwritable folder is reported before the long search.
    with replacing(file) as draft, progress("Inducing rules") as report:
        induced = induce(
            DataOptions(sheet, encoding, names, feed).sample(data, (), where, test, test_where),
            target,
            method=method,
            rules=rules,
            inputs=inputs or (),
            ignore=ignore or (),
            categories=categories or (),
            codes=codes or (),
            dictionary=dictionary,
            protected=protected,
            lenient=lenient,
            higher_is=higher_is,
            points=points,
            rises=rises or (),
            falls=falls or (),
            select=select,
            most_inputs=most_inputs,
            holdout=holdout,
            group=group,
            weight=weight,
            seed=seed,
            seconds=seconds,
            progress=report,
            conditions=conditions,
            lets=False if no_lets else None,
            type2=True if type2 else None,
            terms=terms,
            depth=depth,
            population=population,
            generations=generations,
        )
        draft.write_bytes(induced.rulebase.text.encode())
    if format == Format.json:
        print_json(induced.to_dict() | {"file": file})
    else:
        _print_summary(induced, file)
    if induced.interrupted:
        raise typer.Exit(INTERRUPTED)


def _print_summary(induced: Induced, file: str) -> None:
    rows = " and ".join(plural(each.rows, f"{part} row") for part, each in induced.after.items())
    out.print(f"{induced.training.output.title}: {rows}", style="bold")
    print_unused(induced.unused)
    out.print("", side_by_side(induced.columns()), "")
    for note in induced.notes:
        out.print(note, style="yellow")
    size = f"{plural(len(induced.rulebase.rules), 'rule')} on {plural(len(induced.rulebase.inputs), 'input')}"
    out.print(f"Wrote {size} to {file}.", style="green", soft_wrap=True)
