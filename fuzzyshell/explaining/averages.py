"""The reference from data: a group's average score for each factor, as in Regulation B's comment 9(b)(2)-5.

The comment names two groups: the applicants at or slightly above the least passing score, and all applicants.
A factor's score is the points of its own rules, and its Shapley share of what it does together with others.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fuzzyshell import formatting
from fuzzyshell.errors import FuzzyshellError, UsageError, named
from fuzzyshell.explaining.ranking import Ranker
from fuzzyshell.explaining.references import Reference, digest
from fuzzyshell.explaining.shapley import Shapley
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import Variable
from fuzzyshell.prose import plural
from fuzzyshell.search.points import Given, at_most, decoded, median_point, record_at

GROUPS = ("passing", "all")
# The applicants who only just pass are the lowest tenth of those who do, and enough for a steady average.
NEAREST_SHARE, FEWEST_NEAREST = 0.1, 25
SAME_SCORE = 1e-9  # of the scores' size: closer ones differ only by rounding
MOST_COALITIONS, FEWEST_SAMPLED = 2_000_000, 200  # scored for one group, unless it is a scorecard's
SAMPLE = 300  # applicants, who are enough to choose the baseline and the values that are shown
GOOD_SHARE, ROUNDS = 0.9, 4  # of the group, who score no more than the baseline; and the tries to get there
SHOWN_DIGITS = 4
SHIFTS = np.linspace(
    -2, 2, 41
)  # standard deviations, by which a made-up record's scores may miss the averages


class PassMark(NamedTuple):
    """What an applicant must reach: a band, by its rank from the worst, or else a value."""

    words: str
    rank: int | None = None
    value: float = math.nan


def pass_mark(ranker: Ranker, cutoff: str | float) -> PassMark:
    """The mark for a band's name, a value such as 0.7, or points such as "560 points"."""
    output, text = ranker.output, str(cutoff).strip()
    number = text.casefold().removesuffix("points").strip()
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if output.categories or not math.isfinite(value) or text.casefold() in map(str.casefold, ranker.bands):
        if not ranker.bands:
            raise UsageError(f"{output.name} has no bands, so the cut-off must be a number, not '{text}'.")
        return band_mark(ranker, ranker.bands.index(named("band", text, ranker.bands)))
    if output.scale and (number != text.casefold() or not 0 <= value <= 1):
        return PassMark(f"{formatting.exact(value)} points", value=output.scale.edge(value))
    if output.range and output.outside != "allow" and not output.range[0] <= value <= output.range[1]:
        ends = " to ".join(map(formatting.exact, output.range))
        raise UsageError(f"The cut-off is {text}, but {output.name} runs from {ends}.")
    return PassMark(formatting.exact(value), value=value - ranker.sign * formatting.ON_EDGE * abs(value))


def band_mark(ranker: Ranker, rank: int) -> PassMark:
    return PassMark(f'"{ranker.bands[rank]}"', rank)


def from_data(shapley: Shapley, data: Array, mark: PassMark | None, against: str) -> Reference:
    """The averages of the group that `against` names. It does not depend on the order of the rows."""
    ranker = shapley.ranker
    rows, who = _group(ranker, data, mark, against)
    count = plural(len(rows), "applicant")
    most = max(FEWEST_SAMPLED, MOST_COALITIONS // max(shapley.coalitions, 1))
    if len(rows) > most and not (ranker.is_scorecard and shapley.is_exact):
        rows = rows[((np.arange(most) + 0.5) * len(rows) / most).astype(int)]
        group = f"the average of {most:,} of the {count}"
    else:
        group = f"the average of the {count}" if len(rows) > 1 else "the only applicant"
    members = data[:, rows]
    points, some = ranker.factor_points(members), at_most(SAMPLE, len(rows))
    baseline = _baseline(shapley, points[:, some])
    scores = shapley(points, baseline).values
    averages = scores.mean(axis=1)
    value = ranker.value_of(shapley.total(baseline) + averages.sum())
    own, values = ranker.sign * scores[:, some], ranker.factor_values(members[:, some])
    shown = [
        values[at, _reaching(own[at], ranker.sign * averages[at], values[at])] for at in range(len(averages))
    ]
    names = [each.variable.name for each in ranker.factors]
    return Reference(
        ranker.output.name,
        f"{group} {who}",
        value,
        ranker.band_of(value),
        record_at(ranker.model, _like_the_group(ranker, members[:, some], own, values)),
        {name: _shown(ranker.model.variable[name], x) for name, x in zip(names, shown, strict=True)},
        record_at(ranker.factor_engine.model, baseline),
        dict(zip(names, (averages + 0.0).tolist(), strict=True)),
        digest(ranker),
    )


def _shown(variable: Variable, value: float) -> Given:
    """A member's value, rounded: it stands for the group, and goes on other people's notices."""
    given = decoded(variable, value)
    if given is None or isinstance(given, str):
        return given
    return decoded(variable, formatting.significant(value, SHOWN_DIGITS))


def _group(ranker: Ranker, data: Array, mark: PassMark | None, against: str) -> tuple[Array, str]:
    """The rows of the group from the worst score to the best, and the words for them."""
    ranking = ranker.ranking(data)
    rows, who = np.flatnonzero(~np.isnan(ranking.value)), "in the data"
    if not len(rows):
        raise FuzzyshellError(f"No applicant in the data gets a value for {ranker.output.name}.")
    if against == "passing" and ranker.is_directed and (mark or ranker.bands):
        mark = mark or band_mark(ranker, int(ranking.rank[ranking.is_from_rules].max(initial=0)))
        passes = (
            ranker.sign * (ranking.value - mark.value) >= 0
            if mark.rank is None
            else ranking.rank >= mark.rank
        )
        rows = np.flatnonzero(passes & ranking.is_from_rules)
        if not len(rows):
            raise FuzzyshellError(
                f"No applicant in the data reaches {mark.words} from the rules alone, with no policy and no "
                "default. So the data gives no reference."
            )
        scores = ranking.goodness[rows]
        last = min(max(FEWEST_NEAREST, round(len(rows) * NEAREST_SHARE)), len(rows)) - 1
        highest = np.partition(scores, last)[last]
        rows = rows[scores <= highest + SAME_SCORE * abs(highest)]  # equal scores are all in, or all out
        verb = "only just reach" if len(rows) < len(scores) else "reach" if len(rows) > 1 else "reaches"
        who = f"who {verb} {mark.words}"
    # Among equal scores, the cells give the order.
    cells = sum(np.nan_to_num(x[rows], nan=-1) / (at + math.pi) for at, x in enumerate(data)) + 0.0 * rows
    return rows[np.lexsort([cells, ranking.goodness[rows]])], who


def _baseline(shapley: Shapley, points: Array) -> Array:
    """A record that is good in every factor. A rule on one factor alone gives the same effects from any.

    Counted from such a record, an applicant who could not be better in a factor never loses by it.
    """
    ranker = shapley.ranker
    baseline = median_point(ranker.factor_engine.model.inputs, points)
    if math.isnan(shapley.total(baseline)):  # each median is ordinary, but together they fall in a gap
        baseline = points[:, points.shape[1] // 2].copy()
    for _ in range(ROUNDS if ranker.is_directed else 0):
        before, scores = baseline, ranker.sign * shapley(points, baseline).values
        least = SAME_SCORE * abs(scores).max(initial=0)
        for factor, own in zip(ranker.factors, scores, strict=True):
            order = np.argsort(own, kind="stable")
            good = order[int(GOOD_SHARE * len(order))]
            if own[good] <= least and own.mean() > least:
                good = order[-1]
            if own[good] > least:
                moved = baseline.copy()
                moved[factor.inputs] = points[factor.inputs, good]
                baseline = baseline if math.isnan(shapley.total(moved)) else moved
        if baseline is before:
            break
    return baseline


def _reaching(scores: Array, target: float, values: Array) -> int:
    """An applicant whose value is typical of those who only just reach a score. A greater one is better."""
    order = np.argsort(scores, kind="stable")
    slack = SAME_SCORE * abs(scores).max()
    order = order[min(int(np.searchsorted(scores[order], target - slack)), len(order) - 1) :]
    near = order[scores[order] <= scores[order[int(NEAREST_SHARE * len(order))]] + slack]
    known = near[~np.isnan(values[near])]
    near = known if len(known) else near
    return int(near[np.argsort(values[near], kind="stable")[len(near) // 2]])


def _like_the_group(ranker: Ranker, members: Array, scores: Array, values: Array) -> Array:
    """A record of the members' values that scores as nearly as may be as they do on average.

    Their medians would score far better, since each member is weak in something else.
    """
    middle = median_point(ranker.model.inputs, members)
    made_up = np.repeat(middle[:, None], len(SHIFTS), axis=1)
    for factor, own, given in zip(ranker.factors, scores, values, strict=True):
        name = factor.variable.name
        inputs = [
            at for each, at in ranker.model.position.items() if each in {name, *ranker.model.sources(name)}
        ]
        if spread := own.std():
            chosen = [_reaching(own, own.mean() + shift * spread, given) for shift in SHIFTS]
            made_up[inputs] = members[inputs][:, chosen]
    goodness = ranker.ranking(members).goodness
    ranking = ranker.ranking(made_up)
    if not (fits := ranking.is_from_rules & (ranking.goodness >= goodness.min())).any():
        return members[:, abs(goodness - goodness.mean()).argmin()]
    return made_up[:, np.where(fits, abs(ranking.goodness - goodness.mean()), np.inf).argmin()]
