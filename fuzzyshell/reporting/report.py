"""`report`: one page on a rule base, and on how it does with data."""

from __future__ import annotations

import math
import re
from pathlib import PurePath
from typing import Any

import numpy as np

from fuzzyshell.budget import Budget, Progress
from fuzzyshell.checking.checking import check
from fuzzyshell.checking.usage import usage
from fuzzyshell.datasets.cases import Cases, read_cases
from fuzzyshell.datasets.classes import target_for
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.identifiers import FEWEST_GROUPS
from fuzzyshell.datasets.sampling import read_sample, unmeasured_test
from fuzzyshell.datasets.targets import Target
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation.cutoffs import approval, read_cutoff
from fuzzyshell.evaluation.evaluating import Evaluation, evaluate_cases
from fuzzyshell.evaluation.groups import approval_rates
from fuzzyshell.evaluation.importance import importances
from fuzzyshell.evaluation.loans import Amount, Loans, read_loans
from fuzzyshell.evaluation.monitoring import by_period
from fuzzyshell.evaluation.periods import read_periods
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.evaluation.segments import Measurer
from fuzzyshell.evaluation.stability import shifts
from fuzzyshell.evaluation.strategy import Goal, Rate, strategy_for
from fuzzyshell.feeds import FeedLike
from fuzzyshell.files import PathLike, write_text
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.tuning import Learned
from fuzzyshell.prose import plural
from fuzzyshell.records.types import ColumnLike, DataLike
from fuzzyshell.reporting.contents import Contents
from fuzzyshell.reporting.data_findings import data_findings
from fuzzyshell.reporting.page import render
from fuzzyshell.rulebase import RulesLike, as_rulebase

OTHER_KINDS = re.compile(r"\.(pdf|docx?|od[ts]|rtf|txt|md|xlsx?|csv|json|pptx?|png|jpe?g|svg|frules)")


class Report(Contents):
    """A report on a rule base. `save` writes it as a page, and its attributes hold the figures.

    Those are `findings`, `evaluation`, `strategy`, `importances`, `shifts`, `periods`, `groups` and `uses`.
    """

    def __repr__(self) -> str:
        facts = [self.rules.model.title or self.rules.name, plural(len(self.findings), "finding")]
        if self.portfolio:
            facts.append(plural(self.portfolio.size, "row"))
        return f"<Report {', '.join(facts)}>"

    def html(self) -> str:
        """The whole page, which needs no other file."""
        return render(self).encode(errors="replace").decode()  # a file's name may not be valid text

    def save(self, path: PathLike) -> None:
        """Writes the page to a file."""
        require_html(path)
        write_text(path, self.html())

    def to_dict(self) -> dict[str, Any]:
        """What `fuzzyshell report --format json` prints."""
        from fuzzyshell.schemas import GroupJson, ReportJson
        from fuzzyshell.schemas.fitting import PeriodJson

        portfolio, bands = self.portfolio, [band.name for band in self.output.bands]
        return ReportJson.of(
            sha256=self.rules.sha256,
            output=self.output.name,
            diagnostics=[finding.to_dict() for finding in self.findings],
            rows=portfolio and portfolio.size,
            refused=portfolio and portfolio.refusals,
            bands=portfolio and dict(zip(bands, portfolio.band_counts, strict=True)),
            evaluation=self.evaluation and self.evaluation.to_dict(),
            importance=self.importances,
            usage=[use.to_dict() for use in self.uses],
            stability=self.shifts,
            groups=[GroupJson.of(each, small=each.is_small) for each in self.groups],
            periods=[
                PeriodJson.of(each, baseline=each.is_baseline, stability=each.shifts) for each in self.periods
            ],
            strategy=self.strategy and self.strategy.to_dict(),
            missing=portfolio and portfolio.missing_rates(),
            reference_refused=self.reference and self.reference.refusals,
        )


def require_html(path: PathLike) -> None:
    """Raises UsageError for a name that promises another kind of file."""
    name = PurePath(path)
    if OTHER_KINDS.fullmatch(kind := name.suffix.lower()):
        way = " For a PDF, open the page in a browser and print it." if kind == ".pdf" else ""
        raise UsageError(f"A report is a web page, so name it {name.with_suffix('.html')}.{way}")


def report(
    rules: RulesLike | Learned,
    data: DataLike | Data | None = None,
    target: ColumnLike | None = None,
    *,
    output: str | None = None,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    feed: FeedLike | None = None,
    where: str | None = None,
    test: DataLike | None = None,
    test_where: str | None = None,
    reference: DataLike | Data | None = None,
    by: str | None = None,
    period: str | None = None,
    every: str | None = None,
    cutoff: str | float | None = None,
    approval_rate: Rate | None = None,
    bad_rate: Rate | None = None,
    gain: Amount | None = None,
    loss: Amount | None = None,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> Report:
    """Makes the report on a rule base: its rules, what `check` finds, and how it does with data.

    Args:
        rules: A rule base, or the path of its file. Or what `learn` returned, with the same data and target.
        data: A table, or the path of a data file.
        target: What to measure against, as for `evaluate`.
        output: The output that the sections on data measure. By default the last.
        group: The column whose equal values mark rows that belong together. The intervals allow for them.
        weight: The column of sample weights, for the approval rates and the measures against the target.
        feed: A feed, or the path of its file, that makes inputs and other columns from those of the data.
        where: A condition, such as "year >= 2015 and purpose is not car". Only its rows are used.
        test: A table, or the path of a data file, whose rows are also measured by themselves, as the test.
        test_where: A condition that picks the test rows from the data instead.
        reference: The applicants to compare with, such as last year's, for the stability index.
        by: The column by whose groups the approval rates and the performance are given.
        period: The column of dates or periods, for the figures over time.
        every: The length of a period: "day", "week", "month", "quarter" or "year".
        cutoff: The worst band that passes, or a number. By default the best band passes.
        approval_rate: Find a cut-off, as `evaluate` does. The rates by group and period are then for it.
        bad_rate: The same, for a bad rate.
        gain: What a good loan earns, as for `evaluate`.
        loss: What a bad loan loses.
        seconds: The time for the searches of `check`. The default grows with the rule base.
        progress: Is called with the share of the work that is done, from 0 to 1.
    """
    budget = Budget(seconds, progress)
    goal = Goal.of(approval_rate, bad_rate, gain, loss)
    options: dict[str, object] = {"A target": target, "A reference": reference, "A group column": group}
    options |= {"A column for rates by group": by, "A period": period, "A strategy": goal.is_set or None}
    options |= {"A cut-off": cutoff, "A feed": feed, "A condition": where or test_where, "A test": test}
    for what, given in options.items():
        if given is not None and data is None:
            raise UsageError(f"{what} needs data. Give a data file after the rule base.")
    if every is not None and period is None:
        raise UsageError("--every gives the length of a period. Name the column of dates with --period.")
    if weight is not None and not goal.is_set and all(each is None for each in (target, by, period)):
        raise UsageError("Weights count only in rates and measures. Add --target, --by or --period.")
    if target is None and (test is not None or test_where is not None):
        raise UsageError("Test rows are measured against a target. Add --target.")
    if isinstance(rules, Learned):
        found = Report(rules.rulebase, rules.rulebase.model.chosen_output(rules.output), rules)
    else:
        rules = as_rulebase(rules)
        found = Report(rules, rules.model.chosen_output(output))
    budget.report(0)
    if data is not None:
        inputs = found.rules.model.inputs
        data = read_sample(data, inputs, feed, where, test, test_where)
        portfolio = found.portfolio = Portfolio(found.rules, found.output, data)
        wanted = None if target is None else target_for(found.output, portfolio.data, target)
        calendar = None if period is None else read_periods(portfolio.data, period, every)
        loans = read_loans(portfolio, wanted, group, weight, goal.gain, goal.loss)
        if weight is not None:
            found.weight = weight if isinstance(weight, str) else "the weights given"
        if loans.groups is not None and not found.learned:
            has_intervals = any(each is not None for each in (target, by, period))
            _require_use_for_group(group, loans.groups, has_intervals)
        if reference is not None:
            earlier = reference if isinstance(reference, Data) else Data(reference, inputs, feed=data.feed)
            found.reference = Portfolio(found.rules, found.output, earlier)
            found.shifts = shifts(portfolio, found.reference)
        cases = (
            None if wanted is None else _add_evaluation(found, portfolio.data, wanted, group, weight, cutoff)
        )
        _add_cutoffs(found, portfolio, loans, cutoff, goal, needs_approval=by is not None)
        if found.strategy and cases and (tested := found.evaluation and found.evaluation.test):
            tested.strategy = found.strategy.tried_on(tested.positions, unmeasured_test(data, cases))
        measurer = Measurer(loans, found.approval and found.approval.passed, found.evaluation)
        if by is not None:
            found.by, found.groups = by, approval_rates(portfolio, by, measurer)
        if period is not None and calendar:
            found.period, found.periods = period, by_period(portfolio, calendar, measurer, found.reference)
        _add_importance_and_usage(found, portfolio, cases)
        budget.report(0.5)
    found.findings = [*check(found.rules, seconds=seconds), *found.findings]
    budget.report(1)
    return found


def _require_use_for_group(group: ColumnLike | None, clusters: Array, has_intervals: bool) -> None:
    """Refuses a group column that can give no intervals. Whoever names one wants rates by group."""
    name = group if isinstance(group, str) else "the column"
    if (count := int(clusters.max()) + 1) < FEWEST_GROUPS:
        cause = f"{name} has only {plural(count, 'different value')}, which is too few for intervals"
    elif not has_intervals:
        cause = "without --target or --by there are no intervals"
    else:
        return
    raise UsageError(
        f"--group marks rows that belong together, such as one borrower's, but {cause}. "
        "For approval rates by group, use --by in its place."
    )


def _add_cutoffs(
    found: Report,
    portfolio: Portfolio,
    loans: Loans,
    cutoff: str | float | None,
    goal: Goal,
    needs_approval: bool,
) -> None:
    """The strategy table, and who counts as approved in the rest of the page."""
    output = found.output
    has_cutoff = output.higher_is_better is not None and (len(output.bands) > 1 or cutoff is not None)
    if goal.is_set or loans.bad:
        found.strategy = strategy_for(portfolio, loans, cutoff, goal)
    if found.strategy and found.strategy.wanted:
        found.approval = found.strategy.approval(found.strategy.wanted)
    elif needs_approval or has_cutoff:
        found.approval = approval(portfolio, cutoff)
    elif cutoff is not None:
        read_cutoff(output, cutoff)  # a wrong one is an error even where nothing uses it
    if found.strategy and found.learned and (test := found.learned.after.get("test")):  # as in Performance
        found.strategy = found.strategy.tried_on(test.positions, portfolio.data.is_test)


def _add_evaluation(
    found: Report,
    data: Data,
    target: Target,
    group: ColumnLike | None,
    weight: ColumnLike | None,
    cutoff: str | float | None,
) -> Cases:
    """Measures the rules against the target. Returns the rows measured: after tuning, the test rows."""
    found.target = target.name
    cases, unused = read_cases(found.rules, data, target, found.output, group, weight)
    if found.learned:
        found.evaluation = list(found.learned.after.values())[-1]
        _require_same_rows(found.learned, found.evaluation, data, cases)
        is_test = np.isin(data.positions[cases.rows], found.learned.test_rows)
        return cases[is_test] if is_test.any() else cases
    value = math.nan if cutoff is None else read_cutoff(found.output, cutoff).value
    found.evaluation = evaluate_cases(
        found.rules, found.output, data, cases, unused, value if math.isfinite(value) else None
    )
    return cases


def _require_same_rows(learned: Learned, measured: Evaluation, data: Data, cases: Cases) -> None:
    """The tuning knows its rows by their positions, which in another sample are other applicants."""
    is_usable = np.isin(measured.positions, cases.rows).all()
    if not is_usable or (
        len(learned.test_rows) and not np.isin(data.positions[measured.positions], learned.test_rows).all()
    ):
        raise UsageError(
            "These are not the rows that the rules were tuned on. Give the same data, `where` and `test` as "
            "to `learn`. For other rows, give `learned.rulebase`."
        )


def _add_importance_and_usage(found: Report, portfolio: Portfolio, cases: Cases | None) -> None:
    columns = cases.columns if cases else [each[portfolio.has_value] for each in portfolio.encoded.columns]
    found.importances = importances(found.rules, found.output, columns, cases)
    used = usage(found.rules, portfolio.encoded)
    found.uses, found.findings = used.uses, list(data_findings(portfolio))
    if found.reference:
        found.findings += data_findings(found.reference, is_reference=True)
    # Its other findings quote the cells of rows that are refused.
    found.findings += [each for each in used.findings if each.code == "idle-rule"]
