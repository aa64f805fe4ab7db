"""The steps from the given rules to the tuned ones: revising, adding slopes, and fitting."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.engine import Circuit
from fuzzyshell.graph.nodes import Node
from fuzzyshell.learning.changes import NumberChange, changes_between
from fuzzyshell.learning.editing import with_slopes, without_flat_slopes
from fuzzyshell.learning.fitting import Fit, Training, fit
from fuzzyshell.learning.revision.edits import revised
from fuzzyshell.learning.revision.suggestions import Suggestion
from fuzzyshell.learning.rows import Rows
from fuzzyshell.learning.tunable import SAMPLE_ROWS, idle_rules
from fuzzyshell.model import Is, Rule, find
from fuzzyshell.rulebase import RuleBase

SILENCED = 0.5  # a locked rule that keeps less of its firing has been got around, by moving its terms away


class Tuned(NamedTuple):
    """A tuned file, and how it came about."""

    rulebase: RuleBase
    start: RuleBase  # with the revisions, before any number changed
    fit: Fit
    changes: list[NumberChange]  # of numbers
    applied: list[Suggestion]
    idle: list[Rule]


def tune(
    rules: RuleBase, training: Training, rows: Rows, wanted: Sequence[Suggestion] = (), linear: bool = False
) -> Tuned:
    """The rules with the wanted revisions and better numbers. With `linear`, constants may grow slopes.

    The result keeps every promise, and is no worse on the training rows. Revisions that stand in the way of
    that are left out, the weakest first.
    """
    written_losses, applied = training.losses(rules), list(wanted)
    while True:
        start = revised(rules, [each.revision for each in applied if each.revision])
        own = replace(training, cases=rows.for_revised(start, training.cases))
        idle = idle_rules(start, own.output, own.cases)
        fitted = _fit_with_slopes if linear else fit
        found = fitted(start, own, idle)
        if found.rulebase and (held := _tests_of_silenced_locks(start, found.rulebase, own.cases)):
            found = fitted(start, own, idle, held)
        result = found.rulebase or start
        is_sound = found.rulebase or not applied or not training.promises.broken_by(start)
        if is_sound and own.losses(result).are_no_worse_than(written_losses):
            changes = changes_between(start.model, result.model, found.measures)
            return Tuned(result, start, found, changes, applied, idle)
        if not applied:
            note = "The fit was no better than the written numbers, so they are kept."
            return Tuned(rules, rules, Fit(None, note, found.strength), [], [], idle)
        applied.pop()


def _tests_of_silenced_locks(rules: RuleBase, tuned: RuleBase, cases: Cases) -> list[Is]:
    locked = [at for at, rule in enumerate(rules.rules) if rule.locked and rule.condition]
    if not locked:
        return []

    def degrees(circuit: Circuit) -> list[Node]:
        conditions = (circuit.model.rules[at].condition for at in locked)
        return [circuit.scope.condition(each, circuit.model.operators).upper for each in conditions if each]

    sample = cases.sample(SAMPLE_ROWS)
    before, after = (each.engine.view(degrees).many(sample.columns, len(sample)) for each in (rules, tuned))
    silenced = (
        at for at, was, now in zip(locked, before, after, strict=True) if now.sum() < SILENCED * was.sum()
    )
    return list(find(Is, tuple(rules.rules[at].condition for at in silenced)))


def _fit_with_slopes(
    rules: RuleBase, training: Training, idle: Sequence[Rule], held: Collection[Is] = ()
) -> Fit:
    start = with_slopes(rules, training.output, set(idle))
    found = fit(start, training, [rule for rule in start.rules if rule in idle], held)
    if found.rulebase:
        return found._replace(rulebase=without_flat_slopes(found.rulebase, rules, training.output))
    return found
