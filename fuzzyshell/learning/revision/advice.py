"""From the training rows to the suggestions: the rows of the search, the search, and the final numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.datasets.cases import Cases, balanced_sample
from fuzzyshell.evaluation.chances import Link
from fuzzyshell.learning.optimisers import Newton, one_thread
from fuzzyshell.learning.promises import Promises
from fuzzyshell.learning.revision import objections
from fuzzyshell.learning.revision.categories import CategorySearch
from fuzzyshell.learning.revision.drafts import ProposedRevision, RevisedDraft, Study
from fuzzyshell.learning.revision.edits import Revision
from fuzzyshell.learning.revision.effects import NO_EFFECT
from fuzzyshell.learning.revision.evidence import evidence_for
from fuzzyshell.learning.revision.search import Confirmed, RevisionSearch
from fuzzyshell.learning.revision.spare_columns import SpareColumns
from fuzzyshell.learning.revision.suggestions import Suggestion, suggestion_for, useless
from fuzzyshell.learning.rounding import rounded_values
from fuzzyshell.learning.rows import Rows, with_repeats_grouped
from fuzzyshell.learning.selection import MOST_PARAMETERS, MOST_ROWS, affordable_rows, is_blank
from fuzzyshell.learning.tunable import target_unit
from fuzzyshell.model import Rule
from fuzzyshell.rulebase import RuleBase


class Advice(NamedTuple):
    """The suggestions, the best first, and notes on what was not searched."""

    suggestions: list[Suggestion]
    notes: list[str]


@dataclass(eq=False)
class Adviser:
    """Finds what is wrong with some rules. The search can take longer than a fit, so it waits to be asked.

    With `prune`, a rule may go as soon as the rows do no worse without it.
    """

    rules: RuleBase
    rows: Rows
    link: Link
    promises: Promises
    seed: int
    seconds: float
    prune: bool = False

    @cached_property
    def advice(self) -> Advice:
        return self._search(only_removals=False)

    def removals(self) -> list[Suggestion]:
        """The rules that can go, where nothing else is revised."""
        return self._search(only_removals=True).suggestions

    def _search(self, only_removals: bool) -> Advice:
        budget, promises = Budget(self.seconds), self.promises
        if budget.is_up:
            return Advice([], ["Time ran out before any suggestions were sought."])
        if (output := self.link.fitted_output).categories:
            cases, test = self.rows.parts["training"].sample(MOST_ROWS), self.rows.parts.get("test")
            found = list(CategorySearch(self.rules, output, cases, test, budget, only_removals).suggestions())
            return Advice(
                found, ["For a category, no new rules or conditions are sought.", *_on_time(budget)]
            )
        spare = SpareColumns([], [], []) if only_removals else self.rows.spare
        with one_thread():
            first = RevisedDraft.of(self._study(spare, budget))
            if reason := _reason_not_to_search(first):
                return Advice([], [f"No suggestions were sought, since {reason}."])
            search = RevisionSearch(first, promises, self.prune, only_removals)
            findings = search.run()
            found = [*_of_findings(search.draft, findings), *_of_useless_rules(search, promises)]
            if not only_removals:
                found += objections.against_locked_numbers(search.draft)
                found += objections.against_requirements(search.draft, promises, findings)
                found += objections.against_policies(search.draft)
        limit = ["The search stopped at its limit. Apply these, and run learn again."]
        notes = [*spare.notes, *(limit if search.is_cut_short else []), *_on_time(budget)]
        return Advice(sorted(found, key=lambda each: -each.support), notes)

    def _study(self, spare: SpareColumns, budget: Budget) -> Study:
        def prepared(cases: Cases, most: int) -> Cases:
            cases = balanced_sample(self.link.cases_to_fit(cases).reweighted(), most)
            return replace(cases, columns=[*cases.columns, *(column[cases.rows] for column in spare.columns)])

        model, output, test = self.rules.model, self.link.fitted_output, self.rows.parts.get("test")
        cases = prepared(with_repeats_grouped(self.rows.with_unanswered()), affordable_rows(model, output))
        inputs = (*model.inputs, *spare.inputs)
        test = test and prepared(test, len(test))
        unit, positions = target_unit(output, cases), self.rows.positions
        return Study(self.rules, output, inputs, cases, test, unit, self.seed, budget, positions)


def _on_time(budget: Budget) -> list[str]:
    note = "Time ran out, so there may be more to suggest. To search for longer, give more --seconds."
    return [note] if budget.ran_out else []


def _reason_not_to_search(first: RevisedDraft) -> str:
    if len(first.fit.free) > MOST_PARAMETERS:
        return f"the file has more than {MOST_PARAMETERS:,} numbers to tune"
    if is_blank(first.fit.problem, first.fit.cases):
        return "the written rules give every row the same result. To get some, run learn on the tuned file"
    return ""


def _of_findings(draft: RevisedDraft, findings: list[Confirmed]) -> Iterator[Suggestion]:
    if not findings:
        return
    study, final = draft.study, _with_final_numbers(draft)
    model = study.written.model
    taken = [
        *model.variable,
        *(part.name for part in (*model.logic, *model.conditions, *model.tables) if part.name),
    ]
    for step, bare, without, broken in findings:
        revision = _as_in(final, draft, step.revision)
        support = draft.fit.support(without.fit)
        evidence = evidence_for(draft, without, draft.fit.raw - bare.fit.raw)
        suggestion = suggestion_for(revision, evidence, support, model, taken)
        is_barred = broken or objections.is_locked(revision, study)
        yield objections.only_reported(suggestion, broken) if is_barred else suggestion


def _with_final_numbers(draft: RevisedDraft) -> RuleBase:
    """The draft's file, in which the new rules and terms have their fitted numbers, rounded."""
    if not draft.own.any():
        return draft.rules
    fit = draft.fit
    fit.problem.free = fit.free
    optimiser = Newton(fit.problem, fit.cases, fit.offsets)
    optimiser.set_strength(fit.strength)
    values = rounded_values(optimiser, fit.offsets, 0)
    return draft.with_values(np.where(draft.own, values, fit.problem.parameters.written))


def _as_in(final: RuleBase, draft: RevisedDraft, revision: Revision) -> Revision:
    """The revision with the final numbers, and with the locks and the places of the written file."""
    model = final.model
    old = revision.old and draft.study.as_written(revision.old)
    new: Rule | None = revision.new and model.rules[draft.model.rules.index(revision.new)]
    moved = revision.moved and (
        revision.moved[0],
        model.variable[revision.moved[0]].term[revision.moved[1].name],
    )
    terms = tuple((name, model.variable[name].term[term.name]) for name, term in revision.terms)
    return replace(revision, old=old, new=new, moved=moved, terms=terms)


def _of_useless_rules(search: RevisionSearch, promises: Promises) -> Iterator[Suggestion]:
    """Two rules may each make the other useless. So they go one by one, while nothing changes."""
    draft, study = search.draft, search.draft.study
    for rule in reversed(search.without_effect):
        written = study.as_written(rule)
        if written and not (objections.is_locked(Revision(written), study) or study.budget.is_up):
            trial = draft.with_steps([*draft.steps, ProposedRevision(Revision(rule), 0)])
            is_same = np.allclose(trial.fit.raw, draft.fit.raw, rtol=0, atol=NO_EFFECT * study.unit)
            if is_same and not promises.broken_by(trial.as_fitted(only_own=True)):
                draft = trial
                yield useless(written)
