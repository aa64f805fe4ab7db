"""Finding the rules that would help most: a test alone, or a test joined to part of a rule so far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.linalg import solve_triangular

from fuzzyshell.graph.primitives import Array
from fuzzyshell.induction.scorecard.card import PRICES, Card, Rows
from fuzzyshell.induction.scorecard.factors import Clause, Premise, Test

MOST_STEMS = 150
EACH_STEM = 4  # candidates, so that one stem does not crowd out the others
SHORTLIST = 150
MOST_TERMS = 5  # of one input; one is kept for the rule that reads it alone
DISCOUNT = 0.55  # of the price, for a newcomer whose breakpoints are not tuned yet


class Stock:
    """Every test worth trying, with its degrees on the rows."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.tests: list[Test] = []
        self.degrees = self.squares = np.zeros((0, len(rows)), np.float32)
        self.take_in(range(len(rows.factors)))

    def take_in(self, indices: Iterable[int]) -> None:
        factors = self.rows.factors
        tests = [test for index in indices for test in factors[index].tests(index, self.rows.target)]
        if tests:
            self.tests += tests
            self.degrees = np.vstack([self.degrees, *(factors[test.factor].degree(test) for test in tests)])
            self.squares = self.degrees**2


def grown(card: Card, stock: Stock, most: int, conditions: int) -> Card:
    """With up to that many more premises, chosen one by one, each allowing for all before it."""
    rows, premises = card.rows, list(card.premises)
    candidates = _shortlist(card, stock, _stems(card, conditions - 1))
    if not candidates:
        return card
    degrees = np.array([rows.degree(premise) for premise in candidates])
    bent = degrees * card.bend
    explained = solve_triangular(np.linalg.cholesky(card.curvature), card.degrees @ bent.T, lower=True)
    ridge = np.array([rows.stiffness(premise) for premise in candidates])
    pulls = (degrees @ card.pull).astype(float)
    bends = ridge + np.maximum(np.einsum("ij,ij->i", bent, degrees) - (explained**2).sum(axis=0), 0)
    prices = DISCOUNT * np.maximum([rows.price(premise) for premise in candidates], PRICES[1] / 2)
    points = dict(zip(premises, card.points, strict=True))
    while len(premises) < len(card.premises) + most:
        gains = pulls**2 / bends / 2 - prices
        if gains[best := int(gains.argmax())] <= 0:
            break
        prices[best] = np.inf
        if _is_allowed(candidates[best], pulls[best] > 0, points, rows):
            premises.append(candidates[best])
            points[candidates[best]] = pulls[best] / bends[best]
            shared = (degrees @ bent[best] - explained[:, best] @ explained) / bends[best] ** 0.5
            pulls -= shared * pulls[best] / bends[best] ** 0.5
            bends, explained = np.maximum(bends - shared**2, ridge), np.vstack([explained, shared])
    if not (added := len(premises) - len(card.premises)):
        return card
    return Card(rows, premises, np.append(card.points, np.zeros(added))).fit(4)


def _stems(card: Card, longest: int) -> list[Premise]:
    """Parts of the rules that matter, each also with one clause turned round."""
    curvature = card.curvature
    weights = card.points**2 * (curvature.diagonal() - curvature[0] ** 2 / curvature[0, 0])
    stems: dict[Premise, None] = {(): None}
    for index in np.argsort(-weights):
        if len(stems) >= MOST_STEMS or weights[index] < 2:
            break
        premise = card.premises[index]
        for part in (part for size in range(longest) for part in combinations(premise, size + 1)):
            stems[part] = None
            for turned in part:
                stems[tuple(Clause(test, negated != (test == turned.test)) for test, negated in part)] = None
    return list(stems)


def _shortlist(card: Card, stock: Stock, stems: Sequence[Premise]) -> list[Premise]:
    """Rates every stem with every test by three matrix products, as if the stem were the only rule."""
    rows = card.rows
    tuned = list(dict.fromkeys(t for premise in card.premises for t, _ in premise if t.kind == "ramp"))
    own = np.array([rows.degree((Clause(test),)) for test in tuned], np.float32).reshape(-1, len(rows))
    tests = [*stock.tests, *tuned]
    reach = np.array([rows.degree(stem) for stem in stems])
    pull, bend = reach * card.pull, reach**2 * card.bend
    pulls, firsts = np.split(
        np.hstack([np.vstack([pull, bend]) @ part.T for part in (stock.degrees, own)]), 2
    )
    seconds = np.hstack([bend @ part.T for part in (stock.squares, own**2)])
    means = firsts / (bend.sum(axis=1, keepdims=True) + 1e-3)
    ridge = np.add.outer(
        [rows.stiffness(stem) or rows.found_scale**-2 for stem in stems],
        [rows.roughness(test) / rows.found_scale**2 for test in tests],
    )
    spreads = np.maximum(seconds - firsts * means, 0)
    gains = (pulls - means * pull.sum(axis=1, keepdims=True)) ** 2 / (spreads + ridge) / 2
    gains -= np.array([PRICES[min(len(stem) + 1, len(PRICES) - 1)] for stem in stems])[:, None] / 2

    best = _best_of_each_factor(gains, tests)
    gains = np.take_along_axis(gains, best, axis=1)
    gains[1:][np.argsort(np.argsort(-gains[1:])) >= EACH_STEM] = 0
    found = []
    for stem, place in zip(*np.divmod(np.argsort(-gains, axis=None)[:SHORTLIST], best.shape[1]), strict=True):
        test = tests[best[stem, place]]
        if gains[stem, place] > 0 and all(test != clause.test for clause in stems[stem]):
            found += [tuple(sorted((*stems[stem], Clause(test, n)))) for n in (False, True)[: 1 + (stem > 0)]]
    return [premise for premise in dict.fromkeys(found) if premise not in card.premises]


def _best_of_each_factor(gains: Array, tests: Sequence[Test]) -> Array:
    factors = np.array([test.factor for test in tests])
    places = [np.flatnonzero(factors == factor) for factor in np.unique(factors)]
    return np.column_stack([place[gains[:, place].argmax(axis=1)] for place in places])


def _is_allowed(premise: Premise, adds: bool, points: dict[Premise, float], rows: Rows) -> bool:
    if rows.required_signs(premise) - {adds}:
        return False
    if len(premise) > 1:
        sides = [(test.factor, negated) for test, negated in premise if test.kind == "ramp"]
        if len(set(sides)) < len(sides):  # "x is high and x is highest" is no rule to show anyone
            return False
        ramps = {t for each in (*points, premise) if len(each) > 1 for t, _ in each if t.kind == "ramp"}
        return max(Counter(test.factor for test in ramps).values(), default=0) < MOST_TERMS
    test = premise[0].test
    if test.kind != "ramp":
        return True
    # Two ramps make one term of four points, which may turn round once but not twice.
    lone = [each for each in points if len(each) == 1 and each[0].test[:2] == test[:2]]
    if len(lone) != 1:
        return not lone
    (low, high), (other_low, other_high) = test.places, lone[0][0].test.places
    return (points[lone[0]] > 0) == adds or (low - other_low) * (high - other_high) >= 0
