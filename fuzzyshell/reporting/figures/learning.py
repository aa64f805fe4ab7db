"""The errors of a fit as it goes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from fuzzyshell.reporting.figures import style
from fuzzyshell.reporting.figures.style import Figure

if TYPE_CHECKING:  # drawing terms should not wait for all that learning imports
    from fuzzyshell.learning.validation import Stage

STEEP = 20  # errors that differ by more than this factor get a logarithmic axis


def learning_curve(history: Sequence[Stage], loss: str = "Error", chosen: float | None = None) -> Figure:
    """The training and validation errors at each stage: the mean of the folds, and each fold faintly.

    The history may be unfinished. `chosen` is the strength of the prior that validation settled on, if it
    let all the numbers move.
    """
    folds = _folds([each for each in history if chosen is None or each.changes is None])
    traces, shapes = [], []
    for stages in folds if len(folds) > 1 else ():
        x, y = np.arange(len(stages)) + 1, [stage.validation for stage in stages]
        traces.append(style.line(x, y, "", style.tint(style.ORANGE, 0.25), hoverinfo="skip"))
    if folds:
        count = min(map(len, folds))  # a mean over fewer folds would jump
        table = [[(each.strength, each.training, each.validation) for each in fold[:count]] for fold in folds]
        strengths, training, validation = np.mean(table, axis=0).T
        x = np.arange(count) + 1
        traces.append(style.line(x, training, "Training", style.BLUE, mode="lines+markers"))
        traces.append(style.line(x, validation, "Validation", style.ORANGE, mode="lines+markers"))
        if chosen is not None:  # rounded, so that the first of several stages at that strength is taken
            shapes.append(style.ruler(x[abs(np.log(strengths / chosen)).round(6).argmin()]))
    losses = [each for stage in history for each in (stage.training, stage.validation)]
    is_steep = bool(losses) and 0 < min(losses) < max(losses) / STEEP
    across = style.axis("Stage (each lets the numbers change more)", tickformat="d", dtick=1)
    up = style.axis(loss, type="log" if is_steep else "linear", hoverformat=",.4~r")
    return style.figure(traces, across, up, 280, shapes=shapes, hovermode="x")


def _folds(history: Sequence[Stage]) -> list[list[Stage]]:
    """The stages of each fold of the latest fit."""
    folds: dict[int, list[Stage]] = defaultdict(list)
    for stage in history:
        if folds[stage.fold] and _begins_anew(stage, folds[stage.fold][-1]):
            folds.clear()
        folds[stage.fold].append(stage)
    return list(folds.values())


def _begins_anew(stage: Stage, last: Stage) -> bool:
    return stage.epoch < last.epoch or (stage.changes is None) != (last.changes is None) or stage.changes == 0
