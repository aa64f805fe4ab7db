"""Arguments and options that several commands share."""

import os
from contextlib import suppress
from enum import StrEnum
from typing import Annotated, Any

import typer

from fuzzyshell.errors import UsageError
from fuzzyshell.files import PathLike


class Format(StrEnum):
    """Whom a command prints for: people or programs."""

    table = "table"
    json = "json"


RulesArgument = Annotated[str, typer.Argument(metavar="RULES", help="A .frules file.", show_default=False)]
DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="CSV or other text, JSON, JSON Lines, Parquet, Excel, SAS, Stata, SPSS, ARFF or MAT; "
        "- for standard input.",
        show_default=False,
    ),
]
DataOption = Annotated[
    str | None,
    typer.Option("--data", metavar="DATA", help="A table of records, in any format that infer reads."),
]
SheetOption = Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="The sheet of a workbook.")]
EncodingOption = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="How the text of the data is stored, such as windows-1250. "
        "By default UTF-8, UTF-16 or Windows-1252, whichever fits.",
    ),
]
NamesOption = Annotated[
    str | None,
    typer.Option("--names", metavar="A,B,C", help="The names of the columns, for data without a header."),
]
FeedOption = Annotated[
    str | None,
    typer.Option(
        "--feed",
        metavar="FILE",
        help="Lines that make the inputs from the data's columns, such as: income = YEARLY / 12",
    ),
]
FormatOption = Annotated[
    Format, typer.Option("--format", metavar="FORMAT", help="table for people, or json for programs.")
]
HostOption = Annotated[str, typer.Option("--host", metavar="ADDRESS", help="The address to listen on.")]
PortOption = Annotated[
    int, typer.Option("--port", metavar="N", min=0, max=65535, help="The port. 0 takes any free one.")
]
AllowHostOption = Annotated[
    list[str] | None,
    typer.Option("--allow-host", metavar="NAME", help="A host name that clients may use. Can be repeated."),
]

# For the commands with a target

TargetOption = Annotated[
    str,
    typer.Option(
        "--target",
        metavar="T",
        help="A column; COLUMN=A,B for 1 where it has one of these values; "
        "'COLUMN=A,B; neither=C' to leave out the rows with C; or A,B,C for the mean of ratings.",
        show_default=False,
    ),
]
OutputOption = Annotated[
    str | None, typer.Option("--output", metavar="NAME", help="The output to match; the last one if absent.")
]
GroupOption = Annotated[
    str | None,
    typer.Option("--group", metavar="COLUMN", help="Rows that belong together, such as one borrower's."),
]
WeightOption = Annotated[str | None, typer.Option("--weight", metavar="COLUMN", help="Sample weights.")]
HoldoutOption = Annotated[
    float, typer.Option("--holdout", metavar="FRACTION", help="The share kept for the test.")
]
WhereOption = Annotated[
    str | None,
    typer.Option("--where", metavar="CONDITION", help="Use only these rows, such as 'year >= 2015'."),
]
TestOption = Annotated[
    str | None, typer.Option("--test", metavar="FILE", help="The test rows, in a data file of their own.")
]
TestWhereOption = Annotated[
    str | None,
    typer.Option("--test-where", metavar="CONDITION", help="The test rows, such as 'year >= 2019'."),
]
SeedOption = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="For the splits.")]
SecondsOption = Annotated[
    float | None, typer.Option("--seconds", metavar="N", min=0, help="Stop searching after this long.")
]


def columns_option(flag: str, help: str) -> Any:
    """An option that takes column names, with commas between them."""
    return typer.Option(flag, metavar="A,B", help=help, show_default=False)


InputsOption = Annotated[list[str] | None, columns_option("--inputs", "Use only these columns.")]
IgnoreOption = Annotated[list[str] | None, columns_option("--ignore", "Leave these columns out.")]
CategoriesOption = Annotated[
    list[str] | None, columns_option("--categories", "Their numbers are codes, in no order.")
]
CodesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--codes",
        metavar="A=N,N",
        help="The special codes of a column, or A=none. Without A=, those of every column. Can be repeated.",
    ),
]
ProtectedOption = Annotated[
    bool,
    typer.Option("--protected", help="Use columns for race, sex, marital status, religion or nationality."),
]


def refuse_to_overwrite(output: PathLike, *inputs: PathLike | None) -> None:
    """Raises UsageError if the file to write is one of the input files, under whatever name or link."""
    for path in filter(None, inputs):
        if is_same_file(output, path):
            raise UsageError(f"Writing {output} would destroy the input {path}. Choose another name.")


def refuse_file_name(output: str | None) -> None:
    """No output has a name like scored.csv."""
    if output is not None and (output == "-" or any(sign in output for sign in "./\\")):
        raise UsageError(f"--output names an output of the rule base. To write a file, use -o {output}")


def is_same_file(one: PathLike, other: PathLike) -> bool:
    with suppress(OSError):
        return os.path.samefile(one, other)
    return False
