"""How well an output agrees with a target."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.datasets import provenance
from fuzzyshell.datasets.cases import Cases, outcome_range, read_cases
from fuzzyshell.datasets.classes import target_for
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.identifiers import repeated_identifier
from fuzzyshell.datasets.sampling import given_test, read_sample, unmeasured_test
from fuzzyshell.datasets.sketches import Status
from fuzzyshell.decisions.notebook import figures_html
from fuzzyshell.engine.margins import band_edge
from fuzzyshell.errors import UsageError
from fuzzyshell.evaluation import intervals, metrics
from fuzzyshell.evaluation.chances import chances_of
from fuzzyshell.evaluation.cutoffs import bands_by_value, read_cutoff
from fuzzyshell.evaluation.intervals import Estimate, Sampling
from fuzzyshell.evaluation.loans import Amount, read_loans
from fuzzyshell.evaluation.metrics import Metric, Roc
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.evaluation.strategy import Goal, Rate, Strategy, strategy_for
from fuzzyshell.feeds import FeedLike
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Output
from fuzzyshell.prose import plural
from fuzzyshell.records.types import ColumnLike, DataLike
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase

TITLES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "mape": "MAPE",
    "same_band": "In the right band",
    "within_one_band": "Within one band",
    "within_interval": "Inside the interval",
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "brier": "Brier score",
    "log_loss": "Log loss",
    "accuracy": "Accuracy",
}
SHARES = ("mape", "accuracy", "same_band", "within_one_band", "within_interval")  # shown as percentages
FIFTHS = (0, 0.2, 0.4, 0.6, 0.8)  # the quantiles of the score that stand in for bands


def figure(name: str, value: float | None) -> str:
    """The value of the metric with that name, as a table shows it. Empty for None."""
    if value is None:
        return ""
    return formatting.percent(value) if name in SHARES else formatting.padded(value)


def shown_estimate(name: str, estimate: Estimate) -> tuple[str, str]:
    """The metric's value and its interval, as two cells of a table."""
    value, low, high = (figure(name, each) for each in estimate)
    return value, f"{low} to {high}"


class Calibration(NamedTuple):
    """One band's predicted rate of yes, beside its actual rate."""

    band: str
    rows: int
    predicted: float
    actual: Estimate


class Confusion(NamedTuple):
    """The confusion matrix, in rows. A value at or above the cut-off predicts a yes."""

    cutoff: float
    true_yes: int
    false_yes: int
    true_no: int
    false_no: int


class Evaluation:
    """How well an output agrees with a target, on some rows.

    `figures` has the metrics by name, and `estimates` their intervals too. `unused` counts the rows that
    were left out, by reason, and `notes` has any warnings.

    `evaluate` also sets `seen`: whether the file was "fitted" on some of the rows, or they are "fresh", or
    that is "unknown". Unless they are fresh, `test` measures those that no fit used, if it can find any.
    For a yes or no and an output with a direction, it sets `strategy`: what each cut-off would do.
    """

    def __init__(
        self,
        rules: RuleBase,
        output: Output,
        cases: Cases,
        unused: dict[str, int],
        cutoff: float | None = None,
    ) -> None:
        outcomes = cases.scored(rules)[output.name]
        if (lost := np.isnan(outcomes.value)).any():  # rows that were chosen under another rule base
            cases, unused = cases[~lost], unused | {"no value under these rules": int(lost.sum())}
            outcomes = cases.scored(rules)[output.name]
        self.output, self.unused, self.is_binary = output, unused, cases.is_binary
        self.actual, self.weights, self._groups = cases.target, cases.weights, cases.groups
        self.predicted, self._bands, self._interval = outcomes.measure, outcomes.band_index, outcomes.interval
        self.rows, self.positions, self.is_yes = len(cases), cases.rows, cases.is_yes(output)
        self.strategy: Strategy | None = None
        self.seen: Status | None = None
        self.test: Evaluation | None = None
        self.notes: list[str] = []
        even = sum(outcome_range(output)) / 2
        if self.is_binary:
            self.chances, even, remarks = chances_of(rules, output, cases)
            self.notes += remarks
        self.cutoff = even if cutoff is None else cutoff

    def __repr__(self) -> str:
        facts = [self.output.name, plural(self.rows, "row")]
        facts += [
            f"{TITLES[name]} {figure(name, value)}"
            for name, value in self.figures.items()
            if name in ("auc", "brier", "rmse", "mae") or self.output.categories
        ]
        if self.seen == "fitted":
            facts.append("not a test")
        return f"<Evaluation {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        headers = ["", "Value", "95% interval"]
        rows = {name: [TITLES[name], *shown_estimate(name, each)] for name, each in self.estimates.items()}
        if self.test:
            headers += [f"Test ({plural(self.test.rows, 'row')})", "95% interval"]
            for name in rows.keys() & self.test.estimates.keys():
                rows[name] += shown_estimate(name, self.test.estimates[name])
        title = f"{self.output.title}, on {plural(self.rows, 'row')}"
        return figures_html(title, headers, list(rows.values()), self.notes)

    @cached_property
    def figures(self) -> dict[str, float]:
        """The value of each metric, by its name."""
        return metrics.values(self._measured())

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The figures with their 95% confidence intervals."""
        sampling = Sampling(self.rows, self._groups)
        return {name: sampling.estimate(each) for name, each in self._measured().items()}

    @cached_property
    def roc(self) -> Roc:
        """For yes or no: the ROC curve of the output's values."""
        return Roc(self.predicted, self.is_yes, self.weights)

    def agreement(self, rows: Array) -> Estimate | None:
        """The main metric on the chosen rows. None for the AUC of rows that all have one outcome."""
        predicted, actual, weights = self.predicted[rows], self.actual[rows], self.weights[rows]
        if self.is_binary:
            metric = Roc(predicted, self.is_yes[rows], weights).auc()
        elif self.output.categories:
            metric = metrics.share(predicted == actual, weights)
        else:
            metric = metrics.number_figures(predicted, actual, weights)["rmse"]
        groups = None if self._groups is None else self._groups[rows]
        return Sampling(len(weights), groups).estimate(metric) if np.isfinite(metric.value) else None

    @property
    def main_metric(self) -> str:
        """The name of the one metric that sums up the agreement."""
        return "auc" if self.is_binary else "accuracy" if self.output.categories else "rmse"

    @property
    def has_groups(self) -> bool:
        """Whether the intervals allow for rows that belong together."""
        return self._groups is not None

    def rate_of_yes(self, rows: Array) -> Estimate:
        """The share of yes among the chosen rows."""
        return intervals.rate(self.is_yes, self.weights, self._groups, rows)

    @property
    def calibration(self) -> list[Calibration]:
        """For yes or no: the predicted and actual rates by band, or by fifths of the score without bands."""
        if not self.is_binary:
            return []
        names, bands = [band.name for band in self.output.bands], self._bands
        if not names:
            edges = np.unique(np.quantile(self.predicted, FIFTHS, method="lower"))
            names = [f"from {formatting.rounded(edge, 3)}" for edge in edges]
            bands = np.searchsorted(edges, self.predicted, "right") - 1
        found = []
        for index, name in enumerate(names):
            if (chosen := bands == index).any():
                predicted = metrics.mean(self.chances[chosen], self.weights[chosen])
                found.append(Calibration(name, int(chosen.sum()), predicted, self.rate_of_yes(chosen)))
        return found

    @property
    def confusion(self) -> Confusion | None:
        """For yes or no: the confusion matrix at the cut-off."""
        if not self.is_binary:
            return None
        says_yes, is_yes = self._says_yes, self.is_yes
        cells = (says_yes & is_yes, says_yes & ~is_yes, ~says_yes & ~is_yes, ~says_yes & is_yes)
        return Confusion(self.cutoff, *(int(cell.sum()) for cell in cells))

    @property
    def classes(self) -> dict[str, dict[str, int]] | None:
        """For a category: the number of rows by the category that was given, and then by the actual one."""
        if not (names := self.output.categories):
            return None
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (self._bands.astype(np.intp), self.actual.astype(np.intp)), 1)
        rows = (dict(zip(names, row, strict=True)) for row in counts.tolist())
        return dict(zip(names, rows, strict=True))

    @property
    def _says_yes(self) -> Array:
        return self.predicted >= band_edge(self.cutoff)

    def to_dict(self) -> dict[str, Any]:
        """What `fuzzyshell evaluate --format json` prints."""
        from fuzzyshell.schemas import EvaluationJson

        test = self.test and self.test.to_dict()
        strategy = self.strategy and self.strategy.to_dict()
        return EvaluationJson.of(
            self, output=self.output.name, metrics=self.estimates, test=test, strategy=strategy
        )

    def _measured(self) -> dict[str, Metric]:
        """The metrics that these rows allow: there is no AUC without both outcomes."""
        predicted, actual, hits = self.predicted, self.actual, {}
        if self.is_binary:
            found = metrics.outcome_figures(self.chances, self.is_yes, self.weights, self.roc)
            hits["accuracy"] = self._says_yes == self.is_yes
        elif self.output.categories:
            found, hits["accuracy"] = {}, predicted == actual
        else:
            found = metrics.number_figures(predicted, actual, self.weights)
            if self.output.bands:
                apart = np.abs(self._bands - bands_by_value(self.output, actual))
                hits |= {"same_band": apart == 0, "within_one_band": apart <= 1}
            if self._interval:
                hits["within_interval"] = (self._interval[0] <= actual) & (actual <= self._interval[1])
        found |= {name: metrics.share(hit, self.weights) for name, hit in hits.items()}
        return {name: each for name, each in found.items() if np.isfinite(each.value)}


def evaluate(
    rules: RulesLike,
    data: DataLike | Data,
    target: ColumnLike,
    *,
    output: str | None = None,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    feed: FeedLike | None = None,
    where: str | None = None,
    test: DataLike | None = None,
    test_where: str | None = None,
    cutoff: str | float | None = None,
    approval_rate: Rate | None = None,
    bad_rate: Rate | None = None,
    gain: Amount | None = None,
    loss: Amount | None = None,
) -> Evaluation:
    """Measures how well a rule base, as it is, agrees with a target.

    Args:
        rules: A rule base, or the path of its file.
        data: A table, or the path of a data file.
        target: A column, "column=value" for a yes or no, "a,b,c" for a mean, or a value for each row.
            For an output that is a category, it holds that output's categories.
        output: The output to measure. By default the last.
        group: The column whose equal values mark rows that belong together. The intervals allow for them.
        weight: The column of sample weights.
        feed: A feed, or the path of its file, that makes inputs and other columns from those of the data.
        where: A condition, such as "year >= 2015 and purpose is not car". Only its rows are used.
        test: A table, or the path of a data file, whose rows are also measured by themselves, as the test.
        test_where: A condition that picks the test rows from the data instead.
        cutoff: For a yes or no, the line for accuracy and the confusion matrix: a number, or the name of
            the worst band that passes. By default it is at even odds. A band is also the one whose edge
            the strategy table moves, which by default is the best.
        approval_rate: Find the strictest cut-off that approves this share, such as 0.8 or "80%".
        bad_rate: Find the cut-off that approves most, with at most this share of bad loans among them.
        gain: What a good loan earns, for the profit: a number, or a column.
        loss: What a bad loan loses.
    """
    rules = as_rulebase(rules)
    chosen = rules.model.chosen_output(output)
    data = read_sample(data, rules.model.inputs, feed, where, test, test_where)
    if chosen.categories and cutoff is not None:
        raise UsageError(f"{chosen.name} is a category, so it is measured without a cut-off. Leave it out.")
    value = None if cutoff is None else read_cutoff(chosen, cutoff).value
    if value is not None and not np.isfinite(value):
        raise UsageError(f"Every row is in the band '{cutoff}' or a better one. Choose another cut-off.")
    goal = Goal.of(approval_rate, bad_rate, gain, loss)
    wanted = target_for(chosen, data, target)
    cases, unused = read_cases(rules, data, wanted, chosen, group, weight)
    evaluation = evaluate_cases(rules, chosen, data, cases, unused, value)
    if goal.is_set or (cases.is_binary and chosen.higher_is_better is not None):
        portfolio = Portfolio(rules, chosen, data)
        loans = read_loans(portfolio, wanted, group, weight, goal.gain, goal.loss)
        evaluation.strategy = strategy_for(portfolio, loans, cutoff, goal)
    if evaluation.strategy and evaluation.test:
        evaluation.test.strategy = evaluation.strategy.tried_on(
            evaluation.test.positions, unmeasured_test(data, cases)
        )
    return evaluation


def evaluate_cases(
    rules: RuleBase,
    output: Output,
    data: Data,
    cases: Cases,
    unused: dict[str, int],
    cutoff: float | None = None,
) -> Evaluation:
    """The evaluation on all these rows, and on those that are a test if the file was fitted on the others."""
    evaluation = Evaluation(rules, output, cases, unused, cutoff)
    earlier = provenance.overlap(rules.text, data, cases)
    evaluation.seen = earlier.status
    evaluation.notes += [*cases.notes, *earlier.notes, *repeated_identifier(data, cases, rules.model.inputs)]
    if (auc := evaluation.estimates.get("auc")) and auc.high < 0.5:
        evaluation.notes.append(
            f"{output.name} is lower where the target is yes. If you meant the other outcome, "
            "write it in the target, as in denied=0."
        )
    is_test = earlier.unseen & (earlier.status != "fresh")
    if (given := given_test(data, cases, unused)) is not None:
        is_test, _, doubts = provenance.divided_as_given(rules.text, data, cases, given)
        if provenance.USED_TEST in doubts:
            is_test = given & earlier.unseen
            doubts = [
                f"The file was fitted on some of the test rows. {is_test.sum():,} are surely new to it."
            ]
        evaluation.notes += [note for note in doubts if note not in evaluation.notes]
    if is_test.any():
        evaluation.test = Evaluation(rules, output, cases[is_test], {}, evaluation.cutoff)
    return evaluation
