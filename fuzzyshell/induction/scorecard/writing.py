"""Writing a fitted scorecard as a rule base.

Each term and each rule is oriented so that it marks the less usual rows. The output's start is then near a
usual row's score, and each rule says what sets a row apart.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fuzzyshell.candidates.predicates import Clause, Predicate, Premise, RiskFactor
from fuzzyshell.candidates.wording import as_test, is_term, is_usual, rule_label, rule_name
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.naming import in_sentence, name_for, roundest
from fuzzyshell.datasets.outputs import PLACEHOLDER_BANDS
from fuzzyshell.datasets.task import Task
from fuzzyshell.formatting import exact
from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.draft import Draft
from fuzzyshell.induction.scorecard import special_codes
from fuzzyshell.induction.scorecard.card import Scorecard
from fuzzyshell.induction.scorecard.directions import LEAST_CONTRAST
from fuzzyshell.induction.scorecard.terms import WrittenTerm, named_terms
from fuzzyshell.induction.support import TurnSide
from fuzzyshell.model import (
    And,
    Band,
    ConcludesFormula,
    Condition,
    Input,
    Let,
    Model,
    Number,
    Operators,
    Requirement,
    Rule,
    variables_in,
)
from fuzzyshell.prose import listed, plural

OPERATORS = Operators(conjunction="product")
# Rounding that makes the file easier to read, and is far below the uncertainty of the estimates.
POINTS_TOLERANCE = 0.04  # a share of a rule's points,
POINTS_ERRORS = 1  # and at most this many of their standard errors
START_TOLERANCE = 0.005  # in log odds; it is finer because it moves every record
BAND_QUANTILES = (0.005, 0.995)  # a band that starts outside these scores would be almost empty
FEW_OUTCOMES = 30  # rows with the rarer one
LEAST_WEIGHT = 1e-12  # a perfectly predicted row has a Hessian of 0

PREFACE = (
    "Each rule adds or subtracts points. A rule whose conditions are partly true gives that part of its "
    "points. Within each subject, the most important rules come first."
)
LOG_ODDS = "Points are log odds: adding 0.7 doubles the odds."
AGAINST_ITS_ROWS = "Its points follow the required direction, which shows only beside the other rules."


@dataclass(frozen=True, eq=False)
class _RuleDraft:
    """A rule before it has words. Its points are rounded, and in the target's unit."""

    clauses: Premise
    points: float
    degrees: Array  # on the training rows

    @property
    def importance(self) -> float:
        """The standard deviation of the points that it gives."""
        return self.degrees.std() * abs(self.points)


@dataclass(frozen=True, eq=False)
class _WrittenFactor:
    """A factor's variables. Its terms belong to `amount`, which is a `let` if that leaves out its codes."""

    factor: RiskFactor
    variable: Input | Let
    amount: Input | Let
    terms: dict[Predicate, WrittenTerm]
    codes: list[float]  # those that stay values

    def condition(self, clause: Clause) -> Condition:
        if written := self.terms.get(clause.predicate):
            return is_term(self.amount.name, written.term.name, clause.negated != written.is_opposite)
        return as_test(self.factor, clause)[0]


def drafted(card: Scorecard, task: Task) -> Draft:
    """The scorecard as a model, with round points, words for its terms and rules, and its directions."""
    output, drafts = task.output, sorted(_rule_drafts(card), key=lambda each: -each.importance)
    factors = _written_factors(card, drafts, task)
    variables = {each.name: each for own in factors.values() for each in (own.variable, own.amount)}

    rules, comments, sides, taken = [], {}, {}, [*task.names, *variables]
    for draft in drafts:
        parts = tuple(factors[clause.predicate.factor].condition(clause) for clause in draft.clauses)
        condition = parts[0] if len(parts) == 1 else And(parts)
        conclusion = ConcludesFormula(
            output.name, "+=" if draft.points > 0 else "-=", Number(abs(draft.points))
        )
        taken.append(rule_name(condition, taken))
        rules.append(Rule(condition, (conclusion,), taken[-1], rule_label(condition, variables)))
        if side := _side_of_turn(card, draft):
            sides[taken[-1]] = side
        elif card.objective.directions.contrast(draft.clauses) * draft.points < 0:
            comments[taken[-1]] = AGAINST_ITS_ROWS

    signs = _signs(card, factors)
    turns = dict(_turns(card, factors, signs, task))
    start, bands = Number(_start(card, drafts)), _bands_reached(card, output.bands)
    model = Model(
        inputs=tuple(each for each in variables.values() if isinstance(each, Input)) or task.inputs[:1],
        lets=tuple(each for each in variables.values() if isinstance(each, Let)),
        outputs=(replace(output, start=start, bands=bands, operators=OPERATORS),),
        rules=tuple(rules),
        requirements=tuple(
            Requirement(output.name, name, 1 in own)
            for name, own in signs.items()
            if len(own) == 1 and _has_order(variables[name])
        ),
        assumptions=tuple(
            each
            for own in factors.values()
            if own.codes
            for each in special_codes.closing_the_gap(own.factor, own.codes)
        ),
        operators=OPERATORS,
    )
    notes = [f"{variables[name].title}: {in_sentence(words)}" for name, words in turns.items()]
    if unread := [name for name in task.directions if name not in variables]:
        notes.append(f"No rule reads {listed(unread)}: the rows show no effect in the required direction.")
    if not rules:
        notes.append(_lack_of_rules(task.cases))
    comments |= {
        own.amount.name: special_codes.COMMENT for own in factors.values() if own.amount is not own.variable
    }
    for name, words in turns.items():
        comments[name] = f"{comments.get(name, '')} {words}".strip()
    preface = f"{PREFACE} {LOG_ODDS}" if card.objective.is_binary else PREFACE
    return Draft(model, comments, preface, notes, by_subject=True, sides=sides)


def _lack_of_rules(cases: Cases) -> str:
    note = "No column helps to predict the target, so every record gets the same result."
    rarer = int(min(cases.target.sum(), (1 - cases.target).sum()))
    if cases.is_binary and rarer < FEW_OUTCOMES:
        note += f" With the rarer outcome in only {plural(rarer, 'row')}, even a strong effect may not show."
    return note


def _rule_drafts(card: Scorecard) -> Iterator[_RuleDraft]:
    errors = np.sqrt(np.linalg.inv(card.hessian).diagonal())
    for premise, points, error, degrees in list(
        zip(card.premises, card.points, errors, card.degrees, strict=True)
    )[1:]:
        tolerance = min(POINTS_TOLERANCE * abs(points), POINTS_ERRORS * error)
        points = roundest(points * card.objective.unit, tolerance * card.objective.unit)
        if len(premise) == 1 and is_usual(degrees):
            yield _RuleDraft((Clause(premise[0].predicate, not premise[0].negated),), -points, 1 - degrees)
        else:
            yield _RuleDraft(premise, points, degrees)


def _written_factors(card: Scorecard, drafts: Sequence[_RuleDraft], task: Task) -> dict[int, _WrittenFactor]:
    """The factors that the rules read, also through a ratio or a difference, by their positions."""
    objective = card.objective
    positions = {factor.variable.name: at for at, factor in enumerate(objective.factors)}
    tested: dict[int, list[Predicate]] = defaultdict(list)
    for predicate, _ in (clause for draft in drafts for clause in draft.clauses):
        tested[predicate.factor].append(predicate)
        for part in variables_in(objective.factors[predicate.factor].variable):
            tested.setdefault(positions[part], [])

    in_ratios = {name for at in tested for name in variables_in(objective.factors[at].variable)}
    written, taken = {}, [*task.names, *positions]
    for position, predicates in tested.items():
        factor = objective.factors[position]
        terms = named_terms(objective, predicates, bool(task.output.higher_is_better))
        variable = amount = factor.variable
        if codes := _codes_to_keep(factor, predicates, variable.name in in_ratios):
            variable = amount = special_codes.keeping_codes(factor, codes)
            if terms:
                taken.append(name_for(f"{variable.name}_amount", taken))
                amount = special_codes.without_codes(factor, codes, taken[-1])
        is_closed = bool(factor.categories) and variable.outside == "refuse"
        in_order = is_closed and any(each.kind == "ramp" for each in predicates)
        amount = replace(amount, terms=tuple(each.term for each in terms.values()), in_order=in_order)
        variable = amount if amount.name == variable.name else variable
        written[position] = _WrittenFactor(factor, variable, amount, terms, codes)
    return written


def _codes_to_keep(factor: RiskFactor, predicates: Sequence[Predicate], is_in_ratio: bool) -> list[float]:
    """The codes that must be told from a blank: for a rule's sake, or so that a blank is refused."""
    variable, kinds = factor.variable, {each.kind for each in predicates}
    may_be_blank = variable.outside != "refuse" or special_codes.has_blanks(factor)
    if is_in_ratio or may_be_blank or "missing" in kinds:
        return factor.common_codes if kinds & {"code", "missing"} else []
    return [code for code in getattr(variable, "missing_codes", ()) if not isinstance(code, str)]


def _side_of_turn(card: Scorecard, draft: _RuleDraft) -> TurnSide | None:
    """The rows to compare a rule's with, if it shows only among those on its side of a turn."""
    directions, (predicate, _) = card.objective.directions, draft.clauses[0]
    if len(draft.clauses) > 1 or directions.side_of_turn(predicate) is None:
        return None
    if directions.contrast(draft.clauses) * np.sign(draft.points) > LEAST_CONTRAST:
        return None
    factor = card.objective.factors[predicate.factor]
    turn = directions.trend(factor).turn or 0
    is_above = predicate.values[0] >= turn
    bound = f"{_place(factor, turn)} or {'more' if is_above else 'less'}"
    return TurnSide(factor.variable.name, turn, is_above, bound)


def _place(factor: RiskFactor, value: float) -> str:
    return factor.categories[int(value)] if factor.categories else exact(value)


def _signs(card: Scorecard, factors: dict[int, _WrittenFactor]) -> dict[str, set[int]]:
    """For each variable with an order, the directions in which the rules make it act."""
    directions = card.objective.directions
    signs: dict[str, set[int]] = defaultdict(set)
    for predicate, _ in (clause for premise in card.premises for clause in premise):
        written, sign = factors[predicate.factor], directions.of_clause(Clause(predicate))
        variable = written.amount
        if isinstance(written.factor.variable, Let):
            first, second = variables_in(variable)
            signs[first].add(sign)
            signs[second].add(-sign)
        elif predicate.kind == "ramp" or (predicate.kind == "among" and variable.yes_no):
            signs[variable.name].add(sign)
    return {own.amount.name: signs[own.amount.name] for own in factors.values() if own.amount.name in signs}


def _has_order(variable: Input | Let) -> bool:
    return variable.yes_no or variable.in_order or not variable.categories


def _turns(
    card: Scorecard, factors: dict[int, _WrittenFactor], signs: dict[str, set[int]], task: Task
) -> Iterator[tuple[str, str]]:
    """A sentence for each variable that some rule reads beyond its turn."""
    for written in factors.values():
        if written.amount.name not in signs or not written.terms:
            continue
        trend = card.objective.directions.trend(written.factor)
        if trend.turn is not None and signs[written.amount.name] != {1 if trend.rises else -1}:
            before, after = ("falls", "rises") if trend.rises_after_turn else ("rises", "falls")
            turn = _place(written.factor, trend.turn)
            course = f"{in_sentence(task.output.title)} {before} up to about {turn}, and then {after}"
            words, own = f"The rows clearly show one turn: the {course}.", signs[written.amount.name]
            if len(own) == 1:
                side = "above" if (1 in own) == trend.rises_after_turn else "below"
                words += f" Only the part {side} the turn earned a rule."
            yield written.amount.name, words


def _start(card: Scorecard, drafts: Sequence[_RuleDraft]) -> float:
    """The intercept. It makes up for the rules that were reoriented or rounded."""
    objective = card.objective
    added = sum(draft.points * draft.degrees.astype(float) for draft in drafts)
    rest = card.scores * objective.unit + objective.origin - added
    start = np.average(rest, weights=card.row_hessians + LEAST_WEIGHT)
    return roundest(start, objective.unit * START_TOLERANCE)


def _bands_reached(card: Scorecard, bands: tuple[Band, ...]) -> tuple[Band, ...]:
    """Of placeholders, the bands that the training rows fall in, or none if they all fall in one."""
    if tuple(band.name for band in bands) != PLACEHOLDER_BANDS:
        return bands
    objective = card.objective
    values = expit(card.scores) if objective.is_binary else card.scores * objective.unit + objective.origin
    low, high = np.quantile(values, BAND_QUANTILES)
    upper = [band for band in bands[1:] if low < band.start < high]
    if not upper:
        return ()
    lowest = bands[bands.index(upper[0]) - 1]
    if len(upper) == 2 and not ((values >= upper[0].start) & (values < upper[1].start)).any():
        del upper[0]  # crisp rules can jump over the middle band
    return (replace(lowest, start=-np.inf), *upper)
