"""fuzzyshell infer"""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from fuzzyshell.cli.explainers import (
    NEEDS_REASONS,
    AgainstOption,
    ApplicantsOption,
    CutoffOption,
    ReferenceOption,
    explainer_for,
)
from fuzzyshell.cli.options import (
    DataArgument,
    EncodingOption,
    FeedOption,
    NamesOption,
    RulesArgument,
    SheetOption,
    is_same_file,
    refuse_file_name,
    refuse_to_overwrite,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.cli.render.record import infer_record
from fuzzyshell.errors import UsageError
from fuzzyshell.rulebase import load
from fuzzyshell.tables import open_table
from fuzzyshell.tables.formats import ResultFormat, format_of
from fuzzyshell.tables.json_records import JsonTable


def command(
    rules: RulesArgument,
    data: DataArgument,
    path: Annotated[
        str | None, typer.Option("-o", metavar="FILE", help="Write the results to this file.")
    ] = None,
    format: Annotated[
        ResultFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="table, json, jsonl, csv, tsv, parquet or xlsx. "
            "By default the extension of FILE; else a table on a terminal and CSV in a pipe.",
        ),
    ] = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add up to four reasons for each result.")
    ] = False,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "--reasons-for",
            metavar="NAME",
            help="The output to give reasons for. By default the last.",
        ),
    ] = None,
    applicants: ApplicantsOption = None,
    reference: ReferenceOption = None,
    cutoff: CutoffOption = None,
    against: AgainstOption = None,
) -> None:
    """Score one record, or a table of them.

    A row that cannot be scored keeps its place, with the reason under `error`, and the exit status is 1.

    Example: fuzzyshell infer rulebases/mortgage.frules applicant.json

    Example: fuzzyshell infer rulebases/mortgage.frules applications.csv -o scored.csv
    """
    refuse_file_name(output)
    path = None if path == "-" else path
    if path is not None:
        refuse_to_overwrite(path, rules, applicants, reference, feed)
        format = format or format_of(path)
    elif format and format.is_binary and sys.stdout.isatty():
        raise UsageError(f"A terminal cannot show {format}. Name a file with -o.")
    rulebase, explainer = load(rules), None
    reading = DataOptions(sheet, encoding, names, feed)
    if reasons or output:
        explainer = explainer_for(rulebase, applicants, reference, output, cutoff, against, reading)
        explainer.require_direction()
    elif applicants or reference or cutoff or against:
        raise UsageError(NEEDS_REASONS)
    with open_table(reading.file(data), rulebase.model.inputs) as table:
        is_in_place = path is not None and is_same_file(path, data)
        if is_in_place and (format in (ResultFormat.table, ResultFormat.xlsx) or table.is_part_of_file):
            refuse_to_overwrite(path or "", data)  # the results would not hold all that the file does
        suits_one_record = format in (None, ResultFormat.table, ResultFormat.json, ResultFormat.jsonl)
        if isinstance(table, JsonTable) and table.single is not None and suits_one_record:
            is_sound = infer_record(rulebase, table, format or ResultFormat.table, path, explainer)
        else:
            from fuzzyshell.cli.render.table import infer_table
            from fuzzyshell.explaining.table_reasons import TableReasons

            format = format or (ResultFormat.table if sys.stdout.isatty() else ResultFormat.csv)
            is_sound = infer_table(
                rulebase, table, format, path, TableReasons(explainer) if explainer else None
            )
    if not is_sound:
        raise typer.Exit(1)
