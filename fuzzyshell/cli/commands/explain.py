"""fuzzyshell explain"""

from typing import Annotated

import typer

from fuzzyshell.cli.console import complain, out, print_json
from fuzzyshell.cli.explainers import (
    AgainstOption,
    ApplicantsOption,
    CutoffOption,
    ExplainedOption,
    ReferenceOption,
    explainer_for,
)
from fuzzyshell.cli.options import (
    EncodingOption,
    FeedOption,
    Format,
    FormatOption,
    NamesOption,
    RulesArgument,
    SheetOption,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.cli.render import explanation as render
from fuzzyshell.rulebase import load
from fuzzyshell.tables.applicants import read_record


def command(
    rules: RulesArgument,
    record: Annotated[
        str,
        typer.Argument(
            metavar="RECORD",
            help="A JSON record, or a table with --row; - for standard input.",
            show_default=False,
        ),
    ],
    row: Annotated[int | None, typer.Option(min=1, metavar="N", help="Which row of a table, from 1.")] = None,
    data: ApplicantsOption = None,
    reference: ReferenceOption = None,
    cutoff: CutoffOption = None,
    against: AgainstOption = None,
    output: ExplainedOption = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Inputs that the applicant cannot change.")
    ] = None,
    every_rule: Annotated[bool, typer.Option("--all", help="List the rules that did not fire, too.")] = False,
    format: FormatOption = Format.table,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
) -> None:
    """Say why a record got its result, what would change it, and how the rules got there.

    Example: fuzzyshell explain rulebases/mortgage.frules applicant.json

    Example: fuzzyshell explain rulebases/personal_loan.frules rulebases/samples/applicants.csv --row 2
    """
    rulebase, reading = load(rules), DataOptions(sheet, encoding, names, feed)
    decision = read_record(
        rulebase, reading.file(record), row, fix="Choose it with --row, or use `infer --reasons`."
    )
    kept = [name for each in keep or () for name in each.split(",") if name.strip()]
    explanation = explainer_for(rulebase, data, reference, output, cutoff, against, reading).explain(
        decision, kept
    )
    if format == Format.json:
        print_json(explanation.to_dict())
    else:
        out.print(render.whole(explanation, every_rule))
    if decision.error:
        complain(decision.error)
        raise typer.Exit(1)
