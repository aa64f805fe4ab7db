"""Rule bases as scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from fuzzyshell.datasets.data import Data
from fuzzyshell.decisions import Batch
from fuzzyshell.errors import FuzzyshellError
from fuzzyshell.evaluation.chances import Link
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.inducing import induce
from fuzzyshell.learning.tuning import learn
from fuzzyshell.model import Output
from fuzzyshell.prose import plural
from fuzzyshell.records import find_columns
from fuzzyshell.records.keys import plain_key, spellings
from fuzzyshell.records.libraries import as_column, split
from fuzzyshell.rulebase import RuleBase, RulesLike, as_rulebase

MOST_COPIES = 10  # of the average row, up to which whole weights are read as counts
FEWEST_GROUPS = 50  # of equal rows; with fewer, they are different applicants and not copies


class EstimatorError(FuzzyshellError, ValueError):
    """Data or parameters that an estimator cannot use. It is a ValueError, as scikit-learn expects."""


class _Fuzzy(BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share: their parameters, the fit and the scoring."""

    def __init__(
        self,
        rules: RulesLike | None = None,
        *,
        output: str | None = None,
        method: str = "scorecard",
        max_rules: int | None = None,
        conditions: int | None = None,
        type2: bool = False,
        options: Mapping[str, Any] | None = None,
        seconds: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.rules, self.output, self.options = rules, output, options
        self.method, self.max_rules, self.conditions, self.type2 = method, max_rules, conditions, type2
        self.seconds, self.random_state = seconds, random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def text_(self) -> str:
        """The text of the fitted rule file."""
        check_is_fitted(self)
        return self.rulebase_.text

    def _table(self, X: Any, reset: bool) -> dict[Any, Any]:
        """X as a dict of columns. A data frame keeps its names and text; an array's columns go by place."""
        headers = list(getattr(X, "columns", ()))
        if headers and all(isinstance(header, str) for header in headers):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = split(X)[1]
        else:
            has_text = getattr(X, "dtype", None) in (object, str) and any(isinstance(c, str) for c in X.flat)
            X = validate_data(
                self, X, reset=reset, dtype=None if has_text or len(headers) else float,
                ensure_all_finite="allow-nan", ensure_min_samples=2 if reset else 1,
            )  # fmt: skip
            columns = list(X.T)
        if reset:
            self._headers = list(getattr(self, "feature_names_in_", self._names_for_array(len(columns))))
        return {
            header: as_column(column, header) for header, column in zip(self._headers, columns, strict=True)
        }

    def _given(self) -> RuleBase | None:
        if isinstance(self.rules, str) and "\n" in self.rules:
            return RuleBase(self.rules)
        return None if self.rules is None else as_rulebase(self.rules)

    def _names_for_array(self, count: int) -> list[str]:
        given = self._given()
        return given.inputs if given and len(given.inputs) == count else [f"x{at}" for at in range(count)]

    def _fit(self, table: dict[Any, Any], target: Array, weights: Any, groups: Any) -> Self:
        check_consistent_length(table[self._headers[0]], target, weights, groups)
        given, is_named = self._given(), hasattr(self, "feature_names_in_")
        if given and not is_named and len(given.inputs) != len(table):
            raise EstimatorError(
                f"The array has {plural(len(table), 'column')} for the rule base's "
                f"{plural(len(given.inputs), 'input')}. "
                f"Give a data frame, or these in order: {', '.join(given.inputs)}."
            )
        columns = list(table.values())
        if given:  # so that neither the columns' order nor an extra one changes the fit
            with _as_value_error():
                columns = [columns[at] for at in find_columns(given.model.inputs, list(table))]
        rows, weights, groups = _canonical_rows(columns, target, weights, groups)
        if is_classifier(self) and np.ptp(target[rows]) == 0:
            raise EstimatorError("The rows have only one class, and it takes two.")
        data = Data({header: column[rows] for header, column in table.items()})
        seed = self.random_state
        seed = int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31))
        options = {"holdout": 0, "weight": weights, "group": groups, "seed": seed, "seconds": self.seconds}
        with _as_value_error():
            if given and (output := given.model.chosen_output(self.output)).categories:
                raise EstimatorError(
                    f"{output.name} is a category, and an estimator needs an output that is a number. "
                    "Name another as `output`, or tune this one with fuzzyshell.learn."
                )
            if given:
                learned = learn(
                    given, data, target[rows], output=self.output, **options | dict(self.options or {})
                )
                self.rulebase_, self.notes_ = learned.rulebase, learned.notes
                self._link = learned.link
            else:
                options |= {
                    "method": self.method,
                    "rules": self.max_rules,
                    "lenient": True,  # scikit-learn's tools expect a prediction for every row
                    "inputs": () if is_named else self._headers,
                }
                options |= {name: value for name in ("conditions", "type2") if (value := getattr(self, name))}
                induced = induce(data, target[rows], **options | dict(self.options or {}))
                self.rulebase_, self.notes_ = induced.rulebase, induced.notes
                self._link = Link(induced.rulebase.model.outputs[-1])
                if induced.interrupted:  # or a grid search would carry on with a half-made model
                    raise KeyboardInterrupt
        self.output_ = self.rulebase_.model.chosen_output(self.output if given else None).name
        return self

    def _score(self, X: Any) -> Batch:
        check_is_fitted(self)
        table = X if self._is_matched_by_name(X) else self._table(X, reset=False)
        with _as_value_error():
            return self.rulebase_.infer_many(table)

    def _is_matched_by_name(self, X: Any) -> bool:
        """True for a data frame, unless the fit was on an array and the frame names no input of the rules."""
        names = {plain_key(header) for header in getattr(X, "columns", ()) if isinstance(header, str)}
        if hasattr(self, "feature_names_in_"):
            return bool(names)
        return self.rules is not None and any(map(names.intersection, spellings(self.rulebase_.model.inputs)))


@contextmanager
def _as_value_error() -> Iterator[None]:
    try:
        yield
    except FuzzyshellError as error:
        raise EstimatorError(str(error)) from error


def _refuse(batch: Batch, has_no_result: Array) -> None:
    if len(refused := np.flatnonzero(has_no_result)):
        raise EstimatorError(
            f"The rules give no value for {len(refused):,} of {plural(batch.size, 'row')}. "
            f"At position {refused[0]}: {batch.errors[int(refused[0])]}"
        )


def _knocked_out(batch: Batch, output: Output) -> Array:
    """The rows that a policy keeps out of the output's best band."""
    policies, found = batch.scorer.model.policies, np.zeros(batch.size, bool)
    if not any(policy.limits(output.name) for policy in policies):
        return found
    best = output.bands[-1 if output.higher_is_better else 0].name
    holding = batch.scorer.details.many(batch.encoded.columns, batch.size)[-len(policies) :]
    for policy, holds in zip(policies, holding, strict=True):
        if any(cap.output == output.name and cap.band != best for cap in policy.caps):
            found |= holds
    return found


def _canonical_rows(columns: list[Any], target: Array, weights: Any, groups: Any) -> tuple[Array, Array, Any]:
    """The rows to fit on, in an order that does not depend on the given one, with their weights and groups.

    A weight of 2 must equal a row given twice. Copies share a group, so that none validates another.
    """
    weights = np.ones(len(target)) if weights is None else check_array(weights, ensure_2d=False, dtype=float)
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise EstimatorError("sample_weight must be one number from 0 up for each row, and not all zero.")
    # Equal rows get one number, and the numbers follow the order of the rows' values.
    row_numbers = np.zeros(len(target), np.intp)
    for column in (target, *columns):
        is_plain = isinstance(column, np.ndarray) and column.dtype.kind in "fiub"
        codes = np.unique(column if is_plain else [str(cell) for cell in column], return_inverse=True)[1]
        row_numbers = np.unique(row_numbers * len(target) + codes, return_inverse=True)[1]
        if row_numbers.max() + 1 == len(target):
            break
    are_counts = (weights == weights.round()).all() and weights.mean() <= MOST_COPIES
    rows = np.lexsort((weights, row_numbers))
    rows = np.repeat(rows, weights[rows].astype(np.intp)) if are_counts else rows[weights[rows] > 0]
    if groups is not None:
        groups = np.asarray(groups)[rows]
    elif max(FEWEST_GROUPS, len(rows) // (2 * MOST_COPIES)) <= len(np.unique(row_numbers[rows])) < len(rows):
        groups = row_numbers[rows]
    return rows, np.ones(len(rows)) if are_counts else weights[rows], groups


class FuzzyClassifier(ClassifierMixin, _Fuzzy):  # type: ignore[misc]
    """A scikit-learn classifier for two classes, whose model is a rule base.

    It tunes `rules` (a RuleBase, its path or its text), or without them induces a rule base.
    The output's high end stands for `classes_[1]`. `method`, `max_rules`, `conditions` and `type2` are for
    inducing, and `options` passes any other keyword to `learn` or `induce`.
    After `fit`, `rulebase_` is the result, `text_` its file, and `notes_` the remarks on it.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tunes or induces the rule base. Rows of one group stay together when the fit validates itself."""
        table, y = self._table(X, reset=True), _target(y, dtype=None)
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise EstimatorError("Only binary classification is supported. Wrap this in OneVsRestClassifier.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(table, codes.astype(float), sample_weight, groups)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, which a policy never changes. For the decision, use `predict`."""
        batch = self._score(X)
        chances = self._link.probabilities(batch)
        _refuse(batch, np.isnan(chances))
        return np.column_stack([1 - chances, chances])

    def predict(self, X: Any) -> Array:
        """The rule base's decision: by its policies, then its two end bands, then the likelier class."""
        batch = self._score(X)
        outcomes = batch[self.output_]
        output, bands = outcomes.output, outcomes.band_index
        _refuse(batch, np.isnan(outcomes.value) & (bands < 0))
        is_high = self._link.probabilities(batch) > 0.5
        if self._bands_decide(output):
            is_high = (is_high & (bands > 0)) | (bands == len(output.bands) - 1)
        is_high[_knocked_out(batch, output)] = output.higher_is_better is False
        return self.classes_[is_high.astype(np.intp)]

    def _bands_decide(self, output: Output) -> bool:
        """Whether the end bands are the two classes. Induced ones are not, nor many without a direction."""
        count, has_direction = len(output.bands), output.higher_is_better is not None
        return self.rules is not None and (count == 2 or (count > 2 and has_direction))


class FuzzyRegressor(RegressorMixin, _Fuzzy):  # type: ignore[misc]
    """A scikit-learn regressor whose model is a rule base. Its parameters are those of FuzzyClassifier."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Tunes or induces the rule base. Rows of one group stay together when the fit validates itself."""
        return self._fit(self._table(X, reset=True), _target(y, dtype=float), sample_weight, groups)

    def predict(self, X: Any) -> Array:
        """The output's value for each row."""
        batch = self._score(X)
        values = np.array(batch[self.output_].value)
        _refuse(batch, np.isnan(values))
        return values


def _target(y: Any, dtype: type | None) -> Array:
    if y is None:
        raise EstimatorError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
