"""Declaring the output of a new rule base: its name, range and bands, from the target."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fuzzyshell.datasets.cases import Cases
from fuzzyshell.datasets.data import Data
from fuzzyshell.datasets.dictionary import ColumnEntry
from fuzzyshell.datasets.headers import is_good
from fuzzyshell.datasets.naming import in_sentence, label_for, name_for, round_range, roundest
from fuzzyshell.datasets.targets import Target, read_target
from fuzzyshell.errors import UsageError
from fuzzyshell.model import Band, Output
from fuzzyshell.prose import listing

# The bands are placeholders for the user's own cut-offs, so their edges are rounded freely.
PLACEHOLDER_BANDS = ("Low", "Medium", "High")
EDGE_QUANTILES = (1 / 3, 2 / 3)  # for a number: three bands with equally many rows
EDGE_TOLERANCE = 1 / 8  # of the middle band's width
EDGE_ODDS_RATIOS = (0.5, 2)  # for a probability: half and twice the odds of all the rows
CHANCE_TOLERANCE = 1 / 6  # of an edge's distance from 0 or 1

_NO, _YES = ("0", "0.0", "no", "n", "false", "f"), ("1", "1.0", "yes", "y", "true", "t")
# What a common name for an outcome is the chance of.
_EVENTS = {
    "default": "default", "defaulted": "default", "denied": "denial", "approved": "approval",
    "bankrupt": "bankruptcy", "delinquent": "delinquency", "fraud": "fraud", "repaid": "repayment",
    "bad": "a bad outcome", "good": "a good outcome", "charged off": "charge-off", "rejected": "rejection",
}  # fmt: skip


def declare_output(
    data: Data, target: Target, cases: Cases, taken: Iterable[str], entries: Mapping[Any, ColumnEntry]
) -> Output:
    """A probability for a yes-or-no target, and an estimate for any other. Its name is not one `taken`."""
    header = target.headers[0] if len(target.headers) == 1 else "target"
    label = entries.get(header, ColumnEntry()).label or label_for(header)
    if cases.is_binary:
        output = _probability(target, str(header), label, cases)
    elif letters := _letters(data, target, cases):
        output = _rating(str(header) if len(target.headers) == 1 else "rating", letters)
    else:
        output = _estimate(str(header), label, cases)
    return replace(output, name=name_for(output.name, taken))


def with_direction(output: Output, cases: Cases, higher_is: str | None) -> tuple[Output, list[str]]:
    """The output, saying which end is good for the applicant; with a note if that had to be guessed."""
    if higher_is not in (None, "better", "worse"):
        raise UsageError(f"Higher is either better or worse, not '{higher_is}'.")
    if higher_is:
        return replace(output, higher_is_better=higher_is == "better"), []
    if output.higher_is_better is not None:
        return output, []
    is_better = not cases.is_binary or bool(cases.target.mean() > 0.5)  # bad outcomes are mostly the rarer
    guess, other = ("better", "worse") if is_better else ("worse", "better")
    note = (
        f"A higher {output.name} is taken to be {guess} for the applicant. If not, add --higher-is {other}."
    )
    return replace(output, higher_is_better=is_better), [note]


def _estimate(column: str, label: str, cases: Cases) -> Output:
    low, high = np.quantile(cases.target, EDGE_QUANTILES)
    return Output(
        f"{name_for(column)}_estimate",
        label=f"Estimated {in_sentence(label)}",
        range=round_range(float(cases.target.min()), float(cases.target.max())),
        higher_is_better=is_good(column),
        bands=_bands(roundest(edge, EDGE_TOLERANCE * (high - low)) for edge in (low, high)),
    )


def _letters(data: Data, target: Target, cases: Cases) -> dict[float, str]:
    """For a target of letters, the usual spelling of each of its values, from the worst to the best."""
    letters: dict[float, str] = {}
    for header in target.headers:
        cells, own = (
            data.cells(header),
            read_target(data, str(header)).values if target.headers[1:] else target.values,
        )
        spellings = Counter((own[row], cells[row]) for row in cases.rows if not np.isnan(own[row]))
        for (value, cell), _ in spellings.most_common():
            if not str(cell).strip()[:1].isalpha():
                return {}
            letters.setdefault(float(value), str(cell).strip())
    return dict(sorted(letters.items()))


def _rating(column: str, letters: Mapping[float, str]) -> Output:
    """Each letter is a band, which reaches halfway to the next."""
    values = list(letters)
    starts = [-math.inf, *((low + high) / 2 for low, high in pairwise(values))]
    return Output(
        f"{name_for(column)}_estimate",
        label=f"Estimated {in_sentence(label_for(column))}",
        range=round_range(values[0], values[-1]),
        higher_is_better=True,
        bands=tuple(map(Band, letters.values(), starts)),
    )


def _probability(target: Target, column: str, label: str, cases: Cases) -> Output:
    value = target.yes[0] if target.yes else ""
    good, event = is_good(column), _EVENTS.get(column.casefold())
    if len(target.yes) > 1:
        senses = set(map(is_good, target.yes)) - {None}
        good = senses.pop() if len(senses) == 1 else None
        stem = column if good is None else "good" if good else "bad"
        title = f"Chance that {in_sentence(label)} is {listing(target.yes)}"
    elif value.casefold() in _NO:
        stem, good = f"not_{column}", None if good is None else not good
        title = (
            f"Chance of no {event.removeprefix('a ')}" if event else f"Chance that {in_sentence(label)} is no"
        )
    elif value and value.casefold() not in _YES:
        good, event = is_good(value), _EVENTS.get(value.casefold())
        stem = value.casefold() if good is not None else f"{column}_{value}"
        title = f"Chance of {event}" if event else f"Chance that {in_sentence(label)} is {value}"
    else:
        stem, title = column, f"Chance of {event}" if event else f"Chance that {in_sentence(label)} is yes"
    odds = cases.target @ cases.weights / ((1 - cases.target) @ cases.weights)
    edges = [ratio * odds / (1 + ratio * odds) for ratio in EDGE_ODDS_RATIOS]
    return Output(
        f"{name_for(stem)}_chance",
        label=title,
        range=(0.0, 1.0),
        probability=True,
        higher_is_better=good,
        bands=_bands(roundest(edge, CHANCE_TOLERANCE * min(edge, 1 - edge)) for edge in edges),
    )


def _bands(edges: Iterable[float]) -> tuple[Band, ...]:
    low, high = edges
    return tuple(map(Band, PLACEHOLDER_BANDS, (-math.inf, low, high))) if low < high else ()
