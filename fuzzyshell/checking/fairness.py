"""Missing values that improve a result, and rules that depend on a protected attribute."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.checking.findings import Finding, called, unfinished, values_of
from fuzzyshell.graph.nodes import Node, indicator
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Model, Output
from fuzzyshell.prose import listing
from fuzzyshell.search.points import Record, program
from fuzzyshell.search.space import Space

ROUNDING = 1e-6  # of the value: a smaller gain may be only the error of a numerical integral


def helpful_missing_values(space: Space, budget: Budget) -> Iterator[Finding]:
    """A warning for each optional input that an applicant could leave out to get a better result."""
    outputs = [each for each in reversed(space.model.outputs) if each.higher_is_better is not None]
    searches = [_OmissionSearch(space, output) for output in outputs if space.missing]
    for at in space.missing:
        variable = space.model.inputs[at]
        if variable.never_withheld:
            continue
        if searches and not budget.left:
            yield unfinished(f"whether leaving out {variable.name}, or a later input, helps", variable.span)
            return
        for search in searches:
            if finding := search.finding(variable):
                yield finding
                break


class _OmissionSearch:
    """The search of the pool for a record whose result on one output improves without an input."""

    def __init__(self, space: Space, output: Output) -> None:
        self.space, self.output, self.run = space, output, space.outcomes(output.name)
        self.pooled = self.run(space.pool)

    def finding(self, variable: Input) -> Finding | None:
        at, output = self.space.model.position[variable.name], self.output

        def omitted(points: Array) -> Array:
            return np.where(np.arange(len(points))[:, None] == at, np.nan, points)

        def gains(points: Array, given: list[Array]) -> tuple[Array, Array]:
            """How much leaving the input out gains, in bands and in value."""
            (band, value), (new_band, new_value) = given, self.run(omitted(points))
            sign, is_valid = 1 if output.higher_is_better else -1, self.space.is_valid(points)
            gain = np.nan_to_num(sign * (new_value - value))
            steps = np.where(is_valid & (band >= 0) & (new_band >= 0), sign * (new_band - band), 0)
            return steps, np.where(is_valid & (gain > ROUNDING * abs(value)) & (steps >= 0), gain, 0)

        steps, gain = gains(self.space.pool, self.pooled)
        best = np.lexsort([gain, steps > 0])[-1]  # a better band if there is one, then the greatest gain
        if steps[best] <= 0 and not gain[best]:
            return None

        def passes(points: Array) -> Array:
            own_steps, own_gain = gains(points, self.run(points))
            return own_steps > 0 if steps[best] > 0 else own_gain >= gain[best] / 2

        point = self.space.simplified(self.space.pool[:, best], passes)[:, None]
        pair = np.hstack([point, omitted(point)])
        bands, values = self.run(pair)
        results = values_of(output, *values)
        if steps[best] > 0 and output.categories:
            results = values_of(output, *bands)
        elif steps[best] > 0:
            results = [
                f'"{output.bands[int(band)].name}" ({text})'
                for band, text in zip(bands, results, strict=True)
            ]
        message = (
            f"Leaving out {variable.name} can improve {output.name}, here from {results[0]} to {results[1]}. "
            "Let a missing value count as the worst value, or add a rule for 'is missing'. "
            "If applicants cannot choose to leave it out, add 'never withheld' under it."
        )
        return Finding(
            "blank-helps", message, variable.span, "warning", tuple(map(self.space.record, pair.T))
        )


def protected_uses(space: Space, budget: Budget) -> Iterator[Finding]:
    """A warning for each rule and policy that depends on a protected variable, directly or not.

    It is a note if the file says that the variable is used on purpose.
    """
    model = space.model
    paths = _paths(model)
    if not paths:
        return
    effects: dict[int, list[Node]] = {
        id(policy): [indicator(holds)] for policy, holds in space.circuit.policies
    }
    for name, result in space.circuit.results.items():
        for rule in result.contributions:
            value = [] if model.kind(name) == "mamdani" else [rule.weight[1] * rule.value[1]]
            effects.setdefault(id(rule.rule), []).extend([rule.weight[1], *value])
    for part in model.logic:
        routes = {path[-1]: path for name in model.read_by(part) for path in paths.get(name, ())}
        for name, path in routes.items():
            through = f", through {listing(path[:-1], 'and')}" if len(path) > 1 else ""
            message = f"{called(part, start=True)} depends on {name}, which is protected{through}."
            records = _counterfactual_pair(space, name, program(effects[id(part)])) if budget.left else ()
            is_meant = model.variable[name].used_on_purpose
            yield Finding("protected", message, part.span, "note" if is_meant else "warning", records)


def _paths(model: Model) -> dict[str, list[tuple[str, ...]]]:
    """For each variable, one chain of variables down to each protected one that it depends on."""
    paths: dict[str, list[tuple[str, ...]]] = {}
    for name in model.order:
        found = {path[-1]: (name, *path) for read in model.reads[name] for path in paths.get(read, ())}
        if model.variable[name].protected:
            paths[name] = [(name,), *found.values()]
        elif found:
            paths[name] = list(found.values())
    return paths


def _counterfactual_pair(
    space: Space, name: str, effects: Callable[[Array], list[Array]]
) -> tuple[Record, ...]:
    """Two records that differ only in the protected attribute, and that the rule treats differently."""
    changed = [at for each, at in space.model.position.items() if each in (name, *space.model.sources(name))]
    others = np.roll(space.pool, 1, axis=1)
    is_changed = np.isin(np.arange(len(others)), changed)[:, None]

    def contrast(points: Array, instead: Array) -> Array:
        instead = np.where(is_changed, instead, points)
        with np.errstate(all="ignore"):
            distance = np.nan_to_num(abs(np.subtract(effects(points), effects(instead))).max(axis=0))
        return np.where(space.is_valid(points) & space.is_valid(instead), distance, 0)

    contrasts = contrast(space.pool, others)
    best = contrasts.argmax()
    if not contrasts[best]:
        return ()
    other = others[:, best, None]
    first = space.simplified(
        space.pool[:, best], lambda points: contrast(points, other) > contrasts[best] / 2
    )
    second = np.where(is_changed, other, first[:, None])[:, 0]
    keep = np.flatnonzero(~is_changed).tolist()
    second = space.simplified(
        second, lambda points: contrast(points, first[:, None]) > contrasts[best] / 2, keep
    )
    return space.record(first), space.record(second)
