"""fuzzyshell report"""

from collections import Counter
from typing import Annotated

import typer

from fuzzyshell.cli.console import destination, err, print_json
from fuzzyshell.cli.lending_options import (
    ApprovalRateOption,
    BadRateOption,
    CutoffOption,
    GainOption,
    LossOption,
)
from fuzzyshell.cli.options import (
    EncodingOption,
    FeedOption,
    Format,
    FormatOption,
    GroupOption,
    NamesOption,
    OutputOption,
    RulesArgument,
    SheetOption,
    TestOption,
    TestWhereOption,
    WeightOption,
    WhereOption,
    refuse_to_overwrite,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.errors import UsageError
from fuzzyshell.prose import plural
from fuzzyshell.reporting.report import report, require_html
from fuzzyshell.rulebase import load


def command(
    rules: RulesArgument,
    page: Annotated[
        str,
        typer.Option(
            "-o", metavar="FILE", help="The HTML file to write; - for standard output.", show_default=False
        ),
    ],
    data: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="A table, in any form that infer reads.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="T", help="What to measure against, as for evaluate.")
    ] = None,
    output: OutputOption = None,
    group: GroupOption = None,
    weight: WeightOption = None,
    reference: Annotated[
        str | None, typer.Option(metavar="DATA", help="The applicants to compare with, for stability (PSI).")
    ] = None,
    by: Annotated[
        str | None,
        typer.Option("--by", metavar="COLUMN", help="Give approval rates and performance by group."),
    ] = None,
    period: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Give the figures over time, by these dates or periods."),
    ] = None,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="LENGTH", help="day, week, month, quarter or year. By default what suits the dates."
        ),
    ] = None,
    cutoff: CutoffOption = None,
    approval_rate: ApprovalRateOption = None,
    bad_rate: BadRateOption = None,
    gain: GainOption = None,
    loss: LossOption = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, max=86_400, metavar="N", help="Time for the searches of check.")
    ] = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    where: WhereOption = None,
    test: TestOption = None,
    test_where: TestWhereOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Write one printable HTML page on a rule base, and on how it does with data.

    The page works offline, and holds no row of the data. --format json also prints its figures.

    Example: fuzzyshell report rulebases/mortgage.frules rulebases/samples/boston_1990.csv --target denied=0 -o report.html
    """  # noqa: E501
    if page == "-" and format == Format.json:
        raise UsageError("The page and the JSON cannot both go to standard output. Name a file with -o.")
    require_html(page)
    refuse_to_overwrite(page, rules, data, reference, feed, test)
    rulebase = load(rules)
    with destination(None if page == "-" else page) as stream:
        with err.status("Writing the report"):
            reading = DataOptions(sheet, encoding, names, feed)
            found = report(
                rulebase,
                None if data is None else reading.file(data),
                target,
                output=output,
                group=group,
                weight=weight,
                feed=reading.feed,
                where=where,
                test=reading.other(test),
                test_where=test_where,
                reference=reading.other(reference),
                by=by,
                period=period,
                every=every,
                cutoff=cutoff,
                approval_rate=approval_rate,
                bad_rate=bad_rate,
                gain=gain,
                loss=loss,
                seconds=seconds,
            )
            html = found.html()
        stream.write(html.encode())
    if format == Format.json:
        print_json(found.to_dict() | {"file": page})
    if page != "-":
        counts = Counter(finding.severity for finding in found.findings)
        listed = " and ".join(plural(counts[kind], kind) for kind in ("error", "warning") if counts[kind])
        summary = f"Wrote {page}. It lists {listed}." if listed else f"Wrote {page}."
        err.print(summary, style="green", soft_wrap=True)
    if group is not None and by is None:
        err.print(f"--group {group} was used for the intervals. For approval rates by group, use --by.")
