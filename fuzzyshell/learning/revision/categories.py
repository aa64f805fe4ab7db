"""Suggestions for an output that is a category: the rules that should conclude another one, or go."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases
from fuzzyshell.engine import Circuit
from fuzzyshell.graph.nodes import Node
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import RuleBaseError
from fuzzyshell.learning.classes import CLEAR, are_right, clarity
from fuzzyshell.learning.problem import JACOBIAN_ENTRIES
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.revision.edits import Revision, revised
from fuzzyshell.learning.revision.objections import only_reported
from fuzzyshell.learning.revision.suggestions import Suggestion, described
from fuzzyshell.model import ConcludesTerm, Output, Rule
from fuzzyshell.rulebase import RuleBase

MOST_BATCHES = 40  # of trials in a round, since each loads a file
RIVALS = 2  # the categories that are tried for one rule


class _Firing(NamedTuple):
    """The rows for which a rule fires, and how strongly."""

    rows: Array
    strengths: Array


class _Trial(NamedTuple):
    old: Rule
    new: Rule | None
    rows: Array
    promise: float  # before it is tried, a guess; after, its `clarity`


@dataclass(eq=False)
class CategorySearch:
    """A greedy search. Rules that have no row in common are tried together, as a crisp table's cells are."""

    written: RuleBase
    output: Output
    cases: Cases
    test: Cases | None
    budget: Budget
    only_removals: bool

    def suggestions(self) -> Iterator[Suggestion]:
        """Each is measured with those before it applied."""
        rules, promises = self.written, Promises(self.written)
        firing, on_test = self._firing(self.cases), self._firing(self.test) if self.test else {}
        while not self.budget.is_up and (trials := self._clear_trials(rules, firing)):
            best = self._batch(trials)[0]
            if any(each.old.locked for each in best) or promises.broken_by(_tried(rules, best)):
                best = best[:1]
            changed = _tried(rules, best)
            broken, is_locked = promises.broken_by(changed), best[0].old.locked or self.output.locked
            training = self._changes(rules, changed, self.cases)
            test = self._changes(rules, changed, self.test) if self.test else None
            for trial in best:
                del firing[trial.old]
                words = summary = f"Of the training rows, it {_effect(training[trial.rows])}."
                if test is not None:
                    effect = _effect(test[on_test[trial.old].rows])
                    words += f" Of the test rows, which the search did not see, it {effect}."
                revision = Revision(trial.old, trial.new, comment=f"Changed by fuzzyshell learn. {summary}")
                found = described(revision, self.written.model, words, trial.promise**2 / 2)
                if not broken.gaps:
                    yield only_reported(found, broken) if broken or is_locked else found
            if not broken and not is_locked:
                rules = changed

    def _firing(self, cases: Cases) -> dict[Rule, _Firing]:
        """For each rule that concludes on the output alone."""
        name = self.output.name

        def strengths(circuit: Circuit) -> list[Node]:
            return [each.weight[0] for each in circuit.results[name].contributions]

        rules, view = (
            [rule for rule, _ in self.written.model.conclusions[name]],
            self.written.engine.view(strengths),
        )
        size, parts = max(JACOBIAN_ENTRIES // len(rules), 1000), [list[_Firing]() for _ in rules]
        for start in range(0, len(cases), size):
            block = cases[np.arange(start, min(start + size, len(cases)))]
            for own, values in zip(parts, view.many(block.columns, len(block)), strict=True):
                own.append(_Firing(start + np.flatnonzero(values > 0), values[values > 0]))
        return {
            rule: _Firing(*map(np.concatenate, zip(*own, strict=True)))
            for rule, own in zip(rules, parts, strict=True)
            if len(rule.conclusions) == 1
        }

    def _clear_trials(self, rules: RuleBase, firing: dict[Rule, _Firing]) -> list[_Trial]:
        before = are_right(rules, self.output, self.cases)
        waiting = [trial for rule, own in firing.items() for trial in self._guesses(rule, own, before)]
        clear = []
        for _ in range(MOST_BATCHES):
            if not waiting or self.budget.is_up:
                break
            batch, waiting = self._batch(waiting)
            try:
                after = are_right(_tried(rules, batch), self.output, self.cases)
            except RuleBaseError:  # no rule is left
                continue
            for trial in batch:
                rows = trial.rows
                if (promise := clarity(before[rows], after[rows], self.cases, rows)) > CLEAR:
                    clear.append(trial._replace(promise=promise))
        return clear

    def _guesses(self, rule: Rule, firing: _Firing, is_right: Array) -> Iterator[_Trial]:
        """A rule is suspect by the wrong rows that it fires for. It may conclude their class instead."""
        (conclusion,), (rows, strengths) = rule.conclusions, firing
        assert isinstance(conclusion, ConcludesTerm)
        names, is_wrong = self.output.categories, ~is_right[rows]
        if is_wrong.sum() <= CLEAR**2:
            return
        errors = np.bincount(self.cases.target[rows].astype(np.intp), strengths * is_wrong, len(names))
        errors[names.index(conclusion.term)] = 0
        errors = errors / (np.linalg.norm(strengths) or 1)
        for at in () if self.only_removals else np.argsort(-errors, kind="stable")[:RIVALS]:
            if errors[at] > 0:
                new = replace(rule, conclusions=(replace(conclusion, term=names[at]),))
                yield _Trial(rule, new, rows, errors[at])
        if errors.any() and not rule.table:
            yield _Trial(rule, None, rows, errors.max())

    def _batch(self, trials: Sequence[_Trial]) -> tuple[list[_Trial], list[_Trial]]:
        """The most promising trials that have no row in common, and the rest."""
        is_taken, batch, rest = np.zeros(len(self.cases), bool), list[_Trial](), list[_Trial]()
        for trial in sorted(trials, key=lambda each: -each.promise):
            if is_taken[trial.rows].any():
                rest.append(trial)
            else:
                batch.append(trial)
                is_taken[trial.rows] = True
        return batch, rest

    def _changes(self, before: RuleBase, after: RuleBase, cases: Cases) -> Array:
        """1 for each row that becomes right, and -1 for each that becomes wrong."""
        return are_right(after, self.output, cases).astype(int) - are_right(before, self.output, cases)


def _tried(rules: RuleBase, trials: Sequence[_Trial]) -> RuleBase:
    return revised(rules, [Revision(each.old, each.new) for each in trials])


def _effect(changes: Array) -> str:
    return f"puts {int(np.sum(changes > 0)):,} right and {int(np.sum(changes < 0)):,} wrong"
