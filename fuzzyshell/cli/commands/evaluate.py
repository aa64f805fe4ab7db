"""fuzzyshell evaluate"""

from fuzzyshell.cli.console import out, print_json
from fuzzyshell.cli.lending_options import (
    ApprovalRateOption,
    BadRateOption,
    CutoffOption,
    GainOption,
    LossOption,
)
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
    SheetOption,
    TargetOption,
    TestOption,
    TestWhereOption,
    WeightOption,
    WhereOption,
)
from fuzzyshell.cli.reading import DataOptions
from fuzzyshell.cli.render.lending import print_strategy
from fuzzyshell.cli.render.measures import grid, print_unused
from fuzzyshell.evaluation.evaluating import TITLES, Evaluation, evaluate, shown_estimate
from fuzzyshell.formatting import percent, rounded
from fuzzyshell.prose import plural
from fuzzyshell.rulebase import load


def command(
    rules: RulesArgument,
    data: DataArgument,
    target: TargetOption,
    output: OutputOption = None,
    group: GroupOption = None,
    weight: WeightOption = None,
    cutoff: CutoffOption = None,
    approval_rate: ApprovalRateOption = None,
    bad_rate: BadRateOption = None,
    gain: GainOption = None,
    loss: LossOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = None,
    names: NamesOption = None,
    feed: FeedOption = None,
    where: WhereOption = None,
    test: TestOption = None,
    test_where: TestWhereOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Measure how well a rule base agrees with a target, with confidence intervals.

    For a yes or no, it also shows whom each cut-off approves, and how those loans did.

    Example: fuzzyshell evaluate rulebases/mortgage.frules rulebases/samples/boston_1990.csv --target denied=0
    """
    rulebase = load(rules)
    table = DataOptions(sheet, encoding, names, feed).sample(
        data, rulebase.model.inputs, where, test, test_where
    )
    found = evaluate(
        rulebase,
        table,
        target,
        output=output,
        group=group,
        weight=weight,
        cutoff=cutoff,
        approval_rate=approval_rate,
        bad_rate=bad_rate,
        gain=gain,
        loss=loss,
    )
    if format == Format.json:
        print_json(found.to_dict())
        return
    out.print(f"{found.output.title} against {target}, on {plural(found.rows, 'row')}", style="bold")
    print_unused(found.unused)
    for note in found.notes:
        out.print(note, style="yellow")
    _print_figures(found, "All rows, not a test" if found.seen == "fitted" else "")
    if found.test:
        out.print(
            "", f"The {plural(found.test.rows, 'test row')}, which no fit has used", style="bold", sep="\n"
        )
        _print_figures(found.test)
    if found.test and (found.is_binary or found.classes):
        out.print("", "All rows", style="bold", sep="\n")
    if found.is_binary:
        _print_outcomes(found)
    if classes := found.classes:
        counts = grid("The rules say", *(f"Was {name}" for name in classes))
        for name, row in classes.items():
            counts.add_row(name, *(f"{count:,}" for count in row.values()))
        out.print("", counts)
    if found.strategy:
        print_strategy(found.strategy, found.test.strategy if found.test else None, found.seen == "fitted")


def _print_figures(found: Evaluation, title: str = "") -> None:
    figures = grid(title, "Value", "95% interval")
    for name, estimate in found.estimates.items():
        figures.add_row(TITLES[name], *shown_estimate(name, estimate))
    out.print("", figures)


def _print_outcomes(found: Evaluation) -> None:
    bands = grid("Band", "Rows", "Predicted", "Actual", "95% interval")
    for name, rows, predicted, (actual, low, high) in found.calibration:
        bands.add_row(
            name, f"{rows:,}", percent(predicted), percent(actual), f"{percent(low)} to {percent(high)}"
        )
    out.print("", bands)
    if confusion := found.confusion:
        cutoff = rounded(confusion.cutoff, 6)
        counts = grid(found.output.title, "Was yes", "Was no")
        counts.add_row(f"at least {cutoff}", f"{confusion.true_yes:,}", f"{confusion.false_yes:,}")
        counts.add_row(f"below {cutoff}", f"{confusion.false_no:,}", f"{confusion.true_no:,}")
        out.print("", counts)
