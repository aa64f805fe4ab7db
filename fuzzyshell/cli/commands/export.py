"""fuzzyshell export"""

import csv
from typing import Annotated

import typer

from fuzzyshell.cli.console import destination, err
from fuzzyshell.cli.explainers import (
    NEEDS_REASONS,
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
    NamesOption,
    RulesArgument,
    WhereOption,
    refuse_file_name,
    refuse_to_overwrite,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.errors import UsageError
from fuzzyshell.exchange.export import WRITERS, export
from fuzzyshell.rulebase import load


def command(
    rules: RulesArgument,
    to: Annotated[
        str,
        typer.Option(
            metavar="FORMAT", help=f"One of {', '.join(WRITERS)}; or reference.", show_default=False
        ),
    ],
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For sql: duckdb (the default), postgresql, sqlite or spark. "
            "For fcl: fuzzylite (the default) or jfuzzylogic.",
        ),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For sql: the table or view to score, with its schema if need be; records by default.",
        ),
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="For sql: the table's columns, "
            "if it spells an input differently or has a column named like a result.",
        ),
    ] = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="For sql and python: also give a scorecard's reasons.")
    ] = False,
    data: ApplicantsOption = None,
    reference: ReferenceOption = None,
    where: WhereOption = None,
    cutoff: CutoffOption = None,
    against: AgainstOption = None,
    output: ExplainedOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    file: Annotated[str | None, typer.Option("-o", metavar="FILE", help="Write to this file.")] = None,
) -> None:
    """Write a rule base as SQL, as Python, or in another tool's format.

    If the format cannot express a part of the rule base, that part is named and nothing is written.

    --to reference saves what reasons compare with, so that notices do not move with the data.

    Example: fuzzyshell export rulebases/mortgage.frules --to sql --dialect postgresql --table applications

    Example: fuzzyshell export rulebases/mortgage.frules --to python -o mortgage.py
    """
    file = None if file == "-" else file
    if file is not None:
        refuse_to_overwrite(file, rules, feed, data, reference)
    refuse_file_name(output)
    if where is not None and data is None:
        raise UsageError("--where chooses among the applicants that reasons compare with. Add --data.")
    is_reference = to.lower() == "reference"
    if is_reference and (dialect or table or columns):
        raise UsageError("A reference takes no --dialect, --table or --columns. Leave them out.")
    rulebase, reading, explainer = load(rules), DataOptions(None, encoding, names, feed), None
    if reasons or output or is_reference:
        explainer = explainer_for(rulebase, data, reference, output, cutoff, against, reading, where)
    elif data or reference or cutoff or against:
        raise UsageError(NEEDS_REASONS)
    if explainer and is_reference:
        text = explainer.reference.text
    else:
        text = export(
            rulebase,
            to,
            dialect=dialect,
            table=table,
            columns=_names(columns),
            reasons=explainer,
            feed=reading.feed,
        )
    with destination(file) as stream:
        stream.write(text.encode())
    if explainer:
        source = explainer.reference.source
        err.print(f"The reasons for {explainer.output.name} compare with {source}.", soft_wrap=True)


def _names(columns: str | None) -> list[str] | None:
    """They are read as CSV, so that a name in quotes may have a comma."""
    if columns is None:
        return None
    return [name for row in csv.reader(columns.splitlines(), skipinitialspace=True) for name in row]
