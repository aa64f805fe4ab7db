"""The edits of existing rules that promise most: removals, other conclusions, and other conditions."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.revision.drafts import MARGIN, ProposedRevision
from fuzzyshell.learning.revision.edits import Revision, joined, likeness, parts_of
from fuzzyshell.learning.revision.effects import RuleEffects, stands_alone
from fuzzyshell.learning.revision.labels import change_of_fit
from fuzzyshell.learning.revision.rating import PointsRater, TableRater
from fuzzyshell.learning.revision.vocabulary import rank
from fuzzyshell.model import (
    And,
    ConcludesFormula,
    ConcludesTerm,
    Conclusion,
    Condition,
    Or,
    Rule,
    variables_in,
)

SUSPECTS = {"scorecard": 12, "tsk": 6, "mamdani": 4}  # rules whose edits are rated; some kinds cost more
RELATIVES = 2  # of each promising new rule, which may be one of those with a slip mended
BEST_TESTS = 4  # for each place in a condition, that are compared with the rule's label
LABEL_IS_WORTH = 3  # in log likelihood: an edit is this much likelier if the label then fits better
RIDGE = 0.05  # of the dispersion: an edited rule's points may differ greatly from the written ones

Gains = Callable[[Array], Array]  # for each row of degrees: what a rule gains with them in place of its own


def removals(effects: RuleEffects) -> Iterator[ProposedRevision]:
    """Of each examined rule, unless it is the output's only one."""
    if len(effects.draft.model.conclusions[effects.output.name]) > 1:
        for position in effects.without:
            if stands_alone(effects.rules[position]):
                gain = effects.now.lowest - effects.expansion_without(position).lowest
                yield _proposal(effects, Revision(effects.rules[position]), 0, gain)


def alterations(effects: RuleEffects, additions: Sequence[ProposedRevision]) -> Iterator[ProposedRevision]:
    """For each suspect rule: its best other conclusion, and conditions with a test more, less or other."""
    suspects = sorted(effects.without, key=effects.suspicion, reverse=True)[: SUSPECTS[effects.kind]]
    for added in filter(None, (each.revision.new for each in additions)):
        likenesses = {at: likeness(added.condition, effects.rules[at].condition) for at in effects.without}
        suspects += sorted(likenesses, key=likenesses.__getitem__, reverse=True)[:RELATIVES]
    for position in dict.fromkeys(suspects):
        for proposal in (_of_points if effects.kind == "scorecard" else _of_average)(effects, position):
            old, new = proposal.revision.old, proposal.revision.new
            if (
                old
                and new
                and (old.condition == new.condition or not effects.has_condition(parts_of(new.condition)))
            ):
                yield proposal


def _proposal(effects: RuleEffects, revision: Revision, price: float, gain: float) -> ProposedRevision:
    """`price` is for the choice of the edit, to which that of the rule is added."""
    return ProposedRevision(
        revision, price + math.log(len(effects.rules)) + MARGIN, gain / effects.fit.dispersion
    )


def _concluding(rule: Rule, new: Conclusion) -> Revision:
    conclusions = tuple(new if each.output == new.output else each for each in rule.conclusions)
    return Revision(rule, replace(rule, conclusions=conclusions))


def _of_points(effects: RuleEffects, position: int) -> Iterator[ProposedRevision]:
    rule, expansion = effects.rules[position], effects.expansion_without(position)
    conclusion = effects.conclusion_of(position)
    assert isinstance(conclusion, ConcludesFormula)
    rate = PointsRater(expansion, effects.of_points(conclusion), RIDGE * effects.fit.dispersion)
    (gain,), (multiple,) = rate(effects.degrees[position][None])
    worth = expansion.lowest - effects.now.lowest
    if multiple < 0 and rule.condition:
        turned = replace(conclusion, operator="-=" if conclusion.operator == "+=" else "+=")
        yield _proposal(effects, _concluding(rule, turned), 0, gain - worth)

    def gains(degrees: Array) -> Array:
        """An edit must do more than better points would do for the rule as it is."""
        found, multiples = rate(degrees)
        return np.where((multiples > 0) & (found > (gain if multiple > 0 else 0)), found - worth, -np.inf)

    yield from _other_conditions(effects, rule, gains)


def _of_average(effects: RuleEffects, position: int) -> Iterator[ProposedRevision]:
    rule, fit = effects.rules[position], effects.fit
    conclusion = effects.conclusion_of(position)
    others = [each for each in effects.conclusions if isinstance(each, ConcludesTerm) and each != conclusion]
    table = effects.table_without(position, [conclusion, *others])
    rate = TableRater(fit.problem.loss, fit.cases, effects.without[position], table)
    worth, *gains = rate.gains(effects.degrees[position][None])[0]
    if others:
        changed = _concluding(rule, others[int(np.argmax(gains))])
        yield _proposal(effects, changed, math.log(len(others)), max(gains) - worth)
    yield from _other_conditions(effects, rule, lambda degrees: rate.gains(degrees)[:, 0] - worth)


def _other_conditions(effects: RuleEffects, rule: Rule, gains: Gains) -> Iterator[ProposedRevision]:
    if rule.condition is None or not stands_alone(rule):
        return
    parts = list(parts_of(rule.condition))
    shorter = [parts[:at] + parts[at + 1 :] for at in range(len(parts))]
    simpler: list[Condition] = [joined(each) for each in shorter if each]
    if isinstance(rule.condition, And | Or):
        simpler.append((Or if isinstance(rule.condition, And) else And)(rule.condition.conditions))
    stems = [*shorter, parts]  # a test joins each: where one has been left out, or at the end
    conditions = [*(joined(each) if each else None for each in stems), *simpler]
    degrees = effects.probe.degrees(conditions, effects.output.operators)
    for condition, gain in zip(simpler, gains(degrees[len(stems) :]), strict=True):
        yield _with_condition(effects, rule, condition, math.log(len(simpler)), gain)

    words = effects.vocabulary
    own, tests = slice(words.own), words.tests[: words.own]
    for place, stem in enumerate(stems):
        found, read = gains(effects.conjoined(degrees[place], words.degrees[own])), variables_in(tuple(stem))
        is_open = [test.variable not in read and test.condition not in parts for test in tests]
        ranks = np.where(
            is_open, found / effects.fit.dispersion * words.discounts[own] - words.prices[own], -np.inf
        )
        proposals = []
        for at in np.argsort(-ranks)[:BEST_TESTS]:
            if np.isfinite(ranks[at]) and (test := tests[at].condition):
                # A rule that keeps nothing of its condition is as much as a removal and a new rule.
                is_unrelated = not stem and tests[at].variable not in variables_in(rule.condition)
                price = words.prices[at] + (MARGIN if is_unrelated else 0)
                condition = joined([*stem[:place], test, *stem[place:]])
                proposals.append(_with_condition(effects, rule, condition, price, found[at]))
        yield from sorted(proposals, key=rank)[-1:]


def _with_condition(
    effects: RuleEffects, rule: Rule, condition: Condition, price: float, gain: float
) -> ProposedRevision:
    new = replace(rule, condition=condition)
    price -= LABEL_IS_WORTH * change_of_fit(rule, new, effects.draft.model.variable)
    return _proposal(effects, Revision(rule, new), max(price, 0), gain)
