"""What one output's rules do to each row of a draft, and what another rule would do."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import logit

from fuzzyshell.datasets.naming import roundest
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.revision.drafts import RevisedDraft
from fuzzyshell.learning.revision.edits import parts_of
from fuzzyshell.learning.revision.probes import Probe
from fuzzyshell.learning.revision.rating import STRENGTHS, Expansion
from fuzzyshell.learning.revision.vocabulary import RuleVocabulary
from fuzzyshell.learning.tunable import LOG_ODDS_UNIT
from fuzzyshell.model import ConcludesFormula, ConcludesTerm, Conclusion, Condition, Number, Output, Rule

MOST_EXAMINED = 60  # rules that are switched off in turn: those whose rows have the largest errors
LEVELS = 7  # the constants that a new TSK rule is rated with
SMALL_STEP = 0.05  # of some points, with which their effect on a later output is measured
NO_EFFECT = 1e-9  # in the target's unit
SUREST = 1e-6  # how near to 0 or 1 a probability may come, for its log odds


def stands_alone(rule: Rule) -> bool:
    """Whether a rule may go or get another condition. A cell shares its tests, and so do two conclusions."""
    return not rule.table and len(rule.conclusions) == 1


class RuleEffects:
    """The effects are on the raw values of the fitted output, which may be this one or a later one.

    `rules` has those that may be edited, by their positions. A cell is among them if it holds a term.
    """

    def __init__(self, draft: RevisedDraft, output: Output, slopes: tuple[Array, Array]) -> None:
        self.draft, self.output, self.fit, self._slopes = draft, output, draft.fit, slopes
        self.kind = draft.model.kind(output.name)
        self.rules = {
            position: rule
            for position, rule in enumerate(draft.model.rules)
            if [each.output for each in rule.conclusions].count(output.name) == 1
            and (not rule.table or isinstance(rule.conclusions[0], ConcludesTerm))
        }
        self._conditions = {
            frozenset(parts_of(rule.condition)) for rule, _ in draft.model.conclusions[output.name]
        }
        self.probe = Probe(draft)
        self.raw = self.probe.raw()  # the fit's own may differ by the error of its quadrature
        self.now = Expansion(self.fit.problem.loss, self.fit.cases, self.raw, slopes[0])
        degrees = self.probe.degrees([rule.condition for rule in self.rules.values()], output.operators)
        self.degrees = dict(zip(self.rules, degrees, strict=True))

    def conclusion_of(self, position: int) -> Conclusion:
        """What a rule concludes on this output."""
        return next(each for each in self.rules[position].conclusions if each.output == self.output.name)

    def has_condition(self, tests: Iterable[Condition]) -> bool:
        """Whether a rule for this output has just these tests. A second one would only fight with it."""
        return frozenset(tests) in self._conditions

    def expansion_without(self, position: int) -> Expansion:
        """Of the loss without a rule, whose own numbers can then make up for nothing."""
        (slopes, indices), statements = self._slopes, self.fit.problem.statements
        others = np.array([statements[index].part is not self.rules[position] for index in indices], bool)
        return Expansion(self.fit.problem.loss, self.fit.cases, self.without[position], slopes[others])

    def conjoined(self, first: Array, second: Array) -> Array:
        """The product stands for every conjunction but `min`."""
        return np.minimum(first, second) if self.output.operators.conjunction == "min" else first * second

    # What the rules do now

    @cached_property
    def without(self) -> dict[int, Array]:
        """The raw values without each of the rules that are examined."""
        errors = {position: self._score(degrees) for position, degrees in self.degrees.items()}
        found = {}
        for position in sorted(errors, key=errors.__getitem__, reverse=True)[:MOST_EXAMINED]:
            rows, found[position] = np.flatnonzero(self.degrees[position]), self.raw.copy()
            found[position][rows] = self.probe.raw(rows, without=position)
        return found

    def suspicion(self, position: int) -> float:
        """What would be gained if the rule had more of its effect, or less."""
        return self._score(np.nan_to_num(self.raw - self.without[position]))

    def changed_by(self, position: int) -> Array:
        """Marks the rows whose result depends on the rule."""
        return ~(np.abs(self.without[position] - self.raw) <= NO_EFFECT * self.draft.study.unit)

    def without_effect(self) -> list[Rule]:
        """The rules that fire, and still change no row."""
        found = (at for at in self.without if self.degrees[at].any() and not self.changed_by(at).any())
        return [self.rules[at] for at in found if stands_alone(self.rules[at])]

    def _score(self, direction: Array) -> float:
        information = direction**2 @ self.now.hessians
        return float((direction @ self.now.gradients) ** 2 / information) if information > 0 else 0

    # What another rule would do

    @cached_property
    def deviation(self) -> float:
        """Of the output, on the scale of its conclusions."""
        if self.output.name == self.draft.study.output.name:
            return self.draft.study.unit
        return LOG_ODDS_UNIT if self.output.probability else float(self._values.std()) or 1

    @cached_property
    def conclusions(self) -> list[Conclusion]:
        """What a new rule may conclude: one deviation's points, each term, or some constants."""
        model, output, name = self.draft.model, self.output, self.output.name
        if self.kind == "scorecard":
            return [ConcludesFormula(name, "+=", Number(self.deviation))]
        written = [each for _, each in model.conclusions[name]]
        if written and all(isinstance(each, ConcludesTerm) for each in written):
            terms = (ConcludesTerm(name, term.name) for term in output.terms)
            return [each for each in terms if model.kind_of(each) == self.kind]
        low, high = self._values.min() - self.deviation, self._values.max() + self.deviation
        if output.range and not output.probability:
            low, high = np.clip([low, high], *output.range)
        levels = (roundest(level, (high - low) / LEVELS / 4) for level in np.linspace(low, high, LEVELS))
        return [ConcludesFormula(name, "=", Number(level)) for level in dict.fromkeys(levels)]

    def of_points(self, conclusion: Conclusion) -> Array:
        """The effect of a scorecard's conclusion, where its rule fires in full."""
        return np.nan_to_num(self._adding.raw(adding={conclusion: SMALL_STEP}) - self.raw) / SMALL_STEP

    @cached_property
    def table(self) -> Array:
        """The raw values if one more rule fired: by its place in `conclusions`, its strength, and the row."""
        return self._table(self.conclusions)

    def table_without(self, position: int, conclusions: Sequence[Conclusion]) -> Array:
        """The same in place of a rule. Where that changes nothing now, it would hardly matter then."""
        known, rows = (
            dict(zip(self.conclusions, self.table, strict=True)),
            np.flatnonzero(self.changed_by(position)),
        )
        table = np.array([known[each] if each in known else self._table([each])[0] for each in conclusions])
        table[..., rows] = self._table(conclusions, rows, position)
        return table

    @cached_property
    def direction(self) -> Array:
        """How the raw value moves in each row as this output rises."""
        if self.kind == "scorecard":
            return self.of_points(self.conclusions[0])
        strongest = np.nan_to_num(self.table[:, -1])
        order = np.argsort(strongest.mean(axis=1))
        return strongest[order[-1]] - strongest[order[0]]

    @cached_property
    def vocabulary(self) -> RuleVocabulary:
        return RuleVocabulary(self.draft, self.probe, self.output, -self.now.gradients * self.direction)

    @cached_property
    def _values(self) -> Array:
        values = self.probe.values([self.output.name])[0]
        values = logit(values.clip(SUREST, 1 - SUREST)) if self.output.probability else values
        return values[np.isfinite(values)]

    @cached_property
    def _adding(self) -> Probe:
        return Probe(self.draft, [*self.conclusions, *(self.conclusion_of(at) for at in self.without)])

    def _table(
        self, conclusions: Sequence[Conclusion], rows: Array | None = None, without: int | None = None
    ) -> Array:
        probe = self._adding
        return np.array(
            [[probe.raw(rows, without, {each: strength}) for strength in STRENGTHS] for each in conclusions]
        )
