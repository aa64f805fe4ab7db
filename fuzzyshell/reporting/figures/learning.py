"""The errors of a fit as it goes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fuzzyshell.reporting.figures import style
from fuzzyshell.reporting.figures.style import Figure

Stage = tuple[int, int, float, float, float]  # as `learning.validation.Stage`


def learning_curve(history: Sequence[Stage], loss: str = "Error", chosen: float | None = None) -> Figure:
    """The mean of the folds, with each fold's validation faint behind it. The history may be unfinished.

    `chosen` is the strength of the prior that validation settled on.
    """
    folds: dict[int, list[Stage]] = defaultdict(list)
    for stage in history:
        if folds[stage[0]] and stage[1] < folds[stage[0]][-1][1]:  # a fresh fit has begun
            folds.clear()
        folds[stage[0]].append(stage)
    tables = [np.array(stages, float) for stages in folds.values()]
    traces = [
        style.line(np.arange(len(each)) + 1, each[:, 4], "", style.tint(style.ORANGE, 0.25), hoverinfo="skip")
        for each in tables
        if len(tables) > 1
    ]
    shapes = []
    if tables:
        count = min(map(len, tables))  # a mean over fewer folds would jump
        means, x = np.mean([each[:count] for each in tables], axis=0), np.arange(count) + 1
        for name, at, colour in (("Training", 3, style.BLUE), ("Validation", 4, style.ORANGE)):
            traces.append(style.line(x, means[:, at], name, colour, mode="lines+markers"))
        if chosen is not None:
            shapes.append(style.ruler(x[abs(np.log(means[:, 2] / chosen)).round(6).argmin()]))
    losses = [loss for stage in history for loss in stage[3:]]
    is_steep = bool(losses) and 0 < min(losses) < max(losses) / 20
    stages = style.axis("Stage (each is freer of the written numbers)", tickformat="d", dtick=1)
    errors = style.axis(loss, type="log" if is_steep else "linear", hoverformat=".4~g")
    return style.figure(traces, stages, errors, 280, shapes=shapes, hovermode="x")
