"""`compare`: what readability costs, by cross-validation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fuzzyshell.budget import Budget, Progress
from fuzzyshell.datasets import provenance
from fuzzyshell.datasets.cases import Cases, read_cases
from fuzzyshell.datasets.data import Data, DataError
from fuzzyshell.datasets.identifiers import repeated_identifier
from fuzzyshell.datasets.sampling import for_fitting, given_test, read_sample, without_test
from fuzzyshell.datasets.splits import fold_numbers
from fuzzyshell.errors import UsageError, did_you_mean
from fuzzyshell.evaluation import baselines
from fuzzyshell.evaluation.baselines import BASELINES
from fuzzyshell.evaluation.chances import Link, link_to_fit
from fuzzyshell.evaluation.comparison import RULES, Comparison, entries
from fuzzyshell.feeds import FeedLike
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.inducing import induce
from fuzzyshell.induction.methods import METHODS
from fuzzyshell.learning.tuning import learn
from fuzzyshell.model import Input, Output, Requirement, Shape
from fuzzyshell.prose import plural
from fuzzyshell.records.types import ColumnLike, DataLike, Names
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase

FEWEST_ROWS = 30  # with fewer, every difference is chance
FEWEST_RARE = 6  # training rows of the rarer outcome: two for each fold that calibrates the SVM

# From the mask of a fold's rows to predictions for them, by a model that is trained on the other rows.
Predictor = Callable[[Array], Array]


def compare(
    rules: RulesLike,
    data: DataLike | Data,
    target: ColumnLike,
    *,
    output: str | None = None,
    models: Names = tuple(BASELINES),
    folds: int = 5,
    group: ColumnLike | None = None,
    weight: ColumnLike | None = None,
    feed: FeedLike | None = None,
    where: str | None = None,
    test: DataLike | None = None,
    test_where: str | None = None,
    seed: int = 0,
    seconds: float | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Cross-validates the rules, as written and as tuned in each fold, beside other models.

    All have the same inputs and folds. A file that `induce` wrote is also induced again in each fold.

    Args:
        rules: A rule base, or the path of its file.
        data: A table, or the path of a data file.
        target: What to predict, as for `evaluate`.
        output: The output to measure. By default the last.
        models: The other models: any of regression, tree, boosting, forest, svm and network.
        folds: The number of folds.
        group: The column whose equal values mark rows that belong together. They stay in one fold.
        weight: The column of sample weights.
        feed: A feed, or the path of its file, that makes inputs and other columns from those of the data.
        where: A condition, such as "year >= 2015 and purpose is not car". Only its rows are used.
        test: A table, or the path of a data file, whose rows are the test, in place of the folds.
        test_where: A condition that picks the test rows from the data instead.
        seed: Decides the folds, and the random choices of each model.
        seconds: A time limit. Then, or at the first Ctrl-C, the models that did every fold are reported.
        progress: Is called with the share of the work that is done, from 0 to 1.
    """
    budget, others = Budget(seconds, progress), _baselines_named(models)
    if folds < 2:
        raise UsageError("It takes at least 2 folds.")
    if seed < 0:
        raise UsageError("The seed must be 0 or more.")
    rules = as_rulebase(rules)
    chosen = rules.model.chosen_output(output)
    data = read_sample(data, rules.model.inputs, feed, where, test, test_where)
    if chosen.categories:
        raise UsageError(
            f"{chosen.name} is a category, and the other models predict only a number or a yes or no. "
            "Choose another output with --output, or measure this one with evaluate."
        )
    cases, unused = for_fitting(data, *read_cases(rules, data, target, chosen, group, weight))
    is_test = given_test(data, cases, unused)
    link = link_to_fit(
        rules, chosen, cases if is_test is None else cases[~is_test], was_named=output is not None
    )
    notes = [*cases.notes, *(link.fitting_notes if link.probability else ())]
    notes += repeated_identifier(data, cases, rules.model.inputs)

    trainer = _Trainer(rules, chosen, without_test(data), target, group, cases, seed)
    fold_of_row = _fold_numbers(trainer.cases, folds, seed, is_test)
    predictors = trainer.predictors(others)
    with budget.catching_interrupts(), threadpool_limits(1):
        predicted, refusals = _out_of_fold(predictors, trainer.cases, fold_of_row, budget)
    budget.finish()
    predicted["written"] = trainer.predictions(rules, link)
    is_measured = fold_of_row >= 0
    predicted = {name: values[is_measured] for name, values in predicted.items()}
    notes += refusals

    titles = RULES | {name: baselines.title(name, cases.is_binary) for name in others}
    if unfinished := [titles[name] for name in predictors if name not in predicted]:
        cause = "Interrupted" if budget.interrupted else "Time ran out"
        notes.append(f"{cause} before: {'; '.join(unfinished)}.")
    reference = next(name for name in reversed(RULES) if name in predicted)
    earlier = provenance.overlap(rules.text, data, cases[is_measured])
    return Comparison(
        output=chosen.name,
        inputs=[variable.name for variable in trainer.inputs],
        entries=entries(predicted, titles, reference, trainer.cases[is_measured]),
        reference=reference,
        rows=data.positions[cases.rows[is_measured]],
        folds=fold_of_row[is_measured],
        unused=unused,
        flattered=[] if earlier.status == "fresh" else ["written", "tuned"],
        notes=[_note_on_overlap(earlier, "induced" in predicted), *notes],
        interrupted=budget.interrupted,
    )


def _out_of_fold(
    predictors: dict[str, Predictor], cases: Cases, fold_of_row: Array, budget: Budget
) -> tuple[dict[str, Array], list[str]]:
    """The predictions of each model that does every fold in time, and notes on any rows that it refused."""
    predicted: dict[str, Array] = {}
    notes: list[str] = []
    folds = int(fold_of_row.max()) + 1
    for name, predict in predictors.items():
        values = np.empty(len(cases))
        for fold in range(folds):
            budget.report((len(predicted) + fold / folds) / len(predictors))
            if budget.is_up:
                return predicted, notes
            held = fold_of_row == fold
            found = predict(held)
            values[held] = np.nan_to_num(found, nan=cases.target[~held].mean())
            if refused := int(np.isnan(found).sum()):
                notes.append(
                    f"In fold {fold + 1}, the {name} rules refused {plural(refused, 'row')}. "
                    "The mean of the target was used in their place."
                )
        predicted[name] = values
    budget.finish()
    return predicted, notes


class _Trainer:
    """Trains each kind of model without some rows. In its `cases`, a yes is 1 and a no is 0."""

    def __init__(
        self,
        rules: RuleBase,
        output: Output,
        data: Data,
        target: ColumnLike,
        group: ColumnLike | None,
        cases: Cases,
        seed: int,
    ) -> None:
        self._rules, self._output, self._data, self._target = rules, output, data, target
        self._group, self._seed = group, seed
        sources = rules.model.sources(output.name)
        self.inputs = [variable for variable in rules.model.inputs if variable.name in sources]
        if not self.inputs:
            raise DataError(f"{output.name} depends on no input, so there is nothing to compare.")
        columns = [cases.columns[rules.model.position[variable.name]] for variable in self.inputs]
        self.cases = replace(cases, columns=columns)
        if cases.is_binary:
            self.cases = replace(self.cases, target=cases.chances(output))

    def predictors(self, others: list[str]) -> dict[str, Predictor]:
        """The rules first, so that they are done if time runs out, and then those baselines."""
        found: dict[str, Predictor] = {}
        if (method := provenance.induction_method(self._rules.text)) and method in METHODS:
            found["induced"] = partial(self._induced, method)
        found["tuned"] = self._tuned
        return found | {name: partial(self._baseline, name) for name in others}

    def predictions(self, rules: RuleBase, link: Link) -> Array:
        """For each row, the probability of a yes, or the output's value."""
        batch = rules.score(self._data.encode(rules.model.inputs))
        if self.cases.is_binary:  # values past 0 and 1 keep their order, for the AUC
            return link.probabilities(batch, clip=False)[self.cases.rows]
        return batch[link.output.name].value[self.cases.rows]

    def _baseline(self, name: str, held: Array) -> Array:
        return baselines.predictions(name, self.inputs, self.cases[~held], self.cases[held], self._seed)

    def _tuned(self, held: Array) -> Array:
        options = self._training_options(held)
        learned = learn(self._rules, self._data, self._target, output=self._output.name, **options)
        return self.predictions(learned.rulebase, learned.link)[held]

    def _induced(self, method: str, held: Array) -> Array:
        rules = induce(
            self._data,
            self._target,
            method=method,
            lenient=True,  # every model is measured on the same rows
            inputs=[self._header(each) for each in self.inputs],
            categories=[self._header(each) for each in self.inputs if each.categories and not each.yes_no],
            **self._training_options(held),
            **self._induction_options(method),
        ).rulebase
        return self.predictions(rules, Link(rules.model.outputs[-1]))[held]

    def _training_options(self, held: Array) -> dict[str, Any]:
        """The held rows get no weight, so they are left out before anything is learned."""
        weights = np.zeros(self._data.size)
        weights[self.cases.rows] = np.where(held, 0, self.cases.weights)
        return {"holdout": 0, "group": self._group, "weight": weights, "seed": self._seed}

    def _induction_options(self, method: str) -> dict[str, Any]:
        """The method's options for a rule base of the same size, with the same requirements."""
        model, rule_count = self._rules.model, len(self._rules.rules)
        term_counts = [
            len(each.terms)
            for each in model.variable.values()
            if each.terms and isinstance(each.terms[0].form, Shape)
        ]
        if method == "cluster":
            is_type2 = model.is_type2(self._output.name)
            return {"rules": rule_count, "type2": is_type2, "conditions": len(term_counts) or 1}
        if method == "grid":  # its empty cells were dropped, so the grid was larger than the file
            return {"rules": 2 * rule_count, "terms": max([2, *term_counts])}
        if method == "scorecard":
            return {
                "rules": rule_count or None,
                "rises": self._required(True),
                "falls": self._required(False),
            }
        return {}

    def _required(self, rises: bool) -> list[str]:
        """The columns with which the output is required to rise, or to fall."""
        output, requirements = self._output.name, self._rules.model.requirements
        return [
            self._header(each)
            for each in self.inputs
            if Requirement(output, each.name, rises) in requirements
        ]

    def _header(self, variable: Input) -> str:
        return str(variable.column if variable.column in self._data.headers else variable.name)


def _baselines_named(models: Names) -> list[str]:
    texts = [models] if isinstance(models, str) else models
    names = [name.strip() for text in texts for name in text.split(",")]
    for name in names:
        if name not in BASELINES:
            known = ", ".join(BASELINES)
            raise UsageError(f"The models are {known}, not '{name}'.{did_you_mean(name, BASELINES)}")
    return [name for name in BASELINES if name in names]


def _fold_numbers(cases: Cases, count: int, seed: int, is_test: Array | None = None) -> Array:
    """Each row's fold. The user's test rows are one fold, and the others -1. Raises DataError if too few."""
    if len(cases) < FEWEST_ROWS:
        raise DataError(
            f"Only {plural(len(cases), 'row')} can be used. A comparison takes at least {FEWEST_ROWS}."
        )
    if is_test is None:
        numbers = fold_numbers(cases.target, count, cases.groups, seed)
    elif min(np.ptp(cases.target[is_test]), np.ptp(cases.target[~is_test])) == 0:
        raise DataError("The target must vary both among the test rows and among the others.")
    else:
        numbers, count = np.where(is_test, 0, -1), 1
    if (found := len(np.unique(numbers))) < count:
        units = "rows" if cases.groups is None else "groups"
        raise DataError(f"There are {found} {units}, too few for {count} folds. Ask for fewer with --folds.")
    for fold in range(count) if cases.is_binary else ():
        if np.bincount(cases.target[numbers != fold].astype(np.intp), minlength=2).min() < FEWEST_RARE:
            raise DataError(
                f"Each fold needs {FEWEST_RARE} rows of the rarer outcome to train on, and there are too few."
            )
    return numbers


def _note_on_overlap(earlier: provenance.Overlap, is_induced_afresh: bool) -> str:
    if earlier.status == "fresh":
        return "If the written numbers were chosen on these rows, the rules look better than they are."
    advice = (
        "Judge by the rules induced again in each fold."
        if is_induced_afresh
        else "Compare the file as it was before, or use other rows."
    )
    if earlier.status == "fitted":
        return f"This file was fitted on rows of this data, so its figures are not a test. {advice}"
    doubt = f"This file was fitted to data, and {earlier.doubt}."
    return f"{doubt} If it was fitted on these rows, its figures are not a test. {advice}"
