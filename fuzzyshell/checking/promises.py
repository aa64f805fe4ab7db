"""Whether a rule base keeps a monotonicity requirement: proved, refuted with two records, or only searched.

Proofs and searches for a counterexample take turns, the quickest first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.checking.counterexamples import MOST_LINES, Counterexamples, LineSearch
from fuzzyshell.checking.proofs import as_input, by_intervals, by_parts, by_signs, policies_agree
from fuzzyshell.graph.nodes import Node
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Model, Requirement
from fuzzyshell.search.boxes import satisfy
from fuzzyshell.search.points import Record, program
from fuzzyshell.search.space import Space, has_kernel

MOST_PAIRS = 64  # counterexamples that are kept, for learning to guard against
MOST_GOALS, POINTS_A_GOAL = 48, 4  # rules or policies that get records of their own to search from
MOST_TRAITS = 256  # rules and missing inputs by which the first records to search from are told apart
# The share of the time that is left that each stage may take.
PARTS_SHARE, FIRING_SHARE, INTERVALS_SHARE, POLICIES_SHARE, GOAL_SHARE = 0.4, 0.4, 0.6, 0.5, 0.5


@dataclass(frozen=True)
class Verdict:
    """The result of checking one requirement.

    `how` is "signs", "corners" or "intervals" for a proof, and otherwise "search". A refutation has two
    `records` and the output's `values` for them; `pairs` are more counterexamples, encoded, the worst first.
    The required variable is always lower in the first of a pair.
    """

    requirement: Requirement
    status: Literal["proved", "refuted", "searched"]
    how: str = "search"
    records: tuple[Record, ...] = ()
    values: tuple[float, ...] = ()
    pairs: list[tuple[Array, Array]] = field(default_factory=list, repr=False, compare=False)


def verify(model: Model, requirement: Requirement, seconds: float = 0.5) -> Verdict:
    """Checks one requirement. Signs, corners and one search are always tried; `seconds` limits the rest."""
    return verdict_in(_space(model), requirement, Budget.of_processor(seconds))


_space = lru_cache(maxsize=1)(Space)


def verdict_in(space: Space, requirement: Requirement, budget: Budget) -> Verdict:
    """Checks one requirement. One on a `let` is about moving it while all else that rules read is fixed."""
    free = _with_required_input(space, requirement)
    if by_signs(free, requirement):
        return Verdict(requirement, "proved", "signs")
    refutation = partial(_refutation, space, _searches(space, free, requirement), requirement, budget)
    if found := refutation(lambda lines: _diverse_points(lines.space, lines.batch_size)):
        return found
    if how := by_parts(free, requirement, budget.share(PARTS_SHARE)):
        return Verdict(requirement, "proved", how)
    if found := refutation(
        lambda lines: _firing_points(lines.space, requirement, budget.share(FIRING_SHARE))
    ):
        return found
    points, is_complete = by_intervals(free, requirement, budget.share(INTERVALS_SHARE))
    if is_complete:
        return Verdict(requirement, "proved", "intervals")
    if points is not None and (found := refutation(lambda lines: points[: len(lines.space.inputs)])):
        return found
    random = np.random.default_rng(1)
    while budget.left:
        if found := refutation(lambda lines: lines.space.sample(MOST_LINES, random)):
            return found
    return Verdict(requirement, "searched")


def band_verdict(space: Space, requirement: Requirement, budget: Budget) -> Verdict:
    """Whether the band keeps a requirement that the value keeps. A policy moves only the band.

    The `values` of a refutation are positions among the output's bands.
    """
    free = _with_required_input(space, requirement)
    if policies_agree(free, requirement):
        return Verdict(requirement, "proved", "signs")
    searches = _searches(space, free, requirement, of_band=True)
    refutation = partial(_refutation, space, searches, requirement, budget)

    def under_policies(lines: LineSearch) -> Array:
        return _satisfying(
            lines.space, [holds for _, holds in lines.space.circuit.policies], budget.share(POLICIES_SHARE)
        )

    return (
        refutation(lambda lines: _diverse_points(lines.space, lines.batch_size))
        or refutation(under_policies)
        or refutation(lambda lines: lines.space.pool)
        or Verdict(requirement, "searched")
    )


def _with_required_input(space: Space, requirement: Requirement) -> Space:
    """The space in which the required variable is an input."""
    model, name = space.model, requirement.variable
    if name in model.position:
        return space
    lets = tuple(each for each in model.lets if each.name != name)
    return Space(replace(model, inputs=(*model.inputs, as_input(space, name)), lets=lets))


def _searches(space: Space, free: Space, requirement: Requirement, of_band: bool = False) -> list[LineSearch]:
    """The ways to move the required variable.

    Real records make the best counterexamples, so a `let` is moved through those of its inputs that reach
    the output in no other way. If it has none, it is moved directly, in the space `free`.
    """
    model = free.model
    read = model.sources(requirement.output)
    for policy in model.policies if of_band else ():
        read.update(source for name in model.read_by(policy) for source in (name, *model.sources(name)))
    own_inputs = sorted(space.model.sources(requirement.variable).intersection(space.model.position) - read)
    searches = [LineSearch(space, requirement, each, of_band) for each in own_inputs]
    return searches or [LineSearch(free, requirement, requirement.variable, of_band)]


def _refutation(
    space: Space,
    searches: Sequence[LineSearch],
    requirement: Requirement,
    budget: Budget,
    choose: Callable[[LineSearch], Array],
) -> Verdict | None:
    """Searches the lines through the chosen points. The first few are tried even if no time is left."""
    for lines in searches:
        points = choose(lines)
        for start in range(0, points.shape[1], lines.batch_size):
            if start and not budget.left:
                break
            if found := lines.counterexamples(points[:, start : start + lines.batch_size]):
                return _refuted(lines, requirement, found, lines.space is space)
    return None


@lru_cache(maxsize=1)  # a file's requirements share them
def _diverse_points(space: Space, count: int) -> Array:
    """A greedy set cover of the pool: each rule fires and does not, and each input is missing and is not."""
    traits = [axis.node for axis in space.missing.values()]
    traits += [
        space.firing(rule) for result in space.circuit.results.values() for rule in result.contributions
    ]
    traits = [each for each in list(dict.fromkeys(traits))[:MOST_TRAITS] if not has_kernel(each)]
    if not traits:
        return space.pool[:, :count]
    present = np.array(program(traits)(space.pool))
    unseen = np.vstack([present, ~present])
    chosen: list[int] = []
    while unseen.any() and len(chosen) < count:
        chosen.append(int(unseen.sum(axis=0).argmax()))
        unseen = unseen[~unseen[:, chosen[-1]]]
    return space.pool[:, list(dict.fromkeys([*chosen, *range(count)]))[:count]]


def _firing_points(space: Space, requirement: Requirement, budget: Budget) -> Array:
    """Records that fire the rules between the variable and the output. Chance seldom meets a narrow rule."""
    model = space.model
    moving = {name for name in model.variable if requirement.variable in (name, *model.sources(name))}
    needed = {requirement.output, *model.sources(requirement.output)}
    rules = [
        rule
        for name, result in space.circuit.results.items()
        for rule in result.contributions
        if name in needed and not moving.isdisjoint(model.read_by(rule.rule, rule.conclusion))
    ]
    return _satisfying(space, [space.firing(rule) for rule in rules], budget)


def _satisfying(space: Space, goals: Sequence[Node], budget: Budget) -> Array:
    """A few records for each goal, for as many goals as time allows."""
    points = [space.pool[:, :1]]
    for index in np.random.default_rng(0).permutation(len(goals))[:MOST_GOALS]:
        if not budget.left:
            break
        if (found := satisfy(space, goals[index], budget.share(GOAL_SHARE)).points) is not None:
            points.append(found[:, :POINTS_A_GOAL])
    return np.hstack(points)


def _refuted(lines: LineSearch, requirement: Requirement, found: Counterexamples, is_real: bool) -> Verdict:
    """The refutation. `is_real` says that the points are real records, with no `let` made an input."""
    pair = lines.simplified(found.before[:, 0], found.after[:, 0])
    values = lines.values(np.column_stack(pair))
    pairs = list(zip(found.before.T, found.after.T, strict=True))[:MOST_PAIRS] if is_real else []
    records = tuple(map(lines.space.record, pair))
    return Verdict(requirement, "refuted", "search", records, tuple(values.tolist()), pairs)
