"""Thresholds that lie far from where the data turns, found on a grid, since no gradient leads there."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.datasets.naming import roundest
from fuzzyshell.formatting import significant
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.premises import measuring
from fuzzyshell.learning.revision.drafts import MARGIN, ProposedRevision, RevisedDraft
from fuzzyshell.learning.revision.edits import Revision
from fuzzyshell.learning.revision.probes import Probe
from fuzzyshell.learning.revision.rating import Expansion
from fuzzyshell.learning.stepwise import FURTHER_PRICE
from fuzzyshell.learning.tunable import outputs_leading_to, pinned_terms
from fuzzyshell.model import Compare, ConcludesTerm, Is, Name, Number, Part, Rule, Span, Term, find

QUANTILES = np.array([0.02, 0.08, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92, 0.98])  # where a threshold is first tried
MOST_THRESHOLDS, FIRST_ROWS = 80, 1500
REFINED = 3  # the best thresholds, whose grid is made finer
HALVINGS, STEP_HALVINGS = 2, 7  # a ramp is finished by its gradient, but a step has none


class _Threshold(NamedTuple):
    """Numbers that move together: the places of a term, or the limit in a rule's comparison."""

    variable: str
    numbers: tuple[Number, ...]
    owner: Term | Rule

    @property
    def is_step(self) -> bool:
        shapes = self.owner.shapes if isinstance(self.owner, Term) else []
        is_curve = any(SHAPES[shape.kind].is_unbounded for shape in shapes)
        return not is_curve and len({number.value for number in self.numbers}) == 1


def threshold_proposals(draft: RevisedDraft, slopes: Array) -> Iterator[ProposedRevision]:
    """The moves that promise most. Every place is tried on a few rows, and the best on them all."""
    if not (thresholds := list(_thresholds(draft))[:MOST_THRESHOLDS]):
        return
    fit, probe = draft.fit, Probe(draft, thresholds=[each.numbers for each in thresholds])

    def loss_on(rows: Array) -> Callable[[int, float], float]:
        cases, own = fit.cases[rows], slopes[:, rows]
        return lambda at, shift: (
            Expansion(fit.problem.loss, cases, probe.raw(rows, shifts={at: shift}), own).lowest
        )

    every = np.arange(len(fit.cases))
    rough_loss, loss = loss_on(every[:: math.ceil(len(every) / FIRST_ROWS)]), loss_on(every)
    values, firsts = probe.values([each.variable for each in thresholds]), []
    for at, threshold in enumerate(thresholds):
        places = [probe.value(number) for number in threshold.numbers]
        shifts = _grid(draft, threshold.variable, values[at]) - (min(places) + max(places)) / 2
        if len(shifts) > 1:
            losses = [rough_loss(at, shift) for shift in shifts]
            best = int(np.argmin(losses))
            firsts.append(
                (losses[best], at, shifts[best], np.diff(shifts)[max(best - 1, 0) : best + 1].max())
            )
    price = math.log(len(thresholds) * len(QUANTILES)) + MARGIN
    for _, at, shift, step in sorted(firsts)[:REFINED]:
        threshold = thresholds[at]
        first = probe.value(threshold.numbers[0])
        shift = _refined(partial(loss, at), shift, step, first, threshold.is_step)
        moved = {number.span: significant(probe.value(number) + shift, 12) for number in threshold.numbers}
        owner = _with_numbers(threshold.owner, moved)
        revision = (
            Revision(threshold.owner, owner)
            if isinstance(threshold.owner, Rule)
            else Revision(moved=(threshold.variable, owner))
        )
        further = FURTHER_PRICE * (len(set(moved.values())) - 1)
        yield ProposedRevision(revision, price + further, (loss(at, 0) - loss(at, shift)) / fit.dispersion)


def _refined(loss: Callable[[float], float], shift: float, step: float, first: float, is_step: bool) -> float:
    """A better shift nearby, by halving the step, that takes the `first` number to a round one."""
    tried = {shift: loss(shift)}
    for _ in range(STEP_HALVINGS if is_step else HALVINGS):
        step /= 2
        tried |= {each: loss(each) for each in (shift - step, shift + step)}
        shift = min(tried, key=tried.__getitem__)
    return roundest(first + shift, step if is_step else step / 4) - first


def _thresholds(draft: RevisedDraft) -> Iterator[_Threshold]:
    model = draft.model
    pairs = [
        pair
        for each in outputs_leading_to(model, draft.study.output)
        for pair in model.conclusions[each.name]
    ]
    used = [(test.variable, test.term) for test in find(Is, tuple(rule.condition for rule, _ in pairs))]
    used += [(each.output, each.term) for _, each in pairs if isinstance(each, ConcludesTerm)]
    pinned = pinned_terms(model, draft.study.output)
    revisions = [step.revision for step in draft.steps]
    fitted = {(name, term.name) for each in revisions for name, term in each.own_terms}
    for name, term_name in dict.fromkeys(used):
        term = model.variable[name].term.get(term_name)
        if term and term.shapes and term_name not in pinned[name] and (name, term_name) not in fitted:
            yield _Threshold(
                name, tuple(number for shape in term.shapes for number in measuring(shape, "place")), term
            )
    for rule in dict.fromkeys(rule for rule, _ in pairs if len(rule.conclusions) == 1 and not rule.table):
        for comparison in find(Compare, rule.condition):
            names = [side.variable for side in comparison.sides if isinstance(side, Name)]
            is_written_here = (
                rule.span.start <= comparison.span.start < rule.span.end
            )  # and not in a named one
            if len(names) == 1 and is_written_here and not {"=", "!="} & {*comparison.operators}:
                yield from (
                    _Threshold(names[0], (side,), rule)
                    for side in comparison.sides
                    if isinstance(side, Number)
                )


def _grid(draft: RevisedDraft, name: str, values: Array) -> Array:
    """The sets of a Mamdani output may lie anywhere in its range, and other thresholds among the values."""
    variable, known = draft.model.variable[name], values[np.isfinite(values)]
    if name in draft.model.output and draft.model.kind(name) == "mamdani" and variable.range:
        known = np.array(variable.range)
    return np.unique(np.quantile(known, QUANTILES)) if len(known) else known


def _with_numbers(part: Any, values: dict[Span, float]) -> Any:
    """A part, or a tuple of parts, with other values for the numbers at these places."""
    if isinstance(part, Number):
        return replace(part, value=values.get(part.span, part.value))
    if isinstance(part, tuple):
        return tuple(_with_numbers(each, values) for each in part)
    if not isinstance(part, Part):
        return part
    return replace(
        part, **{each.name: _with_numbers(getattr(part, each.name), values) for each in fields(part)[1:]}
    )
