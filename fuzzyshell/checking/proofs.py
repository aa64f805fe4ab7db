"""Proving that an output is monotone in an input: by signs, by corners, or by intervals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from math import isfinite
from statistics import median

import numpy as np

from fuzzyshell.budget import Budget
from fuzzyshell.checking.corners import direction_at_corners
from fuzzyshell.checking.counterexamples import LineSearch
from fuzzyshell.checking.signs import Direction, Signs
from fuzzyshell.engine.inference import Contribution
from fuzzyshell.fuzzy.operators import disjoin
from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.intervals import bounds, exactly
from fuzzyshell.graph.nodes import FALSE, ONE, Node, apply, is_fixed, substitute, total, walk, where
from fuzzyshell.graph.primitives import Array
from fuzzyshell.graph.slopes import Relay, seams, slope
from fuzzyshell.model import Input, Model, Output, Requirement, Shape
from fuzzyshell.search.boxes import Boxes, Search, branch_and_bound
from fuzzyshell.search.points import at_most
from fuzzyshell.search.space import Space, has_kernel

METHODS = ("signs", "corners", "intervals")  # from the simplest
NODES_A_SECOND = 5_000  # a larger graph would spend the time on its first few boxes
SECONDS_ALLOWED = 0.1  # on top of the budget, so that a small graph is tried even with no time left
ALONG = 4  # how much finer the required input is split than the others
MOST_PROBED = 8  # lines that are searched for a counterexample, for each batch of boxes
GROUP_SHARE = 0.5  # of the time that is left, for one group of a scorecard's rules
ROUNDING = 1e-11  # of a typical result: the most that it may fall across one box


def by_signs(space: Space, requirement: Requirement) -> bool:
    """Whether sign analysis alone proves the requirement."""
    signs = Signs(space, requirement.variable)
    for name in _between(space.model, requirement):
        signs.directions[name] = signs.variable(name)
    return signs.directions.get(requirement.output, Direction.FLAT) in _required(requirement)


def policies_agree(space: Space, requirement: Requirement) -> bool:
    """Whether signs show that no policy turns the band against a requirement that the value keeps."""
    model, output = space.model, space.model.output[requirement.output]
    signs = Signs(space, requirement.variable)
    for name in model.order:
        if not signs.directions.keys().isdisjoint(model.reads[name]):
            signs.directions[name] = _required(requirement) if name == output.name else signs.variable(name)
    # A policy that comes to hold moves the band to the bad end.
    to_bad_end = Direction.UP if output.higher_is_better is False else Direction.DOWN
    return all(
        signs.condition(policy.condition) * to_bad_end in _required(requirement)
        for policy in model.policies
        if policy.limits(output.name)
    )


def by_parts(space: Space, requirement: Requirement, budget: Budget) -> str | None:
    """A compositional proof: each output on the way is proved by itself, with what it reads as free inputs.

    Gives the hardest of the METHODS that it needed, or None if it failed.
    """
    signs, methods = Signs(space, requirement.variable), {"signs"}
    for name in _between(space.model, requirement):
        signs.directions[name] = signs.variable(name)
        if signs.directions[name] is Direction.ANY and name in space.model.output:
            is_last = name == requirement.output
            for direction in [_required(requirement)] if is_last else [Direction.UP, Direction.DOWN]:
                if needed := _prove_output(signs, space.model.output[name], direction, budget):
                    signs.directions[name] = direction
                    methods |= needed
                    break
    if signs.directions[requirement.output] not in _required(requirement):
        return None
    return max(methods, key=METHODS.index)


def by_intervals(space: Space, requirement: Requirement, budget: Budget) -> Search:
    """Interval branch and bound on the slope: a box is dropped once its slope has the required sign.

    Any points that it finds lie on lines that have a counterexample.
    """
    value = space.circuit.results[requirement.output].value
    if len(walk([value])) > NODES_A_SECOND * (budget.left + SECONDS_ALLOWED):
        return Search(None, False)
    value = _with_tight_averages(space, value)
    faint = space.circuit.faint if space.may_underflow else FALSE
    slopes, order = walk([value]), walk([faint, value])
    along = space.circuit.columns[requirement.variable]
    if has_kernel(value) or along not in slopes:
        return Search(None, along not in slopes)
    lines, seamless = LineSearch(space, requirement, requirement.variable), _continuous_joins(space)
    relay = Relay(value, _heights(space, requirement.output))
    slope_in = partial(slope, slopes, along) if relay.is_bypassed(along) else partial(relay.slope, along)
    present = {apply("is_missing", along): exactly(False)}

    def prune(boxes: Boxes) -> tuple[Boxes, Array]:
        known = bounds(order, boxes.intervals | present)
        found = slope_in(known, seamless)
        width = (boxes.high - boxes.low)[[axis.node for axis in boxes.axes].index(along)]
        fall = width * (-found.low if requirement.rises else found.high)
        boxes = boxes[(fall > ROUNDING * lines.typical_size) | known[faint].high]
        return boxes, np.array([[ALONG if axis.node is along else 1] for axis in boxes.axes])

    def probe(points: Array) -> Array | None:
        found = lines.counterexamples(points[:, at_most(MOST_PROBED, points.shape[1])])
        return None if found is None else found.before

    return branch_and_bound(space, order, prune, probe, budget, along)


def as_input(space: Space, name: str) -> Input:
    """The variable as an input of its own, which takes any value that it can reach."""
    variable = space.model.variable[name]
    if isinstance(variable, Input):
        return variable
    ends = space.bounds_of(space.scope.values[name].number)
    keeps_range = variable.range is not None and not all(map(isfinite, ends))
    return Input(
        name,
        variable.label,
        range=variable.range if keeps_range else ends,
        terms=variable.terms,
        outside="allow" if keeps_range else "refuse",
        optional=bool(space.bounds_of(space.scope.missing[name])[1]),
        counts_as=variable.counts_as,
        is_date=variable.is_date,
        decimals=space.model.decimals[name],
    )


def _required(requirement: Requirement) -> Direction:
    return Direction.UP if requirement.rises else Direction.DOWN


def _between(model: Model, requirement: Requirement) -> list[str]:
    """What is computed from the variable on the way to the output, in order."""
    needed, moving = {requirement.output, *model.sources(requirement.output)}, [requirement.variable]
    for name in model.order:
        if name in needed and not set(model.reads[name]).isdisjoint(moving):
            moving.append(name)
    return moving[1:]


def _prove_output(signs: Signs, output: Output, direction: Direction, budget: Budget) -> set[str]:
    """The methods that prove one output's direction; none if they fail.

    A scorecard is a sum, so it is first tried in groups of rules that read the same variables.
    """
    rules = signs.space.circuit.results[output.name].contributions
    if signs.model.kind(output.name) != "scorecard":
        return _prove_rules(signs, output, rules, direction, budget)
    groups: dict[frozenset[str], list[Contribution]] = defaultdict(list)
    for rule in rules:
        if not signs.directions.keys().isdisjoint(read := signs.model.read_by(rule.rule, rule.conclusion)):
            groups[frozenset(read)].append(rule)
    bare = replace(output, probability=False, outside="allow", default=None)
    methods: set[str] = set()
    for group in groups.values():
        if any(signs.points(rule) not in direction for rule in group):
            if not (needed := _prove_rules(signs, bare, group, direction, budget.share(GROUP_SHARE))):
                moving = [rule for group in groups.values() for rule in group]
                return _prove_rules(signs, bare, moving, direction, budget) if len(groups) > 1 else set()
            methods |= needed
    return methods


def _prove_rules(
    signs: Signs, output: Output, rules: Sequence[Contribution], direction: Direction, budget: Budget
) -> set[str]:
    """The methods that prove the direction of these rules, taken alone; none if they fail."""
    read = (signs.model.read_by(rule.rule, rule.conclusion) for rule in rules)
    names = list(dict.fromkeys(chain(*read)))
    moving = {name: signs.directions[name] for name in names if signs.directions.get(name)}
    # The supports of an output's categories are not one number, so no input can stand for them.
    reads_supports = any(name in signs.scope.supports for name in names)
    if reads_supports or Direction.ANY in moving.values():
        return set()
    alone = tuple(replace(rule.rule, conclusions=(rule.conclusion,)) for rule in rules)
    inputs = tuple(as_input(signs.space, name) for name in names)
    concluded = {getattr(rule.conclusion, "term", None) for rule in rules}
    output = replace(output, terms=tuple(term for term in output.terms if term.name in concluded))
    space = Space(Model(inputs, (output,), alone, operators=signs.model.operators))
    methods = set()
    for name, own in moving.items():
        if direction_at_corners(space, name) in direction * own:
            methods.add("corners")
        elif by_intervals(space, Requirement(output.name, name, direction is own), budget).is_complete:
            methods.add("intervals")
        else:
            return set()
    return methods


def _heights(space: Space, name: str) -> list[Node]:
    """How far each set of a Mamdani output is concluded, under `max`."""
    shared: dict[Node, list[Node]] = defaultdict(list)
    if space.model.kind(name) == "mamdani":
        for rule in space.circuit.results[name].contributions:
            shared[rule.value[0]].append(rule.weight[0])
    return [disjoin("max", sorted(weights, key=lambda node: node.rank)) for weights in shared.values()]


def _with_tight_averages(space: Space, root: Node) -> Node:
    """The same value, with each TSK average rewritten so that its interval bounds are tighter.

    Bounds on a quotient forget that an average lies among its values, and those on `least_average` do not.
    What the conclusions have in common is taken out of the average, where it would only widen the bounds.
    """
    model = space.model
    for name in reversed(model.order):
        if name in model.output and model.kind(name) == "tsk" and not model.is_type2(name):
            result = space.circuit.results[name]
            if result.raw.op != "divide":
                continue
            weights = [rule.weight[0] for rule in result.contributions]
            terms = [_coefficients(rule.value[0]) for rule in result.contributions]
            usual = {x: median(each.get(x, 0.0) for each in terms) for x in dict.fromkeys(chain(*terms))}
            rests = [total(x * (each.get(x, 0.0) - factor) for x, factor in usual.items()) for each in terms]
            common = total(x * factor for x, factor in usual.items())
            mean = common + apply("least_average", *rests, *weights, *weights)
            (root,) = substitute([root], {result.raw: where(result.fired, mean, 0)})
    return root


def _coefficients(formula: Node) -> dict[Node, float]:
    """The formula as a linear combination: the coefficient of each node."""
    terms: dict[Node, float] = defaultdict(float)
    stack = [(formula, 1.0)]
    while stack:
        node, factor = stack.pop()
        if node.op in ("add", "subtract"):
            stack += [(node.args[0], factor), (node.args[1], factor if node.op == "add" else -factor)]
        elif node.op == "multiply" and is_fixed(node.args[1]):
            stack.append((node.args[0], factor * node.args[1].value))
        elif is_fixed(node):
            terms[ONE] += factor * node.value
        else:
            terms[node] += factor
    return terms


def _continuous_joins(space: Space) -> set[Node]:
    """The tests at which the pieces of a term join with no jump: in smooth terms and in lists of points."""
    found: set[Node] = set()
    for name, variable in space.model.variable.items():
        x = space.scope.values[name].number
        for term in variable.terms:
            if isinstance(shape := term.form, Shape):
                kind, values = SHAPES[shape.kind], [number.value for number in shape.numbers]
                is_polyline = kind.is_point_list and term.spread is None and not kind.steps(*values)
                if is_polyline or any(side.is_smooth for side in kind.sides):
                    degree = space.scope.term(variable, term, x)
                    found |= seams(degree.lower, x) | seams(degree.upper, x)
    return found
