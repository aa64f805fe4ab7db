"""The figures of a strategy, and of a rule base over time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fuzzyshell.evaluation.intervals import FEW_ROWS, Estimate
from fuzzyshell.evaluation.listings import written_edge
from fuzzyshell.evaluation.monitoring import Period
from fuzzyshell.evaluation.stability import MOVED, SHIFTED
from fuzzyshell.evaluation.strategy import Strategy
from fuzzyshell.formatting import percent, rounded
from fuzzyshell.graph.primitives import Array
from fuzzyshell.reporting.figures import style
from fuzzyshell.reporting.figures.style import Figure, Spec

HEIGHT, LOW_HEIGHT = 280, 210
MOST_TICKS = 4  # names of periods along a third of the page
MOST_WRITTEN = 16  # periods; with more, the cells of the map have no room for numbers
MARKS = {
    "now": ("Now", style.INK, "circle"),
    "given": ("Given", style.COLORS[4], "square"),
    "wanted": ("Wanted", style.ORANGE, "diamond"),
    "most profit": ("Most profit", style.COLORS[2], "triangle-up"),
}
_RATE = {"tickformat": ".3~%", "hoverformat": ".1%"}


def tradeoff(strategy: Strategy) -> Figure:
    """The strategy curve: the bad rate among the approved, against the approval rate."""
    marked = [each.bad_rate.value if each.bad_rate else np.nan for each in strategy.table]
    up = style.axis("Bad rate of the approved", rangemode="tozero", tickformat=".3~%")
    return _against_approval(strategy, strategy.curve.bad_rate, marked, up, "Bad rate %{y:.2%}")


def profit(strategy: Strategy) -> Figure:
    """The profit against the approval rate."""
    assert strategy.curve.profit is not None
    marked, up = [each.profit for each in strategy.table], style.axis("Profit", zeroline=True)
    return _against_approval(strategy, strategy.curve.profit, marked, up, "Profit %{y:,.2~f}")


def approvals(strategy: Strategy) -> Figure:
    """The approval rate against the cut-off, in points if the output has a scale."""
    curve, scale = strategy.curve, strategy.output.scale
    x = [scale.of_probability(each) for each in curve.cutoff] if scale else curve.cutoff
    places = [each.points if scale else each.cutoff for each in strategy.table]
    line = style.line(x, curve.approval_rate, hovertemplate="%{y:.1%} at about %{x:,.3~r}<extra></extra>")
    traces = [line, *_marks(strategy, places, [each.approval_rate for each in strategy.table])]
    across = style.axis("Cut-off in points" if scale else "Cut-off")
    return style.figure(traces, across, style.axis("Approved", range=[0, 1.02], **_RATE), HEIGHT)


def _against_approval(strategy: Strategy, y: Array, marked: Sequence[Any], up: Spec, hover: str) -> Figure:
    curve, scale = strategy.curve, strategy.output.scale
    edges = [
        f"{rounded(scale.of_probability(x), 3)} points" if scale else rounded(x, 3) for x in curve.cutoff
    ]
    template = f"Approved %{{x:.1%}}<br>{hover}<br>Cut-off about %{{text}}<extra></extra>"
    line = style.line(curve.approval_rate, y, text=edges, hovertemplate=template)
    traces = [line, *_marks(strategy, [each.approval_rate for each in strategy.table], marked)]
    return style.figure(traces, style.axis("Approved", range=[0, 1.02], **_RATE), up, HEIGHT)


def _marks(strategy: Strategy, xs: Sequence[Any], ys: Sequence[Any]) -> list[Spec]:
    """A dot for each marked line of the table, from its place on each axis."""
    traces = []
    for choice, x, y in zip(strategy.table, xs, ys, strict=True):
        edge = (
            written_edge(choice.cutoff) if choice.points is None else f"{written_edge(choice.points)} points"
        )
        hover = f"Cut-off {edge}<br>Approved {percent(choice.approval_rate)}<extra></extra>"
        traces += [style.dots([x], [y], *MARKS[mark], hovertemplate=hover) for mark in choice.marks]
    return traces


def volume(periods: Sequence[Period]) -> Figure:
    """The number of rows in each period, with those that get no result on top."""
    scored, refused = [each.rows - each.refused for each in periods], [each.refused for each in periods]
    traces = [_bars(scored, "With a result" if any(refused) else "", style.BLUE, "%{y:,}")]
    traces += [_bars(refused, "No result", style.RED, "%{y:,}")] if any(refused) else []
    return _over_time(periods, traces, style.axis("Rows"), barmode="stack")


def approval_rates(periods: Sequence[Period]) -> Figure:
    """The approval rate of each period, in its interval."""
    return _over_time(
        periods, _estimates([each.approval_rate for each in periods]), style.axis("Approved", **_RATE)
    )


def stability(periods: Sequence[Period]) -> Figure:
    """The output's PSI in each period, beside what chance alone would give."""
    shifts = [each.shifts[0] if each.shifts else None for each in periods]
    psi, chance = np.array([(each.psi, each.chance) if each else (np.nan,) * 2 for each in shifts]).T
    by_chance = style.line(range(len(periods)), chance, "By chance", style.ORANGE, mode="lines+markers")
    traces = [_bars(psi, "PSI", style.BLUE, "%{y:.3f}"), by_chance]
    up = style.axis("PSI", hoverformat=".3f", range=[0, 1.1 * np.nanmax([SHIFTED, *psi, *chance])])
    return _over_time(periods, traces, up, shapes=[style.ruler(each, "y") for each in (MOVED, SHIFTED)])


def agreement(periods: Sequence[Period], title: str) -> Figure:
    """The main metric of each period, in its interval."""
    traces = _estimates([each.performance and each.performance.metric for each in periods])
    return _over_time(periods, traces, style.axis(title, hoverformat=",.3~r"))


def calibration(periods: Sequence[Period], outcome: str = "yes", counts_no: bool = False) -> Figure:
    """The actual share of an outcome in each period, in its interval, and the predicted one."""
    measured = [each.performance for each in periods]
    measured = [each.of_no() if each and counts_no else each for each in measured]
    predicted = [each and each.predicted for each in measured]
    traces = _estimates([each and each.actual for each in measured], "Actual")
    traces.append(style.line(range(len(periods)), predicted, "Predicted", style.ORANGE, mode="lines+markers"))
    return _over_time(periods, traces, style.axis(outcome.capitalize(), **_RATE))


def missing(periods: Sequence[Period], names: Sequence[str], title: Callable[[str], str]) -> Figure:
    """A map of the missing rates, with a line for each of these inputs."""
    shares = np.array([[each.missing.get(name, np.nan) for each in periods] for name in names])
    cells = {
        "type": "heatmap",
        "z": style.numbers(shares),
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[0, "#f5f7f9"], [0.25, "#f6cfa4"], [1, style.ORANGE]],
        "showscale": len(periods) > MOST_WRITTEN,
        "colorbar": {"thickness": 10, "outlinewidth": 0, "tickformat": ".0%"},
        "xgap": 1,
        "ygap": 1,
        "hoverongaps": False,
        "hovertemplate": "%{y}, %{x}: %{z:.1%}<extra></extra>",
        "text": [["" if np.isnan(share) else percent(share) for share in line] for line in shares],
        "texttemplate": "%{text}" if len(periods) <= MOST_WRITTEN else "",
        "textfont": {"size": 10, "color": style.INK},
    }
    down = style.labelled(list(map(title, names)), range=[len(names) - 0.5, -0.5])
    return style.figure([cells], _axis(periods, 12), down, 60 + 22 * len(names))


def inputs_with_gaps(periods: Sequence[Period]) -> list[str]:
    """The inputs that are ever missing: first those whose rate changes most, in periods of some size."""
    known = [each for each in periods if each.missing]
    large = [each for each in known if each.rows >= FEW_ROWS] or known
    names = dict.fromkeys(name for each in known for name, share in each.missing.items() if share)
    return sorted(names, key=lambda name: -np.ptp([each.missing[name] for each in large]))


def _estimates(estimates: Sequence[Estimate | None], name: str = "") -> list[Spec]:
    value, low, high = np.array([each or (np.nan,) * 3 for each in estimates]).T
    x = np.arange(len(value))
    return [style.shading(x, low, high, style.BLUE), style.line(x, value, name, mode="lines+markers")]


def _bars(heights: Any, name: str, colour: str, number: str) -> Spec:
    look = {
        "marker": {"color": colour},
        "showlegend": bool(name),
        "hovertemplate": f"{number}<extra></extra>",
    }
    return {"type": "bar", "name": name, "x": list(range(len(heights))), "y": style.numbers(heights), **look}


def _axis(periods: Sequence[Period], most: int) -> Spec:
    return style.labelled([each.name for each in periods], most=most)


def _over_time(periods: Sequence[Period], traces: list[Spec], up: Spec, **more: Any) -> Figure:
    return style.figure(traces, _axis(periods, MOST_TICKS), up, LOW_HEIGHT, **more)
