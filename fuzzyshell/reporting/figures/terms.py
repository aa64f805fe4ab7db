"""A variable's terms, drawn by the very graph that scores them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyshell.fuzzy.shapes import SHAPES
from fuzzyshell.graph.arrays import ArrayProgram
from fuzzyshell.graph.nodes import column
from fuzzyshell.graph.primitives import Array
from fuzzyshell.meaning import Scope
from fuzzyshell.model import Follows, Input, Level, Model, Number, Output, Shape, Term, Variable, find
from fuzzyshell.reporting.figures import style
from fuzzyshell.reporting.figures.style import Figure, Spec
from fuzzyshell.rulebase import RuleBase

POINTS = 161  # along a curve, which then looks smooth
FEWEST_STOPS = 50  # round values along a curve, at which the pointer reads the degrees
MOST_IN_A_LEGEND = 12
BARS_WIDTH = 0.8  # of a category's row, as plotly draws them
CURVE_RADII = 2  # from its center, past which a curve without ends looks flat
MOST_OF_RANGE = 0.6  # where the terms need more of the range than this, all of it is drawn
LEAST_BEND = 1e-4  # a smaller change of slope is a straight line


class Terms:
    """The figures of a rule base's terms. Keep it: each variable's curves are worked out only once."""

    def __init__(self, rules: RuleBase, before: RuleBase | None = None) -> None:
        """The terms of `before` are drawn too, dotted, where they differ."""
        self.model, self._before = rules.model, before and before.model
        self._drawn: dict[str, _Drawing] = {}

    @property
    def names(self) -> list[str]:
        """The variables that have something to draw: inputs, then derived numbers, then outputs."""
        return [name for name, variable in self.model.variable.items() if drawable(variable)]

    def figure(self, name: str, marker: float | str | None = None) -> Figure:
        """The figure of a variable's terms. `marker` is a value or a category, shown with its degrees."""
        variable = self.model.variable[name]
        if name not in self._drawn:
            self._drawn[name] = self._draw(variable)
        traces, degrees, (low, high) = self._drawn[name]
        layout: Spec = {"shapes": []}
        degree = style.axis("Degree", range=[-0.03, 1.05], tickvals=[0, 0.5, 1])
        if isinstance(variable, Input) and (categories := variable.categories):
            layout["shapes"] += [style.ruler(categories.index(marker), "y")] if marker in categories else []
            return style.figure(traces, degree, style.rows_of(variable), **layout)
        if isinstance(variable, Output):
            layout = style.stripes(variable, low, high, "x")
        if isinstance(marker, int | float) and math.isfinite(marker):
            layout["shapes"].append(style.ruler(min(max(marker, low), high)))
            traces = [*traces, _marks(degrees, marker, low, high)]
        drawn = style.figure(
            traces, style.axis_of(variable, range=[low, high]), degree, hovermode="x", **layout
        )
        return style.under_names(drawn)

    def degrees(self, name: str, x: Array) -> tuple[list[Array], list[Array]]:
        """Each term's lower degrees at those values, and each one's upper."""
        variable = self.model.variable[name]
        return _Degrees(self.model, variable, drawable(variable))(x)

    def _draw(self, variable: Variable) -> _Drawing:
        terms = drawable(variable)
        degrees = _Degrees(self.model, variable, terms)
        earlier = self._before.variable.get(variable.name) if self._before else None
        moved = [t for t in drawable(earlier) if variable.term.get(t.name) != t] if earlier else []
        colours = {term.name: style.color(at) for at, term in enumerate(terms)}
        low, high = extent(variable, [*terms, *moved])
        x = _grid(self.model, [*terms, *moved], low, high)
        if categories := _categories(variable):
            x = np.arange(len(categories), dtype=float)
        traces = []
        points = x if categories else _shared_points(x, degrees(x))
        for term, lower, upper in zip(terms, *degrees(points), strict=True):
            # Many terms would each repeat the points of all. Where it is 0, a curve needs none.
            is_drawn = np.convolve(upper, np.ones(3))[1:-1] > 0
            is_drawn |= bool(categories) or len(terms) <= MOST_IN_A_LEGEND
            curve = points[is_drawn], lower[is_drawn], upper[is_drawn]
            traces += (_bars if categories else _curves)(term, *curve, colours[term.name])
            traces[-1]["showlegend"] = len(terms) <= MOST_IN_A_LEGEND
        old = _Degrees(self.model, variable, moved)(x)
        for term, lower, upper in zip(moved, *old, strict=True):
            name, colour = f"{term.name}, before", colours.get(term.name, style.MUTED)
            if categories:
                offset = 0.0
                if term.name in colours:
                    offset = BARS_WIDTH * ((list(colours).index(term.name) + 0.5) / len(terms) - 0.5)
                traces.append(style.dots(upper, x + offset, name, style.INK, "diamond", showlegend=False))
                continue
            for ends in (lower, upper) if term.is_type2 else (upper,):
                traces.append(
                    style.line(*_thinned(x, ends), name, colour, "dot", showlegend=False, hoverinfo="skip")
                )
        return _Drawing(traces, degrees, (low, high))


class _Degrees:
    """A function from a variable's values to the lower and the upper degrees of some of its terms."""

    def __init__(self, model: Model, variable: Variable, terms: Sequence[Term]) -> None:
        scope = Scope(model, {})
        truths = [scope.term(variable, term, column(0)) for term in terms]
        self._run = ArrayProgram([end for truth in truths for end in (truth.lower, truth.upper)])

    def __call__(self, x: Array) -> tuple[list[Array], list[Array]]:
        ends = self._run([x])
        return ends[::2], ends[1::2]


class _Drawing(NamedTuple):
    traces: list[Spec]
    degrees: _Degrees
    extent: tuple[float, float]


def drawable(variable: Variable) -> list[Term]:
    """The terms that have a shape, as a named level has not."""
    return [term for term in variable.terms if not isinstance(term.form, Level)]


def extent(variable: Variable, terms: Sequence[Term], also: Sequence[float] = ()) -> tuple[float, float]:
    """The stretch of an axis: where the terms turn, with a margin.

    The whole range will not do. One of 0 to 500 would squeeze a term from 36 to 45 out of sight.
    """
    places = list(also)
    for term in terms:
        spread = term.spread.value if term.spread else 0
        for shape in find(Shape, term):
            turns = SHAPES[shape.kind].extent([number.value for number in shape.numbers], CURVE_RADII)
            places += [place + shift for place in turns for shift in (-spread, spread)]
        for form in find(Follows, term):
            places += variable.range or [number.value for number in find(Number, form.formula)]
    start, end = variable.range or (-math.inf, math.inf)
    if not places or (isinstance(variable, Output) and variable.range):
        return variable.range or (0, 1)
    low, high = np.clip([min(places), max(places)], start, end).tolist()
    margin = (high - low) / 4 or abs(high) / 2 or min(end - start, 1)
    low, high = max(low - margin, start), min(high + margin, end)
    return (start, end) if high - low > MOST_OF_RANGE * (end - start) else (low, high)


def with_corners(grid: Array, corners: Array) -> Array:
    """The grid with each corner and a close neighbour on each side of it, so that a step is drawn upright."""
    low, high = grid.min(), grid.max()
    beside = (high - low) * 1e-6
    return np.unique(np.concatenate([grid, corners, corners - beside, corners + beside]).clip(low, high))


def _grid(model: Model, terms: Sequence[Term], low: float, high: float) -> Array:
    return with_corners(np.linspace(low, high, POINTS), np.array(Scope(model, {}).landmarks(terms)))


def _shared_points(x: Array, degrees: tuple[list[Array], list[Array]]) -> Array:
    """Where any curve bends, and round values between.

    The pointer reads each curve at its nearest point, so all must have the same points.
    """
    power = 10.0 ** math.floor(math.log10((x[-1] - x[0]) / FEWEST_STOPS))
    step = max(
        power * each for each in (1, 2, 5) if power * each * FEWEST_STOPS <= (x[-1] - x[0]) * (1 + 1e-9)
    )
    stops = np.arange(math.ceil(x[0] / step), math.floor(x[-1] / step) + 1) * step
    return np.unique(np.concatenate([stops, *(_thinned(x, y)[0] for ends in degrees for y in ends)]))


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """The curve without the points that lie on a straight stretch."""
    slopes = np.diff(y) / np.diff(x) * (x[-1] - x[0])
    keep = np.concatenate([[True], abs(np.diff(slopes)) > LEAST_BEND, [True]])
    return x[keep], y[keep]


def _categories(variable: Variable) -> tuple[str, ...]:
    return variable.categories if isinstance(variable, Input) else ()


def _curves(term: Term, x: Array, lower: Array, upper: Array, colour: str) -> list[Spec]:
    top = style.line(x, upper, term.name, colour, hovertemplate="%{y:.2f}")
    if not term.is_type2:
        return [top | {"fill": "tozeroy", "fillcolor": style.tint(colour, 0.07)}]
    bottom = style.line(x, lower, "", colour, hoverinfo="skip")
    top |= {"customdata": bottom["y"], "hovertemplate": "%{customdata:.2f}–%{y:.2f}"}
    bottom["line"]["width"] = top["line"]["width"] = 1.2
    return [bottom, top | {"fill": "tonexty", "fillcolor": style.tint(colour, 0.25)}]


def _bars(term: Term, x: Array, lower: Array, upper: Array, colour: str) -> list[Spec]:
    bars = {"type": "bar", "orientation": "h", "name": style.inert(term.name), "marker": {"color": colour}}
    bars |= {"x": style.numbers(lower / 2 + upper / 2), "y": style.numbers(x), "hovertemplate": "%{x:.2f}"}
    if term.is_type2:
        bars["error_x"] = {"array": style.numbers(upper / 2 - lower / 2), "color": style.INK, "thickness": 1}
    return [bars]


def _marks(degrees: _Degrees, value: float, low: float, high: float) -> Spec:
    """A dot at the value's degree in each term. A value beyond the picture is an arrow at its edge."""
    heights = np.concatenate(
        [np.empty(0), *(end for ends in degrees(np.array([float(value)])) for end in ends)]
    )
    symbol = "circle"
    if not low <= value <= high:
        symbol = "triangle-left" if value < low else "triangle-right"
    places = [min(max(value, low), high)] * len(heights)
    marks = style.dots(places, heights, symbol=symbol, hoverinfo="skip")
    marks["marker"]["color"] = [style.color(at) for at in range(len(heights) // 2)] * 2
    return marks
