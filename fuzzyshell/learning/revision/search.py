"""The stepwise search for revisions. New numbers compete with them, so only what numbers cannot mend remains."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzyshell.language import RuleBaseError
from fuzzyshell.learning.promises import BrokenPromises, Promises
from fuzzyshell.learning.revision.drafts import Draft, Proposal
from fuzzyshell.learning.revision.edits import Revision
from fuzzyshell.learning.revision.proposals import RuleProposals, rank
from fuzzyshell.learning.revision.thresholds import threshold_proposals
from fuzzyshell.learning.selection import MOST_CHANGES
from fuzzyshell.learning.stepwise import FURTHER_PRICE
from fuzzyshell.learning.tunable import outputs_leading_to
from fuzzyshell.model import Is, Rule, find, variables_in

MOST_ROUNDS = 16
TRIALS = 4  # proposals that are written and fitted in a round
WORTH_TRYING = 0.5  # the share of its price that a proposal must promise on all the rows
CLEARLY_BEHIND = 0.6  # one that promises less than this share of a good trial's support is not tried
PROMISES_ARE_WORTH = 5  # in log likelihood: a revision that keeps them is preferred to one this much better
NUMBERS_INSTEAD = 4  # how many changes of numbers get the chance to replace a revision
PRUNING_PRICE = 0.5  # of a removal, where the user has asked for fewer rules
THRESHOLD_ROWS = 2000


class Finding(NamedTuple):
    """A revision that the rows bear out, and the promises that it breaks."""

    step: Proposal
    bare: Draft  # the last draft without it, and with the same numbers
    without: Draft  # and once those have been fitted again
    broken: BrokenPromises | None


class Search:
    """One search. `run` leaves the last `draft`, and the rules that have no effect in it."""

    def __init__(
        self, first: Draft, promises: Promises, prune: bool = False, only_removals: bool = False
    ) -> None:
        self._study, self._promises = first.study, promises
        self._prune, self._only_removals = prune, only_removals
        self._broken: dict[Revision, BrokenPromises] = {}
        self._rejected: set[Revision] = set()
        self._share = len(first.study.searched) / len(first.study.cases)
        self.draft = first.with_fit(first.fit.refitted())
        self.without_effect: list[Rule] = []

    def run(self) -> list[Finding]:
        for _ in range(MOST_ROUNDS):
            if self._study.budget.is_up or not self._improve():
                break
        return self._findings()

    def _improve(self) -> bool:
        """Makes the best revision, or the changes of numbers that are better than it."""
        start, best = self.draft, self._best_trial()
        bar = best.searched_advantage(start) if best else 0
        while not self.draft.moves_all and (fit := self.draft.fit.grown(at_least=max(bar, 0))):
            self.draft = self.draft.with_fit(fit.pruned())
            if (fit.free & ~fit.settled).sum() >= MOST_CHANGES:
                whole = Draft.of(self._study, self.draft.steps, replace(self.draft, moves_all=True))
                self.draft = whole.with_fit(whole.fit.refitted())
        if self.draft is start and best:
            self.draft = best
        return self.draft is not start

    def _proposals(self) -> Iterator[Proposal]:
        draft, fit = self.draft, self.draft.fit
        size, name = len(fit.cases), self._study.output.name
        slopes = np.zeros((0, size))
        if fit.free.any():
            slopes = np.nan_to_num(
                fit.problem.jacobian(name, fit.cases.columns, size, fit.offsets, fit.free), posinf=0, neginf=0
            )
        self.without_effect = []
        for output in outputs_leading_to(draft.model, self._study.output):
            if output.categories:
                continue
            proposals = RuleProposals(draft, output, slopes)
            self.without_effect += proposals.without_effect()
            yield from (
                each._replace(price=PRUNING_PRICE) if self._prune else each for each in proposals.removals()
            )
            if not self._only_removals:
                yield from proposals.additions_and_changes()
        if not self._only_removals:
            yield from threshold_proposals(draft, slopes, THRESHOLD_ROWS)

    def _best_trial(self) -> Draft | None:
        """The searched rows choose among the proposals. The unseen rows can only turn one down."""
        start = self.draft
        proposals = [
            each
            for each in self._proposals()
            if each.promised > WORTH_TRYING * self._share * each.price and each.revision not in self._rejected
        ]
        passed: list[tuple[float, Draft, Revision]] = []
        support = 0.0
        proposals.sort(key=rank, reverse=True)
        # A new rule's numbers are only guessed so far, so the best one may well do more than it promises.
        addition = next(
            (each for each in proposals if each.revision.is_addition and not each.revision.has_new_words),
            None,
        )
        for place, proposal in enumerate(proposals):
            is_behind = place >= TRIALS or rank(proposal) < CLEARLY_BEHIND * support - proposal.price
            if self._study.budget.is_up or (is_behind and proposal is not addition):
                continue
            trial = self._tried(proposal)
            if trial and trial.advantage(start) > 0 and trial.unseen_support(start) > 0:
                gain = trial.searched_advantage(start) + proposal.price
                passed.append((rank(proposal, gain), trial, proposal.revision))
                support = max(support, passed[-1][0] + proposal.price)
            else:
                self._rejected.add(proposal.revision)
        return self._keeping_promises(sorted(passed, key=lambda each: each[0], reverse=True))

    def _tried(self, proposal: Proposal) -> Draft | None:
        try:
            trial = Draft.of(self._study, _merged(self.draft.steps, proposal), self.draft)
        except RuleBaseError:  # such as a threshold that has moved where no value can reach it
            return None
        return trial.with_fit(trial.fit.refitted().pruned()) if np.isfinite(trial.fit.raw).all() else None

    def _keeping_promises(self, passed: Sequence[tuple[float, Draft, Revision]]) -> Draft | None:
        """The best trial, or one nearly as good that breaks no promise.

        One that does break a promise stays in the draft, or the search would go on to find ways around it.
        """
        fallback = None
        for score, trial, revision in passed:
            if fallback and score < fallback[0] - PROMISES_ARE_WORTH:
                break
            broken = self._newly_broken(trial)
            if not broken:
                return trial
            if broken.gaps:
                self._rejected.add(revision)
            elif not fallback:
                fallback = score, trial, broken
        if not fallback:
            return None
        _, trial, broken = fallback
        if trial.steps:
            self._broken[trial.steps[-1].revision] = broken
        return trial

    def _newly_broken(self, trial: Draft) -> BrokenPromises:
        """What the last revision breaks, unless the fitted numbers mend that."""
        allowed = [step for step in trial.steps if step.revision not in self._broken]
        if len(allowed) < len(trial.steps):
            trial = Draft.of(self._study, allowed, trial)
        broken = self._promises.broken_by(trial.as_fitted(only_own=True))
        return (
            broken
            if broken and (broken.gaps or self._promises.broken_by(trial.as_fitted()))
            else BrokenPromises([], [], [])
        )

    def _findings(self) -> list[Finding]:
        """Backward elimination: each revision must still earn its price against the best draft without it."""
        found: list[Finding] = []
        while len(found) < len(self.draft.steps):
            step = self.draft.steps[-1 - len(found)]
            bare = Draft.of(self._study, [each for each in self.draft.steps if each is not step], self.draft)
            without = self._with_numbers_instead(bare, is_move=step.revision.moved is not None)
            if self.draft.advantage(without) > 0 and self.draft.unseen_support(without) > 0:
                found.append(Finding(step, bare, without, self._broken.get(step.revision)))
            else:
                self.draft, found = without, []
        return found

    def _with_numbers_instead(self, bare: Draft, is_move: bool) -> Draft:
        """A draft that lacks a revision, refitted. If a few more new numbers do better than it, with those."""
        plain = draft = bare.with_fit(bare.fit.refitted())
        for left in range(NUMBERS_INSTEAD, 0, -1):
            # Each number must close its share of the gap. The two ends of a ramp may gain only together.
            needed = self.draft.advantage(draft) * self._share / (left + 1) - FURTHER_PRICE
            if self.draft.advantage(draft) <= 0 or not (fit := draft.fit.grown(None if is_move else needed)):
                break
            draft = draft.with_fit(fit)
        return draft if self.draft.advantage(draft) <= 0 else plain


def _merged(steps: Sequence[Proposal], proposal: Proposal) -> list[Proposal]:
    """The steps and one more. If it changes a rule that an earlier step wrote, the two become one."""
    revision, others = proposal.revision, list(steps)
    if earlier := next((step for step in steps if revision.old and step.revision.new == revision.old), None):
        others.remove(earlier)
        revision = replace(revision, old=earlier.revision.old)
        if revision.old == revision.new:
            return others
        proposal = proposal._replace(price=earlier.price + proposal.price / 2)
    # It carries the new words that it shares with other steps, so that it can be applied alone.
    condition = revision.new.condition if revision.new else None
    tested = {(test.variable, test.term) for test in find(Is, condition)}
    known = [revision, *(step.revision for step in steps)]
    terms = dict.fromkeys(
        named for each in known for named in each.terms if (named[0], named[1].name) in tested
    )
    inputs = dict.fromkeys(
        one for each in known for one in each.inputs if one.name in variables_in(condition)
    )
    return [*others, proposal._replace(revision=replace(revision, terms=tuple(terms), inputs=tuple(inputs)))]
