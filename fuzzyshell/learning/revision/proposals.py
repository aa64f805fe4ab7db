"""The edits of one output's rules that promise most: new rules, and removals or changes of those it has."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce
from itertools import combinations

import numpy as np

from fuzzyshell.candidates.screening import screened_gains
from fuzzyshell.datasets.naming import roundest
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.revision.drafts import Draft, Proposal
from fuzzyshell.learning.revision.edits import Revision, joined, likeness, parts_of
from fuzzyshell.learning.revision.probes import Probe
from fuzzyshell.learning.revision.rating import STRENGTHS, Expansion, PointsRater, Rater, TableRater
from fuzzyshell.learning.revision.vocabulary import NEGATION_DISCOUNT, NEW_WORDS_DISCOUNT, Vocabulary
from fuzzyshell.learning.tunable import LOG_ODDS_UNIT
from fuzzyshell.model import (
    And,
    ConcludesFormula,
    ConcludesTerm,
    Conclusion,
    Condition,
    Is,
    Number,
    Or,
    Output,
    Rule,
    find,
    variables_in,
)

# A proposal's price is the logarithm of the number of its rivals, plus this. It makes a needless suggestion
# rarer than one run in twenty.
MARGIN = 2.0

MOST_EXAMINED = 60  # rules that are switched off in turn: those whose rows have the largest errors
SUSPECTS = {"scorecard": 12, "tsk": 6, "mamdani": 4}  # of those, how many have their edits rated
RELATIVES = 2  # of each of the best new rules; they may be those rules with a slip
BEAM, CHILDREN, SHORTLIST = 6, 6, 60  # premises that grow, tests tried with each, and pairs from the screen
MOST_CONDITIONS, LEAST_CONDITIONS = 6, 3  # between these, a new rule may be as long as the longest
MOST_STEMS = 100
BEST_NEW_RULES = 2  # in the file's own words, and as many with new ones
USUAL_POINTS = 0.7  # of a new rule, in deviations of the output; far more are likely to be luck
STRANGER_PRICE = (
    2  # of joining a variable that no rule reads to another; it should first have a rule of its own
)
LEVELS = 7  # the constants that a new TSK rule is rated with
SMALL_STEP = 0.05  # of an output's deviation: the points with which its effect on a later output is measured
NO_EFFECT = 1e-9  # in the target's unit

Premise = tuple[int, ...]  # the positions of its tests in the vocabulary, in order

_OPPOSITE = {"+=": "-=", "-=": "+="}


def rank(proposal: Proposal, gain: float | None = None) -> float:
    """What proposals are sorted by: the support, by default the promised one, less the price."""
    gain = proposal.promised if gain is None else gain
    revision = proposal.revision
    if revision.has_new_words:
        gain *= NEW_WORDS_DISCOUNT
    elif revision.new and _negations(revision.new) > _negations(revision.old):
        gain *= NEGATION_DISCOUNT
    return gain - proposal.price


def _negations(rule: Rule | None) -> int:
    return sum("not" in test.hedges for test in find(Is, rule))


class RuleProposals:
    """For one output of a draft. A rule in a table or with several conclusions is never edited."""

    def __init__(self, draft: Draft, output: Output, slopes: Array) -> None:
        self._draft, self._output, self._slopes = draft, output, slopes
        self._model, self._fit, self._kind = draft.model, draft.fit, draft.model.kind(output.name)
        self._rules = {
            position: rule
            for position, rule in enumerate(self._model.rules)
            if [each.output for each in rule.conclusions] == [output.name] and not rule.table
        }
        self._plain = Probe(draft)
        self._now = self._expansion(self._fit.raw)
        self._strengths = dict(
            zip(
                self._rules,
                self._plain.degrees([each.condition for each in self._rules.values()], output.operators),
                strict=True,
            )
        )

    def removals(self) -> Iterator[Proposal]:
        price = math.log(len(self._rules) or 1) + MARGIN
        for position, raw in (
            self._without.items() if len(self._model.conclusions[self._output.name]) > 1 else ()
        ):
            gain = self._now.lowest - self._expansion(raw).lowest
            yield Proposal(Revision(self._rules[position]), price, gain / self._fit.dispersion)

    def without_effect(self) -> list[Rule]:
        """The rules that fire, and still change no row."""
        limit = NO_EFFECT * self._draft.study.unit
        return [
            self._rules[position]
            for position, raw in self._without.items()
            if self._strengths[position].any() and np.abs(raw - self._fit.raw).max() <= limit
        ]

    def additions_and_changes(self) -> Iterator[Proposal]:
        if not self._vocabulary.tests or not self._conclusions:
            return
        additions = self._additions()
        yield from additions
        suspects = sorted(self._without, key=self._suspicion, reverse=True)[: SUSPECTS[self._kind]]
        for addition in additions:
            assert addition.revision.new
            alike = partial(likeness, addition.revision.new.condition)
            suspects += sorted(self._without, key=lambda at: -alike(self._rules[at].condition))[:RELATIVES]
        for position in dict.fromkeys(suspects):
            yield from self._changes(position)

    # What the rules do now

    def _expansion(self, raw: Array) -> Expansion:
        return Expansion(self._fit.problem.loss, self._fit.cases, raw, self._slopes)

    @cached_property
    def _without(self) -> dict[int, Array]:
        """The raw values without each of the rules that are examined."""

        def error(position: int) -> float:
            strengths = self._strengths[position]
            return abs(strengths @ self._now.gradients) / (strengths**2 @ self._now.hessians + 1e-300) ** 0.5

        found = {}
        for position in sorted(self._rules, key=error, reverse=True)[:MOST_EXAMINED]:
            rows, found[position] = np.flatnonzero(self._strengths[position]), self._fit.raw.copy()
            found[position][rows] = self._plain.raw(rows, without=position)
        return found

    def _suspicion(self, position: int) -> float:
        """The gain if the rule had more of its effect, or less."""
        effect = np.nan_to_num(self._fit.raw - self._without[position])
        return float((effect @ self._now.gradients) ** 2 / (effect**2 @ self._now.hessians + 1e-300))

    # What another rule would do

    @cached_property
    def _own_values(self) -> Array:
        """Of the output, on the scale of its conclusions."""
        values = self._plain.values([self._output.name])[0]
        if self._output.probability:
            values = np.log(values.clip(1e-6) / (1 - values).clip(1e-6))
        return values[np.isfinite(values)]

    @cached_property
    def _deviation(self) -> float:
        if self._output.name == self._draft.study.output.name:
            return self._draft.study.unit
        return LOG_ODDS_UNIT if self._output.probability else float(self._own_values.std()) or 1

    @cached_property
    def _conclusions(self) -> list[Conclusion]:
        """What a new rule may conclude."""
        name, written = self._output.name, [each for _, each in self._model.conclusions[self._output.name]]
        if self._kind == "scorecard":
            return [ConcludesFormula(name, "+=", Number(self._deviation))]
        if self._kind == "mamdani" or (written and all(isinstance(each, ConcludesTerm) for each in written)):
            is_level = self._kind == "tsk"
            terms = (ConcludesTerm(name, term.name) for term in self._output.terms)
            return [each for each in terms if (self._model.concluded_formula(each) is not None) == is_level]
        low, high = self._own_values.min() - self._deviation, self._own_values.max() + self._deviation
        if self._output.range and not self._output.probability:
            low, high = np.clip([low, high], *self._output.range)
        step = (high - low) / (LEVELS - 1)
        levels = dict.fromkeys(roundest(level, step / 4) for level in np.linspace(low, high, LEVELS))
        return [ConcludesFormula(name, "=", Number(level)) for level in levels]

    @cached_property
    def _probe(self) -> Probe:
        return Probe(
            self._draft, [*self._conclusions, *(self._rules[at].conclusions[0] for at in self._without)]
        )

    def _table(
        self, conclusions: Sequence[Conclusion], rows: Array | None = None, without: int | None = None
    ) -> Array:
        """The raw values if one more rule fired: by its conclusion, its strength, and the row."""
        return np.array(
            [
                [self._probe.raw(rows, without, {each: strength}) for strength in STRENGTHS]
                for each in conclusions
            ]
        )

    @cached_property
    def _new_rule_table(self) -> Array:
        return self._table(self._conclusions)

    def _effect(self, conclusion: Conclusion) -> Array:
        """Of these points on the raw values, for each row."""
        return np.nan_to_num(self._probe.raw(adding={conclusion: SMALL_STEP}) - self._fit.raw) / SMALL_STEP

    @cached_property
    def _direction(self) -> Array:
        """How the raw value moves in each row as this output rises."""
        if self._kind == "scorecard":
            return self._effect(self._conclusions[0])
        strongest = np.nan_to_num(self._new_rule_table[:, -1])
        order = np.argsort(strongest.mean(axis=1))
        return strongest[order[-1]] - strongest[order[0]]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._draft, self._plain, self._output, -self._now.gradients * self._direction)

    def _conjoined(self, *degrees: Array) -> Array:
        """The product stands for every conjunction but `min`."""
        operation = np.minimum if self._output.operators.conjunction == "min" else np.multiply
        return operation(*degrees)

    # New rules

    def _additions(self) -> list[Proposal]:
        """Beam search: each round adds one test to the best premises so far."""
        words, fit = self._vocabulary, self._fit
        rater: Rater
        if self._kind == "scorecard":
            rater = PointsRater(self._now, self._direction, fit.dispersion / USUAL_POINTS**2)
        else:
            rater = TableRater(fit.problem.loss, fit.cases, fit.raw, self._new_rule_table)
        longest = max((len(parts_of(rule.condition)) for rule in self._rules.values()), default=0)
        is_stranger = np.array(
            [test.variable not in self._model.reads[self._output.name] for test in words.tests]
        )
        premises, degrees = [(index,) for index in range(len(words.tests))], words.degrees
        found: list[tuple[float, tuple[int, ...], float, float, float]] = []
        for length in range(1, int(np.clip(longest, LEAST_CONDITIONS, MOST_CONDITIONS)) + 1):
            gains, choices = rater(degrees)
            gains = np.nan_to_num(gains) / fit.dispersion
            rivals = math.log(len(self._conclusions)) - math.lgamma(length + 1)
            prices = np.array([words.prices[list(each)].sum() for each in premises]) + rivals + MARGIN
            ranks = gains * np.array([words.discounts[list(each)].min() for each in premises]) - prices
            if length > 1:
                prices += [STRANGER_PRICE * is_stranger[list(each)].sum() for each in premises]
            is_own = np.array([max(each) < words.own for each in premises])
            beam = [
                at
                for kind in (is_own, ~is_own)
                for at in self._diverse(premises, np.where(kind, ranks, -np.inf))
            ]
            found += [(ranks[at], premises[at], choices[at], prices[at], gains[at]) for at in beam]
            premises, degrees = self._grown([premises[at] for at in beam], length)
            if not premises:
                break
        proposals, taken = [], {frozenset(parts_of(rule.condition)) for rule in self._rules.values()}
        for _, premise, choice, price, gain in sorted(found, reverse=True):
            if (
                sum(each.revision.has_new_words == (max(premise) >= words.own) for each in proposals)
                == BEST_NEW_RULES
            ):
                continue
            revision = words.revision(None, partial(self._new_rule, choice), premise)
            if revision.new and frozenset(parts_of(revision.new.condition)) not in taken:
                numbers = len(list(find(Number, revision.new.conclusions)))
                proposals.append(Proposal(revision, price + max(numbers - 1, 0), gain))
        return proposals

    def _diverse(self, premises: list[tuple[int, ...]], ranks: Array) -> list[int]:
        """The positions of the best premises. Of those that differ only in a new term's ends, one counts."""
        words, best = self._vocabulary, {}
        for at in np.argsort(-ranks, kind="stable"):
            if len(best) == BEAM or not np.isfinite(ranks[at]):
                break
            best.setdefault(
                frozenset(each if each < words.own else words.tests[each].variable for each in premises[at]),
                at,
            )
        return list(best.values())

    def _grown(self, beam: list[Premise], length: int) -> tuple[list[Premise], Array]:
        """Premises with one test more than `length`, and their degrees.

        The parents are the beam and, as in MARS, parts of the rules so far. Pairs of tests that show nothing
        alone are screened too.
        """
        words = self._vocabulary
        positions = {test.condition: index for index, test in enumerate(words.tests[: words.own])}
        written = (
            [positions[each] for each in parts_of(rule.condition) if each in positions]
            for rule in self._rules.values()
        )
        stems = list(dict.fromkeys(stem for each in written for stem in combinations(sorted(each), length)))[
            :MOST_STEMS
        ]
        singles = [(index,) for index in range(words.own) if length == 1 and np.isfinite(words.prices[index])]
        parents = [*beam, *stems, *singles]
        if not parents:
            return [], np.zeros(0)
        degrees = np.array([reduce(self._conjoined, words.degrees[list(each)]) for each in parents])
        residuals = (-self._now.gradients * self._direction).astype(np.float32)
        hessians = (self._now.hessians * self._direction**2).astype(np.float32)
        gains = screened_gains(degrees, words.degrees, residuals, hessians, 1e-3 * hessians.mean() + 1e-30)
        gains = np.nan_to_num(gains) / self._fit.dispersion
        gains = gains * words.discounts - words.prices
        variables = np.array([test.variable for test in words.tests])
        for row, parent in zip(gains, parents, strict=True):
            row[np.isin(variables, variables[list(parent)])] = -np.inf
            if max(parent) >= words.own:  # one new term in a rule is enough
                row[words.own :] = -np.inf
        pairs = [(at, child) for at in range(len(beam)) for child in np.argsort(-gains[at])[:CHILDREN]]
        for at in range(len(beam) + len(stems)):
            pairs += [(at, child) for child in np.argsort(-gains[at, : words.own])[:CHILDREN]]
        pairs += zip(*np.unravel_index(np.argsort(-gains, axis=None)[:SHORTLIST], gains.shape), strict=True)
        longer = {
            tuple(sorted((*parents[at], int(child)))): (at, child)
            for at, child in pairs
            if np.isfinite(gains[at, child])
        }
        rows, children = np.array(list(longer.values()), int).reshape(-1, 2).T
        return list(longer), self._conjoined(degrees[rows], words.degrees[children])

    def _new_rule(self, choice: float, conditions: list[Condition]) -> Rule:
        order = {name: place for place, name in enumerate(self._model.variable)}
        condition = joined(sorted(conditions, key=lambda each: order.get(variables_in(each)[0], len(order))))
        if self._kind == "scorecard":
            points = abs(choice) * self._deviation
            operator = "+=" if choice > 0 else "-="
            return Rule(
                condition,
                (ConcludesFormula(self._output.name, operator, Number(roundest(points, points / 10))),),
            )
        relative = max(
            self._rules.values(), key=lambda rule: likeness(rule.condition, condition), default=None
        )
        if (
            relative
            and isinstance(relative.conclusions[0], ConcludesFormula)
            and variables_in(relative.conclusions)
        ):
            return Rule(condition, relative.conclusions)  # among lines, a new rule gets a line
        return Rule(condition, (self._conclusions[int(choice)],))

    # Changed rules

    def _changes(self, position: int) -> Iterator[Proposal]:
        """The rule's best other conclusion, and its best conditions with one test more, less or different."""
        rule, without, fit = self._rules[position], self._without[position], self._fit
        (conclusion,), strengths = rule.conclusions, self._strengths[position][None]
        rivals = math.log(len(self._rules)) + MARGIN
        if self._kind == "scorecard":
            assert isinstance(conclusion, ConcludesFormula)
            expansion = self._expansion(without)
            rater = PointsRater(expansion, self._effect(conclusion), fit.strength * 0.1)

            def rate(degrees: Array) -> Array:
                gains, multiples = rater(degrees)
                return np.where(multiples > 0, gains, 0)

            (gain,), (multiple,) = rater(strengths)
            # What the rule would gain as it is, with better points, is no merit of an edit.
            base = max(rate(strengths)[0], expansion.lowest - self._now.lowest)
            if multiple < 0 and rule.condition:
                turned = replace(
                    rule, conclusions=(replace(conclusion, operator=_OPPOSITE[conclusion.operator]),)
                )
                gain -= expansion.lowest - self._now.lowest
                yield Proposal(Revision(rule, turned), rivals, gain / fit.dispersion)
        else:
            others = [
                each for each in self._conclusions if isinstance(each, ConcludesTerm) and each != conclusion
            ]
            table_rater = TableRater(
                fit.problem.loss, fit.cases, without, self._table_without(position, [conclusion, *others])
            )

            def rate(degrees: Array) -> Array:
                return table_rater.gains(degrees)[:, 0]

            base, *gains = table_rater.gains(strengths)[0]
            if others:
                changed = replace(rule, conclusions=(others[int(np.argmax(gains))],))
                yield Proposal(
                    Revision(rule, changed),
                    rivals + math.log(len(others)),
                    (max(gains) - base) / fit.dispersion,
                )
        if rule.condition:
            for revision, price, gain in self._other_conditions(rule, rate, base):
                yield Proposal(revision, rivals + price, (gain - base) / fit.dispersion)

    def _table_without(self, position: int, conclusions: list[Conclusion]) -> Array:
        """Where the rule changes nothing now, another rule does about the same with it as without it."""
        rows = np.flatnonzero(
            np.abs(self._without[position] - self._fit.raw) > NO_EFFECT * self._draft.study.unit
        )
        known = dict(zip(self._conclusions, self._new_rule_table, strict=True))
        table = np.array([known[each] if each in known else self._table([each])[0] for each in conclusions])
        table[..., rows] = self._table(conclusions, rows, position)
        return table

    def _other_conditions(
        self, rule: Rule, rate: Callable[[Array], Array], base: float
    ) -> Iterator[tuple[Revision, float, float]]:
        """Each with its price and its gain."""
        words, operators, parts = self._vocabulary, self._output.operators, list(parts_of(rule.condition))
        shorter = [parts[:at] + parts[at + 1 :] for at in range(len(parts))]
        whole: list[Condition] = [joined(each) for each in shorter if each]
        if isinstance(rule.condition, And | Or):
            whole.append((Or if isinstance(rule.condition, And) else And)(rule.condition.conditions))
        stems = [parts, *shorter]  # a test joins each: at the end, or where one has been left out
        degrees = self._plain.degrees(
            [*(joined(each) if each else None for each in stems), *whole], operators
        )
        for condition, gain in zip(whole, rate(degrees[len(stems) :]), strict=True):
            yield Revision(rule, replace(rule, condition=condition)), math.log(len(whole)), gain
        variables = np.array([test.variable for test in words.tests[: words.own]])
        for place, stem, degree in zip([len(parts), *range(len(parts))], stems, degrees, strict=False):
            gains = rate(self._conjoined(degree, words.degrees[: words.own]))
            is_open = ~np.isin(variables, variables_in(tuple(stem))) & [
                each.condition not in parts for each in words.tests[: words.own]
            ]
            ranks = np.where(
                is_open,
                (gains - base) / self._fit.dispersion * words.discounts[: words.own]
                - words.prices[: words.own],
                -np.inf,
            )
            if len(ranks) and np.isfinite(ranks.max()):
                best = int(ranks.argmax())
                test = words.tests[best].condition
                assert test
                new = replace(rule, condition=joined([*stem[:place], test, *stem[place:]]))
                # A rule that keeps nothing of its condition is one removal and one new rule.
                is_unrelated = not stem and variables[best] not in variables_in(rule.condition)
                yield Revision(rule, new), words.prices[best] + (MARGIN if is_unrelated else 0), gains[best]
