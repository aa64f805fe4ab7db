"""Inputs as numeric features for linear models: imputed, winsorised, log-transformed or target-encoded.

Each transformation is also written in the rule language, so that a rule base can repeat it on new data.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.naming import name_for, roundest
from fuzzyshell.datasets.task import Task
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import (
    Call,
    CategoryDegrees,
    Degree,
    Formula,
    Input,
    Is,
    IsMissing,
    Let,
    Name,
    Number,
    Sum,
    Term,
)

FEWEST_MISSING = 8  # rows with a missing value, and rows without, for an indicator to be worth estimating
PRIOR_ROWS = 20  # at the overall mean, which a category's own rows must outweigh
EFFECT_PLACES = 2  # decimals of a category's degree, for a reader's sake

# Outliers lie beyond the fences, which are half the distance between these quantiles farther out.
FENCE_QUANTILES = (0.05, 0.95)
FENCE_TOLERANCE = 0.05  # of the distance between the fences, for rounding them

# The logarithm, for a long right tail.
SKEWED = 1.5  # the skewness from which a few rows would set a slope; an exponential distribution has 2
FEWEST_DISTINCT = 6  # values; a column with fewer is a code or a small count
SMALL_QUANTILE = 0.1  # of the positive values. It is added first, if there are values near 0,
NEAR_ZERO = 0.1  # that is, below this share of it
LOWER_MARGIN, UPPER_MARGIN = 0.2, 0.1  # how far the limits reach past the values, as shares of them

_ENCODING_COMMENT = "From -1 to 1: how far this category lowers or raises the target."


@dataclass(frozen=True, eq=False)
class Feature:
    """A number that comes from one input: the input itself, or a `let` that transforms it."""

    source: Input
    let: Let | None
    values: Array  # on the training rows
    comment: str = ""

    @property
    def variable(self) -> Input | Let:
        return self.let or self.source


def features_by_input(task: Task) -> list[list[Feature]]:
    """For each input its feature, followed by a missing-value indicator if it has many missing values."""
    taken = task.names
    found = []
    for variable, column in zip(task.inputs, task.cases.columns, strict=True):
        if variable.yes_no:
            feature = _flag(variable, column, taken)
        elif variable.categories:
            feature = _target_encoded(variable, column, task.cases, taken)
        elif _has_long_tail(column[~np.isnan(column)]):
            feature = _logarithm(variable, column, taken)
        else:
            feature = _winsorised(variable, column, taken)
        features = [feature]
        if has_many_missing(column):
            indicator = _let(f"{variable.name}_missing", Degree(IsMissing(variable.name)), taken)
            features.append(Feature(feature.source, indicator, np.isnan(column).astype(float)))
        found.append(features)
    return found


def has_many_missing(column: Array) -> bool:
    """Whether being missing can be estimated as an effect of its own."""
    return FEWEST_MISSING <= np.isnan(column).sum() <= len(column) - FEWEST_MISSING


def imputed(variable: Input, column: Array) -> tuple[Input, Array]:
    """The input with a value that missing ones count as, and its column with that value filled in."""
    if not variable.optional:
        return variable, column
    usual = variable.counts_as
    if usual is None:
        usual = variable.categories[np.bincount(column[column >= 0].astype(np.intp), minlength=1).argmax()]
    code = variable.categories.index(usual) if isinstance(usual, str) else usual
    return replace(variable, counts_as=usual), np.where(np.isnan(column), code, column)


def category_effects(variable: Input, column: Array, cases: Cases) -> Array:
    """Smoothed target encoding: each category's mean target less the overall mean, shrunk if it is rare."""
    weights, listed = cases.weights / cases.weights.mean(), column >= 0
    excess = weights * (cases.target - np.average(cases.target, weights=weights))
    codes, size = column[listed].astype(np.intp), len(variable.categories)
    return np.bincount(codes, excess[listed], size) / (np.bincount(codes, weights[listed], size) + PRIOR_ROWS)


def standardised(values: Array) -> Array:
    """Each column with mean 0 and, unless it is constant, standard deviation 1."""
    centred = values - values.mean(axis=0)
    return centred / np.where(np.ptp(values, axis=0) > 0, centred.std(axis=0), np.inf)


def _let(name: str, formula: Formula, taken: list[str]) -> Let:
    """A `let` with a free name, which is added to those taken."""
    taken.append(name_for(name, taken))
    return Let(taken[-1], formula=formula)


def _flag(variable: Input, column: Array, taken: list[str]) -> Feature:
    variable, column = imputed(variable, column)
    return Feature(variable, _let(f"{variable.name}_flag", Degree(Is(variable.name, "yes")), taken), column)


def _target_encoded(variable: Input, column: Array, cases: Cases, taken: list[str]) -> Feature:
    """Degrees cannot be negative, so the effect is written as one term less another."""
    effects = category_effects(variable, column, cases)
    if len(effects) > 2 and _differ_only_by_chance(column, cases):
        effects = np.zeros(len(effects))
    effects = np.round(effects / (np.abs(effects).max() or 1), EFFECT_PLACES)
    terms, signs = [], ""
    for sign, word, degrees in (("+", "raising", effects), ("-", "lowering", -effects)):
        if len(codes := np.flatnonzero(degrees > 0)):
            categories = tuple(variable.categories[code] for code in codes)
            table = CategoryDegrees(categories, tuple(map(Number, degrees[codes].tolist())))
            terms.append(Term(name_for(word, variable.categories), table))
            signs += sign
    formula = (
        Sum(tuple(Degree(Is(variable.name, term.name)) for term in terms), signs) if terms else Number(0)
    )
    if variable.counts_as is not None:
        column = imputed(variable, column)[1]
    values = np.append(effects, 0)[np.nan_to_num(column, nan=-1).astype(np.intp)]  # code -1 reads the 0
    let = _let(f"{variable.name}_lean", formula, taken)
    return Feature(replace(variable, terms=tuple(terms)), let, values, _ENCODING_COMMENT)


def _differ_only_by_chance(column: Array, cases: Cases) -> bool:
    """Whether the categories' chi-squared statistic is within a standard deviation of what chance gives.

    Their encoding would then be noise that fits the training rows, which validation on them cannot see.
    """
    listed = column >= 0
    codes, target = np.unique(column[listed], return_inverse=True)[1], cases.target[listed]
    if not len(target) or not target.var():
        return False
    statistic = (np.bincount(codes, target - target.mean()) ** 2 / np.bincount(codes)).sum() / target.var()
    freedom = codes.max()
    return bool(statistic < freedom + (2 * freedom) ** 0.5)


def _has_long_tail(known: Array) -> bool:
    if len(np.unique(known)) < FEWEST_DISTINCT or known.min() < 0:
        return False
    scaled = known / known.max()  # so that the squares cannot overflow
    return bool(np.mean(((scaled - scaled.mean()) / scaled.std()) ** 3) > SKEWED)


def _logarithm(variable: Input, column: Array, taken: list[str]) -> Feature:
    """log(x + shift), with x held between limits, so that it is always defined and has no outliers."""
    known = column[~np.isnan(column)]
    small = float(np.quantile(known[known > 0], SMALL_QUANTILE))
    if known.min() > NEAR_ZERO * small:
        shift, low = 0.0, roundest((1 - LOWER_MARGIN) * known.min(), LOWER_MARGIN * known.min())
    else:
        shift, low = roundest(small, small / 2), 0.0
    fence = float(np.exp(min(_fences(np.log(known + shift))[1], np.log(known.max() + shift))) - shift)
    high = roundest((1 + UPPER_MARGIN) * fence, UPPER_MARGIN * fence)
    argument = _held(variable, low, high)
    formula = Call("log", (Sum((argument, Number(shift)), "++") if shift else argument,))
    let = _let(f"log_{variable.name}", formula, taken)
    return Feature(variable, let, np.log(imputed(variable, column)[1].clip(low, high) + shift))


def _winsorised(variable: Input, column: Array, taken: list[str]) -> Feature:
    """The input, held between the fences if it has outliers."""
    known, values = column[~np.isnan(column)], imputed(variable, column)[1]
    bottom, top = _fences(known)
    low = roundest(bottom, FENCE_TOLERANCE * (top - bottom)) if known.min() < bottom else -np.inf
    high = roundest(top, FENCE_TOLERANCE * (top - bottom)) if known.max() > top else np.inf
    formula = _held(variable, low, high)
    let = None if isinstance(formula, Name) else _let(f"{variable.name}_capped", formula, taken)
    return Feature(variable, let, values.clip(low, high))


def _held(variable: Input, low: float, high: float) -> Formula:
    """The input between these limits, of which only those inside its range need writing."""
    assert variable.range is not None
    formula: Formula = Name(variable.name)
    if low > variable.range[0]:
        formula = Call("max", (formula, Number(low)))
    return Call("min", (formula, Number(high))) if high < variable.range[1] else formula


def _fences(values: Array) -> tuple[float, float]:
    low, high = np.quantile(values, FENCE_QUANTILES)
    return (low - (high - low) / 2, high + (high - low) / 2) if low < high else (values.min(), values.max())
