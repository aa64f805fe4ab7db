"""Learning an output's `give or take` lines, so that its interval holds the target for a share of new rows.

The half width is a quantile regression of the size of the errors on the type-2 interval and on a few of the
file's own terms. It is then scaled as in conformal prediction. The errors are those of cross-validation, so
that each comes from numbers that were fitted without its row, or without its group.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.data import DataError
from fuzzyshell.datasets.naming import roundest
from fuzzyshell.datasets.splits import fold_numbers
from fuzzyshell.engine import Circuit, Engine
from fuzzyshell.errors import UsageError
from fuzzyshell.formatting import percent
from fuzzyshell.graph.nodes import ZERO, Node
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import phrase
from fuzzyshell.learning.editing import RuleText, edited
from fuzzyshell.learning.revision.vocabulary import own_conditions, usable_variables
from fuzzyshell.learning.tunable import target_unit
from fuzzyshell.learning.validation import FOLDS
from fuzzyshell.model import Condition, Number, Output, Uncertainty
from fuzzyshell.rulebase import RuleBase

Refit = Callable[[Cases, Cases], Array]  # fits the numbers to some rows, and gives the raw values of others

MOST_ROWS = 20_000  # they settle a share to within a point
MOST_CONDITIONS = 4
MARGIN = 1.0  # in log likelihood, over the logarithm of the number of conditions that were tried
SMOOTHING = 0.02  # of the typical error: the corner of the pinball loss is rounded, for the optimiser
SPREAD_GAIN = 0.01  # the share of that loss that it must save to scale the type-2 interval
ROUNDING = 0.02  # the share by which a written amount may differ from the fitted one
BISECTIONS = 30
EXACT = 1e-9  # in the target's unit: a smaller error is rounding


def check_coverage(coverage: float, output: Output, cases: Cases) -> None:
    """Raises if no interval of that coverage can be learned for this output from these rows."""
    if not 0 < coverage < 1:
        raise UsageError("The coverage is a share between 0 and 1, such as 0.8.")
    if cases.is_binary or output.categories:
        raise UsageError(
            "An interval can only hold a target that is a number, and this one is a yes or no or a category. "
            "Leave out --coverage."
        )
    if output.locked:
        raise UsageError(
            f"{output.name} is locked, so its interval cannot change. Unlock it, or leave out --coverage."
        )
    if (
        output.probability
        and (at_ends := float(np.average(_is_sure(cases.target), weights=cases.weights))) >= 1 - coverage
    ):
        raise DataError(
            f"The target is exactly 0 or 1 in {percent(at_ends, 0)} of the rows, and a probability's "
            f"interval never reaches those. Ask for less, or declare {output.name} as `from 0 to 1`."
        )
    count, unit = _independent(cases), "rows" if cases.groups is None else "groups"
    if count < (needed := math.ceil(round(coverage / (1 - coverage), 6))):
        raise DataError(
            f"A coverage of {percent(coverage)} needs at least {needed:,} training {unit}, "
            f"and there are {count:,}. Ask for less."
        )


def with_coverage(
    rules: RuleBase, name: str, cases: Cases, coverage: float, refit: Refit | None, seed: int
) -> RuleBase:
    """The rules with new `give or take` lines for the output. Its values stay as they are."""
    model, cases = rules.model, cases.sample(MOST_ROWS)
    output = model.output[name]
    variables = [each for each in usable_variables(model, output) if each.name in model.sources(name)]
    conditions = [condition for each in variables for condition in own_conditions(each)]
    raw, spread, fired, *degrees = _measured(rules, output, conditions, cases)
    if refit:
        folds = fold_numbers(cases.target, FOLDS, cases.groups, seed)
        for fold in np.unique(folds):
            unseen = refit(cases[folds != fold], cases[folds == fold])
            raw[folds == fold] = np.where(np.isfinite(unseen), unseen, raw[folds == fold])
    errors, cases = _errors(output, raw, cases.target)[fired], cases[fired]
    errors[errors < EXACT * target_unit(output, cases)] = 0
    # The rows' own quantile is a little too small for new ones.
    level = min(coverage * (1 + 1 / _independent(cases)), 1)
    regression = _QuantileRegression(errors, cases, coverage)
    share, amounts, chosen = regression.selected(
        spread[fired], np.array(degrees).reshape(-1, len(fired))[:, fired]
    )
    features = np.array([np.ones(len(errors)), *(degrees[at][fired] for at in chosen)])
    share, written = _calibrated(errors, cases.weights, level, share, spread[fired], amounts, features)
    lines = [Uncertainty(Number(share), is_share=True)] if share != 1 else []
    tests: list[Condition | None] = [None, *(conditions[at] for at in chosen)]
    lines += [Uncertainty(Number(each), test) for each, test in zip(written, tests, strict=True) if each]
    return _written(rules, output, lines or [Uncertainty(Number(0))])


def _is_sure(probabilities: Array) -> Array:
    return (probabilities <= 0) | (probabilities >= 1)


def _independent(cases: Cases) -> int:
    return len(cases) if cases.groups is None else len(np.unique(cases.groups))


def _measured(rules: RuleBase, output: Output, conditions: list[Condition], cases: Cases) -> list[Array]:
    """The raw values, half the width of their type-2 intervals, whether a rule fires, and the degrees."""
    plain = replace(output, probability=False, outside="allow", uncertainties=())
    outputs = tuple(plain if each is output else each for each in rules.model.outputs)

    def select(circuit: Circuit) -> list[Node]:
        result = circuit.results[output.name]
        spread = (result.interval[1] - result.interval[0]) * 0.5 if result.interval else ZERO
        return [result.raw, spread, result.fired, *(circuit.doubt(each, output) for each in conditions)]

    found = Engine(replace(rules.model, outputs=outputs)).view(select).many(cases.columns, len(cases))
    return [np.array(each) for each in found]


def _errors(output: Output, raw: Array, target: Array) -> Array:
    """The half width that each row needs. An interval that passes an end of the range holds that end."""
    if output.probability:
        errors = np.abs(logit(np.where(_is_sure(target), 0.5, target)) - raw)
        return np.where(_is_sure(target), errors.max(), errors)  # they can only be left outside
    if output.range is None or output.outside == "allow":
        return np.abs(target - raw)
    low, high = output.range
    return np.maximum(
        np.where(target < high, raw - target.clip(low), 0),
        np.where(target > low, target.clip(None, high) - raw, 0),
    ).clip(0)


class _QuantileRegression:
    """Of the errors on some features, with no negative coefficient."""

    def __init__(self, errors: Array, cases: Cases, level: float) -> None:
        self._unit = float(errors.mean()) or 1.0
        self._errors, self._level, self._groups = errors / self._unit, level, cases.groups
        self._weights = cases.weights / cases.weights.sum()

    def selected(self, spread: Array, degrees: Array) -> tuple[float, Array, list[int]]:
        """The share of the spread, the constant and the other amounts, and which degrees those belong to."""
        spread, chosen = spread / self._unit, list[int]()
        while True:
            features = np.vstack([spread, np.ones(len(spread)), degrees[chosen]])
            (found, loss), (free, free_loss) = (self._fit(features, each) for each in (True, False))
            found = free if free_loss < (1 - SPREAD_GAIN) * loss else found
            best = self._clearly_missing(found @ features, degrees) if len(chosen) < MOST_CONDITIONS else None
            if best is None or best in chosen:
                return float(found[0]), found[1:] * self._unit, chosen
            chosen.append(best)

    def _fit(self, features: Array, keeps_spread: bool) -> tuple[Array, float]:
        def pinball(coefficients: Array) -> tuple[float, Array]:
            excess = (coefficients @ features - self._errors) / SMOOTHING
            losses = SMOOTHING * (np.logaddexp(0, excess) - self._level * excess)
            return losses @ self._weights, features @ (self._weights * (expit(excess) - self._level))

        bounds = [(1, 1) if keeps_spread else (0, None)] + [(0, None)] * (len(features) - 1)
        start = np.append(np.ones(2), np.zeros(len(features) - 2))
        found = minimize(pinball, start, jac=True, bounds=bounds, method="L-BFGS-B")
        return found.x, float(found.fun)

    def _clearly_missing(self, widths: Array, degrees: Array) -> int | None:
        """The degree that goes most clearly with the rows that fall outside, by a score test."""
        if not len(degrees):
            return None
        misses = expit((self._errors - widths) / SMOOTHING)
        scores = (
            (degrees - (degrees @ self._weights)[:, None]) * (misses - misses @ self._weights) * self._weights
        )
        variances = (scores**2).sum(axis=1)
        if self._groups is not None:
            variances = np.maximum(
                variances, [np.sum(np.bincount(self._groups, each) ** 2) for each in scores]
            )
        supports = scores.sum(axis=1).clip(0) ** 2 / (2 * variances + 1e-300)
        return int(supports.argmax()) if supports.max() > math.log(len(degrees)) + MARGIN else None


def _calibrated(
    errors: Array, weights: Array, level: float, share: float, spread: Array, amounts: Array, features: Array
) -> tuple[float, list[float]]:
    """Round amounts, whose constant is the least that covers that share of the rows."""

    def constant_needed(share: float, others: Array) -> float:
        rest = errors - share * spread - others @ features[1:]
        return float(np.quantile(rest, level, weights=weights, method="inverted_cdf"))

    scale, step = 1.0, 0.5
    if constant_needed(share, amounts[1:]) < 0:  # the other amounts are too wide by themselves
        for _ in range(BISECTIONS):
            scale += -step if constant_needed(scale * share, scale * amounts[1:]) < 0 else step
            step /= 2
    share, *others = (roundest(scale * each, ROUNDING * scale * each) for each in (share, *amounts[1:]))
    least = ROUNDING * float(errors.mean()) or math.inf
    share, others = share if share > ROUNDING else 0, [each if each > least else 0 for each in others]
    constant = constant_needed(share, np.array(others))
    return share, [roundest(constant, least / 2) if constant > least else 0, *others]


def _written(rules: RuleBase, output: Output, lines: list[Uncertainty]) -> RuleBase:
    """In place of the output's earlier lines, or else at the end of its block."""
    source, earlier = RuleText(rules), output.uncertainties
    text = "".join(f"    {phrase(line)}\n" for line in lines)
    place = earlier[-1].span.end if earlier else source.end_of_block(output)
    return edited(rules, [*(source.without(each) for each in earlier), source.after(place, text)])
