"""Scores against outcomes. Every figure is made of bins, so it holds no one's row and has a fixed size."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fuzzyshell.evaluation import metrics
from fuzzyshell.evaluation.evaluating import Evaluation
from fuzzyshell.evaluation.intervals import FEW_ROWS
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Output
from fuzzyshell.reporting.figures import style
from fuzzyshell.reporting.figures.style import Figure

CURVE_POINTS, BINS = 200, 30  # as many as a small figure can show
MOST_PARTS = 10  # of the rows, by score: deciles, if each has enough rows for a rate


class Cumulative(NamedTuple):
    """The shares of the yes rows and of the no rows that lie at or below each score."""

    score: Array
    yes: Array
    no: Array


def cumulative(evaluation: Evaluation) -> Cumulative:
    """The two distributions, thinned to even steps. The point where they lie farthest apart is kept."""
    levels, yes, no = evaluation.roc.scores, evaluation.roc.yes, evaluation.roc.no
    steps = np.searchsorted(yes + no, np.linspace(0, 2, CURVE_POINTS))
    kept = np.unique(np.concatenate([steps, steps - 1, [evaluation.roc.widest]]).clip(0, len(levels) - 1))
    return Cumulative(levels[kept], yes[kept], no[kept])


def roc(evaluation: Evaluation, before: Evaluation | None = None) -> Figure:
    """The ROC curve, with that from before tuning if it is given."""
    traces = [style.line([0, 1], [0, 1], "", style.MUTED, "dot", hoverinfo="skip")]
    for each, name, colour in ((before, "Before", style.ORANGE), (evaluation, "After", style.BLUE)):
        if each is not None:
            _, yes, no = cumulative(each)
            x, y = np.append(1, 1 - no), np.append(1, 1 - yes)
            traces.append(style.line(x, y, name if before else "", colour))
    across, up = style.axis("False positive rate", **_SHARE), style.axis("True positive rate", **_SHARE)
    return style.figure(traces, across, up, 270, legend={"x": 1, "xanchor": "right", "y": 0.03})


def ks(evaluation: Evaluation) -> Figure:
    """The distributions of the two outcomes, and the Kolmogorov-Smirnov distance between them."""
    score, yes, no = cumulative(evaluation)
    at = abs(yes - no).argmax()
    traces = [
        style.line(np.append(score[0], score), np.append(0, shares), name, colour)
        for shares, name, colour in ((yes, "Yes", style.BLUE), (no, "No", style.ORANGE))
    ]
    for trace in traces:
        trace["line"]["shape"] = "hv"
    distance = style.line([score[at]] * 2, [yes[at], no[at]], "", style.INK, "dot")
    return style.figure(
        [*traces, distance],
        style.axis_of(evaluation.output),
        style.axis("Rows at or below", **_SHARE),
        270,
        legend={"x": 0, "y": 1},
    )


def calibration(evaluation: Evaluation) -> Figure:
    """The actual rate of yes against the predicted one, for each part of the rows."""
    parts = _parts(evaluation)
    predicted = _means(evaluation.chances, evaluation, parts)
    rate, low, high = np.array([evaluation.rate_of_yes(rows) for rows in parts]).T
    bars = {"array": style.numbers(high - rate), "arrayminus": style.numbers(rate - low), "symmetric": False}
    look = {"color": style.BLUE, "thickness": 1, "width": 2}
    traces = [
        style.line([0, 1], [0, 1], "", style.MUTED, "dot", hoverinfo="skip"),
        style.dots(predicted, rate, colour=style.BLUE, error_y=bars | look),
    ]
    return style.figure(traces, style.axis("Predicted", **_SHARE), style.axis("Actual", **_SHARE), 270)


def agreement(evaluation: Evaluation) -> Figure:
    """Predicted against actual: darker where there are more rows, with the mean of each part as a line."""
    edges = _edges(np.append(evaluation.predicted, evaluation.actual))
    counts = np.histogram2d(evaluation.actual, evaluation.predicted, [edges, edges])[0]
    middles, ends = style.numbers(edges[:-1] / 2 + edges[1:] / 2), style.numbers(edges[[0, -1]])
    cloud = {
        "type": "heatmap",
        "x": middles,
        "y": middles,
        "z": style.numbers(np.where(counts > 0, counts, np.nan)),
        "colorscale": [[0, "#dce9f6"], [0.3, style.LOW_TO_HIGH[2]], [1, style.LOW_TO_HIGH[4]]],
        "showscale": False,
        "hoverongaps": False,
        "hovertemplate": "Rows: %{z:,}<extra></extra>",
    }
    parts = _parts(evaluation)
    predicted, actual = (
        _means(each, evaluation, parts) for each in (evaluation.predicted, evaluation.actual)
    )
    means = style.line(predicted, actual, "Mean actual", style.ORANGE, mode="lines+markers")
    traces = [cloud, style.line(ends, ends, "", style.MUTED, "dot", hoverinfo="skip"), means]
    return style.figure(traces, style.axis("Predicted", range=ends), style.axis("Actual", range=ends), 330)


def errors(evaluation: Evaluation) -> Figure:
    """The histogram of the errors."""
    residuals = evaluation.predicted - evaluation.actual
    edges = _edges(residuals)
    bars = _histogram(residuals, edges, "", style.BLUE, evaluation.weights)
    x, y = style.axis("Predicted less actual"), style.axis("Rows", tickformat=".0%")
    return style.figure([bars], x, y, 330, bargap=0.08, shapes=[style.ruler(0)])


def distribution(output: Output, values: Array, reference: Array | None = None) -> Figure:
    """The histogram of an output's values, beside that of the reference."""
    sets = [each[~np.isnan(each)] for each in (values, reference) if each is not None]
    edges = _edges(np.concatenate([*sets, output.range or ()]))
    traces = [_histogram(sets[0], edges, "" if reference is None else "Data", style.BLUE)]
    traces += [_histogram(each, edges, "Reference", style.ORANGE) for each in sets[1:]]
    x = style.axis_of(output, range=style.numbers(edges[[0, -1]]))
    bands = style.stripes(output, edges[0], edges[-1], "x")
    drawn = style.figure(traces, x, style.axis("Rows", tickformat=".0%"), 260, bargap=0.12, **bands)
    return style.under_names(drawn)


_SHARE = {"range": [-0.02, 1.02], "tickformat": ".0%", "hoverformat": ".1%"}


def _edges(values: Array) -> Array:
    """The edges of bins of a round width, so that none is the least or the greatest row's own figure."""
    low, high = values.min(), values.max()
    spread = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1
    power = 10 ** np.floor(np.log10(spread / BINS))
    width = power * min(each for each in (1, 2, 2.5, 5, 10) if each * power * BINS >= spread)
    first, last = np.floor(low / width), np.ceil(high / width)
    edges = np.arange(first, max(last, first + 1) + 1) * width
    edges[[0, -1]] = min(edges[0], low), max(edges[-1], high)
    return edges


def _histogram(
    values: Array, edges: Array, name: str, colour: str, weights: Array | None = None
) -> style.Spec:
    counts = np.histogram(values, edges, weights=weights)[0]
    bars = {
        "x": style.numbers(edges[:-1] / 2 + edges[1:] / 2),
        "y": style.numbers(counts / (counts.sum() or 1)),
    }
    look = {"marker": {"color": colour}, "showlegend": bool(name), "hovertemplate": "%{y:.1%}<extra></extra>"}
    return {"type": "bar", "name": name, **bars, **look}


def _parts(evaluation: Evaluation) -> list[Array]:
    """The rows of each of some equal parts by score. Ties stay together."""
    count = min(max(evaluation.rows // FEW_ROWS, 1), MOST_PARTS)
    part = np.searchsorted(
        np.quantile(evaluation.predicted, np.arange(1, count) / count), evaluation.predicted
    )
    return [np.flatnonzero(part == each) for each in np.unique(part)]


def _means(values: Array, evaluation: Evaluation, parts: list[Array]) -> Array:
    return np.array([metrics.mean(values[rows], evaluation.weights[rows]) for rows in parts])
