"""The stepwise search for revisions. New numbers compete with them, and win where they do as well."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.cases import balanced_sample
from fuzzyshell.evaluation.metrics import Roc
from fuzzyshell.language import RuleBaseError
from fuzzyshell.learning.promises import BrokenPromises, Promises
from fuzzyshell.learning.revision.additions import additions
from fuzzyshell.learning.revision.alterations import alterations, removals
from fuzzyshell.learning.revision.drafts import ProposedRevision, RevisedDraft
from fuzzyshell.learning.revision.edits import Revision, parts_of
from fuzzyshell.learning.revision.effects import RuleEffects
from fuzzyshell.learning.revision.thresholds import threshold_proposals
from fuzzyshell.learning.revision.vocabulary import rank
from fuzzyshell.learning.selection import FEW_ROWS, MOST_CHANGES
from fuzzyshell.learning.stepwise import FURTHER_PRICE
from fuzzyshell.learning.tunable import outputs_leading_to
from fuzzyshell.model import ConcludesFormula, Is, Rule, find, variables_in

MOST_ROUNDS, COSTLY_ROUNDS = 16, 6  # they bound the time on rules that do not suit the data at all
TRIALS = 4  # proposals that are written and fitted in a round
WORTH_TRYING = 0.4  # the share of its price that a proposal must promise
CLEARLY_BEHIND = 0.6  # one that promises less than this share of a good trial's support is not tried
PROMISES_ARE_WORTH = 5  # in log likelihood: a revision that keeps them is preferred to one this much better
NUMBERS_INSTEAD = 4  # how many changes of numbers get the chance to replace a revision
PRUNING_PRICE = 0.5  # of a removal, where the user has asked for fewer rules
PERFECT_AUC = 0.999  # the few pairs that it leaves out of order are mended by numbers
FAR_AHEAD = 20  # in log likelihood: a rule that leads the last moves by this spares rating them again
COSTLY_ROWS = 4000  # on which proposals are rated, where rows are costly


class _Trial(NamedTuple):
    """A proposal that has been written and fitted, and that earns its price."""

    draft: RevisedDraft
    proposal: ProposedRevision
    score: float  # its `rank`


class Confirmed(NamedTuple):
    """A revision that the rows bear out, and the promises that it breaks."""

    step: ProposedRevision
    bare: RevisedDraft  # the last draft without it, and with the same numbers
    without: RevisedDraft  # and once those have been fitted again
    broken: BrokenPromises | None


class RevisionSearch:
    """One search. `run` leaves the last `draft`, and the rules that seem to have no effect in it.

    With `prune`, a rule may go as soon as the rows do better without it.
    """

    def __init__(self, first: RevisedDraft, promises: Promises, prune: bool, only_removals: bool) -> None:
        self._study, self._promises = first.study, promises
        self._prune, self._only_removals = prune, only_removals
        self._broken: dict[Revision, BrokenPromises] = {}
        self._opening_gaps: set[Revision] = set()
        self._best_move = math.inf  # its rank, when thresholds were last rated
        self._moves_were_rated = False  # in this round
        self.draft, self.is_cut_short = first, False
        self.without_effect: list[Rule] = []

    def run(self) -> list[Confirmed]:
        """Where rows are costly, a few of them show the gross faults first."""
        cases, is_costly = self._study.cases, self.draft.fit.problem.is_costly
        rounds = COSTLY_ROUNDS if is_costly else MOST_ROUNDS
        few = [balanced_sample(cases, FEW_ROWS)] if is_costly and len(cases) > 2 * FEW_ROWS else []
        for rows in (*few, cases):
            self.draft, self._best_move = self.draft.on(rows).refitted(), math.inf
            while rounds > 0 and not self._study.budget.is_up and self._improve():
                rounds -= 1
            if not rounds:
                self.is_cut_short = True
                break
        return self._findings()

    def _improve(self) -> bool:
        """Makes the best revision, or else the changes of numbers that are better than it."""
        if _parts_outcomes(self.draft):
            return False
        start, best = self.draft, self._keeping_promises(self._trials())
        for _ in range(2 * MOST_CHANGES):
            if not (fit := self.draft.fit.grown(at_least=best.advantage(start) if best else 0)):
                break
            if (fit.free & ~fit.settled).sum() >= MOST_CHANGES:
                every = np.ones(len(fit.free), bool)
                fit = replace(fit, settled=every).refitted(every)
            self.draft = self.draft.with_fit(fit.pruned())
        if self.draft is start and best:
            self.draft = best
        if self.draft is start and not self._moves_were_rated:
            self._best_move = math.inf
            return True
        return self.draft is not start

    def _proposals(self) -> Iterator[ProposedRevision]:
        draft, cases = self.draft, self.draft.study.cases
        draft = draft.on(balanced_sample(cases, COSTLY_ROWS)) if draft.fit.problem.is_costly else draft
        slopes, scale = draft.fit.slopes(), len(cases) / len(draft.study.cases)
        found: list[ProposedRevision] = []
        self.without_effect = []
        for output in outputs_leading_to(draft.model, self._study.output):
            if self._study.budget.is_up:
                return
            if output.categories:
                continue
            effects = RuleEffects(draft, output, slopes)
            self.without_effect += effects.without_effect()
            found += (
                each._replace(price=PRUNING_PRICE) if self._prune else each for each in removals(effects)
            )
            if not self._only_removals and effects.conclusions and effects.vocabulary.tests:
                found += (new := additions(effects))
                found += alterations(effects, new)
        self._moves_were_rated = max(map(rank, found), default=0) < max(self._best_move, 0) + FAR_AHEAD
        if self._moves_were_rated and not self._only_removals:
            found += (moves := list(threshold_proposals(draft, slopes[0])))
            self._best_move = max(map(rank, moves), default=0)
        for each in found:
            if each.promised * scale > WORTH_TRYING * each.price and each.revision not in self._opening_gaps:
                yield each._replace(promised=each.promised * scale)

    def _trials(self) -> list[_Trial]:
        """Of the proposals that promise most, the best first."""
        proposals, trials = sorted(self._proposals(), key=rank, reverse=True), list[_Trial]()
        # The promises are rough, so the best of each plain kind is always tried.
        plain = (each for each in reversed(proposals) if not each.revision.has_new_words)
        favorites = {_plain_kind(each.revision): each for each in plain}
        favorites.pop(None, None)
        for place, proposal in enumerate(proposals):
            support = max((each.score + each.proposal.price for each in trials), default=0)
            is_behind = place >= TRIALS or rank(proposal) < CLEARLY_BEHIND * support - proposal.price
            if self._study.budget.is_up or (is_behind and proposal not in favorites.values()):
                continue
            if (draft := self._tried(proposal)) and (advantage := draft.advantage(self.draft)) > 0:
                trials.append(_Trial(draft, proposal, rank(proposal, advantage + proposal.price)))
        return sorted(trials, key=lambda each: each.score, reverse=True)

    def _tried(self, proposal: ProposedRevision) -> RevisedDraft | None:
        try:
            draft = self.draft.with_steps(_merged(self.draft.steps, proposal))
        except RuleBaseError:  # such as a term that has moved where no value can reach it
            return None
        return draft.with_fit(draft.fit.refitted().pruned()) if np.isfinite(draft.fit.raw).all() else None

    def _keeping_promises(self, trials: Sequence[_Trial]) -> RevisedDraft | None:
        """The best trial, or one nearly as good that breaks no promise.

        One that does break a promise stays in the draft, or the search would go on to find ways around it.
        """
        breaking: list[tuple[_Trial, BrokenPromises]] = []
        for trial in trials:
            if breaking and trial.score < _nearly_as_good(breaking[0][0]):
                break
            if not (broken := self._newly_broken(trial.draft)):
                return trial.draft
            if broken.gaps:
                self._opening_gaps.add(trial.proposal.revision)
            else:
                breaking.append((trial, broken))
        if not breaking:
            return None
        trial, broken = breaking[0]
        self._broken |= {step.revision: broken for step in trial.draft.steps if step not in self.draft.steps}
        return trial.draft

    def _newly_broken(self, draft: RevisedDraft) -> BrokenPromises | None:
        """What the last revision breaks, unless the fitted numbers mend that."""
        allowed = [step for step in draft.steps if step.revision not in self._broken]
        if len(allowed) < len(draft.steps):
            draft = draft.with_steps(allowed)
        broken = self._promises.broken_by(draft.as_fitted(only_own=True))
        is_beyond_numbers = broken.gaps or not (draft.fit.free & ~draft.own).any()
        return (
            broken if broken and (is_beyond_numbers or self._promises.broken_by(draft.as_fitted())) else None
        )

    def _findings(self) -> list[Confirmed]:
        """Backward elimination: each revision must still earn its price against the best draft without it."""
        confirmed: dict[ProposedRevision, Confirmed] = {}
        for step in self.draft.steps:  # the earliest were chosen with the least known
            bare = self.draft.with_steps([each for each in self.draft.steps if each is not step])
            without = self._with_numbers_instead(bare, is_move=step.revision.moved is not None)
            if self.draft.advantage(without) > 0 and not _parts_outcomes(without):
                confirmed[step] = Confirmed(step, bare, without, self._broken.get(step.revision))
            else:
                self.draft, confirmed = without, {}
        # The evidence for those that were judged before another went is against the last draft too.
        for step in self.draft.steps:
            if step not in confirmed:
                bare = self.draft.with_steps([each for each in self.draft.steps if each is not step])
                confirmed[step] = Confirmed(step, bare, bare.refitted(), self._broken.get(step.revision))
        return [confirmed[step] for step in self.draft.steps]

    def _with_numbers_instead(self, bare: RevisedDraft, is_move: bool) -> RevisedDraft:
        """A draft that lacks a revision, refitted; and with a few more new numbers if those beat it."""
        plain = draft = bare.refitted()
        for left in range(NUMBERS_INSTEAD, 0, -1):
            # Each number must close its share of the gap. The two ends of a ramp may gain only together.
            gap = self.draft.advantage(draft)
            if gap <= 0 or not (
                fit := draft.fit.grown(None if is_move else gap / (left + 1) - FURTHER_PRICE)
            ):
                break
            draft = draft.with_fit(fit)
        return draft if self.draft.advantage(draft) <= 0 else plain


def _plain_kind(revision: Revision) -> str | None:
    if revision.old and revision.new:
        return "conclusion" if revision.old.condition == revision.new.condition else None
    return "addition" if revision.new else "removal" if revision.old else None


def _parts_outcomes(draft: RevisedDraft) -> bool:
    """Whether it ranks every yes above every no. Any further rule would then gain, by making it bolder."""
    cases = draft.fit.cases
    is_yes = cases.is_yes(draft.study.output)
    return cases.is_binary and Roc(draft.fit.raw, is_yes, cases.weights).auc().value >= PERFECT_AUC


def _nearly_as_good(trial: _Trial) -> float:
    """The least score of a rival. A joint rule often breaks a promise only by the test that matters least."""
    revision = trial.proposal.revision
    is_joint = revision.new and len(parts_of(revision.new.condition)) > 1 and revision.is_addition
    return trial.score - PROMISES_ARE_WORTH - (trial.score / 3 if is_joint else 0)


def _restores(revision: Revision, earlier: Revision) -> bool:
    """Whether it adds the rule that an earlier revision removed or put to other use, give or take points."""

    def gist(rule: Rule) -> object:
        conclusions = [
            each.operator if isinstance(each, ConcludesFormula) else each for each in rule.conclusions
        ]
        return frozenset(parts_of(rule.condition)), conclusions

    return bool(
        revision.is_addition and revision.new and earlier.old and gist(revision.new) == gist(earlier.old)
    )


def _merged(steps: Sequence[ProposedRevision], proposal: ProposedRevision) -> list[ProposedRevision]:
    """The steps and one more. If it changes a rule that an earlier step wrote, the two become one."""
    revision, others = proposal.revision, list(steps)
    if earlier := next((step for step in steps if revision.old and step.revision.new == revision.old), None):
        others.remove(earlier)
        revision = replace(revision, old=earlier.revision.old)
        if revision.old == revision.new:
            return others
        proposal = proposal._replace(price=earlier.price + proposal.price / 2)
    elif earlier := next((step for step in steps if _restores(revision, step.revision)), None):
        others.remove(earlier)
        if (other := earlier.revision.new) is None:
            return others
        revision = replace(earlier.revision, old=None, new=Rule(other.condition, other.conclusions))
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
