"""fuzzyshell export"""

import csv
from typing import Annotated

import typer

from fuzzyshell.cli.console import destination
from fuzzyshell.cli.options import FeedOption, RulesArgument, refuse_to_overwrite
from fuzzyshell.exchange.export import WRITERS, export


def command(
    rules: RulesArgument,
    to: Annotated[
        str, typer.Option(metavar="FORMAT", help=f"One of {', '.join(WRITERS)}.", show_default=False)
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
    feed: FeedOption = None,
    file: Annotated[str | None, typer.Option("-o", metavar="FILE", help="Write to this file.")] = None,
) -> None:
    """Write a rule base as SQL, as Python, or in another tool's format.

    If the format cannot express a part of the rule base, that part is named and nothing is written.

    Example: fuzzyshell export rulebases/mortgage.frules --to sql --dialect postgresql --table applications

    Example: fuzzyshell export rulebases/mortgage.frules --to python -o mortgage.py
    """
    file = None if file == "-" else file
    if file is not None:
        refuse_to_overwrite(file, rules, feed)
    text = export(rules, to, dialect=dialect, table=table, columns=_names(columns), feed=feed)
    with destination(file) as stream:
        stream.write(text.encode())


def _names(columns: str | None) -> list[str] | None:
    """They are read as CSV, so that a name in quotes may have a comma."""
    if columns is None:
        return None
    return [name for row in csv.reader(columns.splitlines(), skipinitialspace=True) for name in row]
