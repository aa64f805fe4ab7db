"""Writing a fitted scorecard as a rule base.

Each term is oriented so that it marks the less usual rows. The output's start is then near a usual
row's score, and each rule says what sets a row apart.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fuzzyshell.candidates.predicates import Clause, Predicate, RiskFactor, is_interaction
from fuzzyshell.candidates.wording import among_categories, is_term, is_usual, rule_name
from fuzzyshell.datasets.naming import roundest
from fuzzyshell.datasets.task import Task
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.draft import Draft
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.terms import UnnamedTerm, named_terms, term_through
from fuzzyshell.model import (
    And,
    Band,
    CategoryDegrees,
    Compare,
    ConcludesFormula,
    Condition,
    Formula,
    Input,
    IsMissing,
    Let,
    Model,
    Name,
    Number,
    Operators,
    Or,
    Product,
    Rule,
    Term,
    find,
    variables_in,
)
from fuzzyshell.prose import listed

OPERATORS = Operators(conjunction="product", disjunction="probabilistic_sum")
NEGLIGIBLE = 0.01  # a rule is dropped if its points vary by less than this share of the score's deviation
# Rounding that makes the file easier to read, and is far below the uncertainty of the estimates.
POINTS_TOLERANCE = 0.02  # a share of a rule's points
START_TOLERANCE = 0.005  # in log odds; it is finer because it moves every record
CURVE_PLACES = 2  # decimals of the degrees in a piecewise linear term
TABLE_STEPS = 20  # the degrees in a table of categories are twentieths
BAND_QUANTILES = (0.005, 0.995)  # a band that starts outside these scores would be almost empty
LEAST_WEIGHT = 1e-12  # a perfectly predicted row has a Hessian of 0

PREFACE = (
    "Each rule adds or subtracts points. A rule whose conditions are partly true gives that part of its "
    "points. The most important rules come first."
)
LOG_ODDS = "Points are log odds: adding 0.7 doubles the odds."


@dataclass(frozen=True)
class _TermCondition:
    """`variable is term`, before the term has a name."""

    factor: int
    term: UnnamedTerm
    negated: bool = False


@dataclass(frozen=True, eq=False)
class _RuleDraft:
    conditions: tuple[Condition | _TermCondition, ...]
    points: float
    degrees: Array  # on the training rows
    join: type[And] | type[Or] = And

    @property
    def importance(self) -> float:
        """The standard deviation of the points that it gives."""
        return self.degrees.std() * abs(self.points)


def drafted(card: Scorecard, task: Task) -> Draft:
    """The scorecard as a model, with round points and with names for its terms and rules."""
    objective, output = card.objective, task.output
    drafts = [_rule_draft(card, rule, output.higher_is_better) for rule in card.rules()]
    drafts = [each for each in drafts if each.importance > NEGLIGIBLE * card.scores.std()]
    drafts.sort(key=lambda each: -each.importance)
    exact = [each.points * objective.unit for each in drafts]
    points = [roundest(value, abs(value) * POINTS_TOLERANCE) for value in exact]

    terms = _terms_by_factor(drafts, objective.factors)
    variables = [
        replace(factor.variable, terms=tuple(terms.get(position, {}).values()))
        for position, factor in enumerate(objective.factors)
    ]

    def named(condition: Condition | _TermCondition) -> Condition:
        if not isinstance(condition, _TermCondition):
            return condition
        term = terms[condition.factor][condition.term]
        return is_term(variables[condition.factor].name, term.name, condition.negated)

    rules = []
    taken = [output.name, *(variable.name for variable in variables)]
    for draft, value in zip(drafts, points, strict=True):
        parts = tuple(map(named, draft.conditions))
        condition = parts[0] if len(parts) == 1 else draft.join(parts)
        conclusion = ConcludesFormula(output.name, "+=" if value > 0 else "-=", Number(abs(value)))
        taken.append(rule_name(condition, taken))
        rules.append(Rule(condition, (conclusion,), taken[-1]))

    start, bands = Number(_start(card, drafts, points)), _bands_reached(card, output.bands)
    model = Model(
        inputs=tuple(variable for variable in variables if isinstance(variable, Input)),
        lets=tuple(variable for variable in variables if isinstance(variable, Let)),
        outputs=(replace(output, start=start, bands=bands, operators=OPERATORS),),
        rules=tuple(rules),
        operators=OPERATORS,
    )
    read = model.sources(output.name)
    return Draft(
        replace(model, lets=tuple(let for let in model.lets if let.name in read)),
        preface=f"{PREFACE} {LOG_ODDS}" if objective.is_binary else PREFACE,
        notes=list(_warnings(model)),
    )


def _start(card: Scorecard, drafts: Sequence[_RuleDraft], points: Sequence[float]) -> float:
    """The intercept. It makes up for the rules that were reoriented, dropped or rounded."""
    objective = card.objective
    added = sum(value * draft.degrees.astype(float) for value, draft in zip(points, drafts, strict=True))
    rest = card.scores * objective.unit + objective.origin - added
    start = np.average(rest, weights=card.row_hessians + LEAST_WEIGHT)
    return roundest(start, objective.unit * START_TOLERANCE)


def _terms_by_factor(
    drafts: Sequence[_RuleDraft], factors: Sequence[RiskFactor]
) -> dict[int, dict[UnnamedTerm, Term]]:
    used: dict[int, list[UnnamedTerm]] = defaultdict(list)
    for draft in drafts:
        for condition in draft.conditions:
            if isinstance(condition, _TermCondition) and condition.term not in used[condition.factor]:
                used[condition.factor].append(condition.term)
    return {position: named_terms(factors[position], terms) for position, terms in used.items()}


def _bands_reached(card: Scorecard, bands: tuple[Band, ...]) -> tuple[Band, ...]:
    """The bands that the training rows fall in, or none if they all fall in one."""
    objective = card.objective
    values = expit(card.scores) if objective.is_binary else card.scores * objective.unit + objective.origin
    low, high = np.quantile(values, BAND_QUANTILES)
    upper = [band for band in bands[1:] if low < band.start < high]
    if not upper:
        return ()
    lowest = bands[bands.index(upper[0]) - 1]
    return (replace(lowest, start=-np.inf), *upper)


def _warnings(model: Model) -> Iterator[str]:
    if not model.rules:
        yield "No column helps to predict the target, so every record gets the same result."
    comparing_columns = [
        rule.name for rule in model.rules if any(len(variables_in(c)) > 1 for c in find(Compare, rule))
    ]
    if comparing_columns:
        yield (
            f"Some rules test whether two columns are exactly equal: {listed(comparing_columns)}. That may "
            "show only how the data was recorded. If so, use --no-lets."
        )


def _rule_draft(card: Scorecard, rule: list[int], higher_is_better: bool | None) -> _RuleDraft:
    """One written rule, from the premises at those positions."""
    factors, premise, points = card.objective.factors, card.premises[rule[0]], card.points[rule]
    if not is_interaction(premise):
        predicates = [card.premises[position][0].predicate for position in rule]
        factor = factors[predicates[0].factor]
        if predicates[0].kind == "ramp":
            return _curve(factor, predicates, points)
        if len(predicates) > 1:
            return _table(factor, predicates, points, higher_is_better)
    degrees = card.degrees[rule[0]]
    if not is_usual(degrees):
        return _RuleDraft(tuple(_condition(factors, clause) for clause in premise), points[0], degrees)
    # De Morgan's law: where `a and b` is the usual case, `not a or not b` marks the unusual one.
    opposites = tuple(_condition(factors, Clause(predicate, not negated)) for predicate, negated in premise)
    return _RuleDraft(opposites, -points[0], 1 - degrees, Or)


def _condition(factors: Sequence[RiskFactor], clause: Clause) -> Condition | _TermCondition:
    predicate, negated = clause
    factor = factors[predicate.factor]
    if predicate.kind == "missing":
        return IsMissing(factor.variable.name, not negated)
    if predicate.kind == "ramp":
        if is_usual(factor.degree(predicate)):
            return _TermCondition(predicate.factor, term_through(predicate.values, (1, 0)), not negated)
        return _TermCondition(predicate.factor, term_through(predicate.values, (0, 1)), negated)
    if factor.categories:
        return among_categories(factor, predicate.values, negated)
    return Compare(_sides_of_equality(factor, predicate.values[0]), ("!=" if negated else "=",))


def _sides_of_equality(factor: RiskFactor, value: float) -> tuple[Formula, ...]:
    """`a = b` is plainer than `a_less_b = 0` or `a_over_b = 1`."""
    variable = factor.variable
    if isinstance(variable, Let) and not factor.missing.any():
        when_equal = 1 if isinstance(variable.formula, Product) else 0
        if value == when_equal:
            return tuple(find(Name, variable.formula))
    return Name(variable.name), Number(value)


def _curve(factor: RiskFactor, ramps: Sequence[Predicate], points: Array) -> _RuleDraft:
    """The sum of a factor's ramps, as one piecewise linear term."""
    breakpoints = np.unique([ramp.values for ramp in ramps])
    totals = points @ np.array([np.interp(breakpoints, ramp.values, (0, 1)) for ramp in ramps])
    span = float(np.ptp(totals))
    degrees = (totals - totals.min()) / (span or 1)
    if is_usual(np.interp(factor.values, breakpoints, degrees)):
        degrees, span = 1 - degrees, -span
    degrees = degrees.round(CURVE_PLACES)
    condition = _TermCondition(ramps[0].factor, term_through(breakpoints, degrees))
    return _RuleDraft((condition,), span, np.interp(factor.values, breakpoints, degrees))


def _table(
    factor: RiskFactor, predicates: Sequence[Predicate], points: Array, higher_is_better: bool | None
) -> _RuleDraft:
    """The points of a factor's categories, as one table of degrees.

    The table marks the favourable categories, so that a new category gains nothing from it.
    """
    totals = np.zeros(len(factor.categories) + 1)  # the last is for unlisted categories, whose code is -1
    for predicate, value in zip(predicates, points, strict=True):
        totals[np.array(predicate.values, np.intp)] += value
    if factor.has_unlisted:
        adds = points[0] > 0
    else:
        adds = bool(higher_is_better)
        totals[-1] = totals[:-1].min() if adds else totals[:-1].max()
    span = float(np.ptp(totals) if adds else -np.ptp(totals))
    degrees = ((totals - totals[-1]) / (span or 1) * TABLE_STEPS).round() / TABLE_STEPS
    codes = [int(code) for code in np.argsort(-degrees[:-1], kind="stable") if degrees[code]]
    table = CategoryDegrees(
        tuple(factor.categories[c] for c in codes), tuple(Number(float(degrees[c])) for c in codes)
    )
    if higher_is_better is None:
        word = "raising" if adds else "lowering"
    else:
        word = "favourable" if adds == higher_is_better else "adverse"
    condition = _TermCondition(predicates[0].factor, UnnamedTerm(table, word))
    return _RuleDraft((condition,), span, degrees[factor.values.astype(np.intp)])
