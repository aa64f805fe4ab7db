"""Whether a rule base keeps a `require`: proved, refuted with two records, or only searched."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from fuzzyshell.analysis.boxes import Budget, satisfy
from fuzzyshell.analysis.dips import MOST_LINES, Dips, Lines
from fuzzyshell.analysis.points import Record
from fuzzyshell.analysis.proofs import by_intervals, by_signs, by_steps, freed
from fuzzyshell.analysis.space import Space
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Model, Requirement

MOST_PAIRS = 64
MOST_AIMED = 48  # rules that get a record of their own to search from


@dataclass(frozen=True)
class Verdict:
    """`how` is "signs", "corners" or "intervals" for a proof, and otherwise "search".

    In each pair of `records`, `values` and `pairs`, the promised variable is lower in the first.
    `pairs` are encoded records, the deepest dip first.
    """

    requirement: Requirement
    status: Literal["proved", "refuted", "searched"]
    how: str = "search"
    records: tuple[Record, ...] = ()
    values: tuple[float, ...] = ()
    pairs: list[tuple[Array, Array]] = field(default_factory=list, repr=False, compare=False)


def verify(model: Model, requirement: Requirement, seconds: float = 0.5) -> Verdict:
    """The signs, one search and the corners are always tried. `seconds` bounds the work beyond them."""
    return verdict_in(_space(model), requirement, Budget(seconds))


_space = lru_cache(maxsize=1)(Space)


def verdict_in(space: Space, requirement: Requirement, budget: Budget) -> Verdict:
    """A promise about a `let` is about moving it while all else that the rules read stays as it is."""
    name = requirement.variable
    free = space if name in space.model.position else _with_input(space, name)
    if by_signs(free, requirement):
        return Verdict(requirement, "proved", "signs")
    # Real records show a dip best, so a `let` is moved by an input that does nothing else, if it has one.
    read = free.model.sources(requirement.output)
    handles = [each for each in space.model.sources(name) - read if each in space.model.position]
    searches = [Lines(space, requirement, each) for each in sorted(handles)]
    searches = searches or [Lines(free, requirement, name)]

    def refutation(choose: Callable[[Lines], Array]) -> Verdict | None:
        for lines in searches:
            points = choose(lines)
            for start in range(0, points.shape[1], lines.at_once):
                if start and not budget.left:
                    break
                if dips := lines.dips(points[:, start : start + lines.at_once]):
                    return _refuted(lines, requirement, dips, lines.space is space)
        return None

    if found := refutation(lambda lines: lines.space.pool[:, : lines.at_once]):
        return found
    if how := by_steps(free, requirement, budget.share(0.4)):
        return Verdict(requirement, "proved", how)
    if found := refutation(lambda lines: _aimed(lines.space, requirement, budget.share(0.4))):
        return found
    points, is_complete = by_intervals(free, requirement, budget.share(0.6))
    if is_complete:
        return Verdict(requirement, "proved", "intervals")
    if points is not None and (found := refutation(lambda lines: points[: len(lines.space.inputs)])):
        return found
    random = np.random.default_rng(1)
    while budget.left:
        if found := refutation(lambda lines: lines.space.sample(MOST_LINES, random)):
            return found
    return Verdict(requirement, "searched")


def _with_input(space: Space, let: str) -> Space:
    model = space.model
    lets = tuple(each for each in model.lets if each.name != let)
    return Space(replace(model, inputs=(*model.inputs, freed(space, let)), lets=lets))


def _aimed(space: Space, requirement: Requirement, budget: Budget) -> Array:
    """Records for which the rules on the way fire, since chance seldom meets a narrow rule."""
    model, points = space.model, [space.pool[:, :1]]
    moving = {name for name in model.variable if requirement.variable in (name, *model.sources(name))}
    needed = {requirement.output, *model.sources(requirement.output)}
    rules = [
        rule
        for name, result in space.circuit.results.items()
        for rule in result.contributions
        if name in needed and not moving.isdisjoint(model.read_by(rule.rule, rule.conclusion))
    ]
    for index in np.random.default_rng(0).permutation(len(rules))[:MOST_AIMED]:
        if not budget.left:
            break
        if (found := satisfy(space, space.firing(rules[index]), budget.share(0.5)).points) is not None:
            points.append(found[:, :4])
    return np.hstack(points)


def _refuted(lines: Lines, requirement: Requirement, dips: Dips, is_real: bool) -> Verdict:
    pair = lines.tidied(dips.before[:, 0], dips.after[:, 0])
    values = lines.space.values(requirement.output)(np.column_stack(pair))
    pairs = list(zip(dips.before.T, dips.after.T, strict=True))[:MOST_PAIRS] if is_real else []
    records = tuple(map(lines.space.record, pair))
    return Verdict(requirement, "refuted", "search", records, tuple(values.tolist()), pairs)
