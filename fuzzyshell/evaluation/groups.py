"""Approval rates by group, their adverse impact ratios, and the performance in each group."""

from __future__ import annotations

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fuzzyshell.datasets.data import Data
from fuzzyshell.evaluation.intervals import FEW_ROWS, Estimate
from fuzzyshell.evaluation.portfolio import Portfolio
from fuzzyshell.evaluation.segments import BLANK, FEWEST_SHOWN, Measurer, Performance
from fuzzyshell.formatting import exact, significant
from fuzzyshell.graph.primitives import Array
from fuzzyshell.model import YES_NO, Input
from fuzzyshell.prose import plural
from fuzzyshell.records.cells import fold

MOST_GROUPS = 40  # that fit on a page
MOST_NUMBERS, RANGES = 12, 5  # a column of more different numbers, such as age, is cut into fifths
EDGE_DIGITS = 4
FOUR_FIFTHS = 0.8  # the customary limit on the ratio


class GroupRate(NamedTuple):
    """One group's approval rate and, with a target, its performance."""

    name: str
    rows: int  # that have a result
    refused: int
    rate: Estimate | None  # None where it is withheld
    ratio: float | None  # to the highest rate among the groups that are not small
    performance: Performance | None = None
    is_pooled: bool = False  # it is all the groups without a line of their own

    @property
    def is_small(self) -> bool:
        """Whether it has so few rows that its rate is mostly chance."""
        return self.rows < FEW_ROWS

    @property
    def is_adverse(self) -> bool:
        """Whether it fails the four-fifths rule. A ratio of 0.8 on paper passes."""
        return self.ratio is not None and round(self.ratio, 12) < FOUR_FIFTHS


def approval_rates(portfolio: Portfolio, by: str, measurer: Measurer) -> list[GroupRate]:
    """The figures of each group of the column `by`: the largest group first, or ranges in their order.

    The tiny groups, and any past the limit, come last as one.
    """
    names, member = _ranges(portfolio.data, by) or _categories(portfolio.data, by)
    count, weights = len(names), measurer.loans.weights
    sizes, scored = (np.bincount(each, minlength=count) for each in (member, member[weights > 0]))
    totals, approved = (np.bincount(member, each, count) for each in (weights, weights * measurer.passed))
    rates = approved / np.where(totals > 0, totals, 1)
    highest = rates[scored >= FEW_ROWS].max(initial=0)

    def measured(name: str, is_member: Array, is_pooled: bool = False) -> GroupRate:
        rows = np.flatnonzero(is_member)
        rate, results = measurer.approval_rate(rows), int(portfolio.has_result[rows].sum())
        ratio = float(rate.value / highest) if rate and highest else None
        return GroupRate(
            name, results, len(rows) - results, rate, ratio, measurer.performance(rows), is_pooled
        )

    named = _named(scored, rates, highest)
    found = [measured(names[at], member == at) for at in named]
    if len(others := np.setdiff1d(np.flatnonzero(sizes), named)):
        found.append(measured(f"({plural(len(others), 'other group')})", np.isin(member, others), True))
    return found


def _named(sizes: Array, rates: Array, highest: float) -> Array:
    """The groups that get a line. Of too many, the highest and those with the lowest rates are kept."""
    large = np.flatnonzero(sizes >= FEWEST_SHOWN)
    is_small = sizes[large] < FEW_ROWS
    order = large[np.lexsort((rates[large], is_small, rates[large] >= FOUR_FIFTHS * highest))]
    extremes = [order[sizes[order] >= FEW_ROWS][:1], large[~is_small & (rates[large] == highest)][:1]]
    return np.sort(list(dict.fromkeys(np.concatenate([*extremes, order])))[:MOST_GROUPS]).astype(np.intp)


def _categories(data: Data, column: str) -> tuple[list[str], Array]:
    """The groups' names, and each row's group. The spellings of one value are one group."""
    cells = ["" if cell is None else str(cell).strip() for cell in data.cells(column)]
    counts = Counter(cells)
    spellings = [cell for cell, _ in counts.most_common()]
    keys = dict(zip(spellings, _meanings(spellings), strict=True))
    names, sizes = {"": BLANK}, Counter[str]()
    for cell, key in keys.items():
        names.setdefault(key, cell)
        sizes[key] += counts[cell]
    if sum(keys[cell] in YES_NO for cell in {fold(each): each for each in spellings}.values()) > len(YES_NO):
        names |= {word: word for word in YES_NO}  # or they might be named "0" and "Yes"
    place = {key: at for at, (key, _) in enumerate(sizes.most_common())}
    return [names[key] for key in place], np.array([place[keys[cell]] for cell in cells], np.intp)


def _meanings(spellings: list[str]) -> list[str]:
    """Texts that are equal for "A" and " a", for 3 and 3.0, and in a column of yes and no for 1 and "Yes"."""
    keys = ["" if fold(each) == "nan" else re.sub(r"^(-?\d+)\.0+$", r"\1", fold(each)) for each in spellings]
    flags = Data({"flag": keys}).read(Input("flag", categories=YES_NO, yes_no=True))
    others = {key for key, flag in zip(keys, flags, strict=True) if np.isinf(flag)}
    # One other word may stand for "not known". With more, N and F may well be codes of their own.
    if {0, 1} <= set(flags) and len(others) <= 1 and not any(map(str.isdigit, others)):
        return [YES_NO[int(flag)] if flag in (0, 1) else key for key, flag in zip(keys, flags, strict=True)]
    return keys


def _ranges(data: Data, column: str) -> tuple[list[str], Array] | None:
    """The same for a column of many numbers, by fifths. None for any other column."""
    numbers = data.read(Input(column))
    known = numbers[~np.isnan(numbers)]
    if np.isinf(known).any() or len(np.unique(known)) <= MOST_NUMBERS:
        return None
    edges = np.unique(
        [significant(edge, EDGE_DIGITS) for edge in np.quantile(known, np.arange(1, RANGES) / RANGES)]
    )
    names = [f"over {exact(low)}, up to {exact(high)}" for low, high in pairwise(edges)]
    names = [f"up to {exact(edges[0])}", *names, f"over {exact(edges[-1])}", BLANK]
    return names, np.where(np.isnan(numbers), len(names) - 1, np.searchsorted(edges, numbers))
