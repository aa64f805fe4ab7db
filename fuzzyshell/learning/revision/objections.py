"""What the data speaks against, but only the author may change: locks, promises and policies."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.naming import roundest
from fuzzyshell.formatting import rounded
from fuzzyshell.graph.primitives import Array
from fuzzyshell.language import phrase, spell
from fuzzyshell.learning.promises import BrokenPromises, Promises
from fuzzyshell.learning.revision.drafts import PRIOR_ROWS, RevisedDraft, Study
from fuzzyshell.learning.revision.edits import Revision
from fuzzyshell.learning.revision.evidence import evidence_for
from fuzzyshell.learning.revision.search import Confirmed
from fuzzyshell.learning.revision.suggestions import Kind, Suggestion, title_of
from fuzzyshell.learning.statements import statements_of
from fuzzyshell.learning.stepwise import FURTHER_PRICE, MARGIN
from fuzzyshell.learning.tunable import find_parameters, frozen_variables, pinned_terms
from fuzzyshell.model import Cap, Output, Policy, Rule, Term
from fuzzyshell.prose import listed, plural

MOST_LOCKED = 5  # statements that are tested: those whose numbers have moved farthest
CLEAR_SUPPORT = 6  # a log likelihood ratio against a requirement, which chance gives less than once in 1,000
STANDARD_ERRORS = 3  # the same for a policy
FEWEST_ROWS = 10  # on each side of a comparison of means
WORST_SHARE = 0.1  # of the rows: they stand for a band that only a policy reaches


def is_locked(revision: Revision, study: Study) -> bool:
    """Whether it would change something that is locked, or the values of a locked output."""
    model = study.written.model
    frozen = frozen_variables(model, study.output) | {
        each.name for each in model.variable.values() if each.locked
    }
    if revision.moved:
        name, term = revision.moved
        return name in frozen or term.locked or term.name in pinned_terms(model, study.output)[name]
    return bool(revision.old and revision.old.locked) or any(
        each.output in frozen for each in revision.conclusions
    )


def only_reported(suggestion: Suggestion, broken: BrokenPromises | None) -> Suggestion:
    """A suggestion that breaks these promises, or else a lock, with that said first."""
    kind: Kind
    if not broken:
        kind, what = "locked", "something that is locked"
    elif broken.requirements:
        kind, what = "requirement", listed(f"`{phrase(each.requirement)}`" for each in broken.requirements)
    else:
        names = (f'"{each.label}"' if each.label else f"on line {each.span.line}" for each in broken.examples)
        kind, what = "example", f"the example {listed(names)}"
    finding = f"{_against(what)} {suggestion.finding}"
    return replace(suggestion, kind=kind, finding=finding, revision=None)


def against_locked_numbers(draft: RevisedDraft) -> Iterator[Suggestion]:
    """The locked statements whose numbers the search has moved, and could not do without moving."""
    fit, output = draft.fit, draft.rules.model.output[draft.study.output.name]
    parameters = fit.problem.parameters
    allowed = find_parameters(draft.rules, output, fit.cases.sample(PRIOR_ROWS))
    is_moved = (
        fit.free & ~draft.own & np.array([each.numbers[0] not in allowed for each in parameters.all], bool)
    )
    owners = statements_of(parameters, draft.rules.model)
    farthest = sorted(np.flatnonzero(is_moved), key=lambda index: -abs(fit.offsets[index]))
    for owner in list(dict.fromkeys(owners[index] for index in farthest))[:MOST_LOCKED]:
        chosen = is_moved & np.array([each is owner for each in owners])
        without = draft.with_fit(fit.refitted(fit.free & ~chosen))
        support = fit.support(without.fit)
        if support > math.log(len(parameters)) + MARGIN + 1 + FURTHER_PRICE * (chosen.sum() - 1):
            pairs = zip(parameters.values(fit.offsets)[chosen], parameters.written[chosen], strict=True)
            numbers = listed(
                f"about {spell(roundest(new, abs(new - old) / 10))} in place of {spell(old)}"
                for new, old in pairs
            )
            finding = f"{_against('a locked number')} {_title(owner.part)} would have {numbers}."
            evidence = evidence_for(draft, without, fit.raw - without.fit.raw)
            yield Suggestion("locked", finding, "", evidence, None, support)


def _title(part: Term | Rule | Output) -> str:
    if isinstance(part, Rule):
        return title_of(part)
    return (
        f"The term {part.name} on line {part.span.line}" if isinstance(part, Term) else f"Output {part.name}"
    )


def _against(what: str) -> str:
    return f"The data speaks against {what}, so this is left to you."


def against_requirements(
    draft: RevisedDraft, promises: Promises, findings: Sequence[Confirmed]
) -> Iterator[Suggestion]:
    """The other requirements that the fitted numbers break, if keeping them fits clearly worse."""
    reported = {
        each.requirement for finding in findings if finding.broken for each in finding.broken.requirements
    }
    has_moved = draft.moves_all or (draft.fit.free & ~draft.fit.settled).any()
    for verdict in promises.broken_by(draft.as_fitted()).requirements if has_moved else ():
        if verdict.requirement not in reported:
            bound = draft.with_steps(draft.steps, [verdict.requirement]).refitted()
            if (support := draft.fit.support(bound.fit)) > CLEAR_SUPPORT:
                line = f"`{phrase(verdict.requirement)}`"
                finding = f"{_against(line)} Numbers that break it fit clearly better."
                evidence = evidence_for(draft, bound, draft.fit.raw - bound.fit.raw)
                yield Suggestion("requirement", finding, "", evidence, None, support)


def against_policies(draft: RevisedDraft) -> Iterator[Suggestion]:
    """The policies whose rows turn out more like those that they are kept from than like those they join."""
    study, rules = draft.study, draft.study.written
    if not rules.model.policies:
        return
    cases = study.rows_for(rules.model, study.cases)
    view = rules.engine.view(lambda circuit: [holds for _, holds in circuit.policies])
    flags = np.array(view.many(cases.columns, len(cases)))
    for position, policy in enumerate(rules.model.policies):
        others = np.delete(flags, position, axis=0).sum(axis=0) > 0
        for cap in policy.caps:
            if study.output.name in {cap.output, *rules.model.sources(cap.output)}:
                yield from _against_cap(draft, policy, cap, cases[~others], flags[position][~others])


def _against_cap(
    draft: RevisedDraft, policy: Policy, cap: Cap, cases: Cases, holds: Array
) -> Iterator[Suggestion]:
    rules = draft.study.written
    output, outcomes = rules.model.output[cap.output], cases.scored(rules)[cap.output]
    limit = [band.name for band in output.bands].index(cap.band)
    higher_is_better = limit == 0 if output.higher_is_better is None else output.higher_is_better
    sign = 1 if higher_is_better else -1
    is_plain = ~holds & (outcomes.band_index >= 0)
    is_better = is_plain & (sign * (outcomes.band_index - limit) > 0)
    is_worse = is_plain & ~is_better
    if is_worse.sum() < FEWEST_ROWS <= is_better.sum():
        is_worse = is_plain & (
            sign * outcomes.value <= np.nanquantile(sign * outcomes.value[is_plain], WORST_SHARE)
        )
    if min(holds.sum(), is_better.sum(), is_worse.sum()) < FEWEST_ROWS:
        return
    loss = draft.fit.problem.loss
    actual = loss.beside_target(cases.target, cases.target)[1]
    own, better, worse = (
        np.average(actual[rows], weights=cases.weights[rows]) for rows in (holds, is_better, is_worse)
    )
    weights = cases.weights[holds] / cases.weights[holds].sum()
    deviations = (actual[holds] - own) * weights
    if cases.groups is not None:
        deviations = np.bincount(cases.groups[holds], deviations)
    # A few rows that all turned out alike are no surer than rows in general.
    error = max(deviations @ deviations, actual.var() * (weights @ weights)) ** 0.5
    if (z := (own - (better + worse) / 2) * np.sign(better - worse) / error) > STANDARD_ERRORS:
        name = f"policy {policy.name}" if policy.name else policy.title
        finding = (
            f"{_against(name)} In the {plural(int(holds.sum()), 'row')} "
            f"that it applies to, the data has {rounded(own, 3)} on average. "
            f"It has {rounded(better, 3)} in the rows "
            f'that get a better band than "{cap.band}", and {rounded(worse, 3)} in the worst.'
        )
        yield Suggestion("policy", finding, phrase(policy), None, None, float(z**2 / 2))
