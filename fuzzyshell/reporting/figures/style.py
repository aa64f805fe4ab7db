"""The one look of all figures, and the way that text and numbers get into them."""

from __future__ import annotations

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Input, Output, Variable

Figure = dict[str, Any]
Spec = dict[str, Any]  # a trace, an axis, a shape or an annotation

CONFIG = {"displayModeBar": False, "responsive": True, "showTips": False}
INK, MUTED, GRID = "#1c2733", "#5f6c7a", "#e8ecf0"
COLORS = ("#1f5fa8", "#d9730d", "#2a8c6a", "#b8376b", "#6f52b5", "#8a6d1f", "#1f97b5", "#5f6c7a")
CAPPED = "#8d949c"  # where a policy overrules the value
BLUE, ORANGE, RED = COLORS[0], COLORS[1], "#b3261e"
WORST_TO_BEST = ("#c8553d", "#eda65c", "#f5ecc6", "#8cc4ae", "#237a70")
LOW_TO_HIGH = ("#f1f6fb", "#c2d9ee", "#84b1d9", "#4a85bf", "#1d4f8c")
FONT = "-apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
MOST_NAMED_BANDS = 8
MOST_TICKS = 30
VISIBLE_DIGITS = 6  # of a figure's spread
# The share of a plot that a band's name needs: one line of its height, or so much of its width per letter.
LINE_HEIGHT, LETTER_WIDTH, LONGEST_BAND_NAME = 1 / 16, 1 / 48, 12


def inert(text: str, most: int = 48) -> str:
    """The text, cut and escaped: plotly reads tags and entities, `%{...}`, and `$...$` as TeX."""
    text = text if len(text) <= most else text[: most - 1] + "…"
    return html.escape(text, quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


def numbers(values: Array | Sequence[float]) -> list[Any]:
    """The values for JSON, without digits that no eye can see. NaN becomes None, which breaks a line."""
    values = np.asarray(values, float)
    is_known = np.isfinite(values)
    spread = float(np.ptp(values[is_known])) if is_known.any() else 0
    if 1e-200 < spread < math.inf:
        values = values.round(VISIBLE_DIGITS - math.floor(math.log10(spread)))
    return np.where(is_known, (values + 0.0).astype(object), np.array(None)).tolist()


def color(index: int) -> str:
    """The colour of the series with that index."""
    return COLORS[index % len(COLORS)]


def tint(colour: str, opacity: float) -> str:
    """A colour such as #1f5fa8, made partly transparent."""
    return "rgba({},{},{},{})".format(*bytes.fromhex(colour[1:]), opacity)


def palette(output: Output) -> Sequence[str]:
    """The colours from the output's lowest values to its highest."""
    if output.higher_is_better is None:
        return LOW_TO_HIGH
    return WORST_TO_BEST if output.higher_is_better else WORST_TO_BEST[::-1]


def band_colors(output: Output) -> list[str]:
    """A colour for each of the output's bands."""
    stops = np.array([list(bytes.fromhex(each[1:])) for each in palette(output)])
    places = np.linspace(0, len(stops) - 1, len(output.bands))
    channels = [np.interp(places, np.arange(len(stops)), channel) for channel in stops.T]
    return ["#" + bytes(map(round, each)).hex() for each in zip(*channels, strict=True)]


def axis(title: str = "", **more: Any) -> Spec:
    """A numeric axis. Here and below, `more` is passed on to plotly."""
    label = {"text": inert(title), "font": {"size": 12, "color": MUTED}}
    look = {"gridcolor": GRID, "zeroline": False, "automargin": True, "fixedrange": True}
    return {
        "type": "linear",
        "title": label,
        "separatethousands": True,
        "exponentformat": "none",
        "ticklabelstandoff": 3,
        **look,
        **more,
    }


def labelled(names: Sequence[str], title: str = "", most: int = MOST_TICKS, **more: Any) -> Spec:
    """An axis of names. They stand at 0, 1, 2 and so on, so that plotly takes none for a number or date."""
    places = list(range(0, len(names), math.ceil(len(names) / most) or 1))
    ticks = {"tickvals": places, "ticktext": [inert(names[at], 36) for at in places]}
    return axis(title, **{"showgrid": False, "range": [-0.5, len(names) - 0.5], **ticks, **more})


def rows_of(variable: Input) -> Spec:
    """An axis of categories from the top down, where long names have room."""
    return axis_of(variable, range=[len(variable.categories) - 0.5, -0.5]) | {"title": {"text": ""}}


def axis_of(variable: Variable, **more: Any) -> Spec:
    """The axis of a variable, with its title and unit."""
    if variable.is_date:
        return axis(variable.title, type="date", **more)
    if variable.categories:
        return labelled([each.replace("_", " ") for each in variable.categories], variable.title, **more)
    return axis(f"{variable.title} ({variable.unit})" if variable.unit else variable.title, **more)


def on_axis(variable: Variable, values: Any) -> Any:
    """The values as their axis takes them: a date in milliseconds."""
    return values * 86_400_000 if variable.is_date else values


def line(x: Any, y: Any, name: str = "", colour: str = BLUE, dash: str = "solid", **more: Any) -> Spec:
    """A trace of a line. One with a name is in the legend."""
    look = {"mode": "lines", "line": {"color": colour, "width": 2, "dash": dash}, "showlegend": bool(name)}
    return {"type": "scatter", "x": numbers(x), "y": numbers(y), "name": inert(name), **look, **more}


def dots(x: Any, y: Any, name: str = "", colour: str = INK, symbol: str = "circle", **more: Any) -> Spec:
    """A trace of separate points."""
    marker = {"color": colour, "size": 9, "symbol": symbol, "line": {"color": "white", "width": 1}}
    return line(x, y, name, colour) | {"mode": "markers", "marker": marker, "cliponaxis": False, **more}


def shading(x: Any, lower: Any, upper: Any, colour: str) -> Spec:
    """A shade between two curves, in a closed piece for each stretch where both are known."""
    x, lower, upper = (np.asarray(each, float) for each in (x, lower, upper))
    known = np.flatnonzero(np.isfinite(lower + upper))
    pieces = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
    xs = np.concatenate([[*x[rows], *x[rows[::-1]], np.nan] for rows in pieces])
    ys = np.concatenate([[*upper[rows], *lower[rows[::-1]], np.nan] for rows in pieces])
    return line(xs, ys, mode="none", fill="toself", fillcolor=tint(colour, 0.22), hoverinfo="skip")


def ruler(place: float, along: str = "x") -> Spec:
    """A dotted line across the plot, at that place on that axis."""
    return _across(along, place, place) | {"type": "line", "line": {"color": INK, "width": 1, "dash": "dot"}}


def stripes(output: Output, low: float, high: float, along: str = "y") -> Spec:
    """The output's bands behind the plot, for its layout."""
    shapes, names = [], []
    ends = [*(band.start for band in output.bands), math.inf][1:]
    shift = 0.5 if output.categories else 0  # a category is drawn in the middle of its stripe
    for band, end, colour in zip(output.bands, ends, band_colors(output), strict=False):
        start, end = max(band.start - shift, low), min(end - shift, high)
        if start >= end:
            continue
        look = {"type": "rect", "fillcolor": tint(colour, 0.13), "line": {"width": 0}, "layer": "below"}
        shapes.append(_across(along, start, end) | look)
        room = LINE_HEIGHT if along == "y" else min(len(band.name), LONGEST_BAND_NAME) * LETTER_WIDTH
        if end - start >= (high - low) * room and not output.categories:
            place: Spec = {"xref": "paper", "x": 1, "xanchor": "left", "y": (start + end) / 2}
            if along == "x":
                place = {"yref": "paper", "y": 1, "yanchor": "bottom", "x": (start + end) / 2}
            names.append(
                {
                    "text": inert(band.name, LONGEST_BAND_NAME),
                    "showarrow": False,
                    "font": {"size": 10, "color": MUTED},
                }
                | place
            )
    return {"shapes": shapes, "annotations": names}


def under_names(drawn: Figure) -> Figure:
    """Makes room above the plot for the names of bands, below any legend."""
    if drawn["layout"].get("annotations"):
        drawn["layout"]["margin"]["t"] += 10
        drawn["layout"]["legend"]["y"] += 0.1
    return drawn


def _across(along: str, start: float, end: float) -> Spec:
    other = "y" if along == "x" else "x"
    span = {f"{other}ref": "paper", f"{other}0": 0, f"{other}1": 1}
    return {f"{along}0": float(start), f"{along}1": float(end), **span}


def figure(traces: list[Spec], x: Spec, y: Spec, height: int = 250, **more: Any) -> Figure:
    """A whole figure, from its traces and its two axes."""
    layout = {
        "height": height,
        "margin": {"l": 44, "r": 14, "t": 12, "b": 40},
        "font": {"family": FONT, "size": 11, "color": INK},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "showlegend": any(trace.get("showlegend") for trace in traces),
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "namelength": -1},
        "dragmode": False,
        "xaxis": x,
        "yaxis": y,
    }
    return {"data": traces, "layout": layout | more}
