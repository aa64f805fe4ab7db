"""The input space: all the records that a rule base takes, and ways to sample and adjust them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cached_property
from itertools import pairwise

import numpy as np

from fuzzyshell.engine import Circuit, Engine
from fuzzyshell.engine.inference import Contribution
from fuzzyshell.formatting import significant
from fuzzyshell.fuzzy.mamdani.outlines import PLACE, Outline
from fuzzyshell.graph.dates import day_number
from fuzzyshell.graph.intervals import Interval, bounds
from fuzzyshell.graph.nodes import ONE, TRUE, ZERO, Node, any_of, apply, equal, is_fixed, walk
from fuzzyshell.graph.primitives import Array
from fuzzyshell.graph.rounding import unsnapped
from fuzzyshell.graph.whole_numbers import is_rounded
from fuzzyshell.model import Assumption, Compare, Follows, Input, Let, Model, Number, Variable, find
from fuzzyshell.model.precision import decimals_in
from fuzzyshell.search.axes import Axis
from fuzzyshell.search.floats import DIGITS, from_ordinals, ordinals, shortened
from fuzzyshell.search.points import (
    Predicate,
    Record,
    at_most,
    ends_of,
    predicate,
    program,
    record_at,
    varied,
)

POOL_SIZE = 2000  # random records: enough to fire most rules, and scored in a few milliseconds
MOST_POOLS = 8  # times as many are drawn, if the assumptions refuse most of them
# How records are sampled.
AIMED_SHARE = 0.6  # are aimed at a derived number's landmarks, which chance would seldom meet
MISSING_RATES = {
    0: 0.5,
    0.1: 0.35,
    0.5: 0.15,
}  # the chance that an input is missing, and the share of records
# How an input is solved for.
MOST_SLOW = 48  # points at one time, if the derived number needs a numerical integral
BRACKET_ENDS = (0, 1, 1e-9, 1 - 1e-9)  # shares of its grid; at an end itself, a ratio is often undefined
BISECTIONS = 64  # one for each bit of a float
USUAL_DAYS = [day_number(date(year, 1, 1)) for year in (2010, 2020, 2030)]  # so that dates look like dates
COUNT_WIDTH = 3  # an input with a wider grid may well be a count, so whole numbers are tried first


def has_kernel(node: Node) -> bool:
    """Whether the node needs a Mamdani kernel, which is slow to run and has no interval slopes."""
    return any(each.op == "kernel" for each in walk([node]))


class Space:
    """The input space of a rule base: its axes, bounds over it, and a pool of sample points."""

    def __init__(self, model: Model, engine: Engine | None = None) -> None:
        self.model, self.engine = model, engine or Engine(model)
        self.circuit = self.engine.circuit
        self.scope = self.circuit.scope
        self._limits = {
            self.circuit.columns[each.name]: Interval(*map(np.float64, ends_of(each)))
            for each in model.inputs
        }
        self._bounds: dict[Node, Interval] = {}
        self._positive: dict[Node, Node] = {}
        self._derived_programs: dict[Node, tuple[Callable[[Array], list[Array]], bool]] = {}

    def bounds_of(self, node: Node) -> tuple[float, float]:
        """A node's bounds over all records, by interval arithmetic. No record need reach them."""
        if node not in self._bounds:
            bounds(walk([node]), self._limits, self._bounds)
        return np.asarray(self._bounds[node].low).item(), np.asarray(self._bounds[node].high).item()

    def view(self, select: Callable[[Circuit], Sequence[Node]]) -> Callable[[Array], list[Array]]:
        """A function that computes the selected nodes at each point, exactly as scoring does."""
        view = self.engine.view(select)
        return lambda points: view.many(list(points), points.shape[1])

    def values(self, name: str) -> Callable[[Array], Array]:
        """A function for a variable's value at each point; NaN if it has none, or the record is refused."""

        def select(circuit: Circuit) -> list[Node]:
            number = circuit.scope.values[name].number
            return [circuit.shown(name, number) if name in circuit.results else number]

        run, is_valid = self.view(select), self.is_valid
        return lambda points: np.where(is_valid(points), run(points)[0], np.nan)

    def outcomes(self, name: str) -> Callable[[Array], list[Array]]:
        """A function for an output's band, after the policies, and its value; -1 and NaN for none."""

        def select(circuit: Circuit) -> list[Node]:
            value = circuit.results[name].value
            return [circuit.band(name, value), circuit.shown(name, value)]

        return self.view(select)

    def bands(self, name: str) -> Callable[[Array], Array]:
        """A function for the position of an output's band, after the policies; NaN where it has none."""
        run, is_valid = self.outcomes(name), self.is_valid

        def positions(points: Array) -> Array:
            found = run(points)[0]
            return np.where(is_valid(points) & (found >= 0), found, np.nan)

        return positions

    @cached_property
    def has_missing_code(self) -> Node:
        """Whether some number is a code for missing, which no record can give as a number."""
        return any_of(
            equal(self.circuit.columns[each.name], code)
            for each in self.model.inputs
            for code in each.missing_codes
            if not (each.categories or isinstance(code, str))
        )

    @cached_property
    def admitted(self) -> Node:
        """Whether each input is allowed, and no assumption is broken."""
        broken = [check.fails for check in self.circuit.checks if check.kind == "assumed"]
        return ~any_of([self.circuit.bad_input, self.has_missing_code, *broken])

    @cached_property
    def valid(self) -> Node:
        """Whether the inputs, the lets and the assumptions pass their checks."""
        subjects = Input | Let | Assumption
        checks = [check.fails for check in self.circuit.checks if isinstance(check.subject, subjects)]
        return ~any_of([self.has_missing_code, *checks])

    @cached_property
    def wholeness(self) -> list[Node]:
        """The tests that inputs are whole. Every point passes them, which bounds alone could never show."""
        return [is_rounded(axis.node, axis.decimals) for axis in self.inputs if axis.decimals is not None]

    @cached_property
    def is_valid(self) -> Predicate:
        """`valid`, as a function of points."""
        return predicate(self.valid)

    @cached_property
    def may_underflow(self) -> bool:
        """Whether an average can rest on degrees too faint for a float, which bounds would take for 0."""
        return any(node.op in ("exp", "power") for node in walk([self.circuit.faint]))

    @cached_property
    def averages(self) -> set[Node]:
        """The nodes of the outputs that are weighted averages: all but the scorecards."""
        results = self.circuit.results.items()
        return {result.raw for name, result in results if self.model.kind(name) != "scorecard"}

    def firing(self, rule: Contribution) -> Node:
        """Whether the rule fires at all."""
        return self.is_positive(rule.weight[1])

    def is_positive(self, degree: Node) -> Node:
        """Whether a degree is above 0. A curve's tail is, even where it is too small for a float."""
        if degree not in self._positive:
            # Above a `clip`, a degree is made from parts that are never negative.
            args = degree.args
            match degree.op:
                case "multiply" | "min":
                    truth = self.is_positive(args[0]) & self.is_positive(args[1])
                case "max" | "add":
                    truth = self.is_positive(args[0]) | self.is_positive(args[1])
                case "divide" | "sqrt":
                    truth = self.is_positive(args[0])
                case "clip" if args[0].op == "exp" and args[1:] == (ZERO, ONE):
                    truth = TRUE
                case _:
                    truth = TRUE if degree.op == "exp" else degree > 0
            self._positive[degree] = truth
        return self._positive[degree]

    # Axes

    @cached_property
    def inputs(self) -> list[Axis]:
        """An axis for each input."""
        return [
            Axis(node, *ends_of(each), np.arange(ends_of(each)[0], len(each.categories)), True)
            if each.categories
            else self._axis(node)
            for each, node in zip(self.model.inputs, self.circuit.columns.values(), strict=True)
        ]

    @cached_property
    def missing(self) -> dict[int, Axis]:
        """For each optional input, by its position, an axis that is 1 where it is missing."""
        return {
            at: Axis(apply("is_missing", self.inputs[at].node), 0, 1, np.array([0.0, 1.0]), True)
            for at, each in enumerate(self.model.inputs)
            if each.optional
        }

    @cached_property
    def derived(self) -> dict[Axis, list[int]]:
        """The derived numbers that have landmarks, each with the numeric inputs that it is made from."""
        found = {}
        for node in self._landmarks:
            if node.op != "input" and node.varies and len((axis := self._axis(node)).landmarks):
                sources = [each.value for each in walk([node]) if each.op == "input"]
                found[axis] = [at for at in sources if not self.inputs[at].is_discrete]
        return found

    def _axis(self, node: Node) -> Axis:
        low, high = self.bounds_of(node)

        def within(places: Iterable[float]) -> Array:
            marks = np.array(sorted(places), float)
            return marks[(marks >= low) & (marks <= high) & np.isfinite(marks)]

        landmarks, thresholds = self._landmarks.get(node, ()), self._exact_thresholds.get(node, ())
        return Axis(node, low, high, within(landmarks), False, within(thresholds), self._decimals.get(node))

    @cached_property
    def _comparisons(self) -> list[Compare]:
        model = self.model
        parts = (model.logic, model.lets, model.assumptions, tuple(each.terms for each in model.outputs))
        return list(dict.fromkeys(find(Compare, parts)))

    @cached_property
    def _decimals(self) -> dict[Node, int | None]:
        """The most decimal places of each variable, and of each side of a comparison."""
        known, scope = self.model.decimals, self.scope
        sides = (side for comparison in self._comparisons for side in comparison.sides)
        found = {scope.formula(side).number: decimals_in(side, known) for side in sides}
        found |= {scope.values[name].number: decimals for name, decimals in known.items()}
        return found | {node: known[name] for name, node in self.circuit.columns.items()}

    @cached_property
    def _exact_thresholds(self) -> dict[Node, set[float]]:
        """The fixed numbers that the graph compares each node with, once rounding is allowed for."""
        circuit = self.circuit
        thresholds: dict[Node, set[float]] = defaultdict(set)
        roots = [holds for _, holds in circuit.policies]
        roots += [check.fails for check in circuit.checks if check.kind != "input"]
        roots += [result.raw for result in circuit.results.values()]
        for node in walk(roots):
            if node.op in ("less", "at_most", "snap"):
                x = next(arg for arg in node.args if not is_fixed(arg))
                while x.op == "snap" and x not in self._landmarks:
                    x = x.args[0]
                # A snap's first four arguments are the number, its target, and the ends of its tolerance.
                thresholds[x].update(arg.value for arg in node.args[:4] if is_fixed(arg))
        return thresholds

    @cached_property
    def _landmarks(self) -> dict[Node, set[float]]:
        """The landmarks of each node that has terms, or is compared with a number."""
        model, scope = self.model, self.scope
        marks: dict[Node, set[float]] = defaultdict(set)
        raw = {scope.values[name].number: node for name, node in self.circuit.columns.items()}
        tested = {name for names in model.reads.values() for name in names}
        for name, variable in model.variable.items():
            if variable.terms and (name in tested or name not in model.output):
                node = scope.values[name].number
                marks[raw.get(node, node)].update(self._corners(variable))
        for comparison in self._comparisons:
            for sides in pairwise(scope.formula(side).number for side in comparison.sides):
                node, limit = sorted(scope.rounding.comparable(*sides), key=is_fixed)
                if node.op == "snap" and node.args[-1] is ZERO:
                    node = node.args[0]  # the graph compares this one, with the ends of the snap's tolerance
                marks[raw.get(node, node)].add(limit.value)
        for variable in model.inputs:
            if variable.range and variable.outside == "allow":
                marks[self.circuit.columns[variable.name]].update(variable.range)
            if variable.is_date:
                marks[self.circuit.columns[variable.name]].update(USUAL_DAYS)
        return marks

    def _corners(self, variable: Variable) -> list[float]:
        found = list(self.scope.landmarks(variable.terms))
        for term in variable.terms:
            for form in find(Follows, term):
                found += [number.value for number in find(Number, form.formula)]
                if variable.range and all(map(math.isfinite, variable.range)):
                    found += list(
                        Outline((self.scope.term(variable, term, PLACE).upper,), *variable.range).turns
                    )
        return found

    # Points

    @cached_property
    def pool(self) -> Array:
        """Sample points, from which every search starts. Those that break an assumption only fill it up."""
        random = np.random.default_rng(0)
        points = self.sample(POOL_SIZE, random)
        if not self.model.assumptions:
            return points
        is_admitted = predicate(self.admitted)
        share = max(is_admitted(points).mean(), 1 / MOST_POOLS)
        if more := round(POOL_SIZE / share) - POOL_SIZE:
            points = np.hstack([points, self.sample(more, random)])
        return points[:, np.argsort(~is_admitted(points), kind="stable")[:POOL_SIZE]]

    def remember(self, points: Sequence[Array]) -> None:
        """Adds points that were hard to find to the pool."""
        self.pool = np.column_stack([self.pool, *points[:POOL_SIZE]])

    def sample(self, count: int, random: np.random.Generator) -> Array:
        """Random points, which favour the landmarks of the inputs and of the derived numbers."""
        points = np.array([axis.draw(count, random) for axis in self.inputs]).reshape(-1, count)
        for axis, sources in self.derived.items():
            rows = np.flatnonzero(random.random(count) < AIMED_SHARE)
            if sources and len(rows):
                by = random.choice(sources, len(rows))
                points[:, rows] = self.aimed_at(points[:, rows], axis, axis.draw(len(rows), random), by)
        chance = random.choice(list(MISSING_RATES), count, p=list(MISSING_RATES.values()))
        for at in self.missing:
            points[at, random.random(count) < chance] = np.nan
        return points

    def aimed_at(self, points: Array, axis: Axis, targets: Array, by: Array) -> Array:
        """The points, each with its input `by` solved for, so that a derived axis comes to its target.

        The method is bisection over the ordinals of floats, which ends on the exact float at any scale.
        A point stays as it is if no end of the input's grid brackets the target.
        """
        if axis.node not in self._derived_programs:
            self._derived_programs[axis.node] = program([unsnapped(axis.node)]), has_kernel(axis.node)
        run, is_slow = self._derived_programs[axis.node]
        points = points.copy()
        if is_slow and len(targets) > MOST_SLOW:
            some = at_most(MOST_SLOW, len(targets))
            points[:, some] = self.aimed_at(points[:, some], axis, targets[some], by[some])
            return points
        rows = np.arange(len(targets))
        start = points[by, rows]

        def residual(values: Array) -> Array:
            points[by, rows] = values
            return run(points)[0] - targets

        side, far = np.sign(residual(start)), start
        grids = [axis.grid for axis in self.inputs]
        for share in BRACKET_ENDS:
            end = np.array([each[0] + share * (each[-1] - each[0]) for each in grids])[by]
            far = np.where((far == start) & (np.sign(residual(end)) != side) & (side != 0), end, far)
        short, past = ordinals(start), ordinals(far)
        for _ in range(BISECTIONS):
            middle = (short >> 1) + (past >> 1) + (short & past & 1)  # their sum could overflow
            is_short = np.sign(residual(from_ordinals(middle))) == side
            short, past = np.where(is_short, middle, short), np.where(is_short, past, middle)
        points[by, rows] = found = from_ordinals(past)
        for at, each in enumerate(self.inputs):
            if each.decimals is not None:  # the first value at or past the target
                onward = np.where(found > start, each.rounded(found, np.ceil), each.rounded(found, np.floor))
                points[at] = np.where((by == at) & (found != start), onward, points[at])
        return points

    def simplified(self, point: Array, passes: Predicate, keep: Sequence[int] = ()) -> Array:
        """A point that still passes, with numbers as typical and as short as can be.

        This is shrinking, as in property-based testing. The inputs at `keep` stay as they are.
        """
        # All at once first, for inputs that pass only while they stay equal.
        together = np.repeat(point[:, None], DIGITS, axis=1)
        for at, axis in enumerate(self.inputs):
            if not (at in keep or axis.is_discrete):
                together[at] = axis.rounded(np.clip(shortened(point[at]), axis.low, axis.high))
        if (passing := passes(together)).any():
            point = together[:, passing.argmax()]
        for at, axis in enumerate(self.inputs):
            if at not in keep:
                trials = varied(point, {at: _simpler_values(axis, point[at])})
                if (passing := passes(trials)).any():
                    point = trials[:, passing.argmax()]
        return point

    def record(self, point: Sequence[float] | Array) -> Record:
        """The record that a point encodes."""
        return record_at(self.model, point)


def _simpler_values(axis: Axis, value: float) -> Array:
    """Values to try in place of this one, the simplest first."""
    typical = [] if axis.decimals is None else [axis.typical]
    options = np.array(
        [*typical, significant(axis.typical, 2), significant(axis.typical, 3), *shortened(value)]
    )
    whole = options.round() + 0.0
    if axis.is_discrete:
        options = whole
    elif np.ptp(axis.grid) > COUNT_WIDTH:
        options = np.append(whole, options)
    return axis.rounded(options.clip(axis.low, axis.high))
