"""How an output moves with one input or two, while the others stay as they are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fuzzyshell.decisions import Decision, Outcomes
from fuzzyshell.errors import FuzzyshellError, named
from fuzzyshell.evaluation.cutoffs import bands_by_value
from fuzzyshell.explaining.explanation import Explainer
from fuzzyshell.graph.primitives import Array
from fuzzyshell.records import Encoded
from fuzzyshell.reporting.figures import style
from fuzzyshell.reporting.figures.style import Figure, Spec
from fuzzyshell.reporting.figures.terms import drawable, extent, with_corners
from fuzzyshell.rulebase import RuleBase
from fuzzyshell.search.points import varied
from fuzzyshell.search.space import Space

Record = Mapping[str, Any] | None  # a record or its Decision; None for the reference

CURVE_POINTS, SURFACE_POINTS = 121, 41  # along an axis: smooth to the eye, and quick enough for a slider
PADDING = 0.04  # of the output's axis, so that a line along its end stays visible
CROSS_EVERY = 4  # points of a curve, where a policy caps the band
BAND_NAMES_WIDTH = 50  # pixels
# From far enough for the titles of the axes to be in the picture.
CAMERA = {"eye": {"x": 1.65, "y": 1.65, "z": 1.05}, "center": {"x": 0, "y": 0, "z": -0.2}}
ACTIVE_SHARE = (0.03, 0.97)  # of all the output's movement, between which an input's axis is drawn


class Sweep(NamedTuple):
    """The values that one input was given, and the output at each."""

    x: Array
    outcomes: Outcomes


class Responses:
    """The response curves and surfaces of one output, by default the last. Keep it for repeated figures.

    Figures are drawn around a record. Without one it is the reference that reasons use, and a
    FuzzyshellError says so if no ordinary record has a value.
    """

    def __init__(
        self,
        rules: RuleBase,
        output: str | None = None,
        data: Any = None,
        usual: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        """`usual` gives values that an input's axis must take in."""
        self._usual = usual or {}
        self.rules, self.explainer = rules, Explainer(rules, data=data, output=output)
        self.output, self._has_data = self.explainer.output, data is not None
        self._extents: dict[int, tuple[float, float]] = {}

    @cached_property
    def names(self) -> list[str]:
        """The inputs that the output's value depends on."""
        sources = self.rules.model.sources(self.output.name)
        return [name for name in self.rules.inputs if name in sources]

    def extent(self, name: str) -> tuple[float, float]:
        """The stretch of a numeric input that is worth drawing, or giving to a slider."""
        at = self._position(name)
        if at not in self._extents:
            variable, scale = self.rules.model.inputs[at], self.explainer.usual_ranges[at]
            terms = drawable(variable)
            marks = [] if variable.terms else list(self._space.inputs[at].landmarks)
            marks += self._usual.get(variable.name, ())
            if self._has_data or not (terms or len(marks) > 1):
                marks += [scale.low, scale.high]
            low, high = extent(variable, terms, marks)
            if scale.is_guessed and not terms and variable.name not in self._usual:
                low, high = extent(variable, (), [*marks, *self._active_stretch(at)])
            self._extents[at] = low, high
        return self._extents[at]

    def sweep(self, name: str, record: Record = None, points: int = CURVE_POINTS) -> Sweep:
        """The output along one input."""
        at, point = self._position(name), self._point(record)
        x = self._grid(at, point, points, has_corners=True)
        return Sweep(x, self._scored(varied(point, {at: x})))

    def curve(self, name: str, record: Record = None, span: tuple[float, float] | None = None) -> Figure:
        """The figure of the output against one input. `span` fixes the output's axis."""
        at, point = self._position(name), self._point(record)
        variable, (x, outcomes) = self.rules.model.inputs[at], self.sweep(name, record)
        y, own = outcomes.measure, self._scored(point[:, None]).measure
        x, here = style.on_axis(variable, x), style.on_axis(variable, point[[at]])
        low, high = span or self.span(*(outcomes.interval or ()), y)
        low, high = low - (high - low) * PADDING, high + (high - low) * PADDING
        values = style.axis_of(self.output, range=[low, high])
        names, capped = self._band_names(outcomes).tolist(), np.flatnonzero(self._is_capped(outcomes))
        capped = capped if variable.categories else capped[::CROSS_EVERY]
        marks = [style.dots(here, own, colour=style.ORANGE, hoverinfo="skip")]
        if len(capped):
            marks.append(
                style.dots(x[capped], y[capped], "A policy caps the band", style.RED, "x", hoverinfo="skip")
            )
        if variable.categories:  # on its side
            dots = style.dots(x, y, colour=style.BLUE, text=names, hovertemplate=self._hover("%{y}", "x"))
            if outcomes.interval:
                reach = style.numbers(outcomes.interval[1] / 2 - outcomes.interval[0] / 2)
                dots["error_x"] = {"array": reach, "color": style.BLUE, "thickness": 1}
            traces = [each | {"x": each["y"], "y": each["x"]} for each in (dots, *marks)]
            bands = style.stripes(self.output, low, high, "x")
            return style.under_names(style.figure(traces, values, style.rows_of(variable), **bands))
        traces = [style.shading(x, *outcomes.interval, style.BLUE)] if outcomes.interval else []
        traces += [style.line(x, y, text=names, hovertemplate=self._hover("%{x}", "y")), *marks]
        along = style.axis_of(variable, range=[float(x[0]), float(x[-1])])
        drawn = style.figure(traces, along, values, **style.stripes(self.output, low, high))
        if drawn["layout"]["annotations"]:
            drawn["layout"]["margin"]["r"] += BAND_NAMES_WIDTH
        return drawn

    def surface(self, across: str, up: str, record: Record = None, solid: bool = False) -> Figure:
        """The figure of the output against two inputs: a heat map, or with `solid`, in three dimensions.

        It is grey where a policy caps the band.
        """
        point, places = self._point(record), [self._position(across), self._position(up)]
        variables = [self.rules.model.inputs[at] for at in places]
        x, y = (self._grid(at, point, SURFACE_POINTS) for at in places)
        grid = [each.ravel() for each in np.meshgrid(x, y)]
        outcomes = self._scored(varied(point, dict(zip(places, grid, strict=True))))
        low, high = self.span(outcomes.measure)
        z = outcomes.measure.reshape(len(y), len(x))
        x, y = map(style.on_axis, variables, (x, y))
        values = {"x": style.numbers(x), "y": style.numbers(y), "z": style.numbers(z)}
        colours = style.palette(self.output)
        look: Spec = {
            "colorscale": [[at / (len(colours) - 1), colour] for at, colour in enumerate(colours)],
            "colorbar": {"thickness": 10, "outlinewidth": 0, "xpad": 4, "ypad": 0, "tickformat": ",~r"},
            "text": self._band_names(outcomes).reshape(z.shape).tolist(),
            "hovertemplate": self._hover("%{x}, %{y}", "z"),
        }
        if self.output.categories:
            look["colorbar"] |= {key: style.axis_of(self.output)[key] for key in ("tickvals", "ticktext")}
        axes = [style.axis_of(variable, showgrid=False) for variable in variables]
        # The colour of the value would say that these pass.
        is_capped = self._is_capped(outcomes).reshape(z.shape)
        grey = look | {"colorscale": [[0, style.CAPPED], [1, style.CAPPED]], "showscale": False}
        grey |= values | {"z": style.numbers(np.where(is_capped, z, np.nan))}
        if solid:
            coloured = values | {"z": style.numbers(np.where(is_capped, np.nan, z))}
            traces = [{"type": "surface", "cmin": low, "cmax": high, **coloured, **look}]
            traces += [{"type": "surface", **grey}] if is_capped.any() else []
            return _solid(traces, *axes, style.axis_of(self.output))
        is_smooth = not any(variable.categories for variable in (*variables, self.output))
        traces = [{"type": "heatmap", "zmin": low, "zmax": high, "hoverongaps": False, **values, **look}]
        if is_capped.any():
            traces.append({"type": "heatmap", "hoverongaps": False, **grey})
        if is_smooth:
            traces[0]["zsmooth"] = False if np.isnan(z).any() else "best"
            traces += self._edges(values, z)
        for each, variable, ticks in zip(axes, variables, (x, y), strict=True):
            each |= {} if variable.categories else {"range": [float(ticks[0]), float(ticks[-1])]}
        here = [style.on_axis(variable, point[[at]]) for variable, at in zip(variables, places, strict=True)]
        traces.append(style.dots(here[0], here[1], hoverinfo="skip"))
        return style.figure(traces, axes[0], axes[1], 320)

    def span(self, *values: Array, tight: bool = False) -> tuple[float, float]:
        """The output's range, or with `tight` or no range, just what these values need."""
        if self.output.categories:
            return -0.5, len(self.output.categories) - 0.5
        known = np.concatenate([np.empty(0), *(each[np.isfinite(each)] for each in values)])
        if not (tight and len(known) and np.ptp(known) > 1e-9 * abs(known).max()):
            known = np.append(known, self.output.range or ())
        low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
        slack = 0 if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        return low - slack, high + slack

    @cached_property
    def _space(self) -> Space:
        return Space(self.rules.model, self.rules.engine)

    @cached_property
    def _reference(self) -> Array:
        return self._point(self.explainer.reference.record)

    def _position(self, name: str) -> int:
        position = self.rules.model.position
        return position[name if name in position else named("input", name, self.rules.inputs)]

    def _point(self, record: Record) -> Array:
        if record is None:
            return self._reference
        return np.array(
            (record if isinstance(record, Decision) else self.rules.decide(record)).encoded, float
        )

    def _scored(self, points: Array) -> Outcomes:
        columns = list(points)
        return self.rules.score(Encoded(columns, points.shape[1], columns), threads=1)[self.output.name]

    def _grid(self, at: int, point: Array, count: int, has_corners: bool = False) -> Array:
        variable = self.rules.model.inputs[at]
        if variable.categories:
            return np.arange(len(variable.categories), dtype=float)
        own = point[at : at + 1][np.isfinite(point[at : at + 1])]
        ends = np.append(self.extent(variable.name), own)
        low, high = ends.min(), ends.max()
        x = np.linspace(low, high, count)
        axis = self._space.inputs[at]
        x = with_corners(np.append(x, own), axis.landmarks) if has_corners else x
        return x if axis.decimals is None else np.unique(axis.rounded(x))

    def _active_stretch(self, at: int) -> list[float]:
        """For an input that acts only through formulas: where the output does most of its moving."""
        variable = self.rules.model.inputs[at]
        if variable.range is None:
            return []
        low, high = variable.range
        x = np.unique(low + (high - low) * np.append(np.linspace(0, 1, 200), np.geomspace(1e-6, 1, 300)))
        x = self._space.inputs[at].rounded(x)
        try:
            values = self._scored(varied(self._point(None), {at: x})).measure
        except FuzzyshellError:
            return []
        moves = np.nan_to_num(abs(np.diff(values))).cumsum()
        if not moves[-1]:
            return []
        first, last = np.searchsorted(moves, moves[-1] * np.array(ACTIVE_SHARE))
        return [float(x[first]), float(x[last + 1])]

    def _hover(self, place: str, letter: str) -> str:
        result = "<b>%{text}</b>" if self.output.categories else f"<b>%{{{letter}:,.4~r}}</b> %{{text}}"
        return f"{place}<br>{result}<extra></extra>"

    def _band_names(self, outcomes: Outcomes) -> Array:
        names = [style.inert(band.name) for band in self.output.bands]
        return np.array([*names, ""], object)[outcomes.band_index]

    def _is_capped(self, outcomes: Outcomes) -> Array:
        own = bands_by_value(self.output, outcomes.measure)
        return (outcomes.band_index >= 0) & (outcomes.band_index != own) & np.isfinite(outcomes.measure)

    def _edges(self, values: Spec, z: Array) -> list[Spec]:
        edges = [
            band.start for band in self.output.bands[1:] if (z < band.start).any() and (z > band.start).any()
        ]
        labels = {"showlabels": True, "labelformat": ",~r"}
        look = {"type": "contour", "showscale": False, "showlegend": False, "hoverinfo": "skip"}
        return [
            {
                "contours": {"coloring": "none", "start": edge, "end": edge, "size": 1, **labels},
                "line": {"color": style.INK, "width": 0.8},
                **look,
                **values,
            }
            for edge in edges[:: len(edges) // style.MOST_NAMED_BANDS + 1]
        ]


def _solid(traces: list[Spec], *axes: Spec) -> Figure:
    """The camera stays where the user turned it when the figure is drawn again."""
    keys = ("title", "type", "tickvals", "ticktext", "separatethousands", "exponentformat")
    scene: Spec = {
        f"{name}axis": {key: each[key] for key in keys if key in each}
        for name, each in zip("xyz", axes, strict=True)
    }
    scene |= {"aspectmode": "cube", "camera": CAMERA}
    margin = dict.fromkeys("lrtb", 0)
    return style.figure(traces, {}, {}, 420, scene=scene, dragmode="turntable", margin=margin, uirevision=1)
