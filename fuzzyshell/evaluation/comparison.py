"""The result of `compare`: several models' figures on the same rows, and the differences between them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from fuzzyshell import formatting
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.decisions.notebook import figures_html
from fuzzyshell.evaluation import metrics
from fuzzyshell.evaluation.evaluating import SHARES, TITLES, figure, shown_estimate
from fuzzyshell.evaluation.intervals import Estimate, Sampling
from fuzzyshell.evaluation.metrics import Metric
from fuzzyshell.evaluation.significance import MetricDifference, paired, two_proportions
from fuzzyshell.graph.primitives import Array
from fuzzyshell.prose import plural

RULES = {"written": "Rules as written", "tuned": "Rules, tuned", "induced": "Rules, induced again"}
HIGHER_IS_BETTER = ("auc", "accuracy")
SIGNIFICANT = 0.05  # the customary limit on a p-value, which goes with 95% intervals
MARK = "*"  # on figures that are not a test


class Entry(NamedTuple):
    """One model of a comparison. Its differences are its figures less the reference's, which has none."""

    title: str
    figures: dict[str, Estimate]
    differences: dict[str, MetricDifference]
    predicted: Array  # for each row, by a model that was not trained on it


@dataclass(frozen=True, eq=False)
class Comparison:
    """A rule base beside other models, each cross-validated on the same inputs and folds."""

    output: str
    inputs: list[str]
    entries: dict[str, Entry]  # by the model's name
    reference: str  # the name of the entry that the others are tested against
    rows: Array  # positions in the data
    folds: Array  # of each of those rows
    unused: dict[str, int]  # how many rows were left out, for each reason
    flattered: list[str]  # the entries that may have been fitted on the rows that they are measured on
    notes: list[str]  # the first says whether the figures are a test
    interrupted: bool

    def __repr__(self) -> str:
        metric = self.metrics[0]
        values = [
            f"{name} {figure(metric, each.figures[metric].value)}" for name, each in self.entries.items()
        ]
        return f"<Comparison {self.output}, {TITLES[metric]}: {', '.join(values)}>"

    def _repr_html_(self) -> str:
        headers, rows = self.table(self.metrics[0])
        title = f"{self.output}: {self.sizes}"
        return figures_html(title, headers, list(rows.values()), [self.verdict, *self.marked_notes])

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics. The first is the one to judge by."""
        return list(self.entries[self.reference].figures)

    @property
    def sizes(self) -> str:
        """The numbers of rows, inputs and folds, in words."""
        if not self.folds.any():
            return f"{plural(len(self.rows), 'test row')}, {plural(len(self.inputs), 'input')}"
        counts = {"row": len(self.rows), "input": len(self.inputs), "fold": int(self.folds.max()) + 1}
        return ", ".join(plural(count, noun) for noun, count in counts.items())

    @property
    def verdict(self) -> str:
        """A sentence on how the rules stand against the best of the other models."""
        metric = self.metrics[0]
        sign = 1 if metric in HIGHER_IS_BETTER else -1
        others = [entry for name, entry in self.entries.items() if name not in RULES]
        if not others:
            return "No other model was finished."
        best = max(others, key=lambda entry: sign * entry.figures[metric].value)
        difference = best.differences[metric]
        size = f"{_amount(metric, abs(difference.value))} of {TITLES[metric]}"
        is_behind, is_significant = sign * difference.value > 0, difference.p_value < SIGNIFICANT
        start = f"Readability costs {size} against" if is_behind else f"The rules are {size} ahead of"
        chance = "That is too much to be chance." if is_significant else "That could be chance."
        return self._marked(self.reference, f"{start} the best other model, {best.title.lower()}. {chance}")

    @property
    def marked_notes(self) -> list[str]:
        """The notes, with the first as the footnote to any marked figures."""
        return [f"{MARK} {self.notes[0]}", *self.notes[1:]] if self.flattered else self.notes

    def table(self, metric: str) -> tuple[list[str], dict[str, list[str]]]:
        """The headers of one metric's table, and the cells of each entry's row."""
        rows = {}
        for name, entry in self.entries.items():
            rows[name] = [self._marked(name, entry.title), *shown_estimate(metric, entry.figures[metric])]
            if difference := entry.differences.get(metric):
                value, _, high, p_value = difference
                sign = "-" if value < 0 else "+"
                rows[name].append(f"{sign}{_amount(metric, abs(value))} ± {_amount(metric, high - value)}")
                rows[name].append(formatting.p_value(p_value))
        return ["", TITLES[metric], "95% interval", "Difference", "p"], rows

    def _marked(self, name: str, text: str) -> str:
        return f"{text} {MARK}" if name in self.flattered else text

    def to_dict(self) -> dict[str, Any]:
        """What `fuzzyshell compare --format json` prints."""
        from fuzzyshell.schemas import ComparisonJson, ModelJson

        models = {
            name: ModelJson.of(entry, flattered=name in self.flattered, metrics=entry.figures)
            for name, entry in self.entries.items()
        }
        return ComparisonJson.of(self, rows=len(self.rows), folds=int(self.folds.max()) + 1, models=models)


def entries(
    predicted: dict[str, Array], titles: dict[str, str], reference: str, cases: Cases
) -> dict[str, Entry]:
    """Measures each model's predictions, and tests them against those of the reference."""
    sampling = Sampling(len(cases), cases.groups)
    measured = {name: _measured(predicted[name], cases) for name in titles if name in predicted}
    found = {}
    for name, own in measured.items():
        estimates = {metric: sampling.estimate(each) for metric, each in own.items()}
        differences = {}
        for metric in own if name != reference else ():
            test = two_proportions if metric == "accuracy" else paired
            differences[metric] = test(sampling, own[metric], measured[reference][metric])
        found[name] = Entry(titles[name], estimates, differences, predicted[name])
    return found


def _measured(predicted: Array, cases: Cases) -> dict[str, Metric]:
    if not cases.is_binary:
        found = metrics.number_figures(predicted, cases.target, cases.weights)
        return {name: found[name] for name in ("mae", "rmse")}
    is_yes = cases.target == 1
    found = metrics.outcome_figures(predicted, is_yes, cases.weights)
    accuracy = metrics.share((predicted >= 0.5) == is_yes, cases.weights)
    return {"auc": found["auc"], "accuracy": accuracy, "brier": found["brier"]}


def _amount(metric: str, size: float) -> str:
    """The size of a difference, to the places of the metric itself, or to two digits."""
    if metric in SHARES:
        return formatting.percent(size)
    return formatting.fixed(size, 3) if metric == "auc" else formatting.padded(size, 2)
