"""Thresholds that lie far from where the data turns, found on a grid, since no gradient leads there."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.datasets.naming import roundest
from fuzzyshell.graph.primitives import Array
from fuzzyshell.learning.premises import measuring
from fuzzyshell.learning.revision.drafts import Draft, Proposal
from fuzzyshell.learning.revision.edits import Revision
from fuzzyshell.learning.revision.probes import Probe
from fuzzyshell.learning.revision.proposals import MARGIN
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


def threshold_proposals(draft: Draft, slopes: Array) -> Iterator[Proposal]:
    """The moves that promise most. Every place is tried on a few rows, and the best on them all."""
    thresholds = list(_thresholds(draft))[:MOST_THRESHOLDS]
    if not thresholds:
        return
    fit, probe = draft.fit, Probe(draft, thresholds=[each.numbers for each in thresholds])
    names = list(dict.fromkeys(each.variable for each in thresholds))
    values = dict(zip(names, probe.values(names), strict=True))
    few = np.linspace(0, len(fit.cases) - 1, min(FIRST_ROWS, len(fit.cases))).astype(np.intp)
    samples = {True: (few, fit.cases[few], slopes[:, few]), False: (None, fit.cases, slopes)}

    def loss(position: int, shift: float, on_few: bool = False) -> float:
        rows, cases, own_slopes = samples[on_few]
        return Expansion(
            fit.problem.loss, cases, probe.raw(rows, shifts={position: shift}), own_slopes
        ).lowest

    grids, firsts = [], []
    for position, threshold in enumerate(thresholds):
        places = [probe.value(number) for number in threshold.numbers]
        grids.append(
            _grid(draft, threshold.variable, values[threshold.variable]) - (min(places) + max(places)) / 2
        )
        firsts.append(np.array([loss(position, shift, on_few=True) for shift in grids[-1]]))
    price, now = math.log(len(thresholds) * len(QUANTILES)) + MARGIN, loss(0, 0)
    for position in sorted(range(len(thresholds)), key=lambda at: firsts[at].min(initial=np.inf))[:REFINED]:
        threshold, grid = thresholds[position], grids[position]
        if len(grid) < 2:
            continue
        best = int(firsts[position].argmin())
        shift, step = grid[best], np.diff(grid)[max(best - 1, 0) : best + 1].max()
        tried = {shift: loss(position, shift)}
        is_step = len({number.value for number in threshold.numbers}) == 1 and not _is_curve(threshold)
        for _ in range(STEP_HALVINGS if is_step else HALVINGS):
            step /= 2
            tried |= {each: loss(position, each) for each in (shift - step, shift + step)}
            shift = min(tried, key=tried.__getitem__)
        first = probe.value(threshold.numbers[0])
        shift = roundest(first + shift, step if is_step else step / 4) - first
        moved = {number.span: float(f"{probe.value(number) + shift:.12g}") for number in threshold.numbers}
        owner, further = _with_numbers(threshold.owner, moved), FURTHER_PRICE * (len(set(moved.values())) - 1)
        revision = (
            Revision(moved=(threshold.variable, owner))
            if isinstance(owner, Term)
            else Revision(threshold.owner, owner)
        )
        yield Proposal(revision, price + further, (now - loss(position, shift)) / fit.dispersion)


def _thresholds(draft: Draft) -> Iterator[_Threshold]:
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


def _is_curve(threshold: _Threshold) -> bool:
    return isinstance(threshold.owner, Term) and len(threshold.owner.shapes[0].numbers) > len(
        threshold.numbers
    ) / len(threshold.owner.shapes)


def _grid(draft: Draft, name: str, values: Array) -> Array:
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
