"""What `learn` and `induce` both return: a rule base that was fitted to data, and how well it does."""

from __future__ import annotations

from dataclasses import dataclass

from fuzzyshell.decisions.notebook import figures_html
from fuzzyshell.evaluation.evaluating import TITLES, Evaluation, figure
from fuzzyshell.graph.primitives import Array
from fuzzyshell.prose import plural
from fuzzyshell.rulebase import RuleBase

HEADLINE_METRICS = ("auc", "brier", "rmse", "accuracy")  # the first that the rows allow sums up a fit


@dataclass(eq=False, repr=False, kw_only=True)
class Fitted:
    """A rule base that was fitted to data, with its figures.

    `after` measures `rulebase` on the "training" rows, and on the "test" rows if there are any.
    `before` measures the rules that were given, on the same rows. It is empty if none were given.
    """

    rulebase: RuleBase
    output: str  # the name of the output that was fitted
    before: dict[str, Evaluation]
    after: dict[str, Evaluation]
    test_rows: Array  # their positions in the data, from 0
    unused: dict[str, int]  # how many rows were left out, for each reason
    notes: list[str]

    @property
    def training(self) -> Evaluation:
        """The fitted rule base, measured on the training rows."""
        return self.after["training"]

    @property
    def test(self) -> Evaluation | None:
        """The fitted rule base, measured on the test rows. None if no rows were held out."""
        return self.after.get("test")

    def __repr__(self) -> str:
        facts = [self.output, plural(len(self.rulebase.rules), "rule")]
        part = "test" if self.test else "training"
        if metric := headline_metric(self.after[part]):
            fact = f"{part} {TITLES[metric]} {figure(metric, self.after[part].figures[metric])}"
            if self.before and metric in self.before[part].figures:
                fact += f" (was {figure(metric, self.before[part].figures[metric])})"
            facts.append(fact)
        return f"<{type(self).__name__} {', '.join(facts)}>"

    def columns(self) -> dict[str, Evaluation]:
        """The evaluations under their headings, in the order of a table: 'Training before' and so on."""
        columns = {}
        for part, evaluation in self.after.items():
            if self.before:
                columns[f"{part.capitalize()} before"] = self.before[part]
                columns[f"{part.capitalize()} after"] = evaluation
            else:
                columns[part.capitalize()] = evaluation
        return columns

    def _repr_html_(self) -> str:
        """The figures as a table, and the notes, for a notebook."""
        columns = self.columns()
        rows = [["Rows", *(f"{each.rows:,}" for each in columns.values())]]
        for metric, title in TITLES.items():
            cells = [figure(metric, each.figures.get(metric)) for each in columns.values()]
            if any(cells):
                rows.append([title, *cells])
        title = f"{self.output}: {plural(len(self.rulebase.rules), 'rule')}"
        return figures_html(title, ["", *columns], rows, self.notes)


def headline_metric(evaluation: Evaluation) -> str | None:
    """The name of the one figure that best sums up an evaluation."""
    return next((name for name in HEADLINE_METRICS if name in evaluation.figures), None)
