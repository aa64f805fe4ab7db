"""Giving an induced probability a scale of points, with its bands in points too."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from fuzzyshell.datasets.naming import roundest
from fuzzyshell.errors import UsageError
from fuzzyshell.induction.draft import Draft
from fuzzyshell.language.variables import MOST_POINTS
from fuzzyshell.model import Band, Output, PointsScale, bands_in_points

PointsLike = str | Sequence[float]

EDGE_TOLERANCE = 1 / 4  # of the points that double the odds; the bands are only placeholders

_AS_IN_A_FILE = re.compile(r"(?:points\s+)?(\S+)\s+at\s+odds\s+(\S+?),?\s+doubling\s+every\s+(\S+)")
_OPPOSITE = {"Low": "High", "Medium": "Medium", "High": "Low"}


def read_scale(given: PointsLike, output: Output) -> PointsScale:
    """The scale for that output, from three numbers or from the words of a `points` line."""
    if isinstance(given, str):
        words = _AS_IN_A_FILE.fullmatch(given.strip())
        parts: Sequence[str | float] = words.groups() if words else given.split(",")
    else:
        parts = given
    try:
        points, odds, doubling = map(float, parts)
    except (TypeError, ValueError):
        points = odds = doubling = math.nan
    if not (abs(points) <= MOST_POINTS and 0 < odds < math.inf and 0 < doubling <= MOST_POINTS):
        raise UsageError(
            f"'{given}' is no scale of points. Give a score, the good outcomes for each bad one at that "
            "score, and the points that double those odds, as in --points 600,50,20."
        )
    if not output.probability:
        raise UsageError("Points stand for odds, so --points needs a target of yes or no.")
    return PointsScale(points, odds, doubling, bool(output.higher_is_better))


def with_scale(draft: Draft, scale: PointsScale) -> Draft:
    """The draft with that scale. Its bands move to round scores, and are named for the risk."""
    (output,) = draft.model.outputs
    order = 1 if scale.higher_is_better else -1
    scores = (float(scale.of_probability(band.start)) for band in output.bands[1:])
    edges = sorted(roundest(score, EDGE_TOLERANCE * scale.doubling) for score in scores)
    risks = [_OPPOSITE[band.name] if scale.higher_is_better else band.name for band in output.bands[::order]]
    bands = [Band(f"{risk} risk", edge) for risk, edge in zip(risks, [-math.inf, *edges], strict=False)]
    output = replace(output, scale=scale, bands=bands_in_points(scale, bands) if bands else ())
    change = "raises" if scale.higher_is_better else "lowers"
    worth = f"Adding 1 to the log odds {change} the credit score by {abs(scale.per_log_odds):.4g}."
    preface = f"{draft.preface} {worth}".strip()
    return replace(draft, model=replace(draft.model, outputs=(output,)), preface=preface)
