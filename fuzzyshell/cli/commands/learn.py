"""fuzzyshell learn"""

import os
import sys
from contextlib import nullcontext
from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from fuzzyshell.cli.console import err, out, print_json
from fuzzyshell.cli.options import (
    DataArgument,
    EncodingOption,
    FeedOption,
    Format,
    FormatOption,
    GroupOption,
    HoldoutOption,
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
    refuse_to_overwrite,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.cli.render.learning import print_learned, print_suggestion
from fuzzyshell.errors import UsageError
from fuzzyshell.files import replacing
from fuzzyshell.formatting import rounded
from fuzzyshell.learning.revision.suggestions import Suggestion
from fuzzyshell.learning.tuning import learn
from fuzzyshell.learning.validation import Stage
from fuzzyshell.rulebase import RuleBase, load


class Method(StrEnum):
    """The choices of --method."""

    newton = "newton"
    hybrid = "hybrid"
    gradient = "gradient"


def command(
    rules: RulesArgument,
    data: DataArgument,
    target: TargetOption,
    tuned: Annotated[str, typer.Option("-o", metavar="FILE", help="The file to write.", show_default=False)],
    output: OutputOption = None,
    holdout: HoldoutOption = 0.2,
    group: GroupOption = None,
    weight: WeightOption = None,
    seed: SeedOption = 0,
    method: Annotated[
        Method, typer.Option(metavar="NAME", help="newton, hybrid (Jang's ANFIS rule) or gradient.")
    ] = Method.newton,
    epochs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most steps for each fold.")
    ] = None,
    seconds: SecondsOption = None,
    linear: Annotated[
        bool, typer.Option("--linear", help="Let constant conclusions grow into linear ones.")
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the rules that do nothing, or harm.")
    ] = False,
    revise: Annotated[bool, typer.Option("--revise", help="Apply the suggestions too.")] = False,
    ask: Annotated[bool, typer.Option("--ask", help="Revise, but ask about each suggestion first.")] = False,
    coverage: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Learn an interval that holds the target this often, such as 0.8."
        ),
    ] = None,
    page: Annotated[
        str | None,
        typer.Option("--report", metavar="PAGE", help="Also write an HTML report, with the learning curves."),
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
    """Change the numbers that the data contradicts, and suggest what is wrong with the rules.

    Example: fuzzyshell learn rulebases/mortgage.frules rulebases/samples/boston_1990.csv --target denied=0 -o tuned.frules
    """  # noqa: E501
    if tuned == "-":
        raise UsageError("The summary goes to standard output, so give -o a file's name.")
    if ask and (data == "-" or not sys.stdin.isatty()):
        raise UsageError("--ask needs a terminal to ask on. To apply every suggestion, use --revise.")
    refuse_to_overwrite(tuned, data, feed, test)
    if page is not None:
        refuse_to_overwrite(page, rules, data, feed, test)
        if os.path.realpath(page) == os.path.realpath(tuned):
            raise UsageError(f"The report and the tuned rules cannot both be {page}. Choose another name.")
    rulebase = load(rules)
    # The drafts are made first, so that a folder that cannot be written is found out before the work.
    with nullcontext() if page is None else replacing(page) as page_draft:
        with replacing(tuned) as draft, err.status("Reading the data") as status:

            def show(stage: Stage) -> None:
                losses = f"training error {rounded(stage.training)}, validation {rounded(stage.validation)}"
                status.update(f"Fold {stage.fold + 1}, step {stage.epoch}: {losses}")

            def is_wanted(suggestion: Suggestion) -> bool:
                status.stop()
                err.print()
                print_suggestion(suggestion, err)
                answer = typer.confirm("Apply it?", default=True, err=True)
                status.start()
                return answer

            table = DataOptions(sheet, encoding, names, feed).sample(
                data, rulebase.model.inputs, where, test, test_where
            )
            status.update("Searching")
            learned = learn(
                rulebase,
                table,
                target,
                output=output,
                holdout=holdout,
                group=group,
                weight=weight,
                seed=seed,
                method=method,
                epochs=epochs,
                seconds=seconds,
                linear=linear,
                prune=prune,
                revise=is_wanted if ask else revise,
                coverage=coverage,
                on_stage=show,
            )
            status.update("Looking for suggestions")
            _ = learned.advice  # before the file is in place, so that Ctrl-C leaves nothing
            draft.write_bytes(learned.rulebase.to_bytes())
        if page_draft:
            from fuzzyshell.reporting.report import report

            written = replace(learned, rulebase=RuleBase(learned.rulebase.text, tuned, rulebase.encoding))
            page_draft.write_bytes(report(written, table, target, group=group, weight=weight).html().encode())
    if format == Format.json:
        print_json(learned.to_dict() | {"file": tuned})
    else:
        print_learned(learned, target, rules, tuned)
        if page is not None:
            out.print(f"Wrote {page}.", style="green", soft_wrap=True)
